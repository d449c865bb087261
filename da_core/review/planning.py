"""The audit that should meet a goal with the least work, judged by the confidences alone."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import pdtr

from da_core.evaluation.metrics import wilson_interval
from da_core.review.bound import Bound, chance_for
from da_core.support.text import counted

# The work is a smooth function of both, so a coarse grid finds its least.
_PLACES, _CANDIDATES = 300, 80
# No row is taken as surer than this.
_LEAST_DOUBT = 0.003
# Before any answer, the confidences are trusted as much as so many rows.
_PRIOR_ROWS = 10


@dataclass(frozen=True)
class Design:
    """`checked` rows are expected to lie past the cut. `work` counts those and the drawn ones."""

    chance: float
    most_caught: int
    work: float
    checked: float


class Work(NamedTuple):
    """A number of further answers, and the range that holds it at least 8 times in 10."""

    low: int
    likely: int
    high: int

    @classmethod
    def around(cls, likely: int, factor: float, most: int) -> "Work":
        return cls(int(likely / factor), likely, max(likely, min(most, math.ceil(likely * factor))))

    def __str__(self) -> str:
        if self.low == self.high:
            return counted(self.likely, "more answer")
        return f"{self.low:,} to {self.high:,} more answers"


class Evidence(NamedTuple):
    """Of so many random `rows`, `wrong` were wrong, where the confidences `expected` so many."""

    rows: int
    wrong: float
    expected: float

    def extremes(self, confidences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The confidences, if the model is as good as these rows allow, and if it is as bad.

        Errors that the model does not foresee may be anywhere, so those are spread evenly.
        """
        usual = float(np.maximum(1 - confidences, _LEAST_DOUBT).mean())
        rows, expected = self.rows + _PRIOR_ROWS, self.expected + _PRIOR_ROWS * usual
        low, high = wilson_interval(self.wrong + _PRIOR_ROWS * usual, rows)
        unforeseen = max(0.0, (high * rows - expected) / (rows - expected))
        return 1 - (1 - confidences) * min(1, low * rows / expected), confidences * (1 - unforeseen)


def allowed_errors(goal: float, rows: int) -> int:
    """The most of `rows` that may be wrong if the share `goal` must be right."""
    return int((1 - goal) * rows + 1e-9)


def allowed_misses(goal: float, found: int) -> int:
    """The most rows of a class that may be missed, if the `found` ones must be the share `goal`."""
    return int(found * (1 - goal) / goal + 1e-9)


def plan_audit(confidences: np.ndarray, allowed: int, risk: float) -> Design:
    """`confidences` fall from the surest row on.

    A row is spared if it is not drawn and lies before the cut. The errors caught before it are
    taken as a Poisson count, whose mean is the chance times the doubts so far.
    """
    rows = len(confidences)
    # With no audit, the user labels all rows but as many as may be wrong.
    plain = Design(0.0, -1, max(0, rows - allowed), max(0, rows - allowed))
    if not 0 < allowed < rows:
        return plain
    doubts = np.cumsum(np.maximum(1 - confidences, _LEAST_DOUBT))[:: max(1, rows // _PLACES)]
    counts = np.unique(np.geomspace(1, 3 * allowed + 1, _CANDIDATES).round()) - 1
    chances = chance_for(counts, allowed, risk)
    cuts = rows * pdtr(counts[:, None], chances[:, None] * doubts).mean(axis=1)
    work = rows - (1 - chances) * cuts
    best = work.argmin()
    if work[best] >= plain.work:
        return plain
    return Design(
        float(chances[best]), int(counts[best]), float(work[best]), float(rows - cuts[best])
    )


def work_left(bound: Bound, confidences: np.ndarray, allowed: int, is_skipped: np.ndarray) -> int:
    """About how many more answers bring an audit in progress down to `allowed` errors."""
    doubts = np.maximum(1 - confidences, _LEAST_DOUBT)
    is_awaited = bound.is_drawn & bound.is_open & ~is_skipped
    # Each awaited row is taken to be wrong as often as its confidence says.
    errors = np.floor(np.cumsum(doubts * is_awaited) + 0.5)
    turns_out_wrong = np.diff(errors, prepend=0) > 0
    then = replace(
        bound,
        is_answered=bound.is_answered | is_awaited,
        is_wrong=np.where(is_awaited, turns_out_wrong, bound.is_wrong),
    )
    excess, waiting = max(0, then.most_errors - allowed), np.flatnonzero(then.is_open)[::-1]
    beyond = min(excess, int((waiting >= then.cut).sum()))
    searched = 0
    if excess > beyond:
        searched = 1 + int(np.searchsorted(np.cumsum(doubts[waiting[beyond:]]), excess - beyond))
    return int(is_awaited.sum()) + min(beyond + searched, max(0, len(waiting) - allowed))


def unanswered_audit(rows: int, design: Design, allowed: int) -> Bound:
    """With an even draw, to see what the design would take."""
    is_drawn = np.diff(np.floor(design.chance * np.arange(rows + 1))) > 0
    return Bound(design.most_caught, allowed, is_drawn, *np.zeros((2, rows), bool))
