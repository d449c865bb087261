"""People slip. The answers that are likeliest to be slips are asked for again, unprompted.

This leaves the audit's bound valid. Its unlucky event is fixed by the draw and the rows' true
classes, and no question changes either. The bound only needs each row's last answer to be true.
An answer is replaced only by what the person says again, and a change is asked a third time, so a
right answer is lost only through two slips out of three.

The changes also measure the slips. A slip puts some other class on a row. Whether it would then
have been asked again is known, for every row and class, from the probabilities that chose the
rows. So the slips that were found, over the answers that were covered, is their rate, and that
rate over the other answers is how many remain. The claim allows for those.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from da_core.evaluation.metrics import wilson_interval
from da_core.review.ledger import Ledger
from da_core.review.records import CONFIRM, Question
from da_core.support.text import counted

# Asked again to begin with: this share of the answers, but no more than this share of the rows.
_OF_ANSWERS, _OF_ROWS = 0.08, 0.02
# And so many more for each slip that the answers are thought to hold.
_FOR_A_SLIP = 2.5


@dataclass(frozen=True, eq=False)
class Slips:
    ledger: Ledger

    @cached_property
    def _questions(self) -> list[Question]:
        return [own for own in self.ledger.questions.values() if own.why == CONFIRM]

    @cached_property
    def found(self) -> int:
        """The doubted answers that were put right."""
        ledger, found = self.ledger, 0
        for row in ledger.doubted.keys() & ledger.labels.keys() - {*ledger.unconfirmed}:
            before = [m for m in ledger.marks[row] if m.is_usable and m.turn < ledger.doubted[row]]
            found += bool(before) and before[-1].label != ledger.labels[row].label
        return found

    @cached_property
    def covered(self) -> float:
        return max(self.found, self._questions[-1].covered if self._questions else 0)

    @property
    def rate(self) -> float:
        return self.found / self.covered if self.found else 0

    @property
    def remaining(self) -> float:
        """About how many of the answers are still wrong."""
        return self.rate * max(0, len(self.ledger.answered) - self.covered)

    @property
    def most_provable(self) -> float:
        """Answers that are surely wrong at some rate cannot vouch for fewer errors than that."""
        return 1 - wilson_interval(self.found, self.covered)[0] if self.found else 1

    @cached_property
    def _candidates(self) -> list[int]:
        """The answers that nobody has looked at twice."""
        ledger = self.ledger
        once = (row for row in ledger.answered if sum(m.is_usable for m in ledger.marks[row]) == 1)
        return sorted(row for row in once if row not in ledger.doubted)

    def due_after(self, more: int) -> int:
        """How many are yet to be put up, once there are `more` answers."""
        answers = len(self.ledger.answered) + more
        usual = math.ceil(min(_OF_ANSWERS * answers, _OF_ROWS * self.ledger.to_label))
        wanted = usual + int(_FOR_A_SLIP * self.rate * answers) - len(self.ledger.doubted)
        return max(0, min(wanted, len(self._candidates) + more))

    def question(self, probabilities: np.ndarray, classes: list[str]) -> Question:
        """`probabilities` are (target rows, classes), each made without the row's own answer."""
        pool = np.array(sorted(self.ledger.answered), int)
        is_own = self.ledger.known(pool)[:, None] == np.array(classes)
        own = dict(zip(pool.tolist(), probabilities[pool][is_own].tolist(), strict=True))
        rows = sorted(self._candidates, key=own.__getitem__)[: self.due_after(0)]
        cuts = np.full(len(pool), cut := own[rows[-1]])
        for earlier in self._questions:
            cuts = np.maximum(cuts, np.isin(pool, earlier.pool) * (earlier.chance or 0))
        is_caught = (probabilities[pool] <= cuts[:, None]) & ~is_own
        # In the file's order, as a row's place among the doubted would be a hint.
        return Question(
            CONFIRM, sorted(rows), pool, cut, covered=is_caught.sum() / (len(classes) - 1)
        )

    def describe(self) -> str:
        """'' while none was found."""
        if not self.found:
            return ""
        return (
            f"Asked again, you changed {counted(self.found, 'answer')}, so about {self.rate:.0%} "
            "of your first answers are slips."
        )
