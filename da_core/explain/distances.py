"""How far apart the domains are: as wholes, by class and by feature."""

import itertools

import numpy as np
import pandas as pd

from da_core.methods.numerics.kernels import Kernel, squared_lengths
from da_core.methods.numerics.view import view_of
from da_core.task.preprocessing import fences
from da_core.task.task import Task

# Kernel ridge's own width, on a sample that is measured between two clicks.
_KERNEL = Kernel("rbf", 1.0)
_ROWS_A_DOMAIN = 300
# Pairs grow with the square of the domains, so many domains share a budget, down to a floor.
_ROWS_IN_ALL, _LEAST_ROWS = 2_000, 20
_LEAST_VALUES = 10


def squared_mmd(kernel: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The unbiased estimate between the rows that each mask of `first` marks and the others."""
    kernel = kernel - np.diag(np.diag(kernel))
    one, other = first.astype(kernel.dtype), (~first).astype(kernel.dtype)
    m, n = one.sum(axis=-1), other.sum(axis=-1)
    towards_one = one @ kernel
    within = (towards_one * one).sum(axis=-1) / np.maximum(1, m * (m - 1))
    within += (other @ kernel * other).sum(axis=-1) / np.maximum(1, n * (n - 1))
    return np.asarray(within - 2 * (towards_one * other).sum(axis=-1) / (m * n))


def _separability(kernel: np.ndarray, first: np.ndarray) -> float:
    """The balanced accuracy of kernel ridge at telling the two apart, over two folds."""
    if min(first.sum(), (~first).sum()) < 2:
        return float("nan")
    right = np.zeros(len(first), bool)
    for parity in (0, 1):
        held = np.arange(len(first)) % 2 == parity
        seen = first[~held]
        ridge = np.where(seen, seen.mean(), 1 - seen.mean())  # each side weighs the same
        weights = np.linalg.solve(kernel[~held][:, ~held] + np.diag(ridge), 2.0 * seen - 1)
        right[held] = (kernel[held][:, ~held] @ weights > 0) == first[held]
    return float(right[first].mean() + right[~first].mean()) / 2


def domain_distances(task: Task) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of domains, MMD and a classifier's accuracy at telling them apart."""
    points, count, random = view_of(task).features, len(task.domain_names), np.random.default_rng(0)
    most = max(_LEAST_ROWS, min(_ROWS_A_DOMAIN, _ROWS_IN_ALL // count))
    parts = [random.permutation(np.flatnonzero(task.domains == d))[:most] for d in range(count)]
    mmd, separability = np.zeros((count, count)), np.full((count, count), 0.5)
    for i, j in itertools.combinations(range(count), 2):
        pair = points[np.concatenate([parts[i], parts[j]])]
        kernel, first = _KERNEL.between(pair, pair), np.arange(len(pair)) < len(parts[i])
        mmd[i, j] = mmd[j, i] = np.sqrt(max(0, float(squared_mmd(kernel, first))))
        separability[i, j] = separability[j, i] = _separability(kernel, first)
    return mmd, separability


def class_shift(task: Task, labels: np.ndarray | None = None) -> np.ndarray:
    """[class, source]: the distance between its means there and in the labelled target rows.

    The unit is the class's own spread in that source, and what sampling alone would give is
    subtracted. NaN where either side has too few rows. `labels` may go on with predictions.
    """
    labels = task.labels if labels is None else labels
    points, domains = view_of(task).features[: len(labels)], task.domains[: len(labels)]
    shift = np.full((len(task.classes), len(task.sources)), np.nan)
    for label, source in np.ndindex(shift.shape):
        own = points[(labels == label) & (domains == source)]
        target = points[(labels == label) & (domains == len(task.sources))]
        if len(own) > 1 and len(target) and (spread := own.var(axis=0, ddof=1).sum()) > 0:
            target_spread = target.var(axis=0, ddof=1).sum() if len(target) > 1 else spread
            gap = squared_lengths(own.mean(axis=0) - target.mean(axis=0))
            noise = spread / len(own) + target_spread / len(target)
            shift[label, source] = np.sqrt(max(0, gap - noise) / spread)
    return shift


def feature_shift(task: Task) -> pd.DataFrame:
    """Each raw feature's two means, and their difference in standard deviations."""
    table, (low, high) = pd.DataFrame(task.features, dtype=float), fences(task.features)
    table = table.where((table >= low) & (table <= high))
    sources, target = table[: task.n_source_rows], table[task.n_source_rows :]
    spread = np.sqrt((sources.var(ddof=0) + target.var(ddof=0)) / 2)
    spread = np.maximum(spread, 0.1 * table.std(ddof=0))
    shift = ((target.mean() - sources.mean()) / spread.where(spread > 0)).fillna(0)
    # The mean of a few stray values says nothing.
    for side in (sources, target):
        shift[side.count() < min(_LEAST_VALUES, len(side) / 2)] = 0
    return pd.DataFrame({"sources": sources.mean(), "target": target.mean(), "shift": shift})
