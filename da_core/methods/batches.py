"""For domains that come one after another: forget the old ones, or scale each by itself."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from da_core.evaluation.choice import log_likelihood, stitch
from da_core.methods.base import Fit, Method, Plain
from da_core.methods.linear import logistic_weights
from da_core.methods.numerics.linalg import softmax
from da_core.methods.numerics.view import View, view_of
from da_core.methods.parameters import parameter
from da_core.methods.trees.growing import grow_forest
from da_core.methods.trees.packed import total
from da_core.support.quantiles import QUANTILES, quantiles_of
from da_core.support.thinning import at_most
from da_core.task.preprocessing import AS_GIVEN
from da_core.task.task import Task

_MOST_ROWS, _MOST_TREE_COLUMNS, _MOST_LEAVES = 8_000, 100, 600
_TREES, _TRIAL_TREES, _C = 90, 20, 0.1
# The latest batches are each predicted from those before them. Each speaks for at most this many.
_TRIED_BATCHES, _LEAST_LABELS, _TRIED_ROWS, _WORTH_ROWS = 4, 10, 300, 30
# The linear model's part in the mix, and the log-likelihood that leaving an even one costs.
_MIXES, _MIX_PRIOR = np.linspace(0, 1, 5), 25


class _Inputs(NamedTuple):
    """Standardised columns for the trees, and forms that no spike moves for the linear model."""

    scaled: np.ndarray
    tamed: np.ndarray


def _standardised(points: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    spread = np.where(quantiles[-1] > quantiles[0], quantiles.std(axis=0), np.inf)
    return np.nan_to_num((points - quantiles.mean(axis=0)) / spread)


def _ranks(values: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """With a mean of 0 and a spread of about 1."""
    distinct, places = np.unique(np.nan_to_num(cuts), return_inverse=True)
    levels = np.bincount(places, QUANTILES) / np.bincount(places)
    return np.nan_to_num((np.interp(values, distinct, levels) - 0.5) * np.sqrt(12))


def _inputs(scaling: Plain, points: np.ndarray) -> _Inputs:
    """`scaling` has the quantiles of the rows' `own` batch and of `all`, for the `numbers`."""
    numbers, categories = points[:, scaling["numbers"]], np.delete(points, scaling["numbers"], 1)
    scaled = _standardised(numbers, scaling["own"])
    ranks = [_ranks(*pair)[:, None] for pair in zip(numbers.T, scaling["own"].T, strict=True)]
    clipped = np.hstack([scaled, _standardised(numbers, scaling["all"])]).clip(-3, 3)
    parts = [scaled, categories], [*ranks, clipped, 2 * categories]
    return _Inputs(*(np.nan_to_num(np.hstack(own, dtype=np.float32)) for own in parts))


def _scaling(view: View, is_apart: bool) -> tuple[Plain, _Inputs]:
    """What scales the target's rows, and all of the task's rows under their own scaling."""
    task, points = view.task, view.features
    categories = [column for start, end in task.categories for column in range(start, end)]
    numbers = np.setdiff1d(np.arange(points.shape[1]), categories)
    blocks = np.split(points, np.flatnonzero(np.diff(task.domains)) + 1) if is_apart else [points]
    known = task.quantiles if is_apart and task.quantiles is not None else map(quantiles_of, blocks)
    shared = {"numbers": numbers, "all": quantiles_of(points)[:, numbers]}
    scalings = [shared | {"own": quantiles[:, numbers]} for quantiles in known]
    each = map(_inputs, scalings, blocks)
    return scalings[-1], _Inputs(*map(np.concatenate, zip(*each, strict=True)))


@dataclass(frozen=True, eq=False)
class _Problem:
    task: Task
    inputs: _Inputs
    half_life: float
    seed: int


def _learn(problem: _Problem, job: tuple[np.ndarray, int]) -> Plain:
    """From these rows, with so many trees."""
    (rows, trees), task, (scaled, tamed) = job, problem.task, problem.inputs
    domains, labels, weights = task.domains[rows], task.labels[rows], np.ones(len(rows))
    if problem.half_life:  # a large old batch must not outweigh a small new one
        ages = domains.max() - domains
        weights = 0.5 ** (ages / problem.half_life) / np.bincount(domains)[domains] ** 0.75 + 1e-9
    linear = logistic_weights(tamed[rows], labels, weights / weights.mean(), len(task.classes), _C)
    model: Plain = {"slopes": linear[0], "offsets": linear[1]}
    if scaled.shape[1] <= _MOST_TREE_COLUMNS:
        # Trees learn each region from the rows in it, and so need the old ones more.
        model["trees"] = grow_forest(
            scaled[rows],
            labels,
            len(task.classes),
            np.sqrt(weights),
            n_estimators=trees,
            random_state=problem.seed,
            max_features=0.5,
            min_samples_leaf=max(3, len(rows) // (2 * _MOST_LEAVES)),
        )[0]
    return model


def _mixed(model: Plain, inputs: _Inputs, mix: float | np.ndarray) -> np.ndarray:
    linear = softmax(inputs.tamed @ model["slopes"] + model["offsets"])
    trees = total(model["trees"], inputs.scaled) if "trees" in model else linear
    trees = trees / trees.sum(axis=1, keepdims=True)  # their leaves are rounded
    return np.asarray(mix * linear + (1 - mix) * trees)


def _rows(inputs: _Inputs, rows: np.ndarray) -> _Inputs:
    return _Inputs(inputs.scaled[rows], inputs.tamed[rows])


def _track_record(
    view: View, sources: tuple[int, ...], is_apart: bool, half_life: float
) -> np.ndarray:
    """For each mix, the log-likelihood of the latest batches, each foretold by those before it."""
    task, record = view.task, np.zeros(len(_MIXES))
    problem = _Problem(task, view.once(_scaling, is_apart)[1], half_life, 0)
    tried = [own for own in sources[1:] if (task.domains == own).sum() >= _LEAST_LABELS]
    for batch in tried[-_TRIED_BATCHES:]:
        earlier = view.source_rows([own for own in sources if own < batch], _MOST_ROWS // 2)
        rows = at_most(np.flatnonzero(task.domains == batch), _TRIED_ROWS)
        model = _learn(problem, (earlier, _TRIAL_TREES))
        scores = _mixed(model, _rows(problem.inputs, rows), _MIXES[:, None, None])
        record += log_likelihood(scores, task.labels[rows]) * min(1, _WORTH_ROWS / len(rows))
    return record


@dataclass(kw_only=True, eq=False, repr=False)
class Batches(Method):
    """Extra trees and a linear model, mixed as served the latest batches best."""

    half_life: float = parameter(
        "float", 0.0, "Half-life", "In batches, of a label's weight. 0 forgets nothing.", high=1_000
    )
    scaling: str = parameter(
        "choice",
        "apart",
        "Scaling",
        "Each batch by itself, which undoes a change of level; or all together.",
        options=("apart", "together"),
    )

    def uses_seed(self, task: Task) -> bool:
        return True

    def _view(self, task: Task) -> View:
        return view_of(task, AS_GIVEN)

    def _bytes_needed(self, task: Task) -> tuple[int, int]:
        return 8 * task.features.nbytes, 2**21 * len(task.classes)

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        view, task, is_apart = fit.view, fit.task, self.scaling == "apart"
        scaling, inputs = view.once(_scaling, is_apart)
        record = view.once(_track_record, fit.sources, is_apart, self.half_life)
        best = int(np.argmax(record - _MIX_PRIOR * (_MIXES - 0.5) ** 2))
        # Against trees that pool all batches as they are, which is what other members do.
        plain = view.once(_track_record, fit.sources, False, 0.0)[0]
        fit.history["leaning"] = float(record[best] - plain)
        old = view.source_rows(fit.sources, _MOST_ROWS)
        jobs = [
            (np.r_[old, task.target_training_rows(fold)], _TREES if fold is None else _TRIAL_TREES)
            for fold in task.fits
        ]
        models = fit.run(_learn, _Problem(task, inputs, self.half_life, self.seed), jobs, "Fitting")
        mix = float(_MIXES[best])
        held = stitch(task, lambda f: _mixed(models[f], _rows(inputs, task.held_rows(f)), mix))
        return models[-1] | scaling | {"mix": mix}, held

    def _predict(self, model: Plain, points: np.ndarray) -> np.ndarray:
        return _mixed(model, _inputs(model, points), model["mix"])
