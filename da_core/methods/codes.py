"""Several codes a row: each code is learned by itself, and a set is scored by its codes."""

import copy
import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, log_expit

from da_core.dataset.drafts import Drafts
from da_core.methods.base import Fit, Method, Plain, Progress
from da_core.methods.numerics.linalg import softmax
from da_core.methods.numerics.view import View
from da_core.methods.numerics.weights import target_weights
from da_core.methods.parameters import target_share_parameter
from da_core.support.codes import NO_CODE, membership, set_of
from da_core.support.errors import InputError, NotApplicableError
from da_core.support.text import natural_order
from da_core.support.thinning import at_most
from da_core.task.preprocessing import apply_scaling, linear_scaling
from da_core.task.task import Task

_MOST_ROWS, _MOST_AXES, _MOST_CELLS = 20_000, 1_536, 200_000
_RIDGES = (0.3, 1, 3)
# With few features, a logistic fit is cheap and places the borders better than a ridge.
_FEW_FEATURES, _PENALTIES, _NEWTON_STEPS, _ODDS_A_SCORE = 100, (0.3, 0.03, 0.003), 6, 8
# How much a set gains by having been seen, and each code by being named at all.
_BONUSES, _LEANS = (0.4, 0.8, 1.6), (0, 0.4)
_TRIED_ROWS = 2_000


def _ridge(points: np.ndarray, has: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Slopes and offsets of a ridge regression for each code, and the scores without each row."""
    centre, rates = (np.average(own, axis=0, weights=weights) for own in (points, has))
    roots = np.sqrt(weights, dtype=np.float32)[:, None]
    rows, wanted = (points - centre.astype(np.float32)) * roots, (has - rates) * roots
    if len(rows) < rows.shape[1]:  # the smaller side will do
        variances, left = np.linalg.eigh((rows @ rows.T).astype(float))
        axes = rows.T @ (left / np.sqrt(np.maximum(variances, 1e-6)))
    else:
        variances, axes = np.linalg.eigh((rows.T @ rows).astype(float))
    turned, fits = rows @ axes.astype(np.float32), []
    for ridge in _RIDGES:
        slopes = turned.T @ wanted / (variances + ridge)[:, None]
        leverages = turned**2 @ (1 / (variances + ridge)) + weights / weights.sum()
        errors = (wanted - turned @ slopes) / np.maximum(1 - leverages, 1e-3)[:, None]
        fits.append(((errors**2).sum(), axes @ slopes, has - errors / roots))
    _, slopes, held_out = min(fits, key=lambda fit: fit[0])
    return slopes, rates - centre @ slopes, held_out


def _logistic(points: np.ndarray, has: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """As `_ridge`, and on its scale. One Newton step back takes each row's own label out."""
    design = np.column_stack([points, np.full(len(points), 3.0)])
    slopes, fits = np.zeros((design.shape[1], has.shape[1])), []
    for penalty in _PENALTIES:
        held_out = np.zeros(has.shape)
        for code, own in enumerate(slopes.T):
            for _ in range(_NEWTON_STEPS):
                chances = expit(odds := design @ own)
                bends, errors = (
                    weights * chances * (1 - chances),
                    weights * (has[:, code] - chances),
                )
                inverse = np.linalg.inv((design.T * bends) @ design + penalty * np.eye(len(own)))
                own += inverse @ (design.T @ errors - penalty * own)
            reach = ((design @ inverse) * design).sum(axis=1)
            held_out[:, code] = odds - reach * errors / np.maximum(1 - reach * bends, 1e-3)
        loss = -weights @ log_expit(np.where(has, held_out, -held_out)).sum(axis=1)
        fits.append((loss, slopes / _ODDS_A_SCORE, held_out / _ODDS_A_SCORE))
    _, slopes, held_out = min(fits, key=lambda fit: fit[0])
    shifts = has.mean(axis=0) - held_out.mean(axis=0)
    return slopes[:-1], 3 * slopes[-1] + shifts, held_out + shifts


def _log_odds_of_scores(
    scores: np.ndarray, said: np.ndarray, has: np.ndarray, is_target: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each code's factor and offset, and each draft's weight: one logistic regression for all.

    A rare code borrows from the others. The target may use a code more or less than the sources.
    """
    from sklearn.linear_model import LogisticRegression

    count, mean, spread = has.shape[1], scores.mean(axis=0), scores.std(axis=0) + 1e-3
    rows = at_most(np.arange(len(has)), _MOST_CELLS // count)
    standard, rarity = (scores[rows] - mean) / spread, np.log(np.maximum(mean, 0) + 1e-3)
    own = sparse.csr_array(sparse.kron(np.ones((len(rows), 1)), sparse.eye(count)))
    shared = [
        3 * standard,
        15 * scores[rows],
        np.tile(3 * rarity, (len(rows), 1)),
        *3 * said[:, rows],
    ]
    in_target = np.repeat(is_target[rows] * (not is_target.all()), count)[:, None]
    blocks = [own, own * 0.4 * standard.reshape(-1, 1), own * in_target]
    design = sparse.hstack([*blocks, np.column_stack([part.ravel() for part in shared])], "csr")
    # Two made-up rows keep a fit possible where every row has every code.
    design = sparse.vstack([design, sparse.csr_array((2, design.shape[1]))])
    model = LogisticRegression(max_iter=150, tol=1e-5).fit(design, [*has[rows].ravel(), 0, 1])
    offsets, factors, of_target, (by_standard, by_score, by_rarity, *by_draft) = np.split(
        model.coef_[0], [count, 2 * count, 3 * count]
    )
    factors = (0.4 * factors + 3 * by_standard) / spread
    offsets = offsets + of_target + 3 * by_rarity * rarity + model.intercept_ - factors * mean
    return factors + 15 * by_score, offsets, 3 * np.array(by_draft)


def _own_sets(model: Plain, odds: np.ndarray) -> list[str]:
    """The codes that are likelier than not; or the likeliest, if no labelled row has none."""
    is_named = odds + model["lean"] > 0
    if NO_CODE not in model["seen"]:
        is_named[np.arange(len(odds)), odds.argmax(axis=1)] = True
    return [set_of(model["codes"][row]) for row in is_named]


def _set_scores(
    model: Plain, odds: np.ndarray, sets: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Each set's log-probability if the codes were independent, and its count among the labels."""
    odds, has = odds + model["lean"], membership(sets, model["codes"], True)
    counts = dict(zip(model["seen"], model["counts"], strict=True))
    scores = odds @ has.T + log_expit(-odds).sum(axis=1, keepdims=True)
    is_known = [set_of(model["codes"][row]) == name for row, name in zip(has, sets, strict=True)]
    return np.where(is_known, scores, -50), np.array([counts.get(name, 0) for name in sets])


def _probabilities(model: Plain, odds: np.ndarray, sets: Sequence[str]) -> np.ndarray:
    """What is left for sets outside `sets` is spread over all, so that no row seems too sure."""
    scores, counts = _set_scores(model, odds, sets)
    rest = np.log(np.maximum(1 - np.exp(scores).sum(axis=1), 1e-9))
    shares = softmax(np.column_stack([scores + model["bonus"] * np.log1p(2 * counts), rest]))
    return np.asarray(shares[:, :-1] + shares[:, -1:] * (counts + 0.5) / (counts + 0.5).sum())


def _best_lean_and_bonus(
    model: Plain, odds: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> Plain:
    """By the weight of the rows that they get exactly right, each without its own label."""
    tries = []
    for lean in _LEANS:
        sets = list(dict.fromkeys([*model["seen"], *_own_sets(model | {"lean": lean}, odds)]))
        scores, counts = _set_scores(model | {"lean": lean}, odds, sets)
        is_true = membership(labels, sets, False)
        for bonus in _BONUSES:
            top = (scores + bonus * np.log1p(2 * (counts - is_true))).argmax(axis=1)
            right = np.average(is_true[np.arange(len(top)), top], weights=weights)
            tries.append({"guess": float(right), "lean": lean, "bonus": bonus})
    return max(tries, key=lambda own: own["guess"])


def _said(drafts: Drafts, names: Sequence[str], codes: np.ndarray, rows: int) -> np.ndarray:
    """[draft, row, code]: 1 where it names the code, -1 where it does not, and 0 in a gap."""
    labels = [drafts.of(name, rows).labels for name in names]
    said = [(2.0 * membership(own, codes, True) - 1) * (own != "")[:, None] for own in labels]
    return np.array(said).reshape(len(names), rows, len(codes))


def _fit_fold(problem: tuple[View, np.ndarray, float, list[str]], fold: int | None) -> Plain:
    view, sources, target_share, drafts = problem
    task, codes = view.task, np.array(view.task.tallied)
    rows = np.concatenate([sources, task.target_training_rows(fold)])
    labels, is_target = (
        np.array(task.classes, object)[task.labels[rows]],
        rows >= task.n_source_rows,
    )
    has, weights = membership(labels, codes, True), target_weights(is_target, target_share)
    points = view.features[rows]
    axes = view.principal_axes(_MOST_AXES)[0] if points.shape[1] > _MOST_AXES else None
    regress = _logistic if points.shape[1] <= _FEW_FEATURES else _ridge
    slopes, offsets, held_out = regress(points if axes is None else points @ axes, has, weights)
    said = _said(task.drafts.take(rows), drafts, codes, len(rows))
    factors, shifts, trust = _log_odds_of_scores(held_out, said, has, is_target)
    seen = Counter(labels.tolist())
    model = {
        "codes": codes,
        "slopes": ((slopes if axes is None else axes @ slopes) * factors).astype(np.float32),
        "offsets": offsets * factors + shifts,
        "drafts": drafts,
        "trust": trust,
        "seen": list(seen),
        "counts": list(seen.values()),
    }
    odds = held_out * factors + shifts + np.tensordot(trust, said, 1)
    tried = (at_most(own, _TRIED_ROWS) for own in (odds, labels, weights))
    return model | _best_lean_and_bonus(model, *tried)


@dataclass(kw_only=True, eq=False, repr=False)
class CodeByCode(Method):
    """Its `classes_` are the task's, and those other sets that it predicts for the target."""

    needs_sources: ClassVar[bool] = False
    scores_any_class: ClassVar[bool] = True
    reads_drafts: ClassVar[bool] = False

    target_share: float = target_share_parameter(0.3)

    def _bytes_needed(self, task: Task) -> tuple[int, int]:
        scores = 32 * task.target_size * len(task.classes)
        return task.features.nbytes + scores, 16 * min(_MOST_ROWS, len(task.labels)) * _MOST_AXES

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        task = fit.task
        if not task.has_codes:
            raise NotApplicableError("It is for rows with several codes, and these have one class.")
        sources, drafts = fit.view.source_rows(fit.sources, _MOST_ROWS), [*task.drafts.said]
        problem = fit.view, sources, self.target_share, drafts * self.reads_drafts
        *folds, model = fit.run(_fit_fold, problem, task.fits, "Learning each code")
        # For each fold's rows, and last for all of the target's.
        places: list[np.ndarray | slice] = [
            *map(task.held_rows, range(task.n_folds)),
            task.target_rows,
        ]
        odds = [
            self._odds(own, fit.view.features[rows], task.drafts.take(rows))
            for own, rows in zip([*folds, model], places, strict=True)
        ]
        own_sets = map(_own_sets, [*folds, model], odds)
        self._sets = natural_order(itertools.chain(task.classes, *own_sets))
        held_out = np.zeros((len(task.folds), len(self._sets)))
        for fold, own in enumerate(folds):
            held_out[task.folds == fold] = _probabilities(own, odds[fold], self._sets)
        fit.unlabelled = _probabilities(
            model, odds[-1][len(task.labelled_target_rows) :], self._sets
        )
        fit.history["guess"] = model["guess"]
        return model, held_out

    def fit(self, task: Task, progress: Callable[[Progress], object] | None = None) -> Self:
        super().fit(task, progress)
        self.classes_ = np.array(self._sets)
        if self.out_of_fold_.shape[1] != len(self._sets):  # too few labels to hold any out
            self.out_of_fold_ = np.full((len(task.folds), len(self._sets)), 1 / len(self._sets))
        return self

    @staticmethod
    def _odds(model: Plain, points: np.ndarray, drafts: Drafts) -> np.ndarray:
        said = _said(drafts, model["drafts"], model["codes"], len(points))
        from_drafts = np.tensordot(model["trust"], said, 1)
        return np.asarray(points @ model["slopes"] + model["offsets"] + from_drafts)

    def log_odds(self, features: np.ndarray, drafts: Drafts | None = None) -> np.ndarray:
        """[row, code]"""
        if drafts is None and self.model_["drafts"]:
            raise InputError("This member reads drafts too. Give the rows to Study.predict.")
        return self._odds(self.model_, apply_scaling(self.scaling_, features), drafts or Drafts())

    def own_sets(self, features: np.ndarray, drafts: Drafts) -> list[str]:
        """What it would predict for these rows, if it could choose any set."""
        return _own_sets(self.model_, self.log_odds(features, drafts))

    def linear(self, features: np.ndarray) -> Self:
        """Nearly itself on rows like these, but with log odds that are linear in the features."""
        (other := copy.copy(self)).scaling_ = linear_scaling(self.scaling_, features)
        return other

    def predict_proba(self, features: np.ndarray, drafts: Drafts | None = None) -> np.ndarray:
        odds = self.log_odds(self._checked(features), drafts)
        return _probabilities(self.model_, odds, self.classes_.tolist())


@dataclass(kw_only=True, eq=False, repr=False)
class CorrectedCodes(CodeByCode):
    """Whether each draft names a code is one more piece of evidence for it."""

    reads_drafts: ClassVar[bool] = True
