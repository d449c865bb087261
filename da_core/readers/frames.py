"""Typed tables: pandas DataFrames, Arrow columns and Parquet files."""

import io
import itertools
import json
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
from PIL import Image
from pyarrow import parquet

from da_core.errors import InputError
from da_core.readers import limits
from da_core.readers.options import ReadOptions
from da_core.readers.pictures import Picture, take_in
from da_core.readers.table import InputFile, Table, as_text

# How JPEG, PNG, WebP, TIFF and BMP files begin.
_PICTURE_MARKS = (b"\xff\xd8\xff", b"\x89PNG", b"RIFF", b"II*\0", b"MM\0*", b"BM")
_ROWS_AT_A_TIME = 64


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


def _is_picture(cell: object) -> bool:
    """Hugging Face writes a picture as its bytes and its path."""
    if isinstance(cell, dict):
        return cell.keys() == {"bytes", "path"} and bool(cell["bytes"])
    return isinstance(cell, Image.Image) or (
        isinstance(cell, bytes) and cell.startswith(_PICTURE_MARKS)
    )


def _add_pictures(table: Table, title: str, cells: Iterable[object]) -> None:
    names = []

    def picture(row: int, cell: object) -> Picture:
        names.append(cell["path"] or "" if isinstance(cell, dict) else "")
        content = cell["bytes"] if isinstance(cell, dict) else cell
        if isinstance(content, Image.Image):
            content.save(stream := io.BytesIO(), "TIFF")
            content = stream.getvalue()
        if not isinstance(content, bytes):
            return Picture("", None)
        return Picture(f"{table.origin}, row {row + 1}, column '{title}'", content)

    table.pictures[len(table.columns)] = take_in(
        itertools.starmap(picture, enumerate(cells)), table.notes
    )
    table.names.append(title)
    table.columns.append(as_text(names))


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
        if len(filled) and _is_picture(next(iter(filled))):
            _add_pictures(table, title, series)
            continue
        if len(filled) and isinstance(next(iter(filled)), list | tuple | np.ndarray):
            columns = _spread(origin, title, series)
            table.note(f"the lists in column '{title}' give {len(columns):,} features.")
        elif len(filled) and isinstance(first := next(iter(filled)), dict) and "path" in first:
            columns = {title: as_text(cell and cell["path"] for cell in series)}
        elif isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiu":
            columns = {title: series.to_numpy()}
        else:
            columns = {title: as_text(series)}
        table.names += columns
        table.columns += columns.values()
    return table


def _cells(stored: parquet.ParquetFile, name: str) -> Iterator[object]:
    for batch in stored.iter_batches(_ROWS_AT_A_TIME, columns=[name]):
        yield from batch.column(0).to_pylist()


def _name_classes(frame: pd.DataFrame, schema: pa.Schema) -> None:
    """Hugging Face numbers the classes, keeps their names apart, and writes -1 for no label."""
    about = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    for name, feature in about.get("info", {}).get("features", {}).items():
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and name in frame:
            frame[name] = frame[name].map(dict(enumerate(feature["names"])))


def read_parquet(file: InputFile, _: ReadOptions) -> list[Table]:
    with parquet.ParquetFile(file.path, buffer_size=2**20, pre_buffer=False) as stored:
        facts = stored.metadata
        groups = [facts.row_group(index) for index in range(facts.num_row_groups)]
        cells = sum(
            group.column(i).num_values for group in groups for i in range(facts.num_columns)
        )
        limits.check_shape(file.origin, facts.num_rows, cells // max(1, facts.num_rows))
        limits.check_unpacked_size(file.origin, sum(group.total_byte_size for group in groups))
        schema = stored.schema_arrow
        packed = [f.name for f in schema if pa.types.is_struct(f.type) or "binary" in str(f.type)]
        pictures = [n for n in packed if _is_picture(next(filter(None, _cells(stored, n)), None))]
        others = [name for name in schema.names if name not in pictures] if pictures else None
        frame = stored.read(others).to_pandas(integer_object_nulls=True)
        table = Table(file.origin, file.name.stem, [], [])
        if pictures:
            _name_classes(frame, schema)
        if others != []:
            table = table_from_frame(file.origin, file.name.stem, frame)
        for name in pictures:
            _add_pictures(table, name, _cells(stored, name))
    return [table]


def parquet_parts(file: InputFile, options: ReadOptions, size: int) -> Iterator[Table]:
    """The table in parts of about `size` bytes."""
    with parquet.ParquetFile(file.path, buffer_size=2**20, pre_buffer=False) as stored:
        facts, schema = stored.metadata, stored.schema_arrow
        if not facts.num_rows or any(
            pa.types.is_struct(f.type) or "binary" in str(f.type) for f in schema
        ):
            yield from read_parquet(file, options)
            return
        first = facts.row_group(0)
        cells = sum(first.column(i).num_values for i in range(facts.num_columns))
        row_bytes = max(8 * cells, first.total_byte_size) // max(1, first.num_rows)
        for batch in stored.iter_batches(max(1, size // max(1, row_bytes))):
            frame = batch.to_pandas(integer_object_nulls=True)
            yield table_from_frame(file.origin, file.name.stem, frame)
