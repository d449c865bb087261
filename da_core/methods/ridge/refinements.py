"""Kernel ridge, corrected by the shape of the unlabelled target rows.

Each fold is refined from its own logits, in which its held rows count as unlabelled.
"""

from dataclasses import dataclass

import numpy as np

from da_core.methods.base import Fit, Plain
from da_core.methods.numerics.graph import links_to, neighbour_graph
from da_core.methods.numerics.kernels import Kernel, squared_lengths
from da_core.methods.numerics.linalg import cholesky, softmax, top_margins
from da_core.methods.numerics.priors import class_targets
from da_core.methods.numerics.view import View, principal_axes
from da_core.methods.parameters import parameter
from da_core.methods.ridge.estimator import (
    MOST_TARGET_ROWS,
    Field,
    KernelRidge,
    field_rows,
    ridge_logits,
    scale_of,
)
from da_core.task.preprocessing import WIDE

# A shared covariance needs several rows an axis, and neighbours blur in many dimensions.
_MOST_AXES = 200
_GRAPH_AXES = 50
# At the default strength each round halves the distance to the fixed point.
_SMOOTHING_ROUNDS = 15
# The ridge logits anchor it, so it settles soon.
_EM_ROUNDS = 5
# Clusters that agree with the ridge model may outweigh it, as they have seen every target row.
_EM_TRUST = 1.6
# That trust falls steeply: to two thirds at 90% agreement, and to a sixteenth at 50%.
_AGREEMENT_POWER = 4
# Nearly hard memberships, so that doubtful rows do not pull the class means together.
_EM_SHARPNESS = 3
# Towards a sphere, as weak axes' variances are underestimated.
_SHRINKAGE = 0.1
# Each round of each fold factorises a kernel matrix of these.
_SELF_TRAINING_ROWS = 2_000


def _target_axes(view: View) -> tuple[np.ndarray, np.ndarray]:
    target = view.features[field_rows(view.task)]
    return target.mean(axis=0), principal_axes(target - target.mean(axis=0), _MOST_AXES)[0]


def _target_space(fit: Fit, count: int) -> Plain:
    """The target's own principal axes."""
    mean, axes = fit.view.once(_target_axes)
    return {"mean": mean, "axes": np.ascontiguousarray(axes[:, :count])}


def _known_rows(fit: Fit, fold: int | None) -> tuple[np.ndarray, np.ndarray]:
    rows = fit.task.target_training_rows(fold)
    return rows - fit.task.n_source_rows, fit.task.labels[rows]


@dataclass(kw_only=True, eq=False, repr=False)
class Refinement(KernelRidge):
    strength: float = parameter(
        "float",
        1.0,
        "Strength",
        "How much the unlabelled rows count. Many labelled rows lower it further.",
        high=10,
    )

    def _trust(self, fit: Fit) -> float:
        """Unlabelled rows have less to add once a class has thousands of labelled ones."""
        task = fit.task
        if len(task.features) - len(task.labels) > MOST_TARGET_ROWS:
            fit.note(f"It learns the target's shape from {MOST_TARGET_ROWS:,} unlabelled rows.")
        return self.strength / (1 + len(task.labels) / len(task.classes) / 1_000)


def _graph_coordinates(graph: Plain, points: np.ndarray) -> np.ndarray:
    reduced = (points - graph["mean"]) @ graph["axes"]
    if points.shape[1] >= WIDE:
        reduced /= np.sqrt(squared_lengths(reduced))[:, None] + 1e-12
    return np.asarray(reduced)


@dataclass(kw_only=True, eq=False, repr=False)
class GraphSmoothing(Refinement):
    """The fixed point of F = (1 - alpha) logits + alpha (the mean F of a row's neighbours)."""

    neighbours: int = parameter(
        "int",
        5,
        "Neighbours",
        "How many nearest target rows each row is linked to.",
        low=1,
        high=100,
    )

    def _refine(self, fit: Fit, field: Field) -> tuple[Plain, np.ndarray]:
        graph, trust = _target_space(fit, _GRAPH_AXES), self._trust(fit)
        known = _graph_coordinates(graph, fit.view.features[field.rows])
        (links, reach), alpha = neighbour_graph(known, self.neighbours), trust / (1 + trust)
        side_by_side = anchor = np.hstack(list(field.logits))
        for _ in range(_SMOOTHING_ROUNDS):
            side_by_side = (1 - alpha) * anchor + alpha * (links @ side_by_side)
        smoothed = np.stack(np.split(side_by_side, len(field.logits), axis=1))
        scales = np.array([scale_of(own) for own in smoothed], np.float32)
        graph |= {"known": known, "reach": reach, "logits": smoothed[-1], "alpha": alpha}
        return graph | {"scale": scales[-1]}, scales[:, None, None] * smoothed

    def _refined(self, refinement: Plain, points: np.ndarray, logits: np.ndarray) -> np.ndarray:
        graph, alpha = refinement, refinement["alpha"]
        placed = _graph_coordinates(graph, points)
        nearby = links_to(placed, graph["known"], graph["reach"], self.neighbours) @ graph["logits"]
        return np.asarray(float(graph["scale"]) * ((1 - alpha) * logits + alpha * nearby))


def _gaussian_classifier(
    design: np.ndarray, scatter: np.ndarray, memberships: np.ndarray
) -> np.ndarray:
    """Linear logits of Gaussians with one shrunken covariance. `design` ends in a column of ones.

    `design` is (rows, axes + 1), `scatter` its axes' products, and `memberships` (rows, classes).
    Class c gets the weights S^-1 m_c and the offset ln n_c - m_c S^-1 m_c / 2, as in linear
    discriminant analysis.
    """
    points, sizes = design[:, :-1], memberships.sum(axis=0) + 1
    means = memberships.T @ points / sizes[:, None]
    within = (scatter - (means.T * sizes) @ means) / len(points)
    level = np.trace(within) / len(within) + 1e-9
    within = (1 - _SHRINKAGE) * within + _SHRINKAGE * level * np.eye(len(within))
    slopes = np.linalg.solve(within, means.T)
    weights = np.vstack([slopes, np.log(sizes) - (means * slopes.T).sum(axis=1) / 2])
    weights -= weights.mean(axis=1, keepdims=True)
    return np.asarray(weights * scale_of(design @ weights))


def _agreement(logits: np.ndarray, other: np.ndarray) -> float:
    """How often `other` agrees where `logits` is in its surer half: 0 at chance, 1 always."""
    margins = top_margins(logits)
    sure = margins >= np.median(margins)
    rate, chance = np.mean(logits[sure].argmax(1) == other[sure].argmax(1)), 1 / logits.shape[1]
    return max(0.0, float(rate - chance) / (1 - chance))


def _with_ones(space: Plain, points: np.ndarray) -> np.ndarray:
    return np.column_stack([(points - space["mean"]) @ space["axes"], np.ones(len(points))])


@dataclass(kw_only=True, eq=False, repr=False)
class GaussianEM(Refinement):
    """EM for a Gaussian a class on the target's principal axes, anchored to the ridge logits."""

    def _refine(self, fit: Fit, field: Field) -> tuple[Plain, np.ndarray]:
        space = _target_space(fit, int(3 * np.sqrt(len(field.rows))))
        points = _with_ones(space, fit.view.features[field.rows])
        trust, scatter = _EM_TRUST * self._trust(fit), points[:, :-1].T @ points[:, :-1]
        refined = []
        for fold, anchor in zip(fit.task.fits, field.logits, strict=True):
            (known, labels), logits, weight = _known_rows(fit, fold), anchor, 0.0
            for round_number in range(_EM_ROUNDS):
                memberships = softmax(_EM_SHARPNESS * logits.astype(float))
                memberships[known] = np.eye(memberships.shape[1])[labels]
                weights = _gaussian_classifier(points, scatter, memberships)
                if round_number == 0:
                    # Classes that are not blobs show as clusters that contradict sure predictions.
                    weight = trust * _agreement(anchor, points @ weights) ** _AGREEMENT_POWER
                logits = (anchor + weight * (points @ weights)) / (1 + weight)
            scale = scale_of(logits)
            refined.append(scale * logits)
            space |= {"weights": weight * weights, "scale": scale / (1 + weight)}
        return space, np.array(refined)

    def _refined(self, refinement: Plain, points: np.ndarray, logits: np.ndarray) -> np.ndarray:
        clusters = _with_ones(refinement, points) @ refinement["weights"]
        return np.asarray(refinement["scale"] * (logits + clusters))


def _surest(logits: np.ndarray, share: float) -> np.ndarray:
    """The surest share of each predicted class, so that easy classes do not take over."""
    predicted, confidence = logits.argmax(axis=1), softmax(logits).max(axis=1)
    chosen = np.zeros(len(logits), bool)
    for label in np.unique(predicted):
        own = predicted == label
        chosen[own] = confidence[own] >= np.quantile(confidence[own], 1 - share)
    return chosen


@dataclass(kw_only=True, eq=False, repr=False)
class SelfTraining(Refinement):
    """Each round fits kernel ridge to the target's labels and a growing share of predictions."""

    rounds: int = parameter("int", 3, "Rounds", "The last takes 60% of the rows.", low=1, high=20)

    def _refine(self, fit: Fit, field: Field) -> tuple[Plain, np.ndarray]:
        task, trust = fit.task, self._trust(fit)
        labelled = len(task.labelled_target_rows)
        others = np.random.default_rng(0).permutation(np.arange(labelled, len(field.rows)))
        used = np.concatenate([np.arange(labelled), np.sort(others[:_SELF_TRAINING_ROWS])])
        points = fit.view.features[field.rows[used]]
        kernel = Kernel("rbf", float(self.gamma)).between(points, points)
        refined, model = [], dict[str, object](gamma=float(self.gamma))
        for fold, anchor in zip(task.fits, field.logits[:, used], strict=True):
            (known, labels), logits = _known_rows(fit, fold), anchor
            for done in range(1, self.rounds + 1):
                chosen, guesses = _surest(logits, 0.6 * done / self.rounds), logits.argmax(axis=1)
                chosen[known], guesses[known] = True, labels
                factor = cholesky(kernel[chosen][:, chosen], self.ridge)
                weights = factor.solve(class_targets(guesses[chosen], len(task.classes)))
                weights *= trust * scale_of(kernel[:, chosen] @ weights)
                logits = (anchor + kernel[:, chosen] @ weights) / (1 + trust)
            scale = scale_of(logits)
            refined.append(scale * logits)
            model |= {"rows": points[chosen], "coefficients": weights, "scale": scale / (1 + trust)}
        return model, np.array(refined)

    def _refined(self, refinement: Plain, points: np.ndarray, logits: np.ndarray) -> np.ndarray:
        return np.asarray(refinement["scale"] * (logits + ridge_logits(refinement, points)))
