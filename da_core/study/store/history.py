"""Between the log, which has permanent ids, and one version of a domain, with places and names."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial

import numpy as np

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.review.aim import Aim
from da_core.review.ledger import Ledger
from da_core.review.records import Answer, Audit, Entry, Places
from da_core.study.store.log import ROW_SETS, Line, Log, classes_of
from da_core.support.text import listed
from da_core.tables.classes import Lineage, with_added


def with_rows(entry: Entry, move: Callable[[np.ndarray], np.ndarray]) -> Entry:
    """The same entry, with all of its rows numbered another way."""
    names = ["rows", *(name for name in ROW_SETS if hasattr(entry, name))]
    moved = {name: move(np.asarray(getattr(entry, name), int)) for name in names}
    return replace(entry, **moved)  # type: ignore[arg-type]


def with_class_ids(
    line: Line, class_ids: Mapping[str, str], added: Mapping[str, str], lineage: Lineage
) -> Line:
    """`class_ids` are the data's, and `added` those of the classes that answers have brought in."""
    known, names = with_added(class_ids, added, lineage), classes_of(line.entry)
    in_use = {*known.values(), *added.values()}
    ids = {name: known.get(name) or lineage.free_id(name, in_use) for name in names}
    return replace(line, classes=ids, added=[name for name in names if name not in class_ids])


def line_about(domain: Domain, entry: Entry | Aim) -> Line:
    """For an entry whose rows are places in `domain`. Its classes have no ids yet."""
    if isinstance(entry, Aim):
        return Line(domain.stored.domain, entry)
    ids = domain.ids[np.asarray(entry.rows, int)].tolist() if isinstance(entry, Answer) else ()
    permanent = np.append(domain.stored.rows, -1)
    return Line(domain.stored.domain, with_rows(entry, permanent.take), ids)


@lru_cache(maxsize=8)
def _votes(domain: Domain, dataset: Dataset) -> dict[int, dict[str, str]]:
    """By row and person, the answers that came with the file."""
    assert domain.cells.votes is not None
    votes = {row: dict(json.loads(own)) for row, own in enumerate(domain.cells.votes) if own}
    given = list({label for own in votes.values() for label in own.values()})
    read = dataset.schema.read_labels(given, dataset.classes)
    names = dict(zip(given, read, strict=True))
    return {row: {who: names[label] for who, label in own.items()} for row, own in votes.items()}


class History:
    """The `ledger` and the `aim` of `domain`, whose own labels are `given`.

    A row that this version lacks is numbered past its end. `lines` has the ledger's entries as the
    log holds them.
    """

    def __init__(self, log: Log, dataset: Dataset, domain: Domain, given: np.ndarray) -> None:
        self._identity, self._class_ids = domain.stored, dataset.class_ids
        self._lineage, self._size = log.lineage, len(domain)
        self._names: dict[str, str | None] = {}
        self._parts_today = cache(partial(log.lineage.parts_in, dataset.class_ids))
        self._strangers: dict[str, int] = {}
        self.aim, self.lines, entries = Aim(), list[Line](), list[Entry]()
        for line in log.by_domain.get(self._identity.domain, ()):
            names = {name: self._name_today(line, name) for name in line.classes}
            if isinstance(line.entry, Aim):
                self.aim = line.entry.renaming(names)
            elif isinstance(line.entry, Entry):
                self.lines.append(line)
                entries.append(self._renamed(self._placed(line.entry, line.ids), line, names))
        attempts = log.lost_attempts.get(self._identity.domain, 0)
        votes = None if domain.cells.votes is None else _votes(domain, dataset)
        self.ledger = Ledger(
            given, entries, attempts, votes, dataset.empty_rows(domain), bool(dataset.schema.codes)
        )

    def _name_today(self, line: Line, name: str) -> str | None:
        """None if the class was split, or has gone."""
        if (class_id := line.classes[name]) not in self._names:
            self._names[class_id] = self._lineage.name_in(self._class_ids, class_id)
        if self._names[class_id] is None and name in line.added:
            return None if self._parts_today(class_id) else name
        return self._names[class_id]

    def _numbers(self, rows: Places, ids: Sequence[str]) -> np.ndarray:
        """Past the end, rows that have gone get even numbers, and those never seen get odd ones."""
        rows = np.asarray(rows, int)
        places = self._identity.places_of(rows)
        numbers = np.where(places < 0, self._size + 2 * rows, places)
        for place in np.flatnonzero(rows < 0).tolist():
            stranger = self._strangers.setdefault(ids[place] if ids else "", len(self._strangers))
            numbers[place] = self._size + 2 * stranger + 1
        return numbers

    def _placed(self, entry: Entry, ids: Sequence[str]) -> Entry:
        # By far the commonest line, and there may be thousands.
        if isinstance(entry, Answer) and self._identity.has_in_place(entry.rows):
            return entry
        return with_rows(entry, lambda rows: self._numbers(rows, ids))

    def _renamed(self, entry: Entry, line: Line, names: Mapping[str, str | None]) -> Entry:
        if all(old == new for old, new in names.items()):
            return entry
        if isinstance(entry, Answer):
            labels = [names[label] or label for label in entry.labels]
            outdated = {
                place: self._parts_today(line.classes[own])
                for place, own in enumerate(entry.labels)
                if names[own] is None
            }
            return replace(entry, labels=labels, outdated=outdated)
        assert isinstance(entry, Audit)
        predictions = np.array([names.get(name) or "" for name in entry.predictions.tolist()])
        # A claim about finding one class does not rest on the others.
        needed = [old for old, new in names.items() if new is None and entry.find in ("", old)]
        return replace(
            entry,
            predictions=predictions,
            find=names.get(entry.find) or entry.find,
            fall=self._fall(line, needed) if needed else "",
        )

    def _fall(self, line: Line, gone: Sequence[str]) -> str:
        split = [n for n in gone if self._parts_today(line.classes[n])]
        if split:
            return (
                f"The earlier claim no longer stands: its audit took {listed(split)} as one class, "
                "and proves nothing about the finer classes that it has been split into."
            )
        return f"The earlier claim no longer stands: the data has no class {listed(gone)} now."

    def as_given(self, row: int) -> Line:
        """The standing answer for the ledger's `row`, alone and as the log has it."""
        mark = self.ledger.marks[row][-1]
        line, place = self.lines[mark.turn], list(mark.answer.rows).index(row)
        assert isinstance(line.entry, Answer)
        entry = replace(line.entry, rows=[line.entry.rows[place]], labels=[mark.label])
        return replace(line, entry=entry, ids=[line.ids[place]])
