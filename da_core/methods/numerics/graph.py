"""The graph of nearest neighbours, and how new rows link into it."""

import numpy as np
from scipy import sparse

from da_core.methods.numerics.kernels import squared_lengths

# Squared distances below this are float32 rounding.
_SAME_ROW = 1e-5


def _gaps(points: np.ndarray, known: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Squared distances, with a row's own copy set aside, and each point's `count`th smallest."""
    gaps = points @ known.T
    gaps *= -2
    gaps += squared_lengths(known)
    gaps += squared_lengths(points)[:, None]
    gaps[gaps < _SAME_ROW] = np.inf
    count = min(count, len(known))
    return gaps, np.partition(gaps, count - 1, axis=1)[:, count - 1] + _SAME_ROW


def _links(gaps: np.ndarray, own_reach: np.ndarray, known_reach: np.ndarray) -> sparse.csr_array:
    """Two rows are linked if either is among the other's neighbours. Each row sums to 1 or 0."""
    linked = (gaps < own_reach[:, None]) | (gaps < known_reach)
    rows, columns = np.nonzero(linked)
    weights = (1 / np.maximum(1, np.bincount(rows, minlength=len(gaps)))).astype(np.float32)
    return sparse.csr_array((weights[rows], (rows, columns)), shape=gaps.shape)


def neighbour_graph(points: np.ndarray, count: int) -> tuple[sparse.csr_array, np.ndarray]:
    """The links among the points, and each one's reach, which `links_to` needs."""
    gaps, reach = _gaps(points, points, count)
    return _links(gaps, reach, reach), reach


def links_to(
    points: np.ndarray, known: np.ndarray, reach: np.ndarray, count: int
) -> sparse.csr_array:
    return _links(*_gaps(points, known, count), reach)
