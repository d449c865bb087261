"""A softmax over classes, and a Cholesky factorisation that lets other threads run."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from scipy import special
from scipy.linalg import cho_solve

Value = TypeVar("Value")

_BLOCK = 128
_MOST_ATTEMPTS = 20


def softmax(scores: np.ndarray) -> np.ndarray:
    return np.asarray(special.softmax(scores, axis=-1))


def cholesky(matrix: np.ndarray, ridge: float) -> np.ndarray:
    """The lower factor of matrix + ridge I. LinAlgError if that is not positive definite.

    SciPy's routine holds the GIL and NumPy's works in float64. This one is float32 products.
    """
    factor = np.zeros_like(matrix)
    for start in range(0, len(matrix), _BLOCK):
        block, width = slice(start, start + _BLOCK), min(_BLOCK, len(matrix) - start)
        panel = matrix[start:, block] - factor[start:, :start] @ factor[block, :start].T
        corner = np.linalg.cholesky(panel[:width] + ridge * np.eye(width))
        factor[block, block] = corner
        inverse = np.linalg.inv(corner).T.astype(matrix.dtype)
        factor[start + width :, block] = panel[width:] @ inverse
    return factor


def with_enough_ridge(attempt: Callable[[float], Value], ridge: float) -> tuple[Value, float]:
    """Raise the ridge tenfold until `attempt` can factorise. Return the ridge too, to be noted."""
    for _ in range(_MOST_ATTEMPTS - 1):
        try:
            return attempt(ridge), ridge
        except np.linalg.LinAlgError:
            ridge *= 10
    return attempt(ridge), ridge


def solve(factor: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """The x with factor factor^T x = sides."""
    # The transpose is the upper factor in Fortran order, which LAPACK takes without a copy.
    return np.asarray(cho_solve((factor.T, False), sides, check_finite=False))
