"""Files, DataFrames and arrays as tables."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from da_core.readers.arrays import attach, table_from_matrix
from da_core.readers.columns import tidy_columns
from da_core.readers.dispatch import read_tables
from da_core.readers.frames import table_from_frame
from da_core.readers.names import KEY_COLUMN, find_column, key_column
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.paths import follow_paths
from da_core.readers.table import Table, as_text
from da_core.support.errors import InputError
from da_core.support.findings import Finding
from da_core.support.text import listed
from da_core.tables.code_columns import CodeShape, join_columns
from da_core.tables.roles import named_roles


def is_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike) or hasattr(type(source), "read")


def file_name(source: Any) -> str:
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
        follow_paths(table, options, None, {})
    elif isinstance(features, pd.DataFrame):
        table = table_from_frame(origin, name, features, options)
        tidy_columns(table, options)
        follow_paths(table, options, None, {})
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


def read_labelled_table(
    data: Any, options: ReadOptions, shape: CodeShape | None = None
) -> tuple[Table, dict[str, int]]:
    """A table of ids and labels, and the columns of the two. A sheet's key can be its id."""
    plain = ReadOptions(no_label=options.no_label, image=NO_COLUMN)
    table = to_tables(data, plain, [])[0]
    if shape is not None and find_column(table.names, "label") is None:
        join_columns(table, shape)
        options = replace(options, label=shape.title)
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


def row_ids(table: Table, roles: dict[str, int]) -> np.ndarray:
    """The user's ids, or else 1-based row numbers."""
    numbers = range(table.rows_before + 1, table.rows_before + len(table) + 1)
    return as_text(table.columns[roles["id"]] if "id" in roles else numbers)
