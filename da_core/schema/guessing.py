"""What each column is: a number, a category, a date, text, a picture, or nothing to learn from."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from da_core.readers.names import find_column
from da_core.readers.numbers import VERSION, is_currency, markers_for, parse_numbers, split_amount
from da_core.readers.options import ReadOptions
from da_core.readers.prose import are_names, is_free_text, word_count
from da_core.readers.table import Table, as_text, is_text
from da_core.schema.categories import FEW_LEVELS, Category, count_levels, kept_levels
from da_core.schema.column import Column, Picture, Text
from da_core.schema.dates import Date
from da_core.schema.numbers import Number
from da_core.support.findings import Finding, note, warning
from da_core.support.text import listed
from da_core.tables.dates import possible_orders

# With more than a few values, a category has this many rows for each on average.
_ROWS_A_LEVEL = 5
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
    """`column` is None for one that is not learned from."""

    column: Column | None
    finding: Finding | None = None
    holds_names: bool = False


def _units(columns: list[tuple[Table, np.ndarray]], missing: Sequence[str]) -> list[str]:
    """Those of a column of amounts. A few numbers with a word among plain ones are slips."""
    found, distinct, has_words = Counter[str](), 0, False
    for table, column in (pair for pair in columns if is_text(pair[1])):
        values, unread = parse_numbers(cells := column[:_PROBED_CELLS], table.decimal, missing)
        units = Counter(split_amount(cell)[1] for cell in cells[unread])
        words = units.pop("", 0)
        has_words, distinct = has_words or words > 0, distinct + len({*cells})
        if units.total() > words + (~np.isnan(values)).sum() or any(map(is_currency, units)):
            found += units
    # Beside 'under a year', '2 years' is one more category.
    return [] if has_words and distinct <= FEW_LEVELS else list(found)


def _is_mostly_words(
    columns: list[tuple[Table, np.ndarray]], missing: Sequence[str], unit: str
) -> bool:
    numbers = words = 0
    for table, column in columns:
        if is_text(column):
            values, unread = parse_numbers(column[:_PROBED_CELLS], table.decimal, missing, unit)
            words += int(unread.sum())
            numbers += int((~np.isnan(values)).sum())
        else:
            numbers += min(len(column), _PROBED_CELLS)
    return words > numbers


def _category(name: str, counts: Counter[str]) -> Reading:
    text = f"Column '{name}' is read as {len(counts):,} categories."
    levels = kept_levels(counts)
    if rare := len(counts) - len(levels):
        text += f" The {rare:,} rarest count as blank."
    if not levels:
        return Reading(
            None,
            warning("unused-column", f"Column '{name}' has no value twice, so it is no category."),
        )
    return Reading(Category(name, name, levels), note("column", text))


def _date(name: str, orders: list[str], wanted: str | None) -> Reading:
    if len(orders) > 1 and wanted not in orders:
        text = (
            f"Column '{name}' holds dates whose day and month cannot be told apart, so it is not "
            "learned from. Use ⟦date_order=dmy⟧ or ⟦date_order=mdy⟧."
        )
        return Reading(None, warning("unused-column", text))
    order = wanted if wanted in orders else orders[0]
    text = f"Column '{name}' is read as dates ({order}): their time, season, weekday and hour."
    return Reading(Date(name, name, order or ""), note("column", text))


def _versions(name: str, found: list[tuple[Table, int]], missing: Sequence[str]) -> Reading | None:
    """For a column of numbers with one such as 1.6.1 among them."""
    for table, column in found:
        cells = table.columns[column]
        distinct = pd.unique(cells) if is_text(cells) else ()
        if cell := next((c for c in distinct if c.count(".") > 1 and VERSION.fullmatch(c)), None):
            counts = count_levels(
                np.concatenate([as_text(t.columns[c]) for t, c in found]), missing
            )
            if len(counts) <= min(FEW_LEVELS, counts.total() // 2):
                return _category(name, counts)
            text = (
                f"{table.place(int((cells == cell).argmax()), column)}: '{cell}' is no number, so "
                "it and its like count as missing. If these are codes, use ⟦categorical⟧."
            )
            return Reading(Number(name, name), warning("column", text))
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
        return Reading(Picture(name, name))
    if is_named(options.text):
        return Reading(Text(name, name))
    is_category, is_kept = is_named(options.categorical), is_named(options.keep)
    is_category |= any(table.hints.get(table.names[c]) == "category" for table, c in found)
    units = [] if is_category else _units(columns, missing)
    unit = units[0] if len(units) == 1 else ""
    if not is_category and not (
        any(is_text(c) for _, c in columns) and _is_mostly_words(columns, missing, unit)
    ):
        if (versions := _versions(name, found, missing)) is not None:
            return versions
        if is_kept or not _looks_like_ids(name, columns):
            said = note("column", f"Column '{name}' is read as numbers, in {unit}.")
            return Reading(Number(name, name, unit), said if unit else None)
        text = (
            f"Column '{name}' looks like an id, so it is not learned from. To use it, name it in "
            "⟦keep⟧ or ⟦categorical⟧."
        )
        return Reading(None, note("unused-column", text))
    cells = np.concatenate([as_text(column) for _, column in columns])
    counts = count_levels(cells, missing)
    if is_category:
        return _category(name, counts)
    if orders := possible_orders(np.array([level.upper() for level in counts], object)):
        return _date(name, orders, options.date_order)
    if len(counts) <= min(FEW_LEVELS, max(2, counts.total() // 2)):
        return _category(name, counts)
    if len(units) > 1 and not is_kept and all(split_amount(own)[1] for own in counts):
        text = (
            f"Column '{name}' mixes the units {listed(units)}, and is not learned from. To use it, "
            "write all of it in one unit."
        )
        return Reading(None, warning("unused-column", text))
    is_short = np.mean([word_count(level) for level in list(counts)[:500]]) <= 3
    if is_short and (is_kept or counts.total() >= _ROWS_A_LEVEL * len(counts)):
        return _category(name, counts)
    if is_kept or is_free_text(cells):
        return Reading(Text(name, name), holds_names=not is_kept and are_names(name, cells))
    text = (
        f"Column '{name}' has {len(counts):,} different values that look like codes, and is not "
        "learned from. To use it, name it in ⟦categorical⟧ or ⟦text⟧."
    )
    return Reading(None, warning("unused-column", text))


def without_names(names: Sequence[str], readings: list[Reading]) -> list[Reading]:
    """People's names are no prose, and are learned from only where there is nothing else."""
    if all(reading.holds_names or reading.column is None for reading in readings):
        return readings
    text = (
        "Column '{}' holds people's names, and is not learned from. To use it, name it in ⟦text⟧."
    )
    return [
        Reading(None, note("unused-column", text.format(name))) if own.holds_names else own
        for name, own in zip(names, readings, strict=True)
    ]
