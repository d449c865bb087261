"""From the feature columns of several tables to matrices with one meaning."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from da_core.data.dataset import INPUT_ROLES, Schema
from da_core.data.dates import date_features, parse_dates
from da_core.data.kinds import read_column, without_names
from da_core.readers import limits
from da_core.readers.names import find_column
from da_core.readers.numbers import (
    MISSING_MARKERS,
    VERSION,
    markers_for,
    parse_numbers,
    plain_number,
)
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.table import Table, as_text, cell_text, folded, is_text, name_key
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note, warning
from da_core.support.text import counted, listed

_BLOCK = 32


@dataclass
class FeatureColumns:
    """A table with its feature columns picked out, and the column of its label, id and domain."""

    table: Table
    columns: list[int]
    roles: dict[str, int] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [self.table.names[column] or f"column {column + 1}" for column in self.columns]

    def match(self, wanted: Sequence[str], by_name: bool, other: str, fix: str) -> list[int | None]:
        """The column that holds each wanted feature; None where a sparse file leaves it out."""
        origin = self.table.origin
        if not by_name:
            if len(self.columns) != len(wanted):
                raise InputError(
                    f"{origin} has {counted(len(self.columns), 'feature')}, but {other} has "
                    f"{len(wanted):,}. Use the same features everywhere, or drop some (⟦ignore⟧)."
                )
            return list(self.columns)
        found = dict(zip(map(name_key, self.names), self.columns, strict=True))
        absent = [name for name in wanted if name_key(name) not in found]
        if absent and not self.table.absent_is_zero:
            raise InputError(
                f"{origin} lacks the column {listed(absent)}, which {other} has. {fix}"
            )
        return [found.get(name_key(name)) for name in wanted]


def _shared_names(
    parts: Sequence[FeatureColumns], names: list[str], notes: list[Finding]
) -> list[str]:
    shared = set.intersection(*({name_key(name) for name in part.names} for part in parts))
    if dropped := {n: None for part in parts for n in part.names if name_key(n) not in shared}:
        text = f"Column {listed(dropped, 20)} is not in every file, and is left out."
        notes.append(note("reading", text))
    return [name for name in names if name_key(name) in shared]


def _unknown_markers(names: Sequence[str], missing: Sequence[str]) -> Iterator[Finding]:
    for name, sign, _ in (marker.partition("=") for marker in missing):
        if sign and re.search(r"\w", name) and find_column(names, name) is None:
            yield warning(
                "column", f"No column to learn from is named '{name}' (given as ⟦missing⟧)."
            )


def infer_schema(
    parts: Sequence[FeatureColumns], options: ReadOptions, notes: list[Finding], first: int = 0
) -> tuple[Schema, list[list[int | None]]]:
    """The schema that all `parts` agree on, and where each of them keeps its inputs.

    The roles are those of the columns of `parts[first]`. Each guess is added to `notes`.
    """
    sparse = all(part.table.absent_is_zero for part in parts)
    by_name = sparse or all(part.table.named for part in parts)
    widest = max(parts, key=lambda part: (part.table.named, len(part.columns)))
    names = widest.names
    if sparse:
        names = sorted({name for part in parts for name in part.names}, key=lambda n: (len(n), n))
    elif not widest.table.named:
        names = [str(position + 1) for position in range(len(names))]
    if options.shared_columns and by_name and not sparse:
        names = _shared_names(parts, names, notes)
    fix = (
        "Add it, leave it out (⟦ignore⟧), or use only the columns that all have (⟦shared_columns⟧)."
    )
    places = [part.match(names, by_name, widest.table.origin, fix) for part in parts]
    if by_name and any(
        place != sorted(place, key=lambda c: c or 0) for place in places if not sparse
    ):
        notes.append(
            note("reading", "The files order their columns differently; they are matched by name.")
        )

    readings = []
    for position, name in enumerate(names):
        found = [
            (part.table, column)
            for part, place in zip(parts, places, strict=True)
            if (column := place[position]) is not None
        ]
        readings.append(read_column(name, found, options))
    readings = without_names(names, readings)
    notes += [reading.finding for reading in readings if reading.finding]
    kept = [
        [position for position, reading in enumerate(readings) if reading.kind in kinds]
        for kinds in (("number", "category", "date"), ("text",), ("picture",))
    ]
    inputs = [position for positions in kept for position in positions]
    if not inputs:
        raise InputError(
            f"{widest.table.origin} has no column of numbers, text or pictures to learn from. "
            "Check the delimiter (⟦delimiter⟧), or name a column of text (⟦text⟧)."
        )
    columns, texts, pictures = ([names[i] for i in positions] for positions in kept)
    if texts:
        notes.append(note("column", f"Column {listed(texts)} is read as text."))
    notes += _unknown_markers(names, options.missing)
    named = list(zip(names, readings, strict=True))
    table = parts[first].table
    titles, roles = list(table.names), {place: role for role, place in parts[first].roles.items()}
    if (group := find_column(titles, options.group or NO_COLUMN)) is not None:
        roles.setdefault(group, "group")
    for role, positions in zip(INPUT_ROLES, kept, strict=True):
        for position in positions:
            if (column := places[first][position]) is not None:
                roles[column] = role
                titles[column] = names[position] if widest.table.named else titles[column]
    schema = Schema(
        columns,
        widest.table.named,
        categories={name: reading.levels for name, reading in named if reading.levels},
        missing=list(options.missing),
        texts=texts,
        pictures=pictures,
        dates={name: reading.date_order for name, reading in named if reading.date_order},
        roles=[[title, roles.get(column, "ignore")] for column, title in enumerate(titles)],
        group=None if group is None else titles[group],
        kept=[titles[c] for name in options.keep if (c := find_column(titles, name)) is not None],
        decimal=table.decimal,
        label_rules=options.map_labels or {},
        no_label=list(options.no_label or ()),
    )
    return schema, [[place[i] for i in inputs] for place in places]


def content_of(table: Table, places: Sequence[int | None], schema: Schema) -> dict[str, np.ndarray]:
    """The texts and the pictures' digests, by column."""
    content, blank = {}, np.full(len(table), "", object)
    for name, column in list(zip(schema.inputs, places, strict=True))[len(schema.columns) :]:
        if column is None:
            content[name] = blank
        else:
            is_picture = name in schema.pictures
            content[name] = (
                table.pictures.get(column, blank) if is_picture else as_text(table.columns[column])
            )
    return content


def has_input(content: dict[str, np.ndarray], schema: Schema, rows: int) -> np.ndarray:
    """False for a row whose picture is broken, if there is nothing else to know it by."""
    if schema.columns or schema.texts:
        return np.ones(rows, bool)
    return np.asarray(np.any([content[name] != "" for name in schema.pictures], axis=0))


def column_numbers(table: Table, column: int, missing: Sequence[str]) -> np.ndarray:
    values = table.columns[column]
    if is_text(values):
        cells = values
        values, unread = parse_numbers(cells, table.decimal, missing)
        if wrong := [row for row in np.flatnonzero(unread) if not VERSION.fullmatch(cells[row])]:
            row = int(wrong[0])
            raise InputError(
                f"{table.place(row, column)}: '{cells[row][:40]}' is not a number. Correct it, "
                "name it as a missing value (⟦missing⟧), or leave the column out (⟦ignore⟧)."
            )
    markers = [n for marker in missing if (n := plain_number(marker, table.decimal)) is not None]
    if not markers:
        return values
    is_marker = np.isin(values, np.array(markers, np.result_type(values, np.float32)))
    return np.where(is_marker, np.nan, values)


def _dates(table: Table, column: int, order: str, missing: Sequence[str]) -> list[np.ndarray]:
    cells = as_text(table.columns[column])
    dates = parse_dates(cells, order)
    blanks = MISSING_MARKERS | {mark.casefold() for mark in missing}
    for row in np.flatnonzero(dates.isna()):
        if cells[row].casefold() not in blanks:
            raise InputError(
                f"{table.place(int(row), column)}: '{cells[row][:40]}' is not a date in the order "
                f"{order}. Correct it, name it as a missing value (⟦missing⟧), or leave the column "
                "out (⟦ignore⟧)."
            )
    return date_features(dates)


def level_places(cells: Sequence[str], levels: Sequence[str]) -> np.ndarray:
    """Each cell's place in `levels`, or -1. A table in memory may have made 1 of the code 01."""
    numbers = [cell_text(plain_number(level)) for level in levels]
    counts = Counter(numbers)
    known = {text: place for place, text in enumerate(numbers) if text and counts[text] == 1}
    known |= {folded(level): place for place, level in enumerate(levels)}
    return np.array([known.get(folded(cell), -1) for cell in cells], int)


def _vectors(
    table: Table, places: Sequence[int | None], schema: Schema
) -> Iterator[tuple[int, Any]]:
    """Each feature's values, after the column that they come from."""
    for name, column in zip(schema.columns, places, strict=False):
        levels, missing = schema.categories.get(name), markers_for(name, schema.missing)
        if column is None:
            yield from [(0, 0)] * (schema.spans[name].stop - schema.spans[name].start)
        elif name in schema.dates:
            yield from (
                (column, part) for part in _dates(table, column, schema.dates[name], missing)
            )
        elif levels is None:
            yield column, column_numbers(table, column, missing)
        else:
            codes, distinct = pd.factorize(as_text(table.columns[column]))
            codes = level_places(list(distinct), levels)[codes]
            yield from ((column, codes == place) for place in range(len(levels)))


def build_matrix(table: Table, places: Sequence[int | None], schema: Schema) -> np.ndarray:
    """The table's features as float32, NaN where a value is missing."""
    width = len(schema.feature_names)
    limits.check_shape(table.origin, len(table), width)
    matrix = np.empty((len(table), width), np.float32)
    # Columns are turned into rows a block at a time, which is several times faster.
    block = np.empty((_BLOCK, len(table)), np.float32)
    for position, (column, values) in enumerate(_vectors(table, places, schema)):
        slot = position % _BLOCK
        with np.errstate(over="ignore"):
            block[slot] = values
        if (infinite := np.isinf(block[slot])).any():
            raise InputError(
                f"{table.place(int(infinite.argmax()), column)}: the value is infinite or beyond "
                "3e38. Correct it, or make it blank."
            )
        if slot == _BLOCK - 1 or position == width - 1:
            matrix[:, position - slot : position + 1] = block[: slot + 1].T
    return matrix


def blank_counts(schema: Schema, features: np.ndarray) -> np.ndarray:
    """For each of the schema's columns, its blank cells. A date is several features of one cell."""
    gaps = np.isnan(features).sum(axis=0)
    return np.array([gaps[span].max(initial=0) for span in schema.spans.values()], int)
