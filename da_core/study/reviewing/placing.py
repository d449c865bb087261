"""Which row each line of a returned sheet is about, in whichever data it was taken from."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from da_core.data.answers import Sheet
from da_core.data.dataset import Domain
from da_core.data.matching import Shown, match_rows
from da_core.readers.numbers import plain_number
from da_core.readers.table import name_key
from da_core.review.records import Audit, Question
from da_core.study.store.history import Version, places_by_key, places_in
from da_core.study.store.results import Results
from da_core.support.errors import InputError, StudyError
from da_core.support.text import listed

# The digits that Excel keeps of a number, and those that it writes before an exponent.
_EXCEL_DIGITS, _SHOWN_DIGITS = 15, 6
_WHAT_EXCEL_WRITES = re.compile(r"-?(0|[1-9]\d{0,14}0*)(\.\d*[1-9])?|-?\d(\.\d+)?[eE][+-]\d+")


class Place(NamedTuple):
    version: Version
    row: int


def _asked(results: Results, version: Version) -> set[int]:
    """A question outlives the data in which it was logged, and may be sent out again from this."""
    today = places_in(results.version, version)[0]
    rows = set(np.flatnonzero(np.isin(today, list(results.ledger.asked))).tolist())
    for line in results.log.lines:
        if (line.dataset, line.target) == (version.dataset_id, version.name):
            if isinstance(entry := line.entry, Question):
                rows.update(map(int, entry.rows))
            elif isinstance(entry, Audit):
                rows.update(entry.rows[entry.is_drawn].tolist())
    return rows


def _versions(results: Results) -> Iterator[Version]:
    """Whatever a sheet can have come from, the latest first."""
    logged = [(line.dataset, line.target) for line in reversed(results.log.lines)]
    stored = [(i, results.target.name) for i in reversed(results.folder.manifest().datasets)]
    for origin in dict.fromkeys([(results.dataset_id, results.target.name), *logged, *stored]):
        with suppress(StudyError, InputError):
            Version(results.folder, *origin).read()
            yield Version(results.folder, *origin)


def _rows_with_id(sheet: Sheet, target: Domain) -> list[list[int]]:
    """For each line, the rows that its id may name. A spreadsheet makes 8.2 of 8.20."""
    known = target.position_of
    given = (
        target.ids_from(sheet.table.names[sheet.id_column], sheet.ids) if sheet.table else sheet.ids
    )
    ids = [i if i in known else i.removeprefix("'") for i in given]
    found = [[known[i]] if i in known else [] for i in ids]
    numbers = {line: n for line, i in enumerate(ids) if (n := plain_number(i)) is not None}
    are_intact = not all(_WHAT_EXCEL_WRITES.fullmatch(ids[line]) for line in numbers)
    if sheet.table is None or are_intact:
        return found
    digits = {
        line: _SHOWN_DIGITS if "e" in ids[line].lower() else _EXCEL_DIGITS for line in numbers
    }
    forms = defaultdict(list)
    for count in set(digits.values()):
        for row_id, row in known.items():
            if (number := plain_number(row_id)) is not None:
                # Excel cuts the other digits off, and rounds only what it shows.
                cut = re.sub(
                    rf"^(\d{{{_EXCEL_DIGITS}}})(\d+)$", lambda m: m[1] + "0" * len(m[2]), row_id
                )
                forms[count, f"{float(cut) if cut != row_id else number:.{count}g}"].append(row)
    for line, number in numbers.items():
        found[line] = forms[digits[line], f"{number:.{digits[line]}g}"] or found[line]
    return found


@dataclass(frozen=True)
class _Reading:
    """The sheet as one of `version`: each line's row or -1, and the rows that its id could name."""

    version: Version
    rows: np.ndarray
    namesakes: list[list[int]]
    asked: int
    by_content: bool

    @classmethod
    def of(cls, results: Results, sheet: Sheet, version: Version) -> "_Reading":
        (dataset, target), asked = version.read(), _asked(results, version)
        namesakes = _rows_with_id(sheet, target)
        likely = [
            own if len(own) == 1 else [row for row in own if row in asked] for own in namesakes
        ]
        rows = np.array([own[0] if len(own) == 1 else -1 for own in likely], int)
        if by_content := bool(sheet.cells.keys() & map(name_key, dataset.column_names)):
            ids = np.where(rows < 0, sheet.ids, target.ids[rows])
            rows = match_rows(Shown(ids, sheet.cells), Shown.of(dataset, target))
        return cls(version, rows, namesakes, len(asked.intersection(rows.tolist())), by_content)

    def in_current(self, results: Results) -> np.ndarray:
        return np.where(self.rows < 0, -1, places_in(results.version, self.version)[0][self.rows])


def _by_id_and_content(results: Results, sheet: Sheet, in_review: bool) -> list[_Reading]:
    """The readings that fit best. With several, the sheet does not say which is right."""
    others = (_Reading.of(results, sheet, version) for version in _versions(results))
    current = next(others)
    if sheet.table is None and not in_review:  # the user names rows of the data as it is
        return [current]
    readings = [current, *(own for own in others if own.by_content or _asked(results, own.version))]
    most = max((own.rows >= 0).sum() for own in readings)
    readings = [own for own in readings if (own.rows >= 0).sum() == most]
    # A sheet is most likely from the data in which its rows were asked about.
    best = readings
    if (asked := max(own.asked for own in readings)) > most / 2:
        best = [own for own in readings if own.asked == asked]
    if sheet.table is None:
        return best[:1]
    if in_review:
        return best[:1] if best[0].by_content and best is readings else best
    return readings[:1] if best[0] is readings[0] else [readings[0], best[0]]


def _refuse_bad_ids(results: Results, sheet: Sheet, reading: _Reading, lines: list[int]) -> None:
    ids = set(reading.version.read()[1].ids.tolist())
    is_current = reading.version == results.version
    given = [
        i
        for i in lines
        if is_current and reading.rows[i] >= 0 and results.split.shown[reading.rows[i]]
    ]
    lost = [line for line in lines if reading.rows[line] < 0]
    if repeated := [sheet.ids[i] for i in lost if sheet.ids[i] in ids and not reading.namesakes[i]]:
        raise InputError(
            f"{sheet.origin}: several rows have the id {listed(repeated)}. Make ids unique."
        )
    if blurred := [line for line in lost if len(reading.namesakes[line]) > 1]:
        raise InputError(
            f"{sheet.place(blurred[0])}: a spreadsheet may have rewritten the id "
            f"'{sheet.ids[blurred[0]]}', which now fits several rows. Keep the sheet's column "
            "row_key, or take the sheet as an Excel file, whose ids stay text."
        )
    if unknown := [*given, *(line for line in lost if not reading.namesakes[line])]:
        hint = (
            ""
            if given or sheet.table is None
            else " If a spreadsheet rewrote it, keep the column row_key."
        )
        raise InputError(
            f"{sheet.origin}: {listed(sheet.ids[unknown])} is not the id of an unlabelled row of "
            f"'{results.target.name}'. Correct or remove it.{hint}"
        )


def place_rows(results: Results, sheet: Sheet, in_review: bool) -> list[Place | None]:
    """For each line of `sheet`, its row; or None where that cannot be told safely.

    A line is known by its key, or else by its id and cells, or else by its id alone.
    """
    places: list[Place | None] = [None] * len(sheet.ids)
    if sheet.keys is not None:
        sources = (replace(results.version, name=name) for name in results.task.sources)
        for version in itertools.chain(_versions(results), sources):
            known, single = places_by_key(version), version.read()[1]
            for line, key in enumerate(sheet.keys):
                if (
                    places[line] is None
                    and key in known
                    and single.ids[known[key]] in single.position_of
                ):
                    places[line] = Place(version, known[key])
            if all(places):
                return places
    best, *rivals = _by_id_and_content(results, sheet, in_review)
    is_safe = best.rows >= 0
    for rival in rivals:
        is_safe &= rival.in_current(results) == best.in_current(results)
    if sheet.keys is not None and not best.by_content:  # an unknown key is of some other row
        is_safe &= sheet.keys == ""
    left = [line for line, place in enumerate(places) if place is None]
    _refuse_bad_ids(results, sheet, best, [line for line in left if sheet.answers[line]])
    for line in left:
        places[line] = Place(best.version, int(best.rows[line])) if is_safe[line] else None
    return places
