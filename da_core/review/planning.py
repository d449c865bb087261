"""The audit that should meet a goal with the least work, judged by the confidences alone."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import pdtr

from da_core.review.bound import Bound, chance_for

# The work is a smooth function of both, so a coarse grid finds its least.
_PLACES, _CANDIDATES = 300, 80
# No row is taken as surer than this.
_LEAST_DOUBT = 0.003


@dataclass(frozen=True)
class Design:
    """`checked` rows are expected to lie past the cut. `work` counts those and the drawn ones."""

    chance: float
    most_caught: int
    work: float
    checked: float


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
