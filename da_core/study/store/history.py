"""The log as it bears on today's data: each entry with its rows where they are now."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from da_core.data.dataset import Dataset, Domain
from da_core.data.labels import renamed
from da_core.data.matching import Shown, match_rows, row_digests, row_keys
from da_core.review.ledger import Ledger
from da_core.review.records import Aim, Answer, Audit, Entry
from da_core.study.store import records
from da_core.study.store.folder import StudyFolder
from da_core.study.store.log import ROW_SETS, Line, Log
from da_core.support.errors import InputError, StudyError


@dataclass(frozen=True)
class Version:
    """A target as one of the study's datasets has it."""

    folder: StudyFolder
    dataset_id: str
    name: str

    def read(self) -> tuple[Dataset, Domain]:
        dataset = records.read_dataset(self.folder.dataset_file(self.dataset_id))
        return dataset, dataset.domain(self.name)

    def line(self, entry: Entry) -> Line:
        """The entry, about rows of this version, as the log keeps it."""
        return Line.about(self.dataset_id, *self.read(), entry)


def _next_towards(new: Version, old: Version) -> Version | None:
    """The version that was loaded next to `old`, on the way to `new`."""
    order = list(new.folder.manifest().datasets)
    if old.dataset_id not in order or new.dataset_id not in order:
        return None
    start, end = order.index(old.dataset_id), order.index(new.dataset_id)
    for dataset_id in order[start : end : 1 if start < end else -1][1:]:
        for name in (old.name, new.name):
            with suppress(StudyError, InputError):
                (between := Version(new.folder, dataset_id, name)).read()
                return between
    return None


@lru_cache(maxsize=256)
def places_in(new: Version, old: Version) -> tuple[np.ndarray, frozenset[str]]:
    """The place in `new` of each row of `old`, or -1; and the classes that only `old` has."""
    before, now = old.read(), new.read()
    if before[1] is now[1]:
        return np.arange(len(now[1])), frozenset(before[0].classes) - {*now[0].classes}
    places = match_rows(Shown.of(*before), Shown.of(*now))
    # A row that was corrected in one file and moved in the next is found a step at a time.
    between = _next_towards(new, old) if (places < 0).any() else None
    if between and (step := places_in(between, old)[0])[places < 0].max() >= 0:
        found = np.where(step < 0, -1, places_in(new, between)[0][step])
        places = np.where((places < 0) & ~np.isin(found, places), found, places)
    return places, frozenset(before[0].classes) - {*now[0].classes}


@lru_cache(maxsize=4)
def places_by_key(version: Version) -> dict[str, int]:
    """Each row's place, by the key that a sheet has for it."""
    dataset, target = version.read()
    keys = row_keys(target.ids, row_digests(dataset, target))
    return dict(zip(keys, range(len(keys)), strict=True))


class History:
    """`ledger` is the review of the target `now`, whose own labels are `given`.

    With `names`, it takes in the targets that are not among them, as a renamed file is one.
    """

    def __init__(
        self, log: Log, now: Version, given: np.ndarray, names: Collection[str] | None
    ) -> None:
        self._now, (self._dataset, _) = now, now.read()
        self._end = len(given)
        self._places: dict[tuple[str, str], tuple[np.ndarray | None, frozenset[str]]] = {}
        self._unknown: dict[tuple[str, str, str], int] = {}
        self.lines: list[Line] = []
        attempts = log.lost_attempts.get(now.name, 0)
        for line in log.lines:
            if line.target == now.name or (names and line.target not in names):
                self.lines.append(line)
            elif names and isinstance(line.entry, Audit) and self._is_a_copy(line):
                attempts = max(attempts, line.entry.attempt)
        self.ledger = Ledger(given, list(map(self._placed, self.lines)), attempts)

    def _by_key(self, line: Line) -> np.ndarray:
        known = places_by_key(self._now)
        keys = row_keys(np.asarray(line.ids), np.asarray(line.digests))
        return np.array([known.get(key, -1) for key in keys], int)

    def _is_a_copy(self, line: Line) -> bool:
        return bool((self._by_key(line) >= 0).mean() > 0.5)

    def _numbered(self, places: np.ndarray) -> np.ndarray:
        """Rows that are gone get numbers of their own, past the target's end."""
        start, self._end = self._end, self._end + len(places)
        return np.where(places < 0, np.arange(start, self._end), places)

    def _origin(self, line: Line) -> tuple[np.ndarray | None, frozenset[str]]:
        if (key := (line.dataset, line.target)) not in self._places:
            self._places[key] = None, frozenset()
            with suppress(StudyError, InputError):
                places, gone_classes = places_in(self._now, Version(self._now.folder, *key))
                # One more, for a row that is given as -1.
                self._places[key] = self._numbered(np.append(places, -1)), gone_classes
        return self._places[key]

    def _rows_without_their_data(self, line: Line) -> np.ndarray:
        fresh = self._numbered(self._by_key(line)).tolist()
        keys = [(line.dataset, line.target, row_id) for row_id in line.ids]
        return np.array(list(map(self._unknown.setdefault, keys, fresh)), int)

    def _placed(self, line: Line) -> Entry:
        if isinstance(entry := line.entry, Aim):
            return entry
        if isinstance(entry, Answer) and (line.dataset, line.target) == self._own:
            return entry  # the commonest line by far
        (places, gone), sets = self._origin(line), [n for n in ROW_SETS if hasattr(entry, n)]
        if places is None:
            moved = dict.fromkeys(sets, np.zeros(0, int))
            moved["rows"] = self._rows_without_their_data(line)
        else:
            moved = {n: places.take(getattr(entry, n), mode="wrap") for n in ("rows", *sets)}
        entry = replace(entry, **moved)  # type: ignore[arg-type]
        merged = {name: renamed(name, self._dataset.schema.label_rules) for name in gone}
        if isinstance(entry, Answer):
            labels = [merged.get(label, label) for label in entry.labels]
            return replace(entry, labels=labels, gone_classes=gone)
        if isinstance(entry, Audit) and gone:
            predictions = [merged.get(name, name) for name in entry.predictions.tolist()]
            return replace(entry, predictions=np.array(predictions))
        return entry

    @property
    def _own(self) -> tuple[str, str]:
        return self._now.dataset_id, self._now.name

    def as_given(self, row: int) -> Line:
        """The standing answer for the ledger's `row`, on the row and the data that it was for."""
        mark = self.ledger.marks[row][-1]
        line, place = self.lines[mark.turn], list(mark.answer.rows).index(row)
        assert isinstance(line.entry, Answer)
        entry = replace(line.entry, rows=[line.entry.rows[place]], labels=[mark.label])
        return replace(line, entry=entry, ids=[line.ids[place]], digests=[line.digests[place]])
