"""Typed tables: pandas DataFrames, Arrow columns and Parquet files."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from da_core.errors import InputError
from da_core.readers import limits
from da_core.readers.options import ReadOptions
from da_core.readers.table import InputFile, Table, as_text


def arrow_column(column: pa.ChunkedArray) -> np.ndarray:
    if pa.types.is_null(column.type):
        return np.full(len(column), np.nan)
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return np.asarray(column.to_numpy())
    return as_text(column.to_pylist())


def _spread(origin: str, name: str, cells: Iterable[object]) -> dict[str, np.ndarray]:
    """One column for each position of a column of lists, such as an embedding."""
    vectors = [np.ravel(np.asarray(cell)) for cell in cells]
    width = max(len(vector) for vector in vectors)
    limits.check_shape(origin, len(vectors), width)
    matrix = np.empty((len(vectors), width), np.float32, order="F")
    for row, vector in enumerate(vectors):
        if len(vector) != width or vector.dtype.kind not in "fiub":
            raise InputError(
                f"{origin}, row {row + 1}, column '{name}': expected a list of {width} numbers. "
                "Give every row a list of that length, or remove the row."
            )
        matrix[row] = vector
    return {f"{name}_{position}": matrix[:, position] for position in range(width)}


def table_from_frame(origin: str, name: str, frame: pd.DataFrame) -> Table:
    if frame.empty:
        raise InputError(f"{origin} has no rows or no columns. Check how it was made.")
    table = Table(origin, name, [], [])
    if not frame.index.equals(pd.RangeIndex(len(frame))) and frame.index.is_unique:
        table.names.append(str(frame.index.name or ""))
        table.columns.append(as_text(frame.index))
    for label, series in frame.items():
        title = str(label).strip()
        filled = series.dropna() if series.dtype == object else ()
        if len(filled) and isinstance(next(iter(filled)), list | tuple | np.ndarray):
            columns = _spread(origin, title, series)
            table.note(f"the lists in column '{title}' give {len(columns):,} features.")
        elif isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiu":
            columns = {title: series.to_numpy()}
        else:
            columns = {title: as_text(series)}
        table.names += columns
        table.columns += columns.values()
    return table


def read_parquet(file: InputFile, _: ReadOptions) -> list[Table]:
    with parquet.ParquetFile(file.path) as stored:
        facts = stored.metadata
        groups = [facts.row_group(index) for index in range(facts.num_row_groups)]
        cells = sum(
            group.column(i).num_values for group in groups for i in range(facts.num_columns)
        )
        limits.check_shape(file.origin, facts.num_rows, cells // max(1, facts.num_rows))
        limits.check_unpacked_size(file.origin, sum(group.total_byte_size for group in groups))
        frame = stored.read().to_pandas(integer_object_nulls=True)
    return [table_from_frame(file.origin, file.name.stem, frame)]
