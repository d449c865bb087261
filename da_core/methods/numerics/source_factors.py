"""Cholesky factors of the kernel matrices of many source combinations, with their work shared.

A combination's factor has a row of blocks for each of its sources. The factor of (a, b, c) begins
with that of (a, b), so each combination adds only its last row. For four sources, that is 26
blocks in place of 60.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from da_core.methods.numerics.linalg import Factor, cholesky

Combination = tuple[int, ...]


def beginnings(combination: Combination) -> list[Combination]:
    return [combination[:size] for size in range(1, len(combination) + 1)]


@dataclass(frozen=True)
class SourceFactors:
    # For each combination, shortest first, the diagonal block of its last source.
    corners: dict[Combination, Factor]
    # For a combination and a later source, the transposed block at (that source, its last one).
    crosses: dict[tuple[Combination, int], np.ndarray]

    @classmethod
    def of(
        cls,
        kernel: Callable[[int, int], np.ndarray],
        combinations: Iterable[Combination],
        ridge: float,
    ) -> "SourceFactors":
        """`kernel(a, b)` is (rows of source a, rows of source b)."""
        own, kernel = cls({}, {}), cache(kernel)
        for node in sorted(
            {b for c in combinations for b in beginnings(c)}, key=lambda c: (len(c), c)
        ):
            last, square = node[-1], kernel(node[-1], node[-1])
            for earlier in beginnings(node[:-1]):
                if (earlier, last) not in own.crosses:
                    known = {b: own.crosses[b, last] for b in beginnings(earlier[:-1])}
                    own.crosses[earlier, last] = own._step(
                        earlier, kernel(earlier[-1], last), known
                    )
                square = square - own.crosses[earlier, last].T @ own.crosses[earlier, last]
            own.corners[node] = cholesky(square, ridge)
        return own

    def _step(
        self, node: Combination, sides: np.ndarray, solved: Mapping[Combination, np.ndarray]
    ) -> np.ndarray:
        for earlier in beginnings(node[:-1]):
            sides = sides - self.crosses[earlier, node[-1]].T @ solved[earlier]
        return self.corners[node].forward(sides)

    def forward(self, sides: Mapping[int, np.ndarray]) -> dict[Combination, np.ndarray]:
        """L^-1 sides for each combination: the results of its beginnings, one below the other.

        `sides` has each source's (rows, any) part.
        """
        solved: dict[Combination, np.ndarray] = {}
        for node in self.corners:
            solved[node] = self._step(node, sides[node[-1]], solved)
        return solved

    def backward(self, sides: dict[Combination, np.ndarray]) -> dict[int, np.ndarray]:
        """By source, the sum of L^-T sides over the combinations.

        `sides` has some combinations with all their beginnings, shortest first. It is used up.
        """
        totals: dict[int, np.ndarray] = {}
        for node in reversed(list(sides)):
            solved = self.corners[node].backward(sides.pop(node))
            totals[node[-1]] = totals.get(node[-1], 0) + solved
            for earlier in beginnings(node[:-1]):
                sides[earlier] -= self.crosses[earlier, node[-1]] @ solved
        return totals
