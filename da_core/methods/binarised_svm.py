"""Brute force, one class against all: each class has its own combination, kernel and penalty."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from da_core.evaluation.choice import choosing_rows, stitch
from da_core.methods.base import Fit, Plain
from da_core.methods.screening import Pair, ridge_scores
from da_core.methods.svm import binary_margins, machine_kernels, pack_machines, prepare_gram
from da_core.methods.svm_search import (
    Candidate,
    GridMethod,
    cross_validate,
    fit_candidate,
    search_table,
    usable,
)

_PRIOR_STRENGTH = 10.0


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
    prior = np.array([2.0, -1.5 * np.log(n_classes - 1)])
    curve = prior.copy()
    # Bounding the curvature by 1/4 makes every step a descent.
    bound = design.T @ design / 4 + _PRIOR_STRENGTH * np.eye(2)
    for _ in range(50):
        slope = design.T @ (expit(design @ curve) - positive[rows]) + _PRIOR_STRENGTH * (
            curve - prior
        )
        curve -= np.linalg.solve(bound, slope)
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

    def _grids(self, fit: Fit) -> dict[tuple[int | None, int], list[Candidate]]:
        task, pairs = fit.task, self._pairs(fit)
        screened = ridge_scores(fit, pairs, (0, 0.2)) if self.search == "screened" else None
        grids = {}
        for fold in task.fits:
            rows = choosing_rows(task, fold)
            for label in range(len(task.classes)):
                shortlist: list[Pair] = pairs
                if screened is not None:
                    positive = task.scored_labels[rows] == label
                    areas = area_under_curve(screened[:, rows, label], positive, 0.5)
                    shortlist = [pairs[int(areas.argmax())]]
                grids[fold, label] = self._candidates(shortlist, label)
        return grids

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        task, labels = fit.task, fit.task.scored_labels
        prepare_gram(fit)
        grids = self._grids(fit)
        scores = cross_validate(fit, (c for grid in grids.values() for c in grid), (0.2, 0.9))
        margins = {candidate: values[:, 0] for candidate, values in scores.items()}

        def choose(fold: int | None) -> tuple[list[Candidate], list[np.ndarray]]:
            rows, winners, sigmoids = choosing_rows(task, fold), [], []
            for label in range(len(task.classes)):
                grid, positive = usable(grids[fold, label], scores), labels == label
                areas = area_under_curve(
                    np.array([margins[c][rows] for c in grid]), positive[rows], 0.5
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

    def _predict(self, model: Plain, rows: np.ndarray) -> np.ndarray:
        margins = [binary_margins(*machine) for machine in machine_kernels(model, rows)]
        return _calibrated(margins, model["sigmoids"])
