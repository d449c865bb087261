"""Whether new rows still look like the target that the models were trained for."""

import numpy as np
from scipy.special import bdtrc

from da_core.data.preprocessing import apply_scaling, fit_scaling, resolve_steps
from da_core.data.task import Task
from da_core.methods.numerics.kernels import Kernel
from da_core.methods.numerics.neighbours import nearest
from da_core.shift.distances import squared_mmd
from da_core.support.findings import Finding, warning

# Samples, so that the check costs the same for any file.
_REFERENCE_ROWS = 2_000
_COMPARED_ROWS = 400
# A row is unusual if only this share of the target's is as far out.
_TAIL = 0.05
# Strict, as every file is tested. A smaller distance can be certain and still not matter.
_SIGNIFICANCE = 1e-3
_LEAST_MMD = 0.1


def _sampled(points: np.ndarray, most: int) -> np.ndarray:
    return points[np.random.default_rng(0).permutation(len(points))[:most]]


def _unusual_share(usual: np.ndarray, new: np.ndarray, low: float, high: float) -> float:
    """The share of new values outside the usual range, or 0 if chance would explain it."""
    floor, ceiling = np.quantile(usual, low) if low else 0, np.quantile(usual, high)
    outside = int(((new < floor * 0.99 - 1e-5) | (new > ceiling * 1.01 + 1e-5)).sum())
    # The range itself is estimated, so a small target earns a wider allowance.
    expected = min(0.9, 2 * _TAIL + 3 / len(usual))
    is_chance = bdtrc(outside - 1, len(new), expected) > _SIGNIFICANCE
    return 0.0 if is_chance or outside < 0.25 * len(new) else outside / len(new)


def _differs_as_a_whole(known: np.ndarray, new: np.ndarray) -> bool:
    points = np.concatenate([known[:_COMPARED_ROWS], new])
    kernel = Kernel("rbf", 1.0).between(points, points)
    is_new = np.arange(len(points))[::-1] < len(new)
    shuffles = np.random.default_rng(0).permuted(np.tile(is_new, (500, 1)), axis=1)
    observed = float(squared_mmd(kernel, is_new))
    return observed > max(_LEAST_MMD**2, float(squared_mmd(kernel, shuffles).max()))


def drift_warning(task: Task, features: np.ndarray) -> Finding | None:
    raw_known = _sampled(task.features[task.target_rows], _REFERENCE_ROWS)
    raw_new = _sampled(features, _COMPARED_ROWS)
    if len(raw_known) < 5:
        return None
    steps = resolve_steps(task.preprocessing, task.features)
    known, scaling = fit_scaling(raw_known, np.zeros(len(raw_known), int), steps)
    scaling[0] = {"step": "impute", "mean": scaling[0]["mean"]}  # here, wild values are the news
    new = np.clip(apply_scaling(scaling, raw_new), -1e6, 1e6)
    gaps = nearest(known, known, 2)[1][:, 1], nearest(new, known, 1)[1][:, 0]
    sizes = [np.abs(apply_scaling(scaling[:1], r)).mean(1, float) for r in (raw_known, raw_new)]
    if share := _unusual_share(*gaps, 0, 1 - _TAIL):
        finding = f"{share:.0%} of them are unusually far from all of its rows"
    elif share := _unusual_share(sizes[0], sizes[1], _TAIL / 2, 1 - _TAIL / 2):
        finding = f"{share:.0%} of them have values of an unusual size"
    elif len(new) >= 10 and _differs_as_a_whole(known, new):
        finding = (
            "as a set they are distributed differently, as another mix of classes would be too"
        )
    else:
        return None
    return warning(
        "drift",
        f"The new rows have drifted from the target '{task.target}': {finding}. The "
        "accuracy figures may not hold for them. Check that their features were made the same way, "
        "or train with these rows as the target.",
    )


class DriftCheck:
    """It takes the rows in parts, and keeps an even sample. Without a task it finds nothing."""

    def __init__(self, task: Task | None) -> None:
        self._task, self._random = task, np.random.default_rng(0)
        self._rows: list[np.ndarray] = []
        self._lots = np.zeros(0)

    def add(self, features: np.ndarray) -> None:
        lots = np.concatenate([self._lots, self._random.random(len(features))])
        kept = np.sort(np.argsort(lots)[:_COMPARED_ROWS])
        self._rows, self._lots = [np.concatenate([*self._rows, features])[kept]], lots[kept]

    def findings(self) -> list[Finding]:
        found = None if self._task is None else drift_warning(self._task, self._rows[0])
        return [] if found is None else [found]
