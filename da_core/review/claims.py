"""What can be claimed about the finished file: a pure function of an audit and the answers."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from da_core.review.bound import RISK, Bound
from da_core.review.ledger import Ledger
from da_core.review.people import agreement
from da_core.review.planning import allowed_errors, allowed_misses
from da_core.review.records import Answer, Audit
from da_core.review.slips import Slips
from da_core.support.findings import Finding, warning
from da_core.support.text import counted

# A chart of the progress shows no more than this.
_MOST_POINTS = 40
# The errors that truly remain are typically fewer than the bound by more than this part of it.
_SLACK = 0.25


def floored_percent(share: float) -> str:
    """Rounded down, so that the words never promise more than the figure."""
    return f"{np.floor(1000 * share + 1e-6) / 10:g}%"


@dataclass(frozen=True, eq=False, repr=False)
class Guarantee:
    """The share that is right, of the target rows that came without a label.

    It belongs to the frozen predictions of `audit` and to the user's labels. `is_void` marks
    that of a model whose predictions are not the audited ones.
    """

    ledger: Ledger
    audit: Audit | None = None
    is_void: bool = False

    def __repr__(self) -> str:
        return f"Guarantee({self.claim!r})"

    @property
    def rows(self) -> int:
        return self.ledger.to_label

    @property
    def labelled(self) -> int:
        return len(self.ledger.labels)

    @cached_property
    def bound(self) -> Bound | None:
        if (audit := self.audit) is None:
            return None
        answers = self.ledger.known(audit.rows)
        return Bound(
            audit.most_caught,
            audit.most_missed,
            audit.is_drawn,
            answers != "",
            self._are_errors(audit, answers),
            ~np.isin(audit.rows, self.ledger.counted_rows),
        )

    def _are_errors(self, audit: Audit, answers: np.ndarray) -> np.ndarray:
        return np.asarray(answers != audit.predictions)

    @cached_property
    def unaudited(self) -> np.ndarray:
        """The rows with neither a label nor an audited prediction, which count as wrong."""
        is_unaudited = self.ledger.is_open.copy()
        if self.audit is not None:
            is_unaudited[self.audit.rows[self.audit.rows < self.ledger.size]] = False
        return np.flatnonzero(is_unaudited)

    @property
    def most_errors(self) -> int:
        return len(self.unaudited) + (0 if self.bound is None else self.bound.most_errors)

    @property
    def _slips_that_remain(self) -> float:
        return Slips(self.ledger).remaining

    @cached_property
    def slips(self) -> int:
        """How many of the user's own answers count against it.

        The bound is seldom reached, so up to half of the slips that remain fit in its slack.
        """
        remaining = self._slips_that_remain
        return round(remaining - min(remaining / 2, _SLACK * self.most_errors))

    @property
    def _audited_share(self) -> float:
        return max(0, self.rows - self.most_errors - self.slips) / max(1, self.rows)

    @cached_property
    def lower_bound(self) -> float:
        return min(self._audited_share, Slips(self.ledger).most_provable)

    def allowed(self, goal: float) -> int:
        """The most errors that may remain beside the slips, if `goal` is to be met."""
        return allowed_errors(goal, self.rows) - self.slips

    def meets(self, goal: float) -> bool:
        """Whether at least the share `goal` is guaranteed."""
        return self.most_errors <= self.allowed(goal)

    @property
    def is_proved(self) -> bool:
        """Whether the audit vouches for more than the user's own labels."""
        return self.most_errors < self.rows - self.labelled

    @property
    def claim(self) -> str:
        text = " ".join(filter(None, [self._fall, self._statement()]))
        if disputed := len(agreement(self.ledger).disputes):
            text += f" People disagree on {disputed:,} of the answers, where the last one stands."
        return text

    @property
    def headline(self) -> str:
        """The claim in a few words, for a table."""
        return f"At least {floored_percent(self.lower_bound)} right"

    @property
    def _fall(self) -> str:
        """Why an earlier claim no longer stands, until another is proved."""
        return "" if self.is_proved or not self.ledger.fallen else self.ledger.fallen[-1].fall

    def _statement(self) -> str:
        share = floored_percent(self.lower_bound)
        of = f"of the {counted(self.rows, 'row')} that came without a label"
        if self.audit is None and not self.labelled:
            return "Nothing is proved yet. That takes a review with a goal."
        if self.audit is None:
            return (
                f"Without an audit, only the {counted(self.labelled, 'label')} that you have added "
                f"since loading are proved: {share} {of}."
            )
        if not self.lower_bound:
            return "Nothing is proved yet: the rows of the audit are still to be answered."
        return (
            f"With {1 - RISK:.0%} confidence, at least {share} {of} are right in the finished "
            f"file. {self._assumption}"
        )

    @property
    def _assumption(self) -> str:
        if self.slips or self.lower_bound < self._audited_share:
            return "This allows for your slips, and assumes nothing about the model."
        return "This assumes that your own answers are right, and nothing about the model."

    @property
    def _error_words(self) -> tuple[str, str]:
        """What an answered row is if it counts against the claim, and what an unread one is."""
        return "wrong", "error"

    @property
    def details(self) -> str:
        if self.audit is None or (bound := self.bound) is None:
            return ""
        answered = bound.is_drawn & bound.is_answered
        wrong, error = self._error_words
        text = (
            f"Audit {max(1, self.audit.attempt)} drew {bound.is_drawn.sum():,} of "
            f"{counted(len(bound.is_drawn), 'frozen prediction')} at random. Of those, "
            f"{answered.sum():,} are answered and {(answered & bound.is_wrong).sum():,} were "
            f"{wrong}; any others count as {wrong}."
        )
        if len(self.unaudited):
            text += f" So do {counted(len(self.unaudited), 'row')} that came after it."
        return (
            f"{text} In all you labelled {counted(self.labelled, 'row')}, and at most "
            f"{counted(self.most_errors, error)} remain."
        )

    @property
    def findings(self) -> list[Finding]:
        return [warning("claim-fell", self._fall)] if self._fall else self._weaknesses()

    def _weaknesses(self) -> list[Finding]:
        """A warning if the claim is true and yet says nothing about the rarer classes."""
        if self.audit is None or self.bound is None or not self.is_proved:
            return []
        counts = Counter(self.audit.predictions[self.bound.is_open].tolist())
        counts.update(mark.label for mark in self.ledger.labels.values())
        commonest, count = counts.most_common(1)[0]
        if count / self.rows < min(self.lower_bound, self.audit.goal):
            return []
        text = (
            f"{count / self.rows:.0%} of the finished file is '{commonest}', so always guessing "
            "that class would meet this goal too. The claim says nothing about how many rows of "
            "a rarer class were found. To prove that, name it as ⟦find⟧."
        )
        return [warning("commonest-class", text)]


@dataclass(frozen=True, eq=False, repr=False)
class RecallGuarantee(Guarantee):
    """The share of the rows of the class `find` that have been labelled so."""

    find: str = ""

    def _are_errors(self, audit: Audit, answers: np.ndarray) -> np.ndarray:
        return self.ledger.are_of(answers, self.find)

    @cached_property
    def found(self) -> int:
        return self.ledger.count_of(self.find)

    @property
    def _slips_that_remain(self) -> float:
        """Rows of the class that were answered as another. They look ordinary, and so stay."""
        return Slips(self.ledger).rate * self.found

    @property
    def _audited_share(self) -> float:
        missed = self.most_errors + self.slips
        return self.found / (self.found + missed) if missed else 1.0

    def allowed(self, goal: float) -> int:
        return allowed_misses(goal, self.found) - self.slips

    @property
    def headline(self) -> str:
        return f"At least {floored_percent(self.lower_bound)} of '{self.find}' found"

    def _statement(self) -> str:
        found = f"{counted(self.found, 'row')} of '{self.find}'"
        if not self.most_errors + self.slips and not self.ledger.is_open.any():
            return f"Every row has a label, so the {found} are all that there are."
        if not self.is_proved and self.ledger.is_open.any():
            return f"{found} found in {self.labelled:,} read. The audit tells how many are left."
        return (
            f"With {1 - RISK:.0%} confidence, the finished file holds at least "
            f"{floored_percent(self.lower_bound)} of the '{self.find}' rows. You have found "
            f"{self.found:,}. {self._assumption}"
        )

    @property
    def _error_words(self) -> tuple[str, str]:
        return f"'{self.find}'", "unread such row"

    def _weaknesses(self) -> list[Finding]:
        return []


def strongest(unaudited: Guarantee, audits: Mapping[int, Audit]) -> Guarantee:
    """Under the best of these audits. They share the risk, so choosing among them is free."""
    each = [replace(unaudited, audit=audit) for audit in reversed(list(audits.values()))]
    return min(each, key=lambda own: own.most_errors, default=unaudited)


def best_guarantee(ledger: Ledger) -> Guarantee:
    """Of the share that is right."""
    return strongest(Guarantee(ledger), ledger.audits_for())


def best_recall(ledger: Ledger, find: str) -> Guarantee:
    return strongest(RecallGuarantee(ledger, find=find), ledger.audits_for(find))


def proved_guarantees(ledger: Ledger) -> list[Guarantee]:
    """The best of each kind that an audit has proved. Each has its own confidence."""
    classes = sorted({audit.find for audit in ledger.audits.values()} - {""})
    each = [best_guarantee(ledger), *(best_recall(ledger, name) for name in classes)]
    return [own for own in each if own.is_proved]


def progress(ledger: Ledger) -> list[tuple[int, float, float]]:
    """After some of the answers: the labels so far, the share guaranteed and the share expected."""
    expected = [
        (turn, entry.expected)
        for turn, entry in enumerate(ledger.entries)
        if isinstance(entry, Answer) and entry.expected is not None
    ]
    points = []
    for turn, share in expected[:: -(1 + len(expected) // _MOST_POINTS)][::-1]:
        then = best_guarantee(ledger.until(turn))
        points += [(then.labelled, then.lower_bound, share)] if then.labelled else []
    return points
