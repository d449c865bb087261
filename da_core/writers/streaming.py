"""Writing a table that comes in parts, and may not fit in memory."""

import codecs
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from da_core.support.findings import Finding
from da_core.support.storage import explaining_write
from da_core.writers.tables import csv_text, guard_notice, output, suffix_of, table_bytes


def _write_parquet(parts: Iterable[pd.DataFrame], spool: IO[bytes]) -> None:
    tables = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
    with parquet.ParquetWriter(spool, (first := next(tables)).schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))


def write_parts(parts: Iterable[pd.DataFrame], out: str | Path | IO[bytes]) -> list[Finding]:
    """As CSV, or by the name's ending. Nothing reaches `out` unless every part was made."""
    suffix = suffix_of(out) if isinstance(out, str | Path) else "csv"
    start = b""
    notices = list[Finding]()
    with explaining_write(Path(tempfile.gettempdir())), tempfile.TemporaryFile() as spool:
        if suffix == "xlsx":  # a sheet ends at a million rows
            spool.write(table_bytes(pd.concat(parts), suffix))
        elif suffix == "parquet":
            _write_parquet(parts, spool)
        else:
            for number, part in enumerate(parts):
                notices = notices or list(filter(None, [guard_notice(part)]))
                text = csv_text(part, with_header=number == 0)
                start = start if text.isascii() else codecs.BOM_UTF8
                spool.write(text.encode())
        spool.seek(0)
        with output(out) as stream:
            stream.write(start)
            shutil.copyfileobj(spool, stream)
    return notices
