"""Which unlabelled rows would teach the most if they were labelled."""

import numpy as np

from da_core.methods.numerics.kernels import Kernel
from da_core.methods.numerics.linalg import top_margins
from da_core.methods.numerics.view import view_of
from da_core.task.task import Task

# Each pick costs a pass over a (candidates, candidates) matrix.
MOST_ROWS = 500
_CANDIDATES = 3_000
# Kernel ridge's own defaults.
_KERNEL = Kernel("rbf", 1.0)
_NOISE = 0.3


def rank_rows(task: Task, probabilities: np.ndarray, count: int) -> np.ndarray:
    """Positions among the unlabelled rows, most useful first.

    A label is useful when its row is in doubt and resembles many other rows in doubt. Each pick
    is treated as labelled before the next, so the batch does not ask one question twice.

    With a Gaussian process's covariance S over the candidates, given the labelled rows, row i
    scores doubt_i sum_j doubt_j S_ij^2 / (S_ii + noise): the doubt-weighted variance it removes.
    """
    doubt = 1 - top_margins(probabilities)
    candidates = np.argsort(-doubt, kind="stable")[:_CANDIDATES]
    doubt = doubt[candidates].astype(np.float32) ** 2
    points = view_of(task).features
    pool = points[task.unlabelled_rows][candidates]
    known = points[task.labelled_target_rows[:_CANDIDATES]]
    across = _KERNEL.between(known, pool)
    among = _KERNEL.between(known, known) + _NOISE * np.eye(len(known), dtype=np.float32)
    covariance = _KERNEL.between(pool, pool) - across.T @ np.linalg.solve(among, across)
    picks: list[int] = []
    for _ in range(min(count, len(pool))):
        spread = np.diag(covariance) + _NOISE
        gain = doubt * np.einsum("ij,ij,j->i", covariance, covariance, doubt) / spread
        gain[picks] = -1
        picks.append(int(gain.argmax()))
        covariance -= np.outer(covariance[picks[-1]], covariance[picks[-1]] / spread[picks[-1]])
    return np.asarray(candidates[np.array(picks, int)])
