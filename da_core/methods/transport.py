"""Optimal transport of each source onto the target, through POT, before a linear model."""

import math
import warnings
from dataclasses import dataclass

import numpy as np

from da_core.methods.linear import Aligned, LinearMethod
from da_core.methods.numerics.kernels import squared_lengths
from da_core.methods.parameters import parameter
from da_core.task.task import Task

# A plan couples a batch of source rows with a sample of the target, each at most this large.
_MOST_ROWS = 1_000
# POT's class term takes source rows x target rows x classes numbers.
_MOST_CELLS = 2**24
# The class term settles within a few rounds, each of which solves a whole transport problem.
_CLASS_ROUNDS = 5


@dataclass(kw_only=True, eq=False, repr=False)
class LinearTransport(LinearMethod):
    """The affine map of least mean squared movement between two Gaussians (Flamary et al. 2019).

    For covariances S of a source and T of the target, both (features, features), it is
    x -> target mean + A (x - source mean), with A = S^-1/2 (S^1/2 T S^1/2)^1/2 S^-1/2.
    """

    shrinkage: float = parameter(
        "float",
        30.0,
        "Shrinkage",
        "Added to each covariance, in units of the mean variance.",
        low=1e-4,
        high=1e4,
    )

    def _align(
        self, sources: list[np.ndarray], labels: list[np.ndarray], target: np.ndarray
    ) -> Aligned:
        from ot.gaussian import empirical_bures_wasserstein_mapping

        moved, ridge = [], self.shrinkage / target.shape[1]
        for points in sources:
            slopes, offset = empirical_bures_wasserstein_mapping(
                points.astype(float), target.astype(float), ridge
            )
            moved.append((points @ slopes + offset).astype(np.float32))
        return super()._align(moved, labels, target)


@dataclass(kw_only=True, eq=False, repr=False)
class EntropicTransport(LinearMethod):
    """Each source row moves to the mean of the target rows that it is coupled with.

    The plan P, (source rows, target rows) with even sums, minimises
    <P, C> + smoothing sum P ln P + class_weight sum over target rows and classes of the square
    root of that class's mass in that row (Courty et al. 2017). C holds squared distances, divided
    by their mean. It assumes that the domains have a like mix of classes.
    """

    smoothing: float = parameter(
        "float",
        0.05,
        "Smoothing",
        "The weight of the entropy. Larger spreads a row over more target rows.",
        low=0.005,
        high=10,
    )
    class_weight: float = parameter(
        "float",
        0.005,
        "Class regularisation",
        "Larger has each target row take from fewer classes.",
        high=1,
    )

    def uses_seed(self, task: Task) -> bool:
        return True

    def _move(self, points: np.ndarray, labels: np.ndarray, target: np.ndarray) -> np.ndarray:
        from ot.da import sinkhorn_lpl1_mm

        costs = squared_lengths(points)[:, None] + squared_lengths(target) - 2 * points @ target.T
        costs = costs.astype(float) / max(costs.mean(), 1e-12)
        # A constant in a row or a column changes no plan, and this keeps outliers from underflow.
        costs -= costs.min(axis=1, keepdims=True)
        costs -= costs.min(axis=0)
        masses = [np.full(size, 1 / size) for size in costs.shape]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # a plan that is nearly settled will do
            plan = sinkhorn_lpl1_mm(
                masses[0],
                labels,
                masses[1],
                costs,
                self.smoothing,
                self.class_weight,
                _CLASS_ROUNDS,
                stopInnerThr=1e-6,
            )
        return np.asarray(plan @ target / (plan.sum(axis=1, keepdims=True) + 1e-300))

    def _align(
        self, sources: list[np.ndarray], labels: list[np.ndarray], target: np.ndarray
    ) -> Aligned:
        random, moved = np.random.default_rng(self.seed), []
        for points, classes in zip(sources, labels, strict=True):
            most = min(_MOST_ROWS, int(np.sqrt(_MOST_CELLS / len(np.unique(classes)))))
            moved.append(np.empty_like(points))
            for batch in np.array_split(
                random.permutation(len(points)), math.ceil(len(points) / most)
            ):
                sample = target[random.permutation(len(target))[:most]]
                moved[-1][batch] = self._move(points[batch], classes[batch], sample)
        return super()._align(moved, labels, target)
