"""How likely each given label is to be wrong, by predictions that did not see it."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from da_core.methods.numerics.kernels import Kernel
from da_core.methods.numerics.view import view_of
from da_core.task.task import Task

# The rows of a part are set against each other in one matrix.
_MOST_ROWS = 4_000
_MOST_TREE_COLUMNS, _TREES = 150, 150
# Before the labels show otherwise, this share of anyone's is wrong; as if seen in so many labels.
_NOISE, _NOISE_ROWS = 0.03, 30
_ROUNDS = 30


def _sharpened(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """As probabilities that fit the labels best, if a few of those are wrong."""

    def loss(power: float) -> float:
        own = softmax(np.exp(power) * scores, axis=1)[np.arange(len(labels)), labels]
        return float(-np.log((1 - _NOISE) * own + _NOISE / scores.shape[1]).sum())

    best = minimize_scalar(loss, bounds=(-1, 4), method="bounded", options={"xatol": 0.05})
    return np.asarray(softmax(np.exp(best.x) * scores, axis=1))


def _opinions(
    points: np.ndarray, domains: np.ndarray, labels: np.ndarray, classes: int
) -> Iterator[np.ndarray]:
    """Kernel ridge that leaves each row out, and for a table trees that were grown without it."""
    from sklearn.ensemble import ExtraTreesClassifier

    targets = np.eye(classes, dtype=np.float32)[labels]
    is_shared = (domains[:, None] == domains).astype(np.float32)
    for kernel, ridge in ((Kernel("rbf", 0.5), 1.0), (Kernel("rbf", 2.0), 0.5)):
        alike = (kernel.between(points, points) + 1) * (1 + 0.3 * is_shared)
        inverse = np.linalg.inv(alike + ridge * np.eye(len(points), dtype=np.float32))
        yield _sharpened(targets - inverse @ targets / np.diag(inverse)[:, None], labels)
    if points.shape[1] <= _MOST_TREE_COLUMNS and len({*labels}) == classes and len(labels) > 20:
        how = {"min_samples_leaf": 2, "max_features": 0.3, "random_state": 0}
        forest = ExtraTreesClassifier(_TREES, bootstrap=True, oob_score=True, **how)
        votes = forest.fit(np.column_stack([points, domains]), labels).oob_decision_function_
        yield _sharpened(np.log(votes + 0.02), labels)


def _mixed(opinions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(models, rows, classes) as (rows, classes), with the weights that EM finds."""
    own = opinions[:, np.arange(len(labels)), labels] + _NOISE
    weights = np.ones(len(opinions))
    for _ in range(_ROUNDS):
        weights = weights * (own / (weights @ own)).mean(axis=1)
    return np.asarray(np.tensordot(weights, opinions, 1))


def held_out_probabilities(task: Task, rows: np.ndarray) -> np.ndarray:
    """(rows, classes) for these labelled rows, each predicted from the labels of the others."""
    points, probabilities = view_of(task).features, np.zeros((len(rows), len(task.classes)))
    shuffled = np.random.default_rng(0).permutation(len(rows))
    for places in np.array_split(shuffled, 1 + len(rows) // _MOST_ROWS):
        own = rows[places]
        opinions = _opinions(points[own], task.domains[own], task.labels[own], len(task.classes))
        probabilities[places] = _mixed(np.array(list(opinions)), task.labels[own])
    return probabilities


def doubts(probabilities: np.ndarray, labels: np.ndarray, givers: np.ndarray) -> np.ndarray:
    """Each label's chance to be wrong. `givers` numbers them, as some err more than others."""
    own = np.clip(probabilities[np.arange(len(labels)), labels], 1e-6, 1)
    other, noise = (1 - own) / (probabilities.shape[1] - 1), np.full(len(labels), _NOISE)
    for _ in range(_ROUNDS):
        wrong = noise * other / (noise * other + (1 - noise) * own)
        errors = np.bincount(givers, wrong) + _NOISE * _NOISE_ROWS
        noise = (errors / (np.bincount(givers) + _NOISE_ROWS))[givers]
    return np.asarray(wrong)
