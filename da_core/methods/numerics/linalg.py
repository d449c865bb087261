"""A softmax and margins over classes, and a Cholesky factorisation that lets other threads run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy import special

Value = TypeVar("Value")

# Wide blocks make faster products, but slower corners.
_SMALL_BLOCK, _LARGE_BLOCK, _LARGE_MATRIX = 64, 192, 2_000
_MOST_ATTEMPTS = 20


def softmax(scores: np.ndarray) -> np.ndarray:
    return np.asarray(special.softmax(scores, axis=-1))


def top_margins(scores: np.ndarray) -> np.ndarray:
    """For (rows, classes): how far each row's best class leads the next."""
    ranked = np.sort(scores, axis=1)
    return np.asarray(ranked[:, -1] - ranked[:, -2])


@dataclass(frozen=True)
class Factor:
    """The lower triangular L of a Cholesky factorisation, and its diagonal blocks' inverses.

    SciPy's routines hold the GIL and NumPy's work in float64. These are float32 products.
    """

    lower: np.ndarray
    inverses: list[np.ndarray]

    def _blocks(self) -> list[tuple[slice, np.ndarray]]:
        ends = np.cumsum([len(inverse) for inverse in self.inverses], dtype=int)
        return [
            (slice(end - len(own), end), own) for end, own in zip(ends, self.inverses, strict=True)
        ]

    def forward(self, sides: np.ndarray) -> np.ndarray:
        """L^-1 sides, for `sides` of the shape (rows of L, any)."""
        solved = np.empty(sides.shape, self.lower.dtype)
        for block, inverse in self._blocks():
            before = slice(block.start)
            solved[block] = inverse @ (sides[block] - self.lower[block, before] @ solved[before])
        return solved

    def backward(self, sides: np.ndarray) -> np.ndarray:
        """L^-T sides."""
        solved = np.empty(sides.shape, self.lower.dtype)
        for block, inverse in reversed(self._blocks()):
            after = slice(block.stop, None)
            solved[block] = inverse.T @ (sides[block] - self.lower[after, block].T @ solved[after])
        return solved

    def solve(self, sides: np.ndarray) -> np.ndarray:
        """The x with L L^T x = sides."""
        return self.backward(self.forward(sides))


def cholesky(matrix: np.ndarray, ridge: float) -> Factor:
    """Of matrix + ridge I. LinAlgError if that is not positive definite."""
    lower, inverses = np.zeros(matrix.shape, matrix.dtype), []
    size = _SMALL_BLOCK if len(matrix) < _LARGE_MATRIX else _LARGE_BLOCK
    for start in range(0, len(matrix), size):
        block, width = slice(start, start + size), min(size, len(matrix) - start)
        panel = matrix[start:, block] - lower[start:, :start] @ lower[block, :start].T
        lower[block, block] = corner = np.linalg.cholesky(panel[:width] + ridge * np.eye(width))
        inverses.append(np.linalg.inv(corner).astype(matrix.dtype))
        lower[start + width :, block] = panel[width:] @ inverses[-1].T
    return Factor(lower, inverses)


def solve_with_ridge(matrix: np.ndarray, ridge: float, sides: np.ndarray) -> np.ndarray:
    """(matrix + ridge I)^-1 sides. LinAlgError if that is not positive definite."""
    if len(matrix) > 2 * _SMALL_BLOCK:
        return cholesky(matrix, ridge).solve(sides)
    # So small a one is solved before its blocks could be set up.
    np.linalg.cholesky(ridged := matrix + ridge * np.eye(len(matrix)))
    return np.asarray(np.linalg.solve(ridged, sides))


def with_enough_ridge(attempt: Callable[[float], Value], ridge: float) -> tuple[Value, float]:
    """Raise the ridge tenfold until `attempt` can factorise. Return the ridge too, to be noted."""
    for _ in range(_MOST_ATTEMPTS - 1):
        try:
            return attempt(ridge), ridge
        except np.linalg.LinAlgError:
            ridge *= 10
    return attempt(ridge), ridge
