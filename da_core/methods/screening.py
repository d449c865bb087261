"""Closed-form ridge scores, which rank combinations and kernels far faster than SVM fits."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular

from da_core.evaluation.choice import choosing_rows, merit, stitch
from da_core.methods.base import Fit
from da_core.methods.combinations import Combination
from da_core.methods.numerics.kernels import Kernel, gram_of
from da_core.methods.numerics.linalg import cholesky, softmax, with_enough_ridge
from da_core.methods.numerics.view import View

Pair = tuple[Combination, Kernel]

_RIDGE = 0.3


def class_targets(labels: np.ndarray, n_classes: int) -> np.ndarray:
    return np.asarray(np.eye(n_classes, dtype=np.float32)[labels] - np.float32(1 / n_classes))


def held_out_scores(view: View, pair: Pair) -> tuple[np.ndarray, float]:
    """Every fold's kernel-ridge scores, (scored rows, classes), and the ridge that they took.

    With P = (K + ridge I)^-1 and targets Y, the scores of held rows h from all other rows are
    Y_h - P_hh^-1 (P Y)_h, so one factorisation serves every fold.
    """
    task, gram = view.task, gram_of(view)
    rows = gram.training_rows(pair[0], None)
    targets = class_targets(task.labels[rows], len(task.classes))
    factor, ridge = with_enough_ridge(partial(cholesky, gram.square(pair[1], rows)), _RIDGE)
    # The scored rows come last, so the factor's corner is their covariance given the rest.
    corner = factor[-len(task.folds) :, -len(task.folds) :].astype(float)
    whitened = solve_triangular(factor, targets, lower=True, check_finite=False)
    inverse = np.linalg.inv(corner)
    precision, weights = inverse.T @ inverse, inverse.T @ whitened[-len(corner) :]

    def predict(fold: int) -> np.ndarray:
        held = task.folds == fold
        residuals = np.linalg.solve(precision[np.ix_(held, held)], weights[held])
        return np.asarray(targets[-len(corner) :][held] - residuals)

    return stitch(task, predict), ridge


def _screened(_: View) -> dict[Pair, tuple[np.ndarray, float]]:
    """Filled as pairs are screened."""
    return {}


def ridge_scores(fit: Fit, pairs: Sequence[Pair], span: tuple[float, float]) -> np.ndarray:
    """Out-of-fold scores of shape (pairs, scored rows, classes), kept for other methods."""
    known = fit.view.once(_screened)
    new = [pair for pair in pairs if pair not in known]
    known.update(zip(new, fit.run(held_out_scores, fit.view, new, "Screening", span), strict=True))
    for kernel in dict.fromkeys(pair[1] for pair in pairs if known[pair][1] > _RIDGE):
        fit.note(f"The kernel '{kernel}' is not positive definite here, so it got a larger ridge.")
    return np.array([known[pair][0] for pair in pairs])


def score_probabilities(scores: np.ndarray) -> np.ndarray:
    """Put differently shrunk scores on one scale, without using a label."""
    return softmax(2 * scores / (scores.std(axis=(-2, -1), keepdims=True) + 1e-9))


def shortlist_pairs(
    fit: Fit, pairs: Sequence[Pair], size: int, span: tuple[float, float]
) -> dict[int | None, list[Pair]]:
    """The best pairs for each fit, judged without the fold that will score it."""
    task = fit.task
    probabilities = score_probabilities(ridge_scores(fit, pairs, span))
    right = probabilities.argmax(axis=2) == task.scored_labels
    fit.history["screening"] = {
        "sources": [[task.sources[source] for source in pair[0]] for pair in pairs],
        "kernel": [str(pair[1]) for pair in pairs],
        "score": right.mean(axis=1),
    }
    merits = {
        f: merit(probabilities, task.scored_labels, choosing_rows(task, f)) for f in task.fits
    }
    return {f: [pairs[i] for i in np.argsort(-m, kind="stable")[:size]] for f, m in merits.items()}
