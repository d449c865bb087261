"""What each column is: a number, a category, a date, text, a picture, or nothing to learn from."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from da_core.data.dates import possible_orders
from da_core.readers.names import find_column
from da_core.readers.numbers import MISSING_MARKERS, VERSION, markers_for, parse_numbers
from da_core.readers.options import ReadOptions
from da_core.readers.prose import are_names, is_free_text, word_count
from da_core.readers.table import Table, as_text, folded, is_text
from da_core.support.findings import Finding, note, warning

# Each level becomes a feature, so the rarest of very many are dropped.
_FEW_LEVELS, _MOST_LEVELS = 50, 500
# With more than a few values, each must have this many rows on average, and a rare one is blank.
_ROWS_A_LEVEL, _LEAST_ROWS = 5, 2
_ID_NAME = re.compile(
    r"(?:^|[ _.-])(?i:id|key|uuid)$|[a-z](?:Id|ID|Key)$"
    r"|^(?i:row|record|serial|case)[ _.]?(?i:no|nr|num|number)\.?$"
)
# With fewer values, a column such as 'site_id' is a code and no id.
_LEAST_IDS = 20
# A column's kind is guessed from its head, so that long files do not slow the guess.
_PROBED_CELLS = 2_000


@dataclass(frozen=True)
class Reading:
    kind: Literal["number", "category", "date", "text", "picture", "unused"]
    finding: Finding | None = None
    levels: list[str] = field(default_factory=list)
    date_order: str = ""
    holds_names: bool = False


def _levels(cells: np.ndarray, missing: Sequence[str]) -> Counter[str]:
    counts = Counter[str]()
    for cell, count in Counter(cells).items():
        counts[folded(cell)] += count
    blanks = (MISSING_MARKERS - {"none"}) | {marker.casefold() for marker in missing}
    return Counter({level: count for level, count in counts.items() if level not in blanks})


def _is_mostly_words(columns: list[tuple[Table, np.ndarray]], missing: Sequence[str]) -> bool:
    numbers = words = 0
    for table, column in columns:
        if is_text(column):
            values, unread = parse_numbers(column[:_PROBED_CELLS], table.decimal, missing)
            words += int(unread.sum())
            numbers += int((~np.isnan(values)).sum())
        else:
            numbers += min(len(column), _PROBED_CELLS)
    return words > numbers


def _category(name: str, counts: Counter[str]) -> Reading:
    text = f"Column '{name}' is read as {len(counts):,} categories."
    levels = list(counts)
    if len(levels) > _FEW_LEVELS:
        levels = [level for level, rows in counts.most_common(_MOST_LEVELS) if rows >= _LEAST_ROWS]
        if rare := len(counts) - len(levels):
            text += f" The {rare:,} rarest count as blank."
    if not levels:
        return Reading(
            "unused",
            warning("unused-column", f"Column '{name}' has no value twice, so it is no category."),
        )
    return Reading("category", note("column", text), sorted(levels))


def _date(name: str, orders: list[str], wanted: str | None) -> Reading:
    if len(orders) > 1 and wanted not in orders:
        text = (
            f"Column '{name}' holds dates whose day and month cannot be told apart, so it is not "
            "learned from. Use ⟦date_order=dmy⟧ or ⟦date_order=mdy⟧."
        )
        return Reading("unused", warning("unused-column", text))
    order = wanted if wanted in orders else orders[0]
    text = f"Column '{name}' is read as dates ({order}): their time, season, weekday and hour."
    return Reading("date", note("column", text), date_order=order or "")


def _versions(name: str, found: list[tuple[Table, int]], missing: Sequence[str]) -> Reading | None:
    """For a column of numbers with one such as 1.6.1 among them."""
    for table, column in found:
        cells = table.columns[column]
        distinct = pd.unique(cells) if is_text(cells) else ()
        if cell := next((c for c in distinct if c.count(".") > 1 and VERSION.fullmatch(c)), None):
            counts = _levels(np.concatenate([as_text(t.columns[c]) for t, c in found]), missing)
            if len(counts) <= min(_FEW_LEVELS, counts.total() // 2):
                return _category(name, counts)
            text = (
                f"{table.place(int((cells == cell).argmax()), column)}: '{cell}' is no number, so "
                "it and its like count as missing. If these are codes, use ⟦categorical⟧."
            )
            return Reading("number", warning("column", text))
    return None


def _looks_like_ids(name: str, columns: list[tuple[Table, np.ndarray]]) -> bool:
    if not _ID_NAME.search(name):
        return False
    distinct = set(as_text(np.concatenate([cells[:_PROBED_CELLS] for _, cells in columns]))) - {""}
    return len(distinct) >= _LEAST_IDS and all(cell.isdecimal() for cell in distinct)


def read_column(name: str, found: list[tuple[Table, int]], options: ReadOptions) -> Reading:
    """`found` holds each table that has the column, with its place there."""

    def is_named(names: Sequence[str | int]) -> bool:
        return any(column == find_column(t.names, n) for n in names for t, column in found)

    columns = [(table, table.columns[column]) for table, column in found]
    missing = markers_for(name, options.missing)
    if any(column in table.pictures for table, column in found):
        return Reading("picture")
    if is_named(options.text):
        return Reading("text")
    is_category, is_kept = is_named(options.categorical), is_named(options.keep)
    is_category |= any(table.hints.get(table.names[c]) == "category" for table, c in found)
    if not is_category and not (
        any(is_text(c) for _, c in columns) and _is_mostly_words(columns, missing)
    ):
        if (versions := _versions(name, found, missing)) is not None:
            return versions
        if is_kept or not _looks_like_ids(name, columns):
            return Reading("number")
        text = (
            f"Column '{name}' looks like an id, so it is not learned from. To use it, name it in "
            "⟦keep⟧ or ⟦categorical⟧."
        )
        return Reading("unused", note("unused-column", text))
    cells = np.concatenate([as_text(column) for _, column in columns])
    counts = _levels(cells, missing)
    if is_category:
        return _category(name, counts)
    if orders := possible_orders(np.array([level.upper() for level in counts], object)):
        return _date(name, orders, options.date_order)
    if len(counts) <= min(_FEW_LEVELS, max(2, counts.total() // 2)):
        return _category(name, counts)
    is_short = np.mean([word_count(level) for level in list(counts)[:500]]) <= 3
    if is_short and (is_kept or counts.total() >= _ROWS_A_LEVEL * len(counts)):
        return _category(name, counts)
    if is_kept or is_free_text(cells):
        return Reading("text", holds_names=not is_kept and are_names(name, cells))
    text = (
        f"Column '{name}' has {len(counts):,} different values that look like codes, and is not "
        "learned from. To use it, name it in ⟦categorical⟧ or ⟦text⟧."
    )
    return Reading("unused", warning("unused-column", text))


def without_names(names: Sequence[str], readings: list[Reading]) -> list[Reading]:
    """People's names are no prose, and are learned from only where there is nothing else."""
    if all(reading.holds_names or reading.kind == "unused" for reading in readings):
        return readings
    text = (
        "Column '{}' holds people's names, and is not learned from. To use it, name it in ⟦text⟧."
    )
    return [
        Reading("unused", note("unused-column", text.format(name))) if own.holds_names else own
        for name, own in zip(names, readings, strict=True)
    ]
