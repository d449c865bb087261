"""Parquet, Feather and Arrow files."""

import json
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from da_core.readers import limits
from da_core.readers.frames import add_pictures, is_picture, table_from_frame
from da_core.readers.options import ReadOptions
from da_core.readers.table import InputFile, Table

_PICTURES_AT_A_TIME = 64
_STREAM_MARK = b"\xff\xff\xff\xff"


def _opened(file: InputFile) -> parquet.ParquetFile:
    return parquet.ParquetFile(file.path, buffer_size=2**20, pre_buffer=False)


def _cells(stored: parquet.ParquetFile, name: str) -> Iterator[object]:
    for batch in stored.iter_batches(_PICTURES_AT_A_TIME, columns=[name]):
        yield from batch.column(0).to_pylist()


def _picture_columns(stored: parquet.ParquetFile) -> list[str]:
    fields = stored.schema_arrow
    packed = [f.name for f in fields if pa.types.is_struct(f.type) or "binary" in str(f.type)]
    return [name for name in packed if is_picture(next(filter(None, _cells(stored, name)), None))]


def _size(group: parquet.RowGroupMetaData) -> int:
    """In cells. Each number of a list counts."""
    return sum(group.column(place).num_values for place in range(group.num_columns))


def _frame(rows: pa.Table | pa.RecordBatch, schema: pa.Schema) -> pd.DataFrame:
    """Hugging Face numbers the classes, keeps their names apart, and writes -1 for no label."""
    frame = rows.to_pandas(integer_object_nulls=True)
    about = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    for name, feature in about.get("info", {}).get("features", {}).items():
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and name in frame:
            frame[name] = frame[name].map(dict(enumerate(feature["names"])))
    return frame


def read_parquet(file: InputFile, options: ReadOptions) -> list[Table]:
    with _opened(file) as stored:
        facts, schema = stored.metadata, stored.schema_arrow
        groups = [facts.row_group(index) for index in range(facts.num_row_groups)]
        width = sum(map(_size, groups)) // max(1, facts.num_rows)
        limits.check_shape(file.origin, facts.num_rows, width)
        limits.check_unpacked_size(file.origin, sum(group.total_byte_size for group in groups))
        pictures = _picture_columns(stored)
        others = [name for name in schema.names if name not in pictures] if pictures else None
        frame = _frame(stored.read(others), schema)
        table = Table(file.origin, file.name.stem, [], [])
        if others != []:
            table = table_from_frame(file.origin, file.name.stem, frame, options)
        for name in pictures:
            add_pictures(table, name, _cells(stored, name))
    return [table]


def has_no_rows(file: InputFile) -> bool:
    with _opened(file) as stored:
        return not stored.metadata.num_rows


def parquet_parts(file: InputFile, options: ReadOptions, size: int) -> Iterator[Table]:
    """The table in parts of about `size` bytes."""
    with _opened(file) as stored:
        if not stored.metadata.num_rows or _picture_columns(stored):
            yield from read_parquet(file, options)
            return
        first, done = stored.metadata.row_group(0), 0
        row_bytes = max(8 * _size(first), first.total_byte_size) // max(1, first.num_rows)
        # pandas stores an index of evenly spaced numbers as its ends alone.
        index = ((stored.schema_arrow.pandas_metadata or {}).get("index_columns") or [None])[0]
        is_range = isinstance(index, dict) and (
            index["name"] or index["start"] or index["step"] > 1
        )
        for batch in stored.iter_batches(max(1, size // max(1, row_bytes))):
            frame = _frame(batch, stored.schema_arrow)
            if is_range:
                steps = pd.RangeIndex(done, done + len(frame), name=index["name"])
                frame.index = index["start"] + index["step"] * steps
            yield table_from_frame(file.origin, file.name.stem, frame, options, rows_before=done)
            done += len(frame)


def read_arrow(file: InputFile, options: ReadOptions) -> list[Table]:
    """Feather is Arrow's file form. Hugging Face writes its stream form."""
    with pa.memory_map(str(file.path)) as source:
        if file.head(4) == _STREAM_MARK:
            batches = pa.ipc.open_stream(source)
        else:
            stored = pa.ipc.open_file(source)
            batches = map(stored.get_batch, range(stored.num_record_batches))
        kept, rows, size = [], 0, 0
        for batch in batches:
            kept.append(batch)
            rows, size = rows + len(batch), size + batch.nbytes
            limits.check_shape(file.origin, rows, batch.num_columns)
            limits.check_unpacked_size(file.origin, size)
        frame = _frame(pa.Table.from_batches(kept), kept[0].schema) if kept else pd.DataFrame()
        return [table_from_frame(file.origin, file.name.stem, frame, options)]
