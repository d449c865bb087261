"""The one way in, for the Data page, the command line and Python."""

import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from da_core.data.assemble import assemble, row_ids
from da_core.data.dataset import Dataset
from da_core.data.labels import as_classes, read_labels
from da_core.data.matching import KEY_COLUMN
from da_core.data.revision import without_leaks
from da_core.data.roles import named_roles
from da_core.readers.arrays import attach, table_from_matrix
from da_core.readers.columns import tidy_columns
from da_core.readers.dispatch import read_tables
from da_core.readers.frames import table_from_frame
from da_core.readers.names import find_column, key_column
from da_core.readers.options import NO_COLUMN, ReadOptions, known_options
from da_core.readers.picture_tables import find_pictures
from da_core.readers.table import Table
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note
from da_core.support.text import counted, listed


def is_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike) or hasattr(type(source), "read")


def _file_name(source: Any) -> str:
    is_path = isinstance(source, str | os.PathLike)
    return str(source if is_path else getattr(source, "name", "data"))


def _is_one_column(source: Any) -> bool:
    """A plain sequence of texts, paths or pictures."""
    is_flat = isinstance(source, list | pd.Series) or (
        isinstance(source, np.ndarray) and source.ndim == 1
    )
    return is_flat and isinstance(next(iter(source), None), str | os.PathLike | Image.Image)


def _table_in_memory(name: str, source: Any, options: ReadOptions) -> Table:
    origin = f"'{name}'"
    features, labels = source if isinstance(source, tuple) and len(source) == 2 else (source, None)
    if _is_one_column(features):
        features = pd.DataFrame({"1": pd.Series(list(features), dtype=object)})
        table = replace(table_from_frame(origin, name, features, options), named=False, roles={})
        find_pictures(table, options, None, {})
    elif isinstance(features, pd.DataFrame):
        table = table_from_frame(origin, name, features, options)
        tidy_columns(table, options)
        find_pictures(table, options, None, {})
    else:
        table = table_from_matrix(origin, name, features)
    if labels is not None:
        if (
            table.roles is None
            and (ids := named_roles(table, [table], ReadOptions()).get("id")) is not None
        ):
            table.roles = {"id": ids}
        # A list that mixes words with NaN would otherwise turn the NaN into a word.
        attach(
            table, "label", np.array(labels, object) if isinstance(labels, list) else labels, "y"
        )
    return table


def to_tables(data: Any, options: ReadOptions, notes: list[Finding]) -> list[Table]:
    if isinstance(data, Mapping):
        tables = []
        for name, source in data.items():
            for part in source if isinstance(source, list) else [source]:
                found = read_tables([part], options, notes) if is_file(part) else []
                found = found or [_table_in_memory(str(name), part, options)]
                tables += [replace(table, name=str(name)) for table in found]
    elif is_file(data):
        tables = read_tables([data], options, notes)
    elif isinstance(data, list | tuple) and all(map(is_file, data)):
        tables = read_tables(data, options, notes)
    else:
        tables = [_table_in_memory("data", data, options)]
    if not tables:
        raise InputError("No data was given. Name at least one file.")
    return tables


def read_labelled_table(data: Any, options: ReadOptions) -> tuple[Table, dict[str, int]]:
    """A table of ids and labels, and the columns of the two. A sheet's key can be its id."""
    plain = ReadOptions(no_label=options.no_label, image=NO_COLUMN)
    table = to_tables(data, plain, [])[0]
    roles = named_roles(table, [table], plain)
    for role in ("id", "label"):
        wanted = getattr(options, role)
        if isinstance(wanted, str) and not wanted.isdecimal():
            column = find_column(table.names, wanted)
            roles |= {} if column is None else {role: column}
    if "id" not in roles and (key := find_column(table.names, KEY_COLUMN)) is not None:
        roles["id"] = key
    if (key := key_column(table.names, roles.get("id"))) is not None:
        roles["id"] = key
    if len(table.names) == 2 and not {"id", "label"} <= roles.keys():
        first_is_id = roles.get("id", 0) == 0 and roles.get("label", 1) == 1
        roles = {"id": 0, "label": 1} if first_is_id else {"id": 1, "label": 0}
    if not {"id", "label"} <= roles.keys():
        raise InputError(
            f"{table.origin} needs the columns 'id' and 'label', but has {listed(table.names)}."
        )
    return table, roles


def _read_truth(data: Any, options: ReadOptions, dataset: Dataset) -> tuple[str, dict[str, str]]:
    """Only ids that several rows of the data have may have several labels."""
    repeated = {i for d in dataset.domains for i in d.ids[pd.Series(d.ids).duplicated()]}
    table, roles = read_labelled_table(data, options)
    waiting = min(dataset.domains, key=lambda domain: domain.labelled.mean())
    ids = waiting.ids_from(table.names[roles["id"]], row_ids(table, roles))
    labels: dict[str, str] = {}
    cells = read_labels(table, roles["label"], replace(options, map_labels=None))
    for row, (row_id, label) in enumerate(zip(ids, cells, strict=True)):
        if label and labels.setdefault(row_id, label) != label and row_id not in repeated:
            raise InputError(
                f"{table.place(row, roles['id'])}: the id '{row_id}' has two labels. Keep one."
            )
    return table.origin, labels


def with_truth(dataset: Dataset, truth: Any, options: ReadOptions) -> Dataset:
    """Row numbers serve as ids in every domain, so the truth goes to the one that it fits best."""
    origin, known = _read_truth(truth, options, dataset)
    masks = [np.array([i in known for i in d.ids]) & ~d.labelled for d in dataset.domains]
    domain, found = max(zip(dataset.domains, masks, strict=True), key=lambda pair: pair[1].sum())
    if not found.any():
        raise InputError(
            f"No labelled id in {origin} belongs to an unlabelled row. Use the ids of the target, "
            "or its 1-based row numbers if it has no id column."
        )
    is_repeated = pd.Series(domain.ids).duplicated(keep=False).to_numpy()
    if is_repeated[found].mean() > 0.5:
        raise InputError(f"'{domain.name}' repeats ids, so {origin} cannot be matched to it.")
    found &= ~is_repeated
    labels = domain.labels.astype(object)
    labels[found] = as_classes(
        (known[i] for i in domain.ids[found]), dataset.classes, dataset.schema.label_rules
    )
    scored = replace(domain, labels=labels.astype(str), hidden=domain.hidden | found)
    waiting = counted(int((~domain.labelled).sum()), "unlabelled row")
    text = f"{origin} gives the truth for {found.sum():,} of {waiting} of '{domain.name}'."
    domains = tuple(scored if each is domain else each for each in dataset.domains)
    return replace(dataset, domains=domains, findings=(*dataset.findings, note("truth", text)))


def load_data(data: Any, *, truth: Any = None, **options: Any) -> Dataset:
    """Read domains from files, a DataFrame, or a mapping of domain names to data.

    `data` is a path, an open binary file, a list of those, a DataFrame, or a mapping whose
    values are any of these, an array, an `(X, y)` pair, or a list of such parts. `truth` is a
    table of ids and labels, used for scoring only. `options` are those of the command line:
    label, domain, id, ignore, keep, group, categorical, date_order, map_labels, text, image,
    missing, no_label, merge, leave_out, shared_columns, header, delimiter, decimal, encoding,
    classes and split_by.
    """
    settings = ReadOptions(**known_options(ReadOptions, options))
    notes: list[Finding] = []
    dataset = without_leaks(assemble(to_tables(data, settings, notes), settings, notes))
    if truth is not None:
        dataset = with_truth(dataset, truth, settings)
    files = list(data) if isinstance(data, list | tuple) else [data]
    if not all(map(is_file, files)):
        return dataset
    given = {name: value for name, value in asdict(settings).items() if name in options}
    given = {name: value for name, value in given.items() if value != getattr(ReadOptions, name)}
    given |= {"classes": dataset.schema.classes} if dataset.schema.classes else {}
    given |= {"truth": _file_name(truth)} if is_file(truth) else {}
    return replace(dataset, read_with={"data": list(map(_file_name, files)), **given})
