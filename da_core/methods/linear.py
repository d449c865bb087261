"""Logistic regression on the sources and the target's labels, with or without alignment."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from da_core.evaluation.choice import stitch
from da_core.methods.base import Fit, Method, Plain
from da_core.methods.numerics.linalg import softmax
from da_core.methods.numerics.view import View, principal_axes
from da_core.methods.numerics.weights import target_weights
from da_core.methods.parameters import parameter, target_share_parameter
from da_core.task.task import Task

# Alignment costs the cube of the axes, and a linear model gains little from more rows.
MOST_AXES = 512
MOST_SOURCE_ROWS = 20_000
# The offset of a class that a fit has not seen, which gives it no probability.
_ABSENT = -50.0


@dataclass(frozen=True, eq=False)
class _Problem:
    view: View
    rows: np.ndarray
    features: np.ndarray
    c: float
    target_share: float


class Aligned(NamedTuple):
    """The sources' rows in a common space, which a target row x enters as (x - mean) axes."""

    sources: list[np.ndarray]
    mean: np.ndarray
    axes: np.ndarray


def logistic_weights(
    points: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_classes: int, c: float
) -> tuple[np.ndarray, np.ndarray]:
    """Slopes W, (axes, classes), and offsets b that minimise C sum w_i loss_i + |W|^2 / 2.

    loss_i is -ln softmax(x_i W + b) at row i's class.
    """
    from sklearn.linear_model import LogisticRegression

    slopes = np.zeros((points.shape[1], n_classes), np.float32)
    offsets, present = np.full(n_classes, _ABSENT), np.unique(labels)
    offsets[present] = 0
    if len(present) > 1:
        model = LogisticRegression(C=c, max_iter=200).fit(points, labels, sample_weight=weights)
        # With two classes there is one set of weights, for the second.
        slopes[:, present[-len(model.coef_) :]] = model.coef_.T
        offsets[present[-len(model.coef_) :]] = model.intercept_
    return slopes, offsets


def _fit_fold(problem: _Problem, fold: int | None) -> tuple[np.ndarray, np.ndarray]:
    task = problem.view.task
    seen = ~np.isin(problem.rows, task.held_rows(fold))
    labels, is_target = task.labels[problem.rows[seen]], problem.rows[seen] >= task.n_source_rows
    weights = target_weights(is_target, problem.target_share)
    return logistic_weights(problem.features[seen], labels, weights, len(task.classes), problem.c)


@dataclass(kw_only=True, eq=False, repr=False)
class LinearMethod(Method):
    c: float = parameter(
        "float", 3.0, "C", "Larger fits the training rows more closely.", low=1e-4, high=1e4
    )

    def _bytes_needed(self, task: Task) -> tuple[int, int]:
        reduced = 4 * len(task.features) * min(MOST_AXES, task.features.shape[1])
        return 3 * reduced, reduced + 32 * len(task.labels) * len(task.classes)

    def _align(
        self, sources: list[np.ndarray], labels: list[np.ndarray], target: np.ndarray
    ) -> Aligned:
        return Aligned(sources, np.zeros_like(target[0]), np.eye(target.shape[1], dtype=np.float32))

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        view, task = fit.view, fit.task
        rows = view.source_rows(fit.sources, MOST_SOURCE_ROWS)
        if len(rows) < len(view.source_rows(fit.sources)):
            fit.note(f"It trains on a sample of {MOST_SOURCE_ROWS:,} source rows.")
        reduction = view.principal_axes(MOST_AXES)[0]
        target = view.features[task.target_rows] @ reduction
        parts = [own for s in fit.sources if len(own := rows[task.domains[rows] == s])]
        sources = [view.features[own] @ reduction for own in parts]
        aligned = self._align(sources, [task.labels[own] for own in parts], target)
        labelled = (target[: len(task.labelled_target_rows)] - aligned.mean) @ aligned.axes
        problem = _Problem(
            view,
            np.concatenate([rows, task.labelled_target_rows]),
            np.concatenate([*aligned.sources, labelled]),
            self.c,
            getattr(self, "target_share", 0.0),
        )
        models = [
            {
                "slopes": reduction @ (aligned.axes @ slopes),
                "offsets": offsets - aligned.mean @ aligned.axes @ slopes,
            }
            for slopes, offsets in fit.run(_fit_fold, problem, task.fits, "Fitting")
        ]
        held = [view.features[task.held_rows(fold)] for fold in range(task.n_folds)]
        return models[-1], stitch(task, lambda fold: self._predict(models[fold], held[fold]))

    def _predict(self, model: Plain, points: np.ndarray) -> np.ndarray:
        return softmax(points @ model["slopes"] + model["offsets"])


@dataclass(kw_only=True, eq=False, repr=False)
class WeightedLinear(LinearMethod):
    """Logistic regression in which the labelled target rows hold a set share of the weight."""

    needs_sources: ClassVar[bool] = False

    target_share: float = target_share_parameter(0.2)


def covariance_power(points: np.ndarray, power: float, shrinkage: float) -> np.ndarray:
    """(covariance + shrinkage * the mean variance of preprocessed rows) to a power."""
    centred = points - points.mean(axis=0)
    values, vectors = np.linalg.eigh((centred.T @ centred / len(points)).astype(float))
    values = np.maximum(values, 0) + shrinkage / points.shape[1]
    return np.asarray((vectors * values**power) @ vectors.T, np.float32)


@dataclass(kw_only=True, eq=False, repr=False)
class Coral(LinearMethod):
    """Whitens each source and colours it with the target's covariance (Sun et al. 2016)."""

    shrinkage: float = parameter(
        "float",
        1.0,
        "Shrinkage",
        "Added to each covariance, in units of the mean variance.",
        low=1e-4,
        high=100,
    )

    def _align(
        self, sources: list[np.ndarray], labels: list[np.ndarray], target: np.ndarray
    ) -> Aligned:
        colour = covariance_power(target, 0.5, self.shrinkage)
        moved = [
            (points - points.mean(axis=0))
            @ (covariance_power(points, -0.5, self.shrinkage) @ colour)
            for points in sources
        ]
        return Aligned(moved, target.mean(axis=0), np.eye(len(colour), dtype=np.float32))


@dataclass(kw_only=True, eq=False, repr=False)
class SubspaceAlignment(LinearMethod):
    """Maps a source row x to x S S^T T, for principal axes S and T (Fernando et al. 2013)."""

    dimensions: int = parameter(
        "int", 64, "Dimensions", "The principal axes kept in each domain.", low=1, high=MOST_AXES
    )

    def _align(
        self, sources: list[np.ndarray], labels: list[np.ndarray], target: np.ndarray
    ) -> Aligned:
        axes, moved = principal_axes(target - target.mean(axis=0), self.dimensions)[0], []
        for points in sources:
            centred = points - points.mean(axis=0)
            own = principal_axes(centred, self.dimensions)[0]
            moved.append(centred @ own @ (own.T @ axes))
        return Aligned(moved, target.mean(axis=0), axes)
