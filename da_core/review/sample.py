"""The labels of rows that were drawn at random, and how far they speak for the others."""

from dataclasses import dataclass

import numpy as np

from da_core.review.ledger import Ledger
from da_core.review.records import RANDOM, Question
from da_core.support.findings import Finding, warning
from da_core.support.text import counted

# A draw still counts if so few of the open rows came after it. They widen its interval.
_MOST_UNCOVERED = 0.1


@dataclass(frozen=True)
class Sample:
    """`rows` can be scored. `passed_over` rows were drawn too, but got no label."""

    rows: list[int]
    passed_over: int
    # The share of the open rows that could not have been drawn.
    uncovered: float
    # Labels of draws from other rows than today's. They only teach.
    outdated: int

    def unknown(self, scored: int) -> float:
        """How many rows of unknown outcome stand beside `scored` rows that have a label."""
        return self.passed_over + (scored + self.passed_over) * self.uncovered / (
            1 - self.uncovered
        )

    @property
    def findings(self) -> list[Finding]:
        findings = []
        if self.passed_over:
            text = (
                f"{self.passed_over:,} of the {self.passed_over + len(self.rows):,} random rows "
                "got no label. If those are the hard ones, the estimate is too high, so its "
                "interval allows for all of them being wrong. Answer them to narrow it."
            )
            findings.append(warning("skipped-sample", text))
        if self.outdated and not self.rows:
            text = (
                f"Your {counted(self.outdated, 'random label')} were drawn before the target got "
                "its new rows, and say nothing about those. They still teach. For an estimate, "
                "the review draws new ones."
            )
            findings.append(warning("outdated-sample", text))
        return findings


def _uncovered(ledger: Ledger, question: Question) -> float:
    pool, is_new = np.asarray(question.pool, int), ledger.is_open.copy()
    is_new[pool[pool < ledger.size]] = False
    return float(is_new.sum() / max(1, ledger.to_label))


def is_current(ledger: Ledger, question: Question) -> bool:
    """Whether a random `question` was drawn from nearly all of the rows that are open now."""
    return _uncovered(ledger, question) <= _MOST_UNCOVERED


def random_given(ledger: Ledger) -> np.ndarray:
    """The rows whose labels came with the data, and are known to be a random sample of it."""
    rows = np.intersect1d(ledger.declared.rows, np.flatnonzero(ledger.given != "")).astype(int)
    return rows if len(rows) and is_current(ledger, ledger.declared) else rows[:0]


def reached(ledger: Ledger, question: Question) -> list[int]:
    """The rows of a random `question` that the user has come to: answered, or passed over."""
    rows, skipped = [int(row) for row in question.rows if row < ledger.size], {*ledger.skipped()}
    seen = [row in ledger.answered or row in skipped or row in ledger.blanks for row in rows]
    last = len(seen) - seen[::-1].index(True) if any(seen) else 0
    # A row that was handed to someone else is still to come, whatever its place.
    return [
        row
        for row, is_seen in zip(rows[:last], seen, strict=False)
        if is_seen or (ledger.is_open[row] and row not in ledger.handed)
    ]


def sample_of(ledger: Ledger) -> Sample:
    """From the random questions in `ledger`."""
    drawn, outdated, uncovered = set[int](), set[int](), 0.0
    for question in (own for own in ledger.questions.values() if own.why == RANDOM):
        if not is_current(ledger, question):
            outdated |= ledger.answered & {*map(int, question.rows)}
        elif rows := reached(ledger, question):
            drawn, uncovered = drawn | {*rows}, max(uncovered, _uncovered(ledger, question))
    labelled = drawn & ledger.answered
    return Sample(
        sorted(labelled), sum(ledger.is_open[list(drawn)].tolist()), uncovered, len(outdated)
    )
