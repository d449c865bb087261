"""The tree methods. Each can smooth its predictions over the target's own nearest neighbours."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from da_core.evaluation.choice import stitch
from da_core.methods.base import Fit, Method, Plain, Progress
from da_core.methods.combinations import Combination
from da_core.methods.cross import cross_predict
from da_core.methods.numerics.graph import links_to, neighbour_graph
from da_core.methods.numerics.linalg import softmax
from da_core.methods.numerics.view import View, view_of
from da_core.methods.parameters import parameter, target_share_parameter
from da_core.methods.ridge.estimator import field_rows
from da_core.methods.trees.growing import boost, grow_forest
from da_core.methods.trees.packed import total
from da_core.methods.trees.table import MOST_SOURCE_ROWS, TreeTable, as_table
from da_core.task.preprocessing import AS_GIVEN
from da_core.task.task import Task

# Few neighbours, so that smoothing follows a class's shape and does not cross its edge.
_NEIGHBOURS, _SMOOTHING_ROUNDS = 4, 20
# It bounds the size of a stored tree.
_MOST_LEAVES = 1_500
# Enough draws to give each column about its share; each split tries a few of them.
_DRAWN_COLUMNS, _TRIED_COLUMNS = 200, 8
# Few, as more would memorise the target's labels.
_ADAPTING_ROUNDS = 12
# Over this range of transfer between sources, the leaning grows to what a few labels would say.
_ALIKE, _MOST_LEANING = (0.75, 0.9), 4.0
CURVE_NAME = "Training loss"


def _transfer(view: View) -> float:
    return cross_predict(replace(view.task, features=view.features)).transfer


def _coordinates(graph: Plain, table: np.ndarray) -> np.ndarray:
    return np.asarray(
        np.clip(np.nan_to_num((table - graph["mean"]) / graph["spread"]), -4, 4) * graph["weights"],
        np.float32,
    )


@dataclass(kw_only=True, eq=False, repr=False)
class TreeMethod(Method):
    """Subclasses write `_grow` and `_votes`."""

    smoothing: float = parameter(
        "float",
        0.0,
        "Smoothing",
        "How much of a target row's prediction comes from its nearest target rows.",
        high=0.99,
    )

    # 1 for a method that gains where the domains are alike, and -1 for one that gains where not.
    favours_alike: ClassVar[int] = 0
    rows_at_a_time: ClassVar[int] = 4_096
    needs_sources: ClassVar[bool] = False

    def uses_seed(self, task: Task) -> bool:
        return True

    def _view(self, task: Task) -> View:
        return view_of(task, self.preprocessing or AS_GIVEN)

    def _bytes_needed(self, task: Task) -> tuple[int, int]:
        rows = min(len(task.labels), MOST_SOURCE_ROWS)
        return task.features.nbytes, 8 * rows * task.features.shape[1] + 2**21 * len(task.classes)

    def _grow(self, fit: Fit, table: TreeTable) -> list[Plain]:
        """A model for each of the task's fits."""
        raise NotImplementedError

    def _votes(self, model: Plain, table: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _smooth(self, table: TreeTable, models: list[Plain]) -> tuple[Plain, list[np.ndarray]]:
        """The graph that new rows link into, and each fold's probabilities for its held rows.

        A fit's probabilities P become the fixed point of F = (1 - a) P + a (the mean F of a row's
        neighbours), with its labelled rows held at their labels (Zhu et al. 2003).
        """
        task, target = table.task, table.features[field_rows(table.task)]
        filled = np.ma.masked_invalid(target)
        graph = {"mean": filled.mean(axis=0).filled(0), "weights": np.sqrt(table.importance)}
        graph["spread"] = filled.std(axis=0).filled(0) + 1e-9
        known = _coordinates(graph, target)
        (links, reach), held = neighbour_graph(known, _NEIGHBOURS), []
        for fold, model in zip(task.fits, models, strict=True):
            seen = task.target_training_rows(fold)
            field = votes = self._votes(model, target)
            for _ in range(_SMOOTHING_ROUNDS):
                field = (1 - self.smoothing) * votes + self.smoothing * (links @ field)
                field[seen - task.n_source_rows] = np.eye(len(task.classes))[task.labels[seen]]
            field = field / field.sum(axis=1, keepdims=True)
            held.append(field[task.held_rows(fold) - task.n_source_rows])
        return graph | {"known": known, "reach": reach, "field": field}, held

    def _fit(self, fit: Fit) -> tuple[Plain, np.ndarray]:
        task, table = fit.task, fit.view.once(TreeTable.of, fit.sources)
        if len(table.source_rows) < len(fit.view.source_rows(fit.sources)):
            fit.note(f"Trees train on a sample of {MOST_SOURCE_ROWS:,} source rows.")
        models = self._grow(fit, table)
        model = {"coding": table.coding, "trees": models[-1]}
        if self.smoothing:
            model["graph"], held = self._smooth(table, models)
        else:
            votes = [
                self._votes(models[f], table.features[task.held_rows(f)])
                for f in range(task.n_folds)
            ]
            held = [own / own.sum(axis=1, keepdims=True) for own in votes]
        if not task.sources:
            return model, stitch(task, held.__getitem__)
        if self.favours_alike:
            alike = np.interp(fit.view.once(_transfer), _ALIKE, (0, _MOST_LEANING))
            fit.history["leaning"] = self.favours_alike * float(alike)
        trust = table.source_trust(None)[list(fit.sources)]
        fit.history["fusion"] = {
            "sources": [[task.sources[s]] for s in fit.sources],
            "weight": trust / trust.sum(),
        }
        return model, stitch(task, held.__getitem__)

    def _predict(self, model: Plain, points: np.ndarray) -> np.ndarray:
        table = as_table(model["coding"], points)
        votes = self._votes(model["trees"], table)
        if not self.smoothing:
            return votes
        graph = model["graph"]
        links = links_to(_coordinates(graph, table), graph["known"], graph["reach"], _NEIGHBOURS)
        return np.asarray((1 - self.smoothing) * votes + self.smoothing * (links @ graph["field"]))


def _pooled_forest(table: TreeTable, job: tuple[int | None, int, float, int]) -> Plain:
    fold, trees, target_share, seed = job
    rows, weights = table.weighted_rows(fold, target_share)
    settings: Plain = {"max_features": 0.3, "min_samples_leaf": max(3, len(rows) // _MOST_LEAVES)}
    labels, n_classes = table.task.labels[rows], len(table.task.classes)
    return grow_forest(
        table.features[rows],
        labels,
        n_classes,
        weights,
        n_estimators=trees,
        random_state=seed,
        **settings,
    )[0]


def _target_forest(table: TreeTable, job: tuple[int | None, int, int]) -> Plain:
    fold, trees, seed = job
    rows, chances = table.task.target_training_rows(fold), table.importance**2
    if not len(rows):  # one label a class, all held out
        rows = table.source_rows[:1] if len(table.source_rows) else np.arange(1)
    # A tree draws its columns evenly, so the telling ones are put in several times.
    columns = np.random.default_rng(seed).choice(
        len(chances), _DRAWN_COLUMNS, p=chances / chances.sum()
    )
    settings = {"max_features": _TRIED_COLUMNS, "min_samples_leaf": 1 + len(rows) // _MOST_LEAVES}
    labels, n_classes = table.task.labels[rows], len(table.task.classes)
    return grow_forest(
        table.features[rows],
        labels,
        n_classes,
        None,
        columns,
        n_estimators=trees,
        random_state=seed,
        **settings,
    )[0]


@dataclass(kw_only=True, eq=False, repr=False)
class Trees(TreeMethod):
    trees: int = parameter(
        "int", 120, "Trees", "The folds of the estimate use a third.", low=3, high=2_000
    )

    def _sizes(self, task: Task) -> dict[int | None, int]:
        return {
            fold: self.trees if fold is None else self.trees // 3 for fold in reversed(task.fits)
        }

    def _votes(self, model: Plain, table: np.ndarray) -> np.ndarray:
        return total(model, table)


@dataclass(kw_only=True, eq=False, repr=False)
class Forest(Trees):
    """Extra trees on the sources, each weighted by its trust, and the target's labels."""

    target_share: float = target_share_parameter(0.13)

    def _grow(self, fit: Fit, table: TreeTable) -> list[Plain]:
        jobs = [
            (fold, size, self.target_share, self.seed)
            for fold, size in self._sizes(fit.task).items()
        ]
        return fit.run(_pooled_forest, table, jobs, "Growing trees")[::-1]


@dataclass(kw_only=True, eq=False, repr=False)
class TargetForest(Trees):
    """Extra trees on the target's labels alone, favouring the columns that tell in the sources."""

    needs_target_labels: ClassVar[bool] = True
    favours_alike: ClassVar[int] = -1

    def _grow(self, fit: Fit, table: TreeTable) -> list[Plain]:
        jobs = [(fold, size, self.seed) for fold, size in self._sizes(fit.task).items()]
        return fit.run(_target_forest, table, jobs, "Growing trees")[::-1]


def _boosted_sources(
    view: View, sources: Combination, rounds: int, depth: int, rate: float, seed: int
) -> tuple[np.ndarray, Plain, list[float]]:
    """The classes' log counts, the trees that go on from those, and their losses."""
    table = view.once(TreeTable.of, sources)
    features, labels = table.features[table.source_rows], view.task.labels[table.source_rows]
    start = np.log(np.bincount(labels, minlength=len(view.task.classes)) + 0.5)
    logits = np.tile(start, (len(labels), 1))
    trees, losses = boost(features, labels, np.ones(len(labels)), logits, rounds, depth, rate, seed)
    return start, trees, losses


@dataclass(frozen=True, eq=False)
class _SourceLogits:
    table: TreeTable
    logits: np.ndarray


def _adapted(shared: _SourceLogits, job: tuple[int | None, float, int, int, float, int]) -> Plain:
    table, (fold, target_share, rounds, depth, rate, seed) = shared.table, job
    rows, weights = table.weighted_rows(fold, target_share)
    labels, logits = table.task.labels[rows], shared.logits[rows]
    return boost(table.features[rows], labels, weights, logits, rounds, depth, rate, seed)[0]


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoosting(TreeMethod):
    """Boosted once on the sources; each fit then adds rounds in which the target weighs more."""

    favours_alike: ClassVar[int] = 1

    rounds: int = parameter("int", 80, "Rounds", "On the sources.", low=1, high=2_000)
    depth: int = parameter("int", 5, "Depth", "Of each tree.", low=1, high=12)
    rate: float = parameter(
        "float", 0.12, "Learning rate", "Smaller needs more rounds.", low=0.001, high=1
    )
    target_share: float = target_share_parameter(0.05)

    def _grow(self, fit: Fit, table: TreeTable) -> list[Plain]:
        task, rows = fit.task, table.source_rows
        settings = self.rounds, self.depth, self.rate, self.seed
        if not task.sources:  # each fit boosts from the start
            nothing = _SourceLogits(table, np.zeros((len(task.labels), len(task.classes))))
            jobs = [(fold, self.target_share, *settings) for fold in task.fits]
            grown = fit.run(_adapted, nothing, jobs, "Boosting")
            return [{"start": nothing.logits[0], "base": own} for own in grown]
        fit.report(Progress(0, "Boosting on the sources"))
        start, base, losses = fit.view.once_for_sources(_boosted_sources, fit.sources, *settings)
        logits = np.tile(start, (len(task.labels), 1))
        used = np.concatenate([rows, task.labelled_target_rows])
        logits[used] += total(base, table.features[used])
        fit.history |= {"curve": np.array(losses), "curve_name": CURVE_NAME}
        jobs = [(fold, self.target_share, _ADAPTING_ROUNDS, *settings[1:]) for fold in task.fits]
        adapted = fit.run(_adapted, _SourceLogits(table, logits), jobs, "Adapting", (0.6, 1))
        return [{"start": start, "base": base, "adapted": own} for own in adapted]

    def _votes(self, model: Plain, table: np.ndarray) -> np.ndarray:
        adapted = total(model["adapted"], table) if "adapted" in model else 0
        return softmax(model["start"] + total(model["base"], table) + adapted)
