"""The user's answers: taking them into the log, listing them and clearing them."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from da_core.dataset.answers import AnswerReader
from da_core.review.ledger import Mark
from da_core.review.people import agreement
from da_core.review.records import (
    AUDIT,
    BLANK,
    CLEAR,
    GIVEN,
    LABEL,
    RANDOM,
    RECHECK,
    Answer,
    Question,
)
from da_core.review.sample import random_given
from da_core.study.reviewing import second_look, sheets
from da_core.study.reviewing.placing import Place
from da_core.study.reviewing.reading import TAKEN, Reading, Response, read_answers
from da_core.study.reviewing.sheets import place_of
from da_core.study.store.history import line_about
from da_core.study.store.log import Line
from da_core.study.store.results import Results
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note, warning
from da_core.support.text import as_names, counted, listed


@dataclass(frozen=True)
class Labels:
    """The labels that were given to the target after loading."""

    _first: Results
    # The person who gives them.
    by: str = ""

    @property
    def _results(self) -> Results:
        return self._first.latest()

    @property
    def classes(self) -> list[str]:
        """The data's own, then the user's new ones as they came, so that none changes its place."""
        results = self._results
        known = {*results.task.classes}
        answers = [entry for entry in results.ledger.entries if isinstance(entry, Answer)]
        added = [label for answer in answers for label in answer.labels]
        ordered = dict.fromkeys([*results.dataset.classes, *added, *results.task.classes])
        if results.task.has_codes:
            return list(dict.fromkeys([*results.dataset.tallied, *results.task.tallied]))
        return [name for name in ordered if name in known]

    @property
    def came_at_random(self) -> bool:
        """Whether the user has said that the rows which came with a label were picked at random."""
        return bool(len(random_given(self._results.ledger)))

    def set_came_at_random(self, is_so: bool) -> None:
        with self._first.folder.locked():
            results = self._results
            rows = np.flatnonzero(results.target.labelled & bool(is_so))
            was = results.ledger.declared.rows
            if not np.array_equal(rows, was) or (len(rows) and not self.came_at_random):
                pool = np.arange(len(results.target) if len(rows) else 0)
                self._first.record_entries(Question(GIVEN, rows, pool))

    def class_of(self, text: str, new_classes: Sequence[str]) -> str | None:
        """The class that a typed answer means, or None for a skip. A new one must be confirmed."""
        reader = AnswerReader(self.classes, self._first.dataset.schema, new_classes)
        return reader.meaning("Your answer", text.strip())

    def row_of(self, place: Place | None) -> int:
        """Where a sheet's row is in the target now, or -1."""
        identity = self._first.target.stored
        if place is None or place.domain != identity.domain:
            return -1
        return int(identity.places_of(np.array(place.row)))

    def read(self, data: Any, new_classes: Sequence[str], in_review: bool) -> Reading:
        return read_answers(self._results, data, new_classes, in_review)

    def _came_labelled(self, place: Place | None) -> bool:
        found = place and self._results.ledger_row(*place)
        return bool(found and found[0].given[found[1]])

    def lines(self, responses: Sequence[Response], like: Answer) -> list[Line]:
        """The responses as lines of the log, each `like` this answer."""
        results, groups = self._results, defaultdict[tuple[str, str], list[Response]](list)
        labelled = [self.row_of(each.place) for each in responses if each.label]
        for each in responses:
            kind: str | None = each.kind
            if kind == LABEL and each.is_second_look and self._came_labelled(each.place):
                kind = RECHECK
            elif kind == BLANK:
                is_asked = like.in_review and (row := self.row_of(each.place)) >= 0
                kind = results.ledger.kind_of_blank(row, labelled) if is_asked else None
            if kind == LABEL or (kind not in (None, TAKEN) and each.place):
                groups[each.place.domain if each.place else results.target_id, str(kind)].append(
                    each
                )
        lines = []
        for (domain_id, kind), own in groups.items():
            rows = [each.place.row if each.place else -1 for each in own]
            labels = [each.label for each in own] if kind in (LABEL, RECHECK) else ()
            answer = replace(like, kind=kind, rows=rows, labels=labels, time=time.time())
            lines.append(Line(domain_id, answer, [each.id for each in own]))
        return lines

    def add(self, data: Any, new_classes: Sequence[str] = ()) -> list[Finding]:
        """Take labels that nobody asked for, as `read` does, and return what had to be assumed."""
        reading = self.read(data, new_classes, False)
        if all(each.kind == BLANK for each in reading.responses):
            origin = "The labels" if hasattr(data, "items") else getattr(data, "name", data)
            raise InputError(f"{origin}: no label is filled in. Add at least one.")
        with self._first.folder.locked():
            like = Answer(LABEL, (), by=self.by, in_review=False)
            self._first.write(self.lines(self._as_second_looks(reading.responses), like))
        return reading.findings

    def give(self, ids: Sequence[str], label: str) -> list[str]:
        """Give one class, new or not, to those of these rows that are open. Returns their ids.

        A row that was drawn at random is left for its own answer.
        """
        with self._first.folder.locked():
            ledger, place = self._results.ledger, self._first.target.position_of
            ids = [
                row_id
                for row_id in ids
                if ledger.is_open[place[row_id]]
                and ledger.asked.get(place[row_id]) not in (RANDOM, AUDIT)
            ]
            if ids:
                self.add(dict.fromkeys(ids, label), [label])
        return ids

    def _as_second_looks(self, responses: Sequence[Response]) -> list[Response]:
        """A label for a row that has one corrects it, confirms it if asked to, or is no news."""
        results, kept = self._results, []
        disputes = cache(lambda ledger: agreement(ledger).disputes)
        for each in responses:
            if each.kind == LABEL and each.place and (found := results.ledger_row(*each.place)):
                ledger, row = found
                if standing := ledger.known(np.array(row)):
                    is_asked = each.is_second_look or row in disputes(ledger)
                    if standing == each.label and not is_asked:
                        continue
                    each = each._replace(kind=RECHECK)
            kept.append(each)
        return kept

    def recheck(self, domain: str, place: int, label: str, action: str = "") -> None:
        """Confirm or correct the label of a row, which may be a source's."""
        answer = Answer(RECHECK, [place], [label], self.by, False, time.time(), action=action)
        self._first.write([line_about(self._first.dataset.domain(domain), answer)])

    def sheet(self, ids: Any) -> pd.DataFrame:
        """The target's rows with these `ids` as a sheet, with an empty label to fill in."""
        target = self._first.target
        return sheets.sheet(self._results, [place_of(target, row_id) for row_id in as_names(ids)])

    def suspects(self) -> pd.DataFrame:
        """By row of the task, the labels not yet rechecked, the likeliest mistakes first."""
        return second_look.suspects(self._first)

    def to_recheck(self, count: int = 100) -> pd.DataFrame:
        """A sheet of the `count` likeliest mistakes. Correct its labels, and give it to `add`."""
        return second_look.recheck_sheet(self._results, count)

    def disputes(self) -> pd.DataFrame:
        """A sheet of the rows that people disagree on. Fill in its labels, and give it to `add`."""
        return second_look.dispute_sheet(self._results)

    def _clearing(self, rows: Sequence[int]) -> list[Line]:
        answer = Answer(CLEAR, rows, by=self.by, in_review=False, time=time.time())
        return [line_about(self._first.target, answer)] if rows else []

    def remove(self, ids: Sequence[str]) -> None:
        """Clear the labels of the rows with these `ids`."""
        results = self._results
        ids = [results.target.id_of.get(row_id, row_id) for row_id in ids]
        if unknown := [row_id for row_id in ids if row_id not in results.added_labels]:
            raise InputError(
                f"You have given no label to id {listed(unknown)}. See ⟦list_labels⟧ for the ids."
            )
        self._first.write(self._clearing([results.target.position_of[i] for i in ids]))

    def replace_all(self, data: Any) -> None:
        """Make the labels in `data` the only ones."""
        before = {row: mark.label for row, mark in self._results.ledger.labels.items()}
        if (reading := self.read(data, (), False)).unknown:
            raise reading.unknown[0]
        wanted = [each._replace(kind=LABEL) for each in reading.responses if each.label]
        changed = [each for each in wanted if before.pop(self.row_of(each.place), "") != each.label]
        added = self.lines(changed, Answer(LABEL, (), by=self.by, in_review=False))
        self._first.write([*self._clearing(list(before)), *added])

    def _aside(self) -> list[tuple[Line, Mark]]:
        """Without those that the user has given again."""
        results = self._results
        each = [(results.history.as_given(row), mark) for row, mark in results.ledger.aside.items()]
        return [pair for pair in each if results.added_labels.get(pair[0].ids[0]) != pair[1].label]

    def table(self) -> pd.DataFrame:
        """Each label that stands, oldest first. `in_use` is False for one that is kept aside."""
        results = self._results
        marks = [
            (results.target.ids[row], mark, True) for row, mark in results.ledger.labels.items()
        ]
        marks += [(line.ids[0], mark, False) for line, mark in self._aside()]
        rows = [
            (
                str(i),
                mark.label,
                mark.why,
                pd.Timestamp(round(mark.answer.time), unit="s", tz="UTC"),
                used,
                mark.answer.by,
            )
            for i, mark, used in marks
        ]
        table = pd.DataFrame(rows, columns=["id", "label", "chosen", "time", "in_use", "by"])
        return table.astype({"in_use": bool})

    def of_other_targets(self) -> dict[str, int]:
        """By name, how many labels each other target was given."""
        return {name: len(labels) for name, labels in self._results.taught.items()}

    def discard_aside(self) -> None:
        """Clear the labels that match no row of this data, also for the data that they had."""
        lines = [
            replace(line, entry=Answer(CLEAR, line.entry.rows, in_review=False))
            for line, _ in self._aside()
            if isinstance(line.entry, Answer)
        ]
        self._first.write(lines)

    @property
    def findings(self) -> list[Finding]:
        """About labels that are not in use, those of other targets, and new classes."""
        results, findings = self._results, []
        ledger, ids = results.ledger, results.target.ids
        if overruled := [
            ids[row]
            for row, (*_, mark) in ledger.marks.items()
            if row < ledger.size
            and mark.label
            and ledger.known(np.array(row)) not in ("", mark.label)
        ]:
            text = f"The data itself now gives another label than yours to id {listed(overruled)}."
            findings.append(note("labels-overruled", f"{text} The data's label is used."))
        if new := [name for name in results.task.tallied if name not in results.dataset.tallied]:
            findings.append(note("new-class", f"Your labels add the new class {listed(new)}."))
        others = self.of_other_targets()
        for teaches, use in ((True, "teach this target"), (False, "are kept, but it is no source")):
            if names := [name for name in others if (name in results.task.sources) == teaches]:
                count = counted(sum(others[name] for name in names), "label")
                findings.append(note("other-target", f"Your {count} for {listed(names)} {use}."))
        if aside := self._aside():
            text = (
                f"{counted(len(aside), 'label')} that you gave to other data cannot be matched "
                f"safely to this data (id {listed((line.ids[0] for line, _ in aside), 3)}): those "
                "ids now show other rows, or the rows or classes are gone. They are kept aside "
                "(see ⟦list_labels⟧), and count again with the data that they were given to. If "
                "the ids are right as they are, ⟦add_labels⟧."
            )
            findings.append(warning("labels-aside", text))
        return findings
