"""Latent semantic analysis: very wide, sparse rows as their leading directions. No label is used.

For landmark rows L, (landmarks, terms), with L L^T = U S U^T, a row x gets x L^T U S^-1/2: its
projection on the leading singular vectors of L. The directions are mixtures of the landmarks, so
a study stores weights of the shape (landmarks, directions) and no dense (terms, directions).
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

# The eigenvectors of this many rows take about three seconds.
_LANDMARKS = 3_000
# A direction with less of the landmarks' unit lengths is rounding error.
_LEAST_VALUE = 1e-4
_ROWS_AT_A_TIME = 2_000


def common_terms(counts: csr_array, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The commonest columns, each with its inverse document frequency.

    One that a single row has cannot link it to another.
    """
    columns, rows = np.unique(counts.indices, return_counts=True)
    if not len(columns):
        columns, rows = np.zeros((2, 1), int)
    kept = np.sort(np.argsort(-rows, kind="stable")[: np.clip((rows > 1).sum(), 1, most)])
    return columns[kept], (1 + np.log((1 + counts.shape[0]) / (1 + rows[kept]))).astype(np.float32)


def picked_columns(matrix: csr_array, columns: np.ndarray) -> csr_array:
    """matrix[:, columns] for rising columns. SciPy's takes memory for every possible column."""
    places = np.searchsorted(columns, matrix.indices).clip(max=len(columns) - 1)
    is_kept = columns[places] == matrix.indices
    starts = np.concatenate([[0], np.cumsum(is_kept)])[matrix.indptr]
    parts = matrix.data[is_kept], places[is_kept].astype(np.int32), starts
    return csr_array(parts, (matrix.shape[0], len(columns)))


def fit_directions(matrix: csr_array, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The coordinates of rows of unit length, which of them are landmarks, and the weights."""
    landmarks = np.unique(np.linspace(0, matrix.shape[0] - 1, _LANDMARKS).astype(int))
    values, vectors = np.linalg.eigh((matrix[landmarks] @ matrix[landmarks].T).toarray())
    kept = np.arange(len(values))[::-1][: np.clip((values > _LEAST_VALUE).sum(), 1, most)]
    weights = (vectors[:, kept] / np.sqrt(values[kept].clip(_LEAST_VALUE))).astype(np.float32)
    return np.asarray(matrix @ (matrix[landmarks].T @ weights)), landmarks, weights


def new_length(model: dict[str, Any]) -> float:
    """The usual length of a new row, which lies partly outside the landmarks' span.

    Each landmark is taken as new in turn. It then loses about 1 / (L L^T)^-1 of its squared length.
    """
    squares = np.square(model["weights"], dtype=float)
    values = 1 / squares.sum(axis=0)
    kept = squares @ values
    lost = kept / (squares.sum(axis=1) + (1 - kept) / values.min())
    return float(np.sqrt(max(np.median(squares @ values**2 - lost), _LEAST_VALUE)))


def as_arrays(matrix: csr_array) -> list[np.ndarray]:
    return [matrix.data, matrix.indices, matrix.indptr]


def project(matrix: csr_array, model: dict[str, Any]) -> np.ndarray:
    """`model` has the weights, and the landmarks as arrays."""
    weights = model["weights"]
    landmarks = csr_array(tuple(model["landmarks"]), (len(weights), matrix.shape[1]))
    starts = range(0, matrix.shape[0], _ROWS_AT_A_TIME)
    return np.concatenate(
        [
            (matrix[start : start + _ROWS_AT_A_TIME] @ landmarks.T).toarray() @ weights
            for start in starts
        ]
    )
