"""Finding the rows of one class: when to stop reading the likeliest, and how to audit the rest.

Nothing here bears on whether the claim is true, only on the work. The audit is `bound`'s, with
a row of the class as the error.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from da_core.review.bound import chance_for
from da_core.review.ledger import Ledger
from da_core.review.planning import Design, allowed_misses
from da_core.review.slips import Slips
from da_core.support.findings import Finding, warning
from da_core.support.text import counted

_LEAST_BATCH, _BATCH_PART = 10, 0.08
# The finds in this last part of the reading tell how many rows of the class are left.
_RECENT_PART, _LEAST_READ = 0.3, 0.1
# Reading goes on while there are more of those than this many for each row that may be missed.
_RECENT_FOR_A_MISS = 1.0
# For each recent find: the rows still to be found, and those of them that the audit will meet.
_FOUND_LATER, _LEFT = 0.3, 1.0
# The audit may catch this many rows for each that may be missed.
_CAUGHT_FOR_A_MISS = 0.25
# With so few allowed to be missed, the audit draws over half of the rows.
_FEW_MISSES = 3
_READ_BEFORE_A_WARNING = 100


@dataclass(frozen=True)
class Search:
    """The search for the share `goal` of the class `find`, as `ledger` has it."""

    ledger: Ledger
    find: str
    goal: float

    @cached_property
    def hits(self) -> np.ndarray:
        """For each of the user's labels in order, whether it is the class."""
        return self.ledger.are_of([mark.label for mark in self.ledger.labels.values()], self.find)

    @cached_property
    def found(self) -> int:
        return self.ledger.count_of(self.find)

    @property
    def _recent(self) -> int:
        return int(self.hits[int((1 - _RECENT_PART) * len(self.hits)) :].sum())

    @property
    def batch(self) -> int:
        """The rows to ask about before ranking again."""
        return max(_LEAST_BATCH, int(_BATCH_PART * len(self.hits)))

    @property
    def most_missed(self) -> int:
        """For an audit that starts now."""
        found = self.found + int(_FOUND_LATER * self._recent)
        return max(0, allowed_misses(self.goal, found) - round(Slips(self.ledger).rate * found))

    @property
    def is_time_to_audit(self) -> bool:
        has_read = len(self.hits) >= _LEAST_READ * self.ledger.to_label
        allowed = allowed_misses(self.goal, self.found)
        return has_read and allowed > 0 and self._recent <= _RECENT_FOR_A_MISS * allowed

    def design(self, risk: float) -> Design:
        rows, caught = int(self.ledger.is_open.sum()), int(_CAUGHT_FOR_A_MISS * self.most_missed)
        chance = float(chance_for(np.array(caught), self.most_missed, risk))
        return Design(chance, caught, chance * rows, 0)

    def confidences(self, rows: int) -> np.ndarray:
        """For so many rows, least likely first: a rough chance that each is of another class."""
        chances = 1 / (len(self.hits) + np.arange(rows, 0, -1)) ** 2
        return np.asarray(1 - np.minimum(0.5, _LEFT * (self._recent + 1) * chances / chances.sum()))

    def expected_work(self, risk: float) -> int | None:
        """The further answers, roughly. None until enough is read to tell."""
        if len(self.hits) < min(_READ_BEFORE_A_WARNING, _LEAST_READ * self.ledger.to_label):
            return None
        rows = int(self.ledger.is_open.sum())
        # Each doubling of the reading about halves the recent finds.
        surplus = self._recent / max(1, _RECENT_FOR_A_MISS * self.most_missed)
        reading = min(rows, len(self.hits) * max(0, surplus - 1))
        return round(reading + self.design(risk).chance * (rows - reading))

    @property
    def findings(self) -> list[Finding]:
        """A warning, as soon as it shows, that the class is too rare for a cheap proof."""
        read, likely = len(self.hits), self.found + 3 * self._recent
        if read < _READ_BEFORE_A_WARNING or allowed_misses(self.goal, likely) >= _FEW_MISSES:
            return []
        if not self.found:
            text = (
                f"None of the {read:,} rows read so far is '{self.find}'. Label one that you know "
                "of to start the search. With none found, nothing is proved until all are read."
            )
            return [warning("none-found", text)]
        text = (
            f"Only {counted(self.found, 'row')} of '{self.find}' in {read:,} read. With a class "
            "this rare, a proof takes most of the rows. A lower goal takes fewer."
        )
        return [warning("too-rare", text)] if self.ledger.is_open.any() else []
