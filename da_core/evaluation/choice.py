"""Choosing among candidates without scoring a choice on the rows that made it."""

from collections.abc import Callable

import numpy as np

from da_core.task.task import Task


def choosing_rows(task: Task, fold: int | None) -> np.ndarray:
    """A mask of the scored rows that may take part in a choice which `fold` will judge."""
    return np.asarray(task.folds != fold)


def stitch(task: Task, predict_fold: Callable[[int], np.ndarray]) -> np.ndarray:
    """Put together out-of-fold rows from each fold's predictions for its held rows."""
    stitched = np.zeros((len(task.folds), len(task.classes)))
    for fold in range(task.n_folds):
        stitched[task.folds == fold] = predict_fold(fold)
    return stitched


def merit(probabilities: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How good each candidate is on `rows`, for probabilities of shape (..., rows, classes).

    A few dozen rows tie often and reward luck, so accuracy is averaged with a smooth score: the
    mean probability of the true class.
    """
    if not rows.any():
        return np.zeros(probabilities.shape[:-2])
    chosen, truth = probabilities[..., rows, :], labels[rows]
    accuracy = (chosen.argmax(axis=-1) == truth).mean(axis=-1)
    return np.asarray((accuracy + chosen[..., np.arange(len(truth)), truth].mean(axis=-1)) / 2)


def log_likelihood(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For probabilities of shape (..., rows, classes). A floor limits the cost of one bad label."""
    own = probabilities[..., np.arange(len(labels)), labels]
    return np.asarray(np.log(own + 0.01 / probabilities.shape[-1]).sum(axis=-1))
