"""An upper bound on the errors that remain after an audit.

The predictions are frozen and put in order, surest first. Each row is drawn for the audit by
itself, with the same chance p. At most K errors may remain. Walk down the order: each wrong
prediction is either caught by the draw or missed. The audit is unlucky if it has missed K + 1
errors before it has caught more than a, which has the probability P(Binomial(K + 1 + a, p) <= a).
p and a are chosen so that this is the risk. Otherwise, every first part of the order in which at
most a errors were caught has at most K that were missed.

That is one event, fixed by the draw. So the bound holds whenever and however often it is looked
at, and whatever the confidences were: they only decide how much work it takes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaincinv

RISK = 0.05
# The first audit gets most of the risk. Later ones halve the rest, so that all sum to RISK.
_FIRST_PART = 0.9
# Rows to check for each error that must still be found; the least sure are often wrong.
_ROWS_AN_ERROR = 5


def risk_of(attempt: int) -> float:
    """For the first, second, ... audit of a target."""
    return RISK * (_FIRST_PART if attempt == 1 else (1 - _FIRST_PART) / 2 ** (attempt - 1))


def chance_for(most_caught: np.ndarray, most_missed: int, risk: float) -> np.ndarray:
    """The least p for each a."""
    return np.asarray(betaincinv(most_caught + 1, most_missed + 1, 1 - risk))


@dataclass(frozen=True, eq=False)
class Bound:
    """All arrays are in the frozen order. `is_wrong` counts only where `is_answered`.

    A row that `is_gone` has left the target. It still tests the predictions, but is no error.
    """

    most_caught: int
    most_missed: int
    is_drawn: np.ndarray
    is_answered: np.ndarray
    is_wrong: np.ndarray
    is_gone: np.ndarray | np.bool_ = np.False_

    @cached_property
    def is_open(self) -> np.ndarray:
        return np.asarray(~self.is_answered & ~self.is_gone)

    @cached_property
    def cut(self) -> int:
        """The length of the first part that it vouches for. A row without an answer is wrong."""
        caught = np.cumsum(self.is_drawn & (self.is_wrong | ~self.is_answered))
        return int(np.searchsorted(caught, self.most_caught, "right"))

    @cached_property
    def most_errors(self) -> int:
        """Among all open rows. Those past the cut count as wrong."""
        is_undrawn = ~self.is_drawn & (np.arange(len(self.is_drawn)) < self.cut)
        corrected = (is_undrawn & self.is_answered & self.is_wrong).sum()
        missed = np.clip(self.most_missed - corrected, 0, (is_undrawn & self.is_open).sum())
        return int(missed + (self.is_open & ~is_undrawn).sum())

    def rows_to_check(self, allowed: int, is_skipped: np.ndarray) -> np.ndarray:
        """The least sure rows, as many as should bring the bound down to `allowed` errors."""
        excess = self.most_errors - allowed
        waiting = np.flatnonzero(self.is_open & ~is_skipped)
        # Each answer past the cut lowers the bound by one. Before it, only a correction does.
        beyond = int((waiting >= self.cut).sum())
        count = min(excess, beyond) + _ROWS_AN_ERROR * max(0, excess - beyond)
        return waiting[::-1][: max(0, count)]
