"""Nearest neighbours by matrix products."""

import numpy as np

from da_core.methods.numerics.kernels import squared_lengths

# 64 MB of distances at a time.
_CELLS = 2**24


def nearest(queries: np.ndarray, points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions of each query's nearest rows and their squared distances, nearest first."""
    count, lengths = min(count, len(points)), squared_lengths(points)
    positions, distances = [], []
    for part in np.array_split(queries, max(1, len(queries) * len(points) // _CELLS)):
        gaps = part @ points.T
        gaps *= -2
        gaps += lengths
        found = np.argpartition(gaps, count - 1, axis=1)[:, :count]
        found = np.take_along_axis(found, np.take_along_axis(gaps, found, 1).argsort(axis=1), 1)
        positions.append(found)
        distances.append(np.take_along_axis(gaps, found, 1) + squared_lengths(part)[:, None])
    return np.concatenate(positions), np.maximum(np.concatenate(distances), 0)
