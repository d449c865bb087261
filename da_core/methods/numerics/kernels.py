"""Kernels computed from one shared Gram matrix."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from da_core.methods.numerics.memory import MAX_SOURCE_ROWS
from da_core.methods.numerics.view import View

KERNEL_NAMES = ("linear", "rbf", "polynomial", "sigmoid")
# Several passes over a block of this size cost little more than one.
_CELLS_IN_CACHE = 2**17


class Kernel(NamedTuple):
    """`value` is gamma for RBF and sigmoid, and the degree of (x.y / 2 + 1 / 2) for polynomial."""

    name: str
    value: float = 0.0

    def __str__(self) -> str:
        setting = "degree" if self.name == "polynomial" else "gamma"
        return self.name if self.name == "linear" else f"{self.name}, {setting} {self.value:g}"

    def apply(self, products: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Turn dot products into kernel values in place, given both sides' squared lengths."""
        step = max(1, _CELLS_IN_CACHE // max(1, len(right)))
        for start in range(0, len(products), step):
            self._apply(products[start : start + step], left[start : start + step], right)
        return products

    def _apply(self, products: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
        if self.name == "rbf":
            products *= 2 * self.value
            products -= self.value * left[:, None]
            products -= self.value * right
            # Denormal numbers would slow every later product a hundredfold.
            np.exp(products.clip(np.float32(-25), np.float32(0), out=products), out=products)
        elif self.name == "polynomial":
            base = products / 2 + 0.5
            products[:] = base
            for _ in range(int(self.value) - 1):
                products *= base
        elif self.name == "sigmoid":
            products *= self.value
            np.tanh(products, out=products)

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


def squared_lengths(points: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("...j,...j->...", points, points))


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

    def by_class(self, rows: np.ndarray) -> np.ndarray:
        """libsvm reads two classes' values at a time, up to twice as fast if they lie together."""
        return np.asarray(rows[np.argsort(self.task.labels[rows], kind="stable")])

    def training_rows(self, sources: Sequence[int], fold: int | None) -> np.ndarray:
        rows = np.concatenate([self.source_rows(sources), self.task.target_training_rows(fold)])
        return self.by_class(rows)

    def square(self, kernel: Kernel, rows: np.ndarray) -> np.ndarray:
        """In float64, as libsvm takes it."""
        return self.between(kernel, rows, rows, np.float64)

    def between(
        self, kernel: Kernel, rows: np.ndarray, columns: np.ndarray, dtype: type = np.float32
    ) -> np.ndarray:
        left, right = np.searchsorted(self.rows, rows), np.searchsorted(self.rows, columns)
        values: np.ndarray = np.empty((len(left), len(right)), dtype)
        lengths, step = self.lengths[right], max(1, _CELLS_IN_CACHE // len(self.rows))
        for start in range(0, len(left), step):
            own = left[start : start + step]
            products = self.products.take(own, 0).take(right, 1, mode="clip")
            values[start : start + step] = kernel.apply(products, self.lengths[own], lengths)
        return values


def gram_of(view: View) -> Gram:
    return view.once(Gram)
