"""Metric learning with late fusion over source combinations."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from da_core.evaluation.choice import stitch
from da_core.methods.base import NO_TARGET_LABELS, Fit, Plain
from da_core.methods.combinations import Combination, CombiningMethod
from da_core.methods.metric import training
from da_core.methods.metric.objectives import centroid_probabilities
from da_core.methods.metric.training import STRATEGIES, Learned, Reduced, Settings, TrainingSet
from da_core.methods.numerics.neighbours import nearest
from da_core.methods.numerics.view import View
from da_core.methods.parameters import parameter
from da_core.support.errors import NotApplicableError
from da_core.task.task import Task

OBJECTIVES = ("KNN", "NCM", "NCMC")
NEIGHBOURS = 3
# The smaller of the paper's two.
_LIGHT_DIMENSIONS = 64
CURVE_NAME = "Training loss"


class _Job(NamedTuple):
    combination: Combination
    settings: Settings
    strategies: tuple[str, ...]
    earlier: Learned | None
    classifier: str


@dataclass
class _LatestPass:
    """The strategies that the last member went through, and each combination's state after them."""

    of: tuple[Settings, list[Combination]] | None = None
    done: tuple[str, ...] = ()
    states: Sequence[Learned] = ()


def _latest_pass(_: View) -> _LatestPass:
    return _LatestPass()


def _classifier(
    space: Reduced, projection: np.ndarray, training_set: TrainingSet, job: _Job
) -> Plain:
    if job.classifier == "KNN":
        return {"projection": projection, "rows": training_set.rows, "labels": training_set.labels}
    weight = job.settings.target_weight if job.classifier == "NCMC" else None
    means, log_weights = training_set.centroids(space, weight)
    return {"projection": projection, "centroids": means @ projection, "log_weights": log_weights}


def _classify(part: Plain, points: np.ndarray, known: np.ndarray, n_classes: int) -> np.ndarray:
    projected = points @ part["projection"]
    if "centroids" in part:
        return centroid_probabilities(projected, part["centroids"], part["log_weights"], n_classes)
    neighbours = nearest(projected, known[part["rows"]] @ part["projection"], NEIGHBOURS)[0]
    # The nearest neighbour settles a three-way tie.
    votes = 1 + 0.01 * np.arange(neighbours.shape[1])[::-1]
    return np.asarray(votes @ np.eye(n_classes)[part["labels"][neighbours]] / votes.sum())


def _learn(space: Reduced, job: _Job) -> tuple[Learned, Plain, np.ndarray]:
    task = space.task
    state = job.earlier or training.start(space, job.combination, job.settings.dimensions)
    for strategy in job.strategies:
        state = training.advance(space, state, job.settings, strategy, job.combination)
    parts = [
        _classifier(space, *fitted, job)
        for fitted in zip(state.projections, state.sets, strict=True)
    ]

    def predict(fold: int) -> np.ndarray:
        return _classify(
            parts[fold], space.points[task.held_rows(fold)], space.points, len(task.classes)
        )

    return state, parts[-1], stitch(task, predict)


def _exchanged_rows(fit: Fit, combinations: list[Combination], finals: list[TrainingSet]) -> Plain:
    """The rows that MLDA added and removed, with the number of combinations that did so."""
    task = fit.task
    added: Counter[tuple[int, int]] = Counter()
    removed: Counter[tuple[int, int]] = Counter()
    for combination, final in zip(combinations, finals, strict=True):
        new = final.rows >= len(task.labels)
        added.update(zip(final.rows[new].tolist(), final.labels[new].tolist(), strict=True))
        gone = np.setdiff1d(fit.view.source_rows(combination), final.rows)
        removed.update(zip(gone.tolist(), task.labels[gone].tolist(), strict=True))
    return {
        name: np.array([(*pair, times) for pair, times in counts.most_common()], int).reshape(-1, 3)
        for name, counts in (("added_rows", added), ("removed_rows", removed))
    }


@dataclass(kw_only=True, eq=False, repr=False)
class MetricLearning(CombiningMethod):
    """Learns a projection for each combination, and averages their class probabilities."""

    objective: str = parameter(
        "choice", "NCM", "Objective", "The loss that SGD lowers.", options=OBJECTIVES
    )
    strategy: str = parameter(
        "choice", "MLt", "Strategy", "Each continues the one before.", options=STRATEGIES
    )
    classifier: str = parameter(
        "choice",
        "NCMC",
        "Classifier",
        "NCMC uses a mean for each class and domain, NCM one for each class, KNN three neighbours.",
        options=OBJECTIVES,
    )
    dimensions: int = parameter(
        "int", 128, "Dimensions", "The paper used 64 and 128.", low=1, high=256
    )
    iterations: int = parameter(
        "int",
        200,
        "Iterations",
        "SGD steps for ML, and again for MLt. 0 leaves PCA as it is.",
        high=10_000,
    )
    rate: float = parameter(
        "float",
        0.1,
        "Learning rate",
        "Relative to the largest variance in the data.",
        low=1e-4,
        high=2,
    )
    target_weight: float = parameter(
        "float",
        2.0,
        "Weight of the target's means",
        "For NCMC; a source has weight 1.",
        low=0.01,
        high=100,
    )
    rounds: int = parameter(
        "int", 10, "MLDA rounds", "Each adds and removes a row a class.", low=1, high=100
    )

    def uses_seed(self, task: Task) -> bool:
        return True

    def _bytes_needed(self, task: Task) -> tuple[int, int]:
        reduced = 4 * len(task.features) * min(training.SEARCH_DIMENSIONS, task.features.shape[1])
        memberships = 5 * len(task.labels) * len(task.classes) * len(task.domain_names)
        return 2 * reduced, reduced + memberships

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        task, space, combinations = fit.task, fit.view.once(Reduced.of), self._combinations(fit)
        if self.strategy == "MLt" and not len(task.labelled_target_rows):
            raise NotApplicableError(f"It refines on {NO_TARGET_LABELS}")
        settings = Settings(*(getattr(self, name) for name in Settings._fields))
        if self.is_light:
            settings = settings._replace(
                dimensions=min(self.dimensions, _LIGHT_DIMENSIONS), iterations=self.iterations // 2
            )
        wanted = STRATEGIES[: STRATEGIES.index(self.strategy) + 1]
        # The last member's states are kept, so ML, MLt and MLDA in a row are one pass.
        latest = fit.view.once(_latest_pass)
        done: tuple[str, ...] = ()
        states: Sequence[Learned | None] = [None] * len(combinations)
        if latest.of == (settings, combinations) and len(latest.done) <= len(wanted):
            done, states = latest.done, latest.states
        jobs = [
            _Job(combination, settings, wanted[len(done) :], state, self.classifier)
            for combination, state in zip(combinations, states, strict=True)
        ]
        curve = CURVE_NAME, lambda result: np.array(result[0].losses)
        results = fit.run(_learn, space, jobs, "Learning metrics", curve=curve)
        learned, parts, out_of_fold = map(list, zip(*results, strict=True))
        latest.of, latest.done, latest.states = (settings, combinations), wanted, learned

        fit.history |= {
            "curve": np.mean([s.losses for s in learned], axis=0),
            "curve_name": CURVE_NAME,
        }
        if task.n_folds:
            fit.history["fusion"] = {
                "sources": [[task.sources[source] for source in c] for c in combinations],
                "score": (np.argmax(out_of_fold, axis=2) == task.scored_labels).mean(axis=1),
            }
        if self.strategy == "MLDA":
            fit.history |= _exchanged_rows(fit, combinations, [state.sets[-1] for state in learned])
        known = space.points if self.classifier == "KNN" else space.points[:0]
        return {"axes": space.axes, "known": known, "parts": parts}, np.mean(out_of_fold, axis=0)

    def _predict(self, model: Plain, points: np.ndarray) -> np.ndarray:
        points = points @ model["axes"]
        fused = sum(
            _classify(p, points, model["known"], len(self.classes_)) for p in model["parts"]
        )
        return np.asarray(fused)

    @property
    def projection_(self) -> np.ndarray:
        """Preprocessed features x dimensions, as learned on the first (largest) combination."""
        return np.asarray(self.model_["axes"] @ self.model_["parts"][0]["projection"])
