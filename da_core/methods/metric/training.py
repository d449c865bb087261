"""The ML, MLt and MLDA strategies for one source combination, all folds at once."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from da_core.methods.combinations import Combination
from da_core.methods.metric import objectives
from da_core.methods.numerics.kernels import squared_lengths
from da_core.methods.numerics.linalg import softmax, top_margins
from da_core.methods.numerics.view import View
from da_core.support.parallel import announce
from da_core.support.thinning import at_most
from da_core.task.task import Task

STRATEGIES = ("ML", "MLt", "MLDA")
# Twice the paper's largest projection. The weaker axes would only slow each step.
SEARCH_DIMENSIONS = 256
# A round moves one row a class, which a sample finds and a few steps absorb.
_MLDA_CANDIDATES = 4_000
_MLDA_STEPS = 10
# The starting scale is one number, which a sample fits well enough for SGD to go on from.
_SCALE_ROWS = 2_000
# A batch has about two rows a class, up to this.
_MAX_BATCH = 64
_ANNOUNCE_EVERY = 25
# As a share of the projection's size, which changes slowly and so is measured seldom.
_LARGEST_STEP, _MEASURE_EVERY = 0.2, 10
# Up to this share of the rows, the target's are too seldom drawn in ML to tell the folds apart.
_FEW_TARGET_ROWS = 0.1
_TRIPLET_RATE = 0.25  # the hinge does not flatten as a log loss does, so it takes smaller steps


class Settings(NamedTuple):
    objective: str
    dimensions: int
    iterations: int
    rate: float
    target_weight: float
    rounds: int
    seed: int


@dataclass(frozen=True, eq=False)
class Reduced:
    """The rows on their leading principal axes, where the projection is learned."""

    task: Task
    axes: np.ndarray
    points: np.ndarray
    top_variance: float

    @classmethod
    def of(cls, view: View) -> "Reduced":
        axes, variances = view.principal_axes(SEARCH_DIMENSIONS)
        return cls(view.task, axes, view.features @ axes, max(float(variances[0]), 1e-6))


@dataclass(frozen=True)
class TrainingSet:
    """One fit's rows with their labels. MLDA adds target rows and removes source rows."""

    rows: np.ndarray
    labels: np.ndarray

    _totals: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list, repr=False)

    def _by_domain(self, space: Reduced) -> tuple[np.ndarray, np.ndarray]:
        """The rows' sums and counts by domain and class, with the target last. They are kept."""
        if not self._totals:
            n_classes, domains = len(space.task.classes), space.task.domains[self.rows]
            present = np.union1d(domains, [len(space.task.sources)])
            groups = np.searchsorted(present, domains) * n_classes + self.labels
            cells = np.ones(len(groups), np.float32), (groups, self.rows)
            members = csr_array(cells, (len(present) * n_classes, len(space.points)))
            sizes = np.bincount(groups, minlength=members.shape[0]).reshape(len(present), -1)
            self._totals.append(((members @ space.points).reshape(*sizes.shape, -1), sizes))
        return self._totals[0]

    def centroids(
        self, space: Reduced, target_weight: float | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Class means and their log weights: one set for each domain, or one in all for None."""
        sums, sizes = self._by_domain(space)
        weights = np.ones(sizes.shape)
        if target_weight is None:
            sums, sizes, weights = sums.sum(axis=0), sizes.sum(axis=0), weights[0]
        else:
            weights[-1] = target_weight
        divisors = np.maximum(sizes, 1).astype(np.float32).reshape(-1, 1)
        log_weights = np.where(sizes > 0, np.log(weights), objectives.ABSENT).astype(np.float32)
        return sums.reshape(sizes.size, -1) / divisors, log_weights.ravel()


@dataclass(frozen=True)
class Learned:
    """The state after a strategy, with one entry for each fold and then the final fit."""

    projections: np.ndarray
    sets: list[TrainingSet]
    losses: list[float] = field(default_factory=list)


def _starting_scale(space: Reduced, sources: np.ndarray, dimensions: int) -> float:
    """The scale at which class means fit the source rows best, within a range that SGD can use."""
    sample = at_most(sources, _SCALE_ROWS)
    labels = space.task.labels[sample]
    means, log_weights = TrainingSet(sample, labels).centroids(space, None)
    points, means = space.points[sample, :dimensions], means[:, :dimensions]
    logits = objectives.centroid_logits(points, means, log_weights)
    logits -= logits.max(axis=1, keepdims=True)

    def loss(scale: float) -> float:
        scaled = np.maximum(logits * np.float32(scale**2), -50)
        return float(
            np.mean(np.log(np.exp(scaled).sum(axis=1)) - scaled[np.arange(len(points)), labels])
        )

    return min((2.0, 2.8, 4.0, 5.0, 6.0), key=loss)


def start(space: Reduced, combination: Combination, dimensions: int) -> Learned:
    task = space.task
    sources = np.flatnonzero(np.isin(task.domains, combination))
    dimensions = min(dimensions, space.points.shape[1])
    projection = np.eye(space.points.shape[1], dimensions, dtype=np.float32)
    projection *= _starting_scale(space, sources, dimensions)
    rows = [np.concatenate([sources, task.target_training_rows(fold)]) for fold in task.fits]
    return Learned(
        np.stack([projection] * len(rows)), [TrainingSet(r, task.labels[r]) for r in rows]
    )


def _draw_batches(
    task: Task, training: TrainingSet, steps: int, with_target: bool, random: np.random.Generator
) -> np.ndarray:
    size = min(2 * len(task.classes), _MAX_BATCH)
    picks = random.integers(len(training.rows), size=(steps, size))
    target = np.flatnonzero(training.rows >= task.n_source_rows)
    if with_target and len(target):
        picks[:, 0] = random.choice(target, steps)
    return picks


def _draw_triplets(
    task: Task, training: TrainingSet, steps: int, with_target: bool, random: np.random.Generator
) -> np.ndarray:
    """For each step a query, then C rows of its class, then C rows of other classes."""
    is_target = training.rows >= task.n_source_rows
    queries = pool = np.arange(len(training.rows))
    if with_target and is_target.any():
        queries, pool = np.flatnonzero(is_target), np.flatnonzero(~is_target)
    query = random.choice(queries, (steps, 1))
    pool = pool[np.argsort(training.labels[pool], kind="stable")]
    first = np.searchsorted(training.labels[pool], training.labels[query])
    same = np.searchsorted(training.labels[pool], training.labels[query], "right") - first
    shape = steps, min(len(task.classes), _MAX_BATCH // 2)
    positives = first + (random.random(shape) * same).astype(int)
    negatives = first + same + (random.random(shape) * (len(pool) - same)).astype(int)
    # Without a partner of both kinds, the query stands in for them and the step changes nothing.
    possible = (same > 0) & (same < len(pool))
    partners = np.where(possible, pool[np.hstack([positives, negatives]) % len(pool)], query)
    return np.hstack([query, partners])


def _descend(
    space: Reduced,
    state: Learned,
    settings: Settings,
    steps: int,
    with_target: bool,
    seed: list[int],
) -> Learned:
    task, projections, losses = space.task, state.projections.copy(), []
    draw = _draw_triplets if settings.objective == "KNN" else _draw_batches
    picks = [
        draw(task, each, steps, with_target, np.random.default_rng(seed)) for each in state.sets
    ]
    rows = np.stack([each.rows[pick] for each, pick in zip(state.sets, picks, strict=True)], axis=1)
    # Dividing by the largest variance makes a step equally bold on any data.
    rate = np.float32(settings.rate / space.top_variance)
    size = rows.shape[2]
    if settings.objective == "KNN":
        rate *= np.float32(_TRIPLET_RATE)
    else:
        weight = settings.target_weight if settings.objective == "NCMC" else None
        means, log_weights = map(
            np.stack, zip(*(s.centroids(space, weight) for s in state.sets), strict=True)
        )
        points = np.concatenate(
            [np.empty((len(means), size, means.shape[2]), np.float32), means], 1
        )
        labels = np.stack(
            [s.labels[pick] for s, pick in zip(state.sets, picks, strict=True)], axis=1
        )
        centroid_classes = np.arange(means.shape[1]) % len(task.classes)
    for step in range(steps):
        batch = space.points[rows[step]]
        if settings.objective == "KNN":
            loss, gradient = objectives.triplet_loss(
                projections, *np.split(batch, [1, 1 + size // 2], 1)
            )
        else:
            points[:, :size] = batch
            own = labels[step][..., None] == centroid_classes
            loss, gradient = objectives.centroid_loss(projections, points, log_weights, own)
        # An outlying row must not throw the projection far.
        if step % _MEASURE_EVERY == 0:
            limit = _LARGEST_STEP * np.sqrt(squared_lengths(projections.reshape(len(gradient), -1)))
        reach = np.sqrt(squared_lengths(gradient.reshape(len(gradient), -1))) * rate
        gradient *= (rate * np.minimum(1, limit / (reach + 1e-12)))[:, None, None]
        projections -= gradient
        losses.append(float(loss[-1]))
        if step % _ANNOUNCE_EVERY == 0:
            announce(state.losses + losses)
    return Learned(projections, state.sets, state.losses + losses)


def _class_mean_probabilities(
    space: Reduced, projection: np.ndarray, training: TrainingSet, rows: np.ndarray
) -> np.ndarray:
    means, log_weights = training.centroids(space, None)
    projected = means @ projection
    # x W . mu W = x . (W W^T mu), which spares projecting every row.
    offsets = log_weights - squared_lengths(projected) / 2
    return softmax((space.points[rows] @ (projection @ projected.T) + offsets).astype(float))


def exchange_rows(space: Reduced, projection: np.ndarray, training: TrainingSet) -> TrainingSet:
    """For each class, add its surest unlabelled row and remove its least sure source row."""
    task = space.task
    unlabelled = np.setdiff1d(np.arange(len(task.labels), len(space.points)), training.rows, True)
    sources = training.rows[training.rows < task.n_source_rows]
    pools = [at_most(rows, _MLDA_CANDIDATES) for rows in (unlabelled, sources)]
    candidates = np.concatenate(pools)
    probabilities = _class_mean_probabilities(space, projection, training, candidates)
    margins, predicted = top_margins(probabilities), probabilities.argmax(axis=1)
    is_source = candidates < task.n_source_rows
    left = np.bincount(task.labels[sources], minlength=len(task.classes))
    added, labels, removed = [], [], []
    for label in range(len(task.classes)):
        if len(own := np.flatnonzero((predicted == label) & ~is_source)):
            added.append(candidates[own[margins[own].argmax()]])
            labels.append(label)
        if len(own := np.flatnonzero((predicted == label) & is_source)):
            row = candidates[own[margins[own].argmin()]]
            if left[task.labels[row]] > 1:  # a class keeps its last source row
                left[task.labels[row]] -= 1
                removed.append(row)
    kept = ~np.isin(training.rows, removed)
    rows = np.concatenate([training.rows[kept], added]).astype(int)
    return TrainingSet(rows, np.concatenate([training.labels[kept], labels]).astype(int))


def _target_accuracy(space: Reduced, state: Learned) -> np.ndarray:
    task, correct = space.task, []
    for fold, projection, training in zip(task.fits, state.projections, state.sets, strict=True):
        rows = task.target_training_rows(fold)
        predicted = _class_mean_probabilities(space, projection, training, rows).argmax(axis=1)
        correct.append((predicted == task.labels[rows]).sum())
    return np.array(correct)


def _adapt(space: Reduced, state: Learned, settings: Settings, seed: list[int]) -> Learned:
    """MLDA. A fit stops, without that round, once it gets fewer of its target rows right."""
    floor = _target_accuracy(space, state)
    running = np.ones(len(state.sets), bool)
    for round_number in range(settings.rounds):
        sets = [
            exchange_rows(space, projection, training) if active else training
            for projection, training, active in zip(
                state.projections, state.sets, running, strict=True
            )
        ]
        trial = _descend(
            space, replace(state, sets=sets), settings, _MLDA_STEPS, True, [*seed, round_number]
        )
        running &= _target_accuracy(space, trial) >= floor
        state = Learned(
            np.where(running[:, None, None], trial.projections, state.projections),
            [
                new if active else old
                for new, old, active in zip(sets, state.sets, running, strict=True)
            ],
            trial.losses,
        )
    return state


def advance(
    space: Reduced, state: Learned, settings: Settings, strategy: str, combination: Combination
) -> Learned:
    """Run one strategy on the state that the one before it left.

    SGD lowers a loss of `objectives` over projections of the shape (fits, axes, dimensions).
    """
    seed = [settings.seed, STRATEGIES.index(strategy), *combination]
    if strategy == "MLDA":
        return _adapt(space, state, settings, seed)
    final, folds = state.sets[-1], space.task.n_folds
    is_source = final.rows < space.task.n_source_rows
    if strategy == "ML" and folds > 1 and is_source.mean() >= 1 - _FEW_TARGET_ROWS:
        # The folds share one projection, which sees no target label.
        pair = [TrainingSet(final.rows[is_source], final.labels[is_source]), final]
        both = _descend(
            space, Learned(state.projections[-2:], pair), settings, settings.iterations, False, seed
        )
        return Learned(both.projections[[0] * folds + [1]], state.sets, both.losses)
    return _descend(space, state, settings, settings.iterations, strategy == "MLt", seed)
