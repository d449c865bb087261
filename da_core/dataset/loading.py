"""The one way in, for the Data page, the command line and Python."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from da_core.dataset.assemble import assemble
from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.dataset.predictions import classes_named_in
from da_core.dataset.revision import without_leaks
from da_core.dataset.truth import with_truth
from da_core.readers.names import find_column
from da_core.readers.options import ReadOptions, known_options
from da_core.support.errors import NoClassesError
from da_core.support.findings import Finding
from da_core.support.storage import path_keys
from da_core.tables.opening import file_name, is_file, to_tables


def input_keys(given: Sequence[Any], domains: Sequence[Domain]) -> list[str]:
    """Of the files that were named, and of those that were found in folders."""
    return sorted({*path_keys([*given, *(name for own in domains for name, _ in own.cells.files)])})


def load_data(data: Any, *, truth: Any = None, **options: Any) -> Dataset:
    """Read domains from files, a DataFrame, or a mapping of domain names to data.

    `data` is a path, an open binary file, a list of those, a DataFrame, or a mapping whose
    values are any of these, an array, an `(X, y)` pair, or a list of such parts. `truth` is a
    table of ids and labels, used for scoring only. `options` are those of the command line:
    label, domain, id, ignore, keep, group, categorical, date_order, map_labels, text, image,
    missing, no_label, merge, leave_out, shared_columns, header, delimiter, decimal, encoding,
    classes, split_by, random_labels, draft and codes.
    """
    settings = ReadOptions(**known_options(ReadOptions, options))
    notes: list[Finding] = []
    dataset = without_leaks(assemble(to_tables(data, settings, notes), settings, notes))
    files = list(data) if isinstance(data, list | tuple) else [data]
    names = [name for name, _ in dataset.schema.roles]
    ignored = [
        names[own] for name in settings.ignore if (own := find_column(names, name)) is not None
    ]
    dataset = replace(
        dataset,
        random_labels=bool(settings.random_labels),
        inputs=input_keys([*files, truth], dataset.domains),
        open_keys=sorted({key for own in dataset.domains for key in own.cells.keys} - {*ignored}),
    )
    if truth is not None:
        dataset = with_truth(dataset, truth, settings)
    if not all(map(is_file, files)):
        return dataset
    given = {name: value for name, value in asdict(settings).items() if name in options}
    given = {name: value for name, value in given.items() if value != getattr(ReadOptions, name)}
    given |= {"classes": dataset.schema.classes} if settings.classes else {}
    given |= {"truth": file_name(truth)} if is_file(truth) else {}
    return replace(dataset, read_with={"data": list(map(file_name, files)), **given})


def load_beside(predictions: Sequence[Any], data: Any, **options: Any) -> Dataset:
    """As `load_data`. Data that names no class gets those of the `predictions` for it."""
    try:
        return load_data(data, **options)
    except NoClassesError:
        if not predictions:
            raise
    return load_data(data, **options, classes=classes_named_in(predictions))
