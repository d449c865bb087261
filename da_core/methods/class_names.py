"""Class names as a source of one row a class, adapted to the target."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from da_core.evaluation.choice import stitch
from da_core.methods.base import Fit, Method, Plain
from da_core.methods.numerics.linalg import softmax
from da_core.methods.numerics.neighbours import nearest
from da_core.methods.numerics.view import View, view_of
from da_core.methods.ridge.estimator import field_rows
from da_core.support.errors import NotApplicableError
from da_core.task.preprocessing import AS_GIVEN
from da_core.task.task import Task

_CENTRING_ROUNDS, _ROUNDS, _NEIGHBOURS = 3, 10, 8
# The name keeps this part of each score, so that its class cannot wander off.
_NAMES_PART, _ROWS_FOR_A_MEAN = 0.3, 8
# For scores of unit spread.
_SHARPNESS = 3
# Of the covariance within the classes, towards a sphere.
_SHRINKAGE = 0.4


def _unit(points: np.ndarray) -> np.ndarray:
    return np.asarray(points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-12))


def _spread(scores: np.ndarray) -> float:
    return float((scores - scores.mean(axis=1, keepdims=True)).std()) + 1e-9


def _scores(model: Plain, points: np.ndarray) -> np.ndarray:
    """For rows of unit length: the cosines with the names, and with the class means."""
    centred = _unit(points - model["centre"])
    scores = centred @ model["names"]
    if "means" in model:
        scores = scores + _unit(centred @ model["whitening"]) @ model["means"]
    return np.asarray(scores + points @ model["uncentred"] if "uncentred" in model else scores)


def _adapt(
    points: np.ndarray, names: np.ndarray, around: np.ndarray, known: np.ndarray, labels: np.ndarray
) -> Plain:
    """`around` has each row's neighbours, and the rows `known` are held at their `labels`."""

    def memberships(scores: np.ndarray) -> np.ndarray:
        smoothed = scores + scores[around].mean(axis=1)
        shares = softmax(_SHARPNESS * smoothed / _spread(smoothed))
        shares[known] = np.eye(len(names))[labels]
        return shares

    model: Plain = {"names": _unit(names - names.mean(axis=0)).T}
    shares = memberships(points @ names.T)
    # The names are centred with every class alike. So are the rows, or a large class is split.
    for _ in range(_CENTRING_ROUNDS):
        weights = shares @ (1 / (shares.sum(axis=0) + 1))
        model["centre"] = weights @ points / weights.sum()
        shares = memberships(_scores(model, points))
    # The mean of a row or two says less than the name.
    part = max(_NAMES_PART, 1 / (1 + len(points) / len(names) / _ROWS_FOR_A_MEAN))
    model["names"] = part * model["names"] / _spread(_scores(model, points))
    centred = _unit(points - model["centre"])
    for _ in range(_ROUNDS):
        means = shares.T @ centred / (shares.sum(axis=0)[:, None] + 1e-9)
        residuals = centred - shares @ means
        within = residuals.T @ residuals / len(points)
        sphere = (np.trace(within) / len(within) + 1e-9) * np.eye(len(within))
        covariance = (1 - _SHRINKAGE) * within + _SHRINKAGE * sphere
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32)
        means = _unit(means @ whitening).T
        scale = (1 - part) / _spread(_unit(centred @ whitening) @ means)
        model |= {"whitening": whitening, "means": scale * means}
        shares = memberships(_scores(model, points))
    # With so few rows the centre is unsure too.
    return model | {"uncentred": (part - _NAMES_PART) * names.T / _spread(points @ names.T)}


@dataclass(kw_only=True, eq=False, repr=False)
class ClassNames(Method):
    """Each row starts at its nearest name. Each class's mean then moves to its own rows."""

    needs_sources: ClassVar[bool] = False
    needs_labels: ClassVar[bool] = False

    def _view(self, task: Task) -> View:
        return view_of(task, AS_GIVEN)

    def _bytes_needed(self, task: Task) -> tuple[int, int]:
        return 4 * task.features.nbytes, 0

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        task, rows = fit.task, field_rows(fit.task)
        named = np.flatnonzero([name in task.names for name in task.classes])
        if len(named) < 2:
            raise NotApplicableError("It needs class names, and an encoder that reads words.")
        names = _unit(np.array([task.names[task.classes[place]] for place in named]))
        points = _unit(np.nan_to_num(fit.view.features[rows]))
        centred = _unit(points - points.mean(axis=0))
        # In a small target, the nearest rows are soon those of other classes.
        count = int(np.clip(np.ceil(len(points) / (2 * len(named))), 1, _NEIGHBOURS + 1))
        around = nearest(centred, centred, count)[0]

        def fitted(fold: int | None) -> Plain:
            seen = task.target_training_rows(fold)
            seen = seen[np.isin(task.labels[seen], named)]
            labels = np.searchsorted(named, task.labels[seen])
            model = _adapt(points, names, around, seen - task.n_source_rows, labels)
            return model | {"places": np.eye(len(task.classes))[named]}

        models = [fitted(fold) for fold in task.fits]
        held = [fit.view.features[task.held_rows(fold)] for fold in range(task.n_folds)]
        return models[-1], stitch(task, lambda fold: self._predict(models[fold], held[fold]))

    def _predict(self, model: Plain, points: np.ndarray) -> np.ndarray:
        shares = softmax(_SHARPNESS * _scores(model, _unit(np.nan_to_num(points))).astype(float))
        return np.asarray(shares @ model["places"] + 1e-9)
