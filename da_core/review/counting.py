"""The aim of knowing each class's share of the target."""

from dataclasses import dataclass
from typing import Any, ClassVar

from da_core.review.aim import Aim
from da_core.review.loop import LEAST_ROUND, SCORED_ROWS, Review, Turn
from da_core.review.planning import Work
from da_core.review.records import CHECK, RANDOM
from da_core.review.sample import random_given, sample_of
from da_core.review.shares import describe_shares, labels_for_margin
from da_core.support.errors import InputError

# The work is within this factor of its forecast in most runs; docs/benchmarks.md has the method.
_WORK_FACTOR = 2


@dataclass(frozen=True)
class Shares(Aim):
    """Ask about random rows until every class's share is known to within `margin`."""

    margin: float

    is_set: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.margin < 0.5:
            raise InputError(
                f"⟦margin⟧ is a share above 0 and below 0.5, such as 0.03, not {self.margin}."
            )

    def options(self) -> dict[str, Any]:
        return super().options() | {"margin": self.margin}

    def expected_work(self, review: Review) -> Work | None:
        if (work := self._labels_wanted(review)) is None:
            return None
        return Work.around(work, _WORK_FACTOR, int(review.ledger.is_open.sum()))

    def _labels_wanted(self, review: Review) -> int | None:
        if (shares := review.shares()) is None:
            return None
        ledger = review.ledger
        drawn = max(LEAST_ROUND, len(sample_of(ledger).rows) + len(random_given(ledger)))
        return labels_for_margin(shares, drawn, drawn + int(ledger.is_open.sum()), self.margin)

    def is_met(self, review: Review) -> bool:
        return self._labels_wanted(review) == 0

    def plan(self, review: Review) -> Turn:
        if turn := review.unfinished(RANDOM):
            return turn
        work = self._labels_wanted(review)
        if work is not None and review.can_train and review.must_train:
            return Turn("training")
        # Half at a time, as the model may learn enough from them to spare the rest.
        count = SCORED_ROWS if work is None else max(LEAST_ROUND, work // 2)
        return review.draw(count) or Turn("spent", CHECK)

    def claim(self, review: Review) -> str:
        return describe_shares(review.shares(), review.target)
