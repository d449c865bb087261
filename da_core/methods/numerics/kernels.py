"""Kernels computed from one shared Gram matrix."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from da_core.methods.numerics.memory import MAX_SOURCE_ROWS
from da_core.methods.numerics.view import View

KERNEL_NAMES = ("linear", "rbf", "polynomial", "sigmoid")


class Kernel(NamedTuple):
    """`value` is gamma for RBF and sigmoid, and the degree of (x.y / 2 + 1 / 2) for polynomial."""

    name: str
    value: float = 0.0

    def __str__(self) -> str:
        setting = "degree" if self.name == "polynomial" else "gamma"
        return self.name if self.name == "linear" else f"{self.name}, {setting} {self.value:g}"

    def apply(self, products: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Turn dot products into kernel values in place, given both sides' squared lengths."""
        if self.name == "rbf":
            products *= 2 * self.value
            products -= self.value * left[:, None]
            products -= self.value * right
            # Denormal numbers would slow every later product a hundredfold.
            np.exp(np.clip(products, -25, 0, out=products), out=products)
        elif self.name == "polynomial":
            base = products / 2 + 0.5
            products[:] = base
            for _ in range(int(self.value) - 1):
                products *= base
        elif self.name == "sigmoid":
            products *= self.value
            np.tanh(products, out=products)
        return products

    def between(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.apply(left @ right.T, squared_lengths(left), squared_lengths(right))


def kernel_grid(names: Sequence[str]) -> list[Kernel]:
    """Rows have a mean squared length of 1, so these widths suit any data."""
    values = {
        "rbf": (1.0, 2.0, 0.25),
        "linear": (0.0,),
        "polynomial": (2.0, 3.0),
        "sigmoid": (0.5,),
    }
    return [Kernel(name, value) for name in values if name in names for value in values[name]]


def default_kernel(name: str) -> Kernel:
    return kernel_grid([name])[0]


def squared_lengths(rows: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("...j,...j->...", rows, rows))


def submatrix(matrix: np.ndarray, positions: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """matrix[positions][:, positions], copied in blocks: fancy indexing costs as much as a fit."""
    edges = [0, *(np.flatnonzero(np.diff(positions) != 1) + 1), len(positions)]
    if not 1 < len(edges) <= 40 or not len(positions):
        return matrix.take(positions, 0).take(positions, 1).astype(dtype, copy=False)
    runs = [
        (slice(start, end), slice(positions[start], positions[start] + end - start))
        for start, end in zip(edges, edges[1:], strict=False)
    ]
    result: np.ndarray = np.empty((len(positions), len(positions)), dtype)
    for to_rows, from_rows in runs:
        for to_columns, from_columns in runs:
            result[to_rows, to_columns] = matrix[from_rows, from_columns]
    return result


class Gram:
    """Dot products among the labelled rows, with the sources sampled if they are too many."""

    def __init__(self, view: View) -> None:
        self.task = task = view.task
        sources = view.source_rows(range(len(task.sources)), MAX_SOURCE_ROWS)
        self.rows = np.concatenate([sources, task.labelled_target_rows])
        features = view.features[self.rows]
        self.products = features @ features.T
        self.lengths = squared_lengths(features)

    def source_rows(self, sources: Sequence[int]) -> np.ndarray:
        return np.asarray(self.rows[np.isin(self.task.domains[self.rows], sources)])

    def training_rows(self, sources: Sequence[int], fold: int | None) -> np.ndarray:
        return np.concatenate([self.source_rows(sources), self.task.target_training_rows(fold)])

    def square(self, kernel: Kernel, rows: np.ndarray) -> np.ndarray:
        at = np.searchsorted(self.rows, rows)
        return kernel.apply(submatrix(self.products, at), self.lengths[at], self.lengths[at])

    def between(self, kernel: Kernel, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        left, right = np.searchsorted(self.rows, rows), np.searchsorted(self.rows, columns)
        products = self.products.take(left, 0).take(right, 1)
        return kernel.apply(products, self.lengths[left], self.lengths[right])


def gram_of(view: View) -> Gram:
    return view.once(Gram)
