"""Closed-form ridge scores, which rank combinations and kernels far faster than SVM fits."""

from collections.abc import Sequence

import numpy as np

from da_core.evaluation.choice import choosing_rows, merit
from da_core.methods.base import Fit
from da_core.methods.combinations import Combination
from da_core.methods.numerics.kernels import Kernel, gram_of
from da_core.methods.numerics.linalg import softmax, with_enough_ridge
from da_core.methods.numerics.priors import ExactPriors, condition
from da_core.methods.numerics.source_factors import SourceFactors
from da_core.methods.numerics.view import View

Pair = tuple[Combination, Kernel]

# Kernel ridge's own default.
_RIDGE = 0.3


def screen_kernel(
    view: View, job: tuple[Kernel, Sequence[Combination]]
) -> tuple[list[np.ndarray], float]:
    """Each combination's out-of-fold ridge scores, (scored rows, classes), and the ridge used."""
    (kernel, combinations), task, gram = job, view.task, gram_of(view)
    rows = {source: gram.source_rows([source]) for own in combinations for source in own}
    across = {s: gram.between(kernel, own, task.labelled_target_rows) for s, own in rows.items()}
    labelled, folds = task.labelled_target_rows, range(task.n_folds)
    among = gram.between(kernel, labelled, labelled)

    def scores(ridge: float) -> list[np.ndarray]:
        factors = SourceFactors.of(
            lambda a, b: gram.between(kernel, rows[a], rows[b]), combinations, ridge
        )
        priors = ExactPriors.of(task, factors, rows, across)
        return [condition(task, priors.prior(own), among, ridge, folds)[1] for own in combinations]

    return with_enough_ridge(scores, _RIDGE)


def _screened(_: View) -> dict[Pair, tuple[np.ndarray, float]]:
    """Filled as pairs are screened."""
    return {}


def ridge_scores(fit: Fit, pairs: Sequence[Pair], span: tuple[float, float]) -> np.ndarray:
    """Out-of-fold scores of shape (pairs, scored rows, classes), kept for other methods."""
    known = fit.view.once(_screened)
    new = [pair for pair in pairs if pair not in known]
    jobs = [(k, [c for c, own in new if own == k]) for k in dict.fromkeys(k for _, k in new)]
    results = fit.run(screen_kernel, fit.view, jobs, "Screening", span)
    for (kernel, combinations), (scores, ridge) in zip(jobs, results, strict=True):
        known |= {(c, kernel): (own, ridge) for c, own in zip(combinations, scores, strict=True)}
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
