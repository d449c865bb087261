"""Which row each line of a returned sheet is about, in whichever data it was taken from."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from da_core.dataset.answers import Sheet
from da_core.dataset.domain import Domain
from da_core.dataset.recognising import shown
from da_core.readers.numbers import plain_number
from da_core.readers.table import name_key
from da_core.review.records import Answer, Audit, Question
from da_core.schema.schema import Schema
from da_core.study.store.datasets import versions_of
from da_core.study.store.results import Results
from da_core.study.store.tables import read_identity
from da_core.support.errors import InputError, StudyError
from da_core.support.text import listed
from da_core.tables.identity import Identity
from da_core.tables.matching import Shown, match_rows

# The digits that Excel keeps of a number, and those that it writes before an exponent.
_EXCEL_DIGITS, _SHOWN_DIGITS = 15, 6
_WHAT_EXCEL_WRITES = re.compile(r"-?(0|[1-9]\d{0,14}0*)(\.\d*[1-9])?|-?\d(\.\d+)?[eE][+-]\d+")


class Place(NamedTuple):
    """The permanent ids of a domain and of its row."""

    domain: str
    row: int


def _asked(results: Results, domain_id: str) -> set[int]:
    """The rows that a sheet may be out for. Of another target, those that have no answer yet."""
    asked, answered = set[int](), set[int]()
    for line in results.log.by_domain.get(domain_id, ()):
        if isinstance(entry := line.entry, Question):
            asked.update(map(int, entry.rows))
        elif isinstance(entry, Audit):
            asked.update(entry.rows[entry.is_drawn].tolist())
        elif isinstance(entry, Answer) and entry.labels:
            answered.update(map(int, entry.rows))
    return asked if domain_id == results.target_id else asked - answered


def _identities(results: Results) -> Iterator[Identity]:
    """Of every table that a sheet can have come from, the likeliest first."""
    yield from (domain.stored for domain in (results.target, *results.dataset.domains))
    for domain_id, known in results.folder.manifest().domains.items():
        for table in reversed(known.tables):
            with suppress(StudyError):
                yield read_identity(results.folder, domain_id, table)


def _rows_with_id(sheet: Sheet, target: Domain) -> list[list[int]]:
    """For each line, the rows that its id may name. A spreadsheet makes 8.2 of 8.20."""
    known = target.position_of
    if sheet.table is None:
        given = np.array([target.id_of.get(i, i) for i in sheet.ids], object)
    else:
        given = target.ids_from(sheet.table.names[sheet.id_column], sheet.ids)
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
    """The sheet as one of `domain`: each line's row or -1, and the rows that its id could name."""

    domain: Domain
    rows: np.ndarray
    namesakes: list[list[int]]
    asked: int
    by_content: bool

    @classmethod
    def of(cls, results: Results, sheet: Sheet, domain: Domain, schema: Schema) -> "_Reading":
        asked = {
            *domain.stored.places_of(np.array([*_asked(results, domain.stored.domain)], int))
        } - {-1}
        namesakes = _rows_with_id(sheet, domain)
        likely = [
            own if len(own) == 1 else [row for row in own if row in asked] for own in namesakes
        ]
        rows = np.array([own[0] if len(own) == 1 else -1 for own in likely], int)
        content = {*map(name_key, domain.cells.columns)}
        if by_content := bool(sheet.cells.keys() & content):
            ids = np.where(rows < 0, sheet.ids, domain.ids[rows])
            rows = match_rows(Shown(ids, sheet.cells), shown(domain.cells, schema))
        return cls(domain, rows, namesakes, len(asked.intersection(rows.tolist())), by_content)

    @property
    def places(self) -> list[Place | None]:
        identity = self.domain.stored
        return [
            None if row < 0 else Place(identity.domain, int(identity.rows[row]))
            for row in self.rows
        ]


def _other_readings(results: Results, sheet: Sheet) -> Iterator[_Reading]:
    """As of the target's other versions. A sheet may also be another target's; a mapping is not."""
    manifest, others = (
        results.folder.manifest(),
        () if sheet.table is None else results.log.by_domain,
    )
    for domain_id in dict.fromkeys([results.target_id, *filter(None, reversed(list(others)))]):
        for domain, schema in versions_of(results.folder, manifest, domain_id):
            if domain.stored.table != results.target.stored.table:
                reading = _Reading.of(results, sheet, domain, schema)
                was_sent_out = reading.asked or (
                    domain_id == results.target_id and _asked(results, domain_id)
                )
                yield from [reading] if reading.by_content or was_sent_out else []


def _by_id_and_content(results: Results, sheet: Sheet, in_review: bool) -> list[_Reading]:
    """The readings that fit best. With several, the sheet does not say which is right."""
    current = _Reading.of(results, sheet, results.target, results.dataset.schema)
    if sheet.table is None and not in_review:  # the user names rows of the data as it is
        return [current]
    if current.by_content and current.asked == len(sheet.ids):
        return [current]
    readings = [current, *_other_readings(results, sheet)]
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
    ids = set(reading.domain.ids.tolist())
    is_current = reading.domain is results.target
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
    if nameless := [line for line in lost if not sheet.ids[line]]:
        raise InputError(
            f"{sheet.place(nameless[0])}: a label has no id. Add it, or remove the line."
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
        for identity in _identities(results):
            for line, key in enumerate(sheet.keys):
                if places[line] is None and (row := identity.place_by_key.get(key)) is not None:
                    places[line] = Place(identity.domain, int(identity.rows[row]))
            if all(places):
                return places
    best, *rivals = _by_id_and_content(results, sheet, in_review)
    found, is_safe = best.places, best.rows >= 0
    for rival in rivals:
        is_safe &= [own == other for own, other in zip(found, rival.places, strict=True)]
    if sheet.keys is not None and not best.by_content:  # an unknown key is of some other row
        is_safe &= sheet.keys == ""
    left = [line for line, place in enumerate(places) if place is None]
    _refuse_bad_ids(results, sheet, best, [line for line in left if sheet.answers[line]])
    for line in left:
        places[line] = found[line] if is_safe[line] else None
    return places
