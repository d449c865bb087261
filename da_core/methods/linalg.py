"""A Cholesky factorisation that lets other threads run."""

import numpy as np
from scipy.linalg import cho_solve

_BLOCK = 128


def _factor(matrix: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    factor = np.zeros_like(matrix)
    for start in range(0, len(matrix), _BLOCK):
        block, width = slice(start, start + _BLOCK), min(_BLOCK, len(matrix) - start)
        panel = matrix[start:, block] - factor[start:, :start] @ factor[block, :start].T
        corner = np.linalg.cholesky(panel[:width] + np.diag(ridge[block]))
        factor[block, block] = corner
        factor[start + width :, block] = panel[width:] @ np.linalg.inv(corner).T.astype(
            matrix.dtype
        )
    return factor


def cholesky(matrix: np.ndarray, ridge: float | np.ndarray) -> np.ndarray:
    """The lower factor of matrix + diag(ridge), with more ridge if that is not positive definite.

    SciPy's routine holds the GIL and NumPy's works in float64. This one is float32 products.
    """
    diagonal = np.broadcast_to(np.asarray(ridge, float), len(matrix))
    for _ in range(20):
        try:
            return _factor(matrix, diagonal)
        except np.linalg.LinAlgError:
            diagonal = 10 * diagonal
    raise np.linalg.LinAlgError("The kernel matrix is not finite.")


def solve(factor: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """The x with factor factor^T x = sides."""
    # The transpose is the upper factor in Fortran order, which LAPACK takes without a copy.
    return np.asarray(cho_solve((factor.T, False), sides, check_finite=False))
