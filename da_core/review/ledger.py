"""The log, read from its start: each row's answer, the budget and the skips."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from da_core.review.records import (
    AUDIT,
    BLANK,
    CLEAR,
    CONFIRM,
    GIVEN,
    HANDED,
    LABEL,
    PICKED,
    RECHECK,
    SKIP,
    UNDO,
    Answer,
    Audit,
    Entry,
    Places,
    Question,
)
from da_core.support.codes import membership


class Mark(NamedTuple):
    """A label or a skip on one row. `turn` is its answer's place in the log."""

    label: str
    why: str
    turn: int
    answer: Answer
    # False for a skip, and for a label whose class is no more.
    is_usable: bool


class Ledger:
    """What `entries` add up to, for a target whose own labels are `given` ('' for none).

    `other_attempts` is the number of audits that these rows are known to have had besides.
    `votes` has, by row and person, the answers that came with the data. `is_empty` masks the rows
    that have nothing to go on, which are not asked about and do not count. With `has_codes`,
    each label is a set of codes.
    """

    def __init__(
        self,
        given: np.ndarray,
        entries: Sequence[Entry],
        other_attempts: int = 0,
        votes: Mapping[int, Mapping[str, str]] | None = None,
        is_empty: np.ndarray | None = None,
        has_codes: bool = False,
    ) -> None:
        self.has_codes = has_codes
        self.given, self.entries, self._other_attempts = given, entries, other_attempts
        self.size, self.votes = len(given), votes or {}
        self._is_empty = np.zeros(self.size, bool) if is_empty is None else is_empty
        self._unlabelled = int(((given == "") & ~self._is_empty).sum())
        self.questions: dict[int, Question] = {}
        self.audits: dict[int, Audit] = {}
        # Audits that no longer vouch for anything. Their risk stays spent.
        self.fallen: list[Audit] = []
        # Each row's marks, of which the last stands.
        self.marks: dict[int, list[Mark]] = {}
        # Why each row was last asked about, and when it last came back blank.
        self.asked: dict[int, str] = {}
        self.blanks: dict[int, int] = {}
        # Who each row was last handed to, and the labels that had a second look.
        self.handed: dict[int, str] = {}
        self.rechecked: dict[int, str] = {}
        # Who skipped a row that had a label already, and when.
        self.passed: dict[int, tuple[str, int]] = {}
        # When each answer was put up to be confirmed.
        self.doubted: dict[int, int] = {}
        self._said = defaultdict[int, list[tuple[str, str]]](list)
        # The user's last word on whether the data's own labels were picked at random.
        self.declared = Question(GIVEN)
        # By person, the rows of an undo that no answer of theirs has followed.
        self.undone: dict[str, list[int]] = {}
        self._taken_back = {own.undoes for own in entries if isinstance(own, Answer)} - {""}
        for turn, entry in enumerate(entries):
            if isinstance(entry, Answer):
                self._take_answer(turn, entry)
            elif isinstance(entry, Question) and entry.why == HANDED:
                self.handed |= dict.fromkeys(map(int, entry.rows), entry.by)
            elif isinstance(entry, Question) and entry.why == GIVEN:
                self.declared = entry
            elif isinstance(entry, Question) and entry.why == CONFIRM:
                self.questions[turn] = entry
                for row in map(int, entry.rows):
                    self.doubted[row] = turn
                    self.handed.pop(row, None)
                    self.blanks.pop(row, None)
            elif isinstance(entry, Question):
                self.questions[turn] = entry
                self.asked |= dict.fromkeys(map(int, entry.rows), entry.why)
            elif self._is_about_this_target(entry) and entry.fall:
                self.fallen.append(entry)
            elif self._is_about_this_target(entry):
                self.audits[turn] = entry
                self.asked |= dict.fromkeys(entry.rows[entry.is_drawn].tolist(), AUDIT)

    def audits_for(self, find: str = "") -> dict[int, Audit]:
        """By turn: those of the share that is right, or of the recall of the class `find`."""
        return {turn: audit for turn, audit in self.audits.items() if audit.find == find}

    def attempts(self, find: str = "") -> int:
        """How many such audits have spent risk. Each kind of claim has a risk of its own."""
        audits = [own for own in (*self.audits.values(), *self.fallen) if own.find == find]
        return max([self._other_attempts, *(own.attempt for own in audits)])

    def _is_about_this_target(self, audit: Audit) -> bool:
        """An audit of mostly other rows neither vouches for these nor costs them risk."""
        return bool((audit.rows < self.size).sum() > min(len(audit.rows), self._unlabelled) / 2)

    def _take_answer(self, turn: int, answer: Answer) -> None:
        rows = list(map(int, answer.rows))
        self.undone[answer.by] = rows if answer.kind == UNDO and answer.in_review else []
        for row, label in zip(rows, answer.labels, strict=False):
            self._said[row].append((label, answer.action))
        if answer.undoes or answer.action in self._taken_back:
            return
        for place, row in enumerate(rows):
            marks = self.marks.pop(row, [])
            standing = marks[-1].label if marks and marks[-1].is_usable else ""
            label = answer.labels[place] if answer.labels else ""
            is_usable = bool(label) and place not in answer.outdated
            if standing in answer.outdated.get(place, ()):  # it only repeated that, more coarsely
                label, is_usable = standing, True
            if answer.kind == RECHECK:
                self.rechecked[row] = label
            elif answer.kind in (LABEL, CLEAR):
                self.rechecked.pop(row, None)
            if answer.kind == BLANK:
                self.blanks[row] = turn
            elif answer.kind == CLEAR:
                marks = []
            elif answer.kind == UNDO:  # in older logs, it names no action
                marks = marks[:-1]
            elif answer.labels or not standing:
                why = self.asked.get(row, PICKED) if answer.in_review else PICKED
                if standing:  # a correction keeps how the row was chosen
                    why = marks[-1].why
                marks.append(Mark(label, why, turn, answer, is_usable))
            else:
                self.passed[row] = answer.by, turn
            if marks:
                self.marks[row] = marks

    @cached_property
    def to_label(self) -> int:
        """The number of rows that came without a label, but for those that stay empty."""
        return int(self.is_open.sum()) + len(self.labels)

    @cached_property
    def labels(self) -> dict[int, Mark]:
        """The user's labels that are in use, oldest first."""
        return {
            row: marks[-1]
            for row, marks in self.marks.items()
            if row < self.size and marks[-1].is_usable and not self.given[row]
        }

    @cached_property
    def corrections(self) -> dict[int, str]:
        """Labels of the data's own that a second look has changed."""
        return {
            row: label
            for row, label in self.rechecked.items()
            if row < self.size
            and self.given[row] not in ("", label)
            and self.marks[row][-1].is_usable
        }

    @cached_property
    def aside(self) -> dict[int, Mark]:
        """Labels whose row or class the data no longer has."""
        return {
            row: marks[-1]
            for row, marks in self.marks.items()
            if marks[-1].label and (row >= self.size or not marks[-1].is_usable)
        }

    @cached_property
    def answered(self) -> set[int]:
        """The rows that were labelled in the review."""
        return {
            row
            for row in self.labels
            if any(mark.label and mark.answer.in_review for mark in self.marks[row])
        }

    @cached_property
    def is_open(self) -> np.ndarray:
        """A mask of the target's rows that have no label yet."""
        is_open = np.asarray((self.given == "") & ~self._is_empty)
        is_open[list(self.labels)] = False
        return is_open

    @cached_property
    def counted_rows(self) -> np.ndarray:
        """All of the target's rows but those that stay empty."""
        return np.flatnonzero(self.is_open | (self.known(np.arange(self.size)) != ""))

    def until(self, turn: int) -> "Ledger":
        """As it stood after the entry at `turn`."""
        return Ledger(
            self.given, self.entries[: turn + 1], is_empty=self._is_empty, has_codes=self.has_codes
        )

    @cached_property
    def _known(self) -> np.ndarray:
        known = np.full(max([self.size - 1, *self.marks]) + 2, "", object)
        for row, marks in self.marks.items():
            known[row] = marks[-1].label if marks[-1].is_usable else ""
        known[: self.size] = np.where(self.given == "", known[: self.size], self.given)
        known[list(self.corrections)] = list(self.corrections.values())
        return known

    def known(self, rows: np.ndarray) -> np.ndarray:
        """The label of each of `rows`, the data's own or the user's, or ''."""
        return np.asarray(self._known[np.minimum(rows, len(self._known) - 1)])

    def labels_ever(self, row: int) -> list[str]:
        """The data's own, and then all that it was given, whatever was undone or cleared since."""
        own = self.given[row] if row < self.size else ""
        return [*filter(None, [own]), *(label for label, _ in self._said.get(row, ()))]

    def are_undone(self, row: int, count: int) -> bool:
        """Whether the last `count` labels that it was given were all taken back."""
        last = self._said.get(row, [])[-count:]
        return len(last) == count and all(action in self._taken_back for _, action in last)

    def are_of(self, labels: Sequence[str] | np.ndarray, name: str) -> np.ndarray:
        """A mask of the labels that are this class, or have this code."""
        return membership(labels, [name], self.has_codes)[:, 0]

    def count_of(self, label: str) -> int:
        """The target's rows that are known to be of this class."""
        return int(self.are_of(self.known(np.arange(self.size)), label).sum())

    @cached_property
    def _skips(self) -> dict[int, int]:
        return {
            row: marks[-1].turn
            for row, marks in self.marks.items()
            if row < self.size and not marks[-1].label and self.is_open[row]
        }

    def skipped(self, since: int = -1) -> list[int]:
        """The open rows that were skipped, after the entry at `since`."""
        return [row for row, turn in self._skips.items() if turn > since]

    def waiting(self, rows: Places, since: int) -> np.ndarray:
        """Those of `rows`, asked about at `since`, that are neither labelled nor skipped."""
        rows = np.asarray(rows, int)
        rows = rows[rows < self.size]
        return np.asarray(rows[self.is_open[rows] & ~np.isin(rows, self.skipped(since))])

    @cached_property
    def unconfirmed(self) -> list[int]:
        """The doubted answers that still wait. Two alike settle a row, and so does a third."""
        waiting = []
        for row, turn in self.doubted.items():
            if row in self.labels and self.passed.get(row, ("", -1))[1] < turn:
                *earlier, last = marks = [mark for mark in self.marks[row] if mark.is_usable]
                since = sum(mark.turn > turn for mark in marks)
                is_open = last.answer.in_review and last.label not in (m.label for m in earlier)
                waiting += [row] if not since or (since == 1 and is_open) else []
        return waiting

    @cached_property
    def spent(self) -> int:
        """The answers that a budget counts: one for each row, and each one that confirms."""
        again = (
            mark.turn > turn and mark.answer.in_review
            for row, turn in self.doubted.items()
            for mark in self.marks.get(row, ())
        )
        return len(self.answered) + sum(again)

    def kind_of_blank(self, row: int, labelled: Sequence[int]) -> str | None:
        """What a blank beside `row` means, in a sheet that has labels for the rows `labelled`.

        A blank is asked once more. The second is a skip, unless the sheet shows that the user is
        still working through it, or handed it in twice. None for a row that needs no answer.
        """
        is_awaited = row < self.size and self.is_open[row] and row in self.asked
        if not is_awaited and row not in self.unconfirmed:
            return None
        if row not in self.blanks:
            return BLANK
        is_in_progress = any(
            other in self.blanks or (other in self.labels and other not in self.unconfirmed)
            for other in labelled
        )
        return None if is_in_progress else SKIP
