"""Typed tables, as pandas holds them."""

import io
import itertools
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from da_core.readers.exports import readers_for
from da_core.readers.lists import SPARK_VECTOR, is_list, spread_lists
from da_core.readers.options import ReadOptions
from da_core.readers.pictures import Picture, take_in
from da_core.readers.table import Table, as_text
from da_core.readers.tools import read_export
from da_core.support.errors import InputError

# How JPEG, PNG, WebP, TIFF and BMP files begin.
_PICTURE_MARKS = (b"\xff\xd8\xff", b"\x89PNG", b"RIFF", b"II*\0", b"MM\0*", b"BM")


def is_picture(cell: object) -> bool:
    """Hugging Face writes a picture as its bytes and its path."""
    if isinstance(cell, dict):
        return cell.keys() == {"bytes", "path"} and bool(cell["bytes"])
    return isinstance(cell, Image.Image) or (
        isinstance(cell, bytes) and cell.startswith(_PICTURE_MARKS)
    )


def add_pictures(table: Table, title: str, cells: Iterable[object]) -> None:
    names = []

    def picture(row: int, cell: object) -> Picture:
        names.append(cell["path"] or "" if isinstance(cell, dict) else "")
        content = cell["bytes"] if isinstance(cell, dict) else cell
        if isinstance(content, Image.Image):
            ImageOps.exif_transpose(content).save(stream := io.BytesIO(), "TIFF")
            content = stream.getvalue()
        if not isinstance(content, bytes):
            return Picture("", None)
        return Picture(f"{table.origin}, row {row + 1}, column '{title}'", content)

    table.pictures[len(table.columns)] = take_in(
        itertools.starmap(picture, enumerate(cells)), table.notes
    )
    table.names.append(title)
    table.columns.append(as_text(names))


def _index_columns(frame: pd.DataFrame) -> dict[str, np.ndarray]:
    """Named levels are columns. A nameless index is the ids, unless it only counts the rows."""
    index = frame.index
    if levels := [place for place, name in enumerate(index.names) if name is not None]:
        return {
            str(index.names[place]): _plain(index.get_level_values(place).to_series())
            for place in levels
            if index.names[place] not in frame.columns
        }
    is_count = index.equals(pd.RangeIndex(len(frame)))
    return {"": as_text(index)} if index.is_unique and not is_count else {}


def _plain(series: pd.Series) -> np.ndarray:
    is_number = isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiu"
    return np.asarray(series.to_numpy() if is_number else as_text(series))


def _add(table: Table, title: str, series: pd.Series, lists: dict[int, list[object]]) -> None:
    """A column of lists gets a place, and its cells go to `lists`."""
    first = next(iter(series.dropna()), None) if series.dtype == object else None
    if is_picture(first):
        add_pictures(table, title, series)
        return
    if isinstance(first, dict) and "path" in first:
        series = series.map(lambda cell: cell["path"], na_action="ignore")
    elif isinstance(first, dict) and first.keys() != SPARK_VECTOR:
        records = [cell if isinstance(cell, dict) else {} for cell in series]
        for name, field in pd.DataFrame(records).items():
            _add(table, f"{title}.{name}", field, lists)
        return
    elif isinstance(first, dict) or is_list(first):
        lists[len(table.columns)] = series.where(series.notna(), None).tolist()
        series = pd.Series(np.zeros(len(series)))
    table.names.append(title)
    table.columns.append(_plain(series))


def table_from_frame(
    origin: str, name: str, frame: pd.DataFrame, options: ReadOptions, **facts: Any
) -> Table:
    """`facts` are more fields of the table."""
    if frame.empty:
        raise InputError(f"{origin} has no rows or no columns. Check how it was made.")
    if export := read_export(origin, frame, options):
        if facts.get("lines") is not None:
            facts["lines"] = facts["lines"][export.rows]
        table = _table(origin, name, export.frame, options, facts | {"votes": export.votes})
        table.hints |= export.hints
        table.notes += [replace(own, text=f"{origin}: {own.text}") for own in export.notes]
        return table
    return _table(origin, name, frame, options, facts)


def as_export(table: Table, options: ReadOptions) -> Table:
    """The same for a table from a text file or a workbook, if another tool wrote it."""
    is_open = table.named and table.roles is None and table.votes is None and not table.pictures
    if not is_open or not readers_for(table.names):
        return table
    frame = pd.DataFrame(dict(zip(table.names, table.columns, strict=True)))
    facts = {"lines": table.lines, "decimal": table.decimal, "rows_before": table.rows_before}
    return table_from_frame(table.origin, table.name, frame, options, notes=table.notes, **facts)


def _table(
    origin: str, name: str, frame: pd.DataFrame, options: ReadOptions, facts: dict[str, Any]
) -> Table:
    index, lists = _index_columns(frame), dict[int, list[object]]()
    table = Table(origin, name, list(index), list(index.values()), **facts)
    table.hints |= {title: "index" for title in index if title}
    for label, series in frame.items():
        _add(table, str(label).strip(), series, lists)
    for column, cells in reversed(lists.items()):
        spread_lists(table, column, cells, options)
    return table
