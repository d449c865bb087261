"""Brute force, one class against all: each class has its own combination, kernel and penalty."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from da_core.evaluation.choice import choosing_rows, stitch
from da_core.methods.base import Fit, Plain
from da_core.methods.screening import ridge_scores
from da_core.methods.svm import binary_margins, machine_kernels, pack_machines, prepare_gram
from da_core.methods.svm_search import (
    Candidate,
    GridMethod,
    by_kernel_matrix,
    cross_validate,
    fit_candidate,
    score_fold,
    search_table,
    usable,
)

# By fit and class.
Grids = dict[tuple[int | None, int], list[Candidate]]

# The shared sigmoid counts as this many rows' curvature: about what 40 doubtful rows have.
_PRIOR_STRENGTH = 10.0
# A few rows often give equal areas. Smoothed, the area prefers the wider margins.
_SOFTNESS = 0.5


def area_under_curve(scores: np.ndarray, positive: np.ndarray, softness: float = 0) -> np.ndarray:
    """AUC along the last axis. `softness`, in standard deviations, smooths it to break ties."""
    if positive.all() or not positive.any():
        return np.full(scores.shape[:-1], 0.5)
    scores = scores / (scores.std(axis=-1, keepdims=True) + 1e-12)
    gaps = scores[..., positive][..., :200, None] - scores[..., ~positive][..., None, :200]
    wins = expit(gaps / softness) if softness else (np.sign(gaps) + 1) / 2
    return np.asarray(wins.mean(axis=(-2, -1)))


def fit_sigmoid(
    margins: np.ndarray, positive: np.ndarray, rows: np.ndarray, n_classes: int
) -> np.ndarray:
    """Platt scaling on `rows`: the slope and offset that turn a margin into log odds.

    A class has only a few positive rows, so the fit is pulled towards one shared curve over
    standardised margins. Standardising uses no label.
    """
    centre, spread = margins.mean(), margins.std() + 1e-6
    design = np.column_stack([(margins[rows] - centre) / spread, np.ones(rows.sum())])
    # Two logits a standard deviation, and lower odds at the mean the more classes there are.
    prior = np.array([2.0, -1.5 * np.log(n_classes - 1)])
    curve = prior.copy()
    # Bounding the curvature by 1/4 makes every step a descent.
    bound = design.T @ design / 4 + _PRIOR_STRENGTH * np.eye(2)
    for _ in range(50):
        errors = expit(design @ curve) - positive[rows]
        curve -= np.linalg.solve(bound, design.T @ errors + _PRIOR_STRENGTH * (curve - prior))
    return np.array([curve[0] / spread, curve[1] - curve[0] * centre / spread])


def _calibrated(margins: list[np.ndarray], sigmoids: list[np.ndarray]) -> np.ndarray:
    confidence = np.column_stack(
        [
            expit(slope * m + offset) + 1e-12
            for m, (slope, offset) in zip(margins, sigmoids, strict=True)
        ]
    )
    return np.asarray(confidence / confidence.sum(axis=1, keepdims=True))


@dataclass(kw_only=True, eq=False, repr=False)
class BinarisedSVM(GridMethod):
    """Predicts the class whose own calibrated SVM is most confident."""

    def _screened_grids(self, fit: Fit) -> Grids:
        """Ridge scores pick each fit's sources and kernel, and a trial on the sources its penalty.

        That takes one SVM a penalty, where cross-validating each would take one a fold.
        """
        task, pairs, classes = fit.task, self._pairs(fit), range(len(fit.task.classes))
        screened = ridge_scores(fit, pairs, (0, 0.2))

        def best(scores: np.ndarray, fold: int | None, label: int) -> int:
            rows = choosing_rows(task, fold)
            return int(
                area_under_curve(
                    scores[:, rows], task.scored_labels[rows] == label, _SOFTNESS
                ).argmax()
            )

        chosen = {(f, c): pairs[best(screened[..., c], f, c)] for f in task.fits for c in classes}
        groups = by_kernel_matrix(
            own for c in classes for own in self._candidates([chosen[None, c]], c)
        )
        results = fit.run(
            score_fold, fit.view, [(g, None) for g in groups], "Trying penalties", (0.2, 0.4)
        )
        tried = zip(itertools.chain(*groups), itertools.chain(*results), strict=True)
        margins = {candidate: own[:, 0] for candidate, own in tried if own is not None}
        grids = {}
        for (fold, label), pair in chosen.items():
            grid = grids[fold, label] = self._candidates([pair], label)
            if trials := [candidate for candidate in margins if candidate.against_all == label]:
                penalty = trials[best(np.array([margins[c] for c in trials]), fold, label)].penalty
                # With the target's rows, a nu may no longer fit the class sizes.
                spare = grid[:1] if penalty.name == "nu" else []
                grids[fold, label] = [Candidate(*pair, penalty, label), *spare]
        return grids

    def _grids(self, fit: Fit) -> Grids:
        if self.search == "screened":
            return self._screened_grids(fit)
        pairs, classes = self._pairs(fit), range(len(fit.task.classes))
        return {(f, c): self._candidates(pairs, c) for f in fit.task.fits for c in classes}

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        task, labels = fit.task, fit.task.scored_labels
        prepare_gram(fit)
        grids = self._grids(fit)
        scores = cross_validate(fit, (c for grid in grids.values() for c in grid), (0.4, 0.9))
        margins = {candidate: values[:, 0] for candidate, values in scores.items()}

        def choose(fold: int | None) -> tuple[list[Candidate], list[np.ndarray]]:
            rows, winners, sigmoids = choosing_rows(task, fold), [], []
            for label in range(len(task.classes)):
                grid, positive = usable(grids[fold, label], scores), labels == label
                areas = area_under_curve(
                    np.array([margins[c][rows] for c in grid]), positive[rows], _SOFTNESS
                )
                winners.append(grid[int(areas.argmax())])
                sigmoids.append(
                    fit_sigmoid(margins[winners[-1]], positive, rows, len(task.classes))
                )
            return winners, sigmoids

        def predict(fold: int) -> np.ndarray:
            winners, sigmoids = choose(fold)
            return _calibrated([margins[c][task.folds == fold] for c in winners], sigmoids)

        winners, sigmoids = choose(None)
        areas = {c: float(area_under_curve(m, labels == c.against_all)) for c, m in margins.items()}
        fit.history["class_search"] = {
            "class": [task.classes[candidate.against_all or 0] for candidate in areas],
            **search_table(task, areas, winners),
        }
        machines = fit.run(fit_candidate, fit.view, winners, "Fitting the winners", (0.9, 1))
        return {**pack_machines(fit.view, machines), "sigmoids": sigmoids}, stitch(task, predict)

    def _predict(self, model: Plain, points: np.ndarray) -> np.ndarray:
        margins = [binary_margins(*machine) for machine in machine_kernels(model, points)]
        return _calibrated(margins, model["sigmoids"])
