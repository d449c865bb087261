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


def sample_of(ledger: Ledger) -> Sample:
    """From the random questions in `ledger`. Rows that the user has not come to yet don't count."""
    labelled, passed_over, outdated, uncovered = set[int](), set[int](), set[int](), 0.0
    skipped = set(ledger.skipped())
    for question in ledger.questions.values():
        if question.why != RANDOM:
            continue
        rows = [int(row) for row in question.rows if row < ledger.size]
        if not is_current(ledger, question):
            outdated |= ledger.answered & {*rows}
            continue
        seen = [row in ledger.answered or row in skipped or row in ledger.blanks for row in rows]
        if any(seen):
            reached = rows[: len(seen) - seen[::-1].index(True)]
            labelled |= ledger.answered & {*reached}
            passed_over |= {row for row in reached if ledger.is_open[row]}
            uncovered = max(uncovered, _uncovered(ledger, question))
    return Sample(sorted(labelled), len(passed_over), uncovered, len(outdated))
