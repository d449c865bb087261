"""A model that keeps no training row, and learns to answer as one that does."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from da_core.methods.base import Method, Plain
from da_core.methods.numerics.kernels import Kernel
from da_core.schema.reduction import as_arrays
from da_core.task.preprocessing import Scaling, apply_scaling, fit_scaling

LEAST_GROUP = 10
# Where methods keep rows, their coordinates, or means that may be of a single row.
_OF_ROWS = "rows", "known", "centroids"
# A wide and a narrow bump on each centre, for rows of unit mean length.
_GAMMAS = 1.0, 4.0
_RIDGE, _FLOOR = 0.01, 1e-4


def rows_kept(value: Any) -> int:
    """The most rows, or coordinates of rows, that a fitted model keeps in one matrix."""
    if isinstance(value, dict):
        own = [len(value[name]) for name in _OF_ROWS if getattr(value.get(name), "ndim", 0) > 1]
        return max([*own, *map(rows_kept, value.values())], default=0)
    return max(map(rows_kept, value), default=0) if isinstance(value, list) else 0


def centres_of(points: np.ndarray) -> list[np.ndarray]:
    """The means of separate groups of alike rows. Each group has `LEAST_GROUP` rows or more."""
    if len(points) < 2 * LEAST_GROUP:
        return [points.mean(axis=0)] if len(points) >= LEAST_GROUP else []
    centred = points - points.mean(axis=0)
    axis = centred[np.argmax((centred**2).sum(axis=1))]
    for _ in range(4):  # towards the axis of the largest spread
        axis = centred.T @ (centred @ axis)
        axis /= np.linalg.norm(axis) + 1e-30
    order, half = np.argsort(centred @ axis), len(points) // (2 * LEAST_GROUP) * LEAST_GROUP
    return [*centres_of(points[order[:half]]), *centres_of(points[order[half:]])]


def _slopes(design: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Ridge regression of the centred log-probabilities."""
    logits, roots = np.log(probabilities + _FLOOR), np.sqrt(weights, dtype=float)[:, None]
    design, logits = design * roots, (logits - logits.mean(axis=1, keepdims=True)) * roots
    if design.shape[1] > len(design):  # the smaller side will do
        return np.asarray(
            design.T @ np.linalg.solve(design @ design.T + _RIDGE * np.eye(len(design)), logits)
        )
    return np.linalg.solve(design.T @ design + _RIDGE * np.eye(design.shape[1]), design.T @ logits)


def _scaling_by_relevance(features: np.ndarray, scores: np.ndarray) -> list[Scaling]:
    """Each column is standardised, and counts by its correlation with the `scores`."""
    one_domain = np.zeros(len(features), int)
    points = fit_scaling(features, one_domain, ["standardise"])[0]
    axes = np.linalg.qr((scores - scores.mean(axis=0))[:, :-1])[0]
    explained = ((axes.T @ points) ** 2).sum(axis=0) / ((points**2).sum(axis=0) + 1e-9)
    return fit_scaling(features, one_domain, ["standardise"], np.sqrt(explained + _FLOOR))[1]


def _design(centres: np.ndarray, points: np.ndarray) -> np.ndarray:
    bumps = [Kernel("rbf", gamma).between(points, centres) for gamma in _GAMMAS]
    return np.hstack([points, *bumps, np.ones((len(points), 1), np.float32)])


@dataclass(kw_only=True, eq=False, repr=False)
class StandIn(Method):
    """A linear model of the features, and of each row's likeness to the centres of groups."""

    def imitate(
        self, original: Method, features: np.ndarray, scores: np.ndarray, weights: np.ndarray
    ) -> Self:
        """Learn the `scores` that the `original` gave to the rows with these `features`."""
        self.classes_, self.n_features_in_ = original.classes_, original.n_features_in_
        self.scaling_, self.is_stand_in_ = original.scaling_, True
        if len(self.scaling_) == 1:  # trees take the columns as they are
            is_target = weights == weights.max()
            self.scaling_ = _scaling_by_relevance(features[is_target], scores[is_target])
        points = apply_scaling(self.scaling_, features)
        centres = np.array(centres_of(points), np.float32).reshape(-1, points.shape[1])
        slopes = _slopes(_design(centres, points), scores, weights)
        self.model_ = {"centres": centres, "slopes": slopes.astype(np.float32)}
        return self

    def _predict(self, model: Plain, points: np.ndarray) -> np.ndarray:
        return np.asarray(softmax(_design(model["centres"], points) @ model["slopes"], axis=1))


def class_slopes(features: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The directions that tell the classes, as columns."""
    return _slopes(np.column_stack([features, np.ones(len(features))]), scores, weights)[:-1]


def without_landmarks(reduction: Plain, slopes: np.ndarray) -> tuple[Plain, np.ndarray]:
    """A `reduction` that keeps only the directions of `slopes`; and its axes, as columns.

    Its landmarks were training rows. Each is now one direction, in which all of them are mixed.
    """
    axes = np.linalg.qr(slopes)[0].astype(np.float32)
    data, indices, starts = reduction["landmarks"]
    landmarks = csr_array((data, indices, starts), (len(starts) - 1, indices.max(initial=0) + 1))
    mixed = csr_array((landmarks.T @ (reduction["weights"] @ axes)).T)
    return reduction | {"landmarks": as_arrays(mixed), "weights": axes.T}, axes
