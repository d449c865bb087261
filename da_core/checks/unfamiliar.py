"""Target rows of a class that nobody labelled."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import pandas as pd

from da_core.methods.numerics.neighbours import nearest
from da_core.methods.numerics.view import view_of
from da_core.shift.sample import Sample
from da_core.support.findings import Finding, Fix, warning
from da_core.task.preprocessing import apply_scaling
from da_core.task.task import Task

# Averaged over neighbours, a crowd stands out and a stray row does not.
_NEIGHBOURS, _KNOWN_NEIGHBOURS, _LEAST_ROWS = 10, 3, 10
# Fewer rows are outliers, and more are the shift itself.
_LEAST_SHARE, _MOST_SHARE = 0.03, 0.6
# One bell curve, cut in two, scores 2.6, and a flat spread 3.5.
_LEAST_SEPARATION = 4.0
# The chance that a crowd of a known class would have got no label.
_SIGNIFICANCE = 0.1
# The same where nothing else sets the crowd apart, which bounds the rate of false warnings.
_SIGNIFICANCE_ALONE = 0.07
# The usual cosine with a class that rows must reach, for two classes and for more; and the part of
# it under which they resemble none; and the share of such rows that is a crowd.
_LEAST_LIKENESS, _UNLIKE, _LEAST_UNLIKE = (0.6, 0.35), 0.4, 0.05


def _split_point(values: np.ndarray) -> tuple[float, float]:
    """Otsu's threshold, and the gap between the two sides' means in their standard deviations."""
    ordered, sizes = np.sort(values), np.arange(1, len(values))
    below = np.cumsum(ordered)[:-1] / sizes
    above = (ordered.sum() - below * sizes) / sizes[::-1]
    between = sizes * sizes[::-1] * (above - below) ** 2 / len(values) ** 2
    best = between.argmax()
    within = np.sqrt(max(ordered.var() - between[best], 1e-12))
    return float(ordered[best : best + 2].mean()), float((above - below)[best] / within)


def _unit(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9))


def _likeness(task: Task, features: np.ndarray) -> np.ndarray:
    """For each target row, its neighbourhood's cosine with the closest class.

    Each domain is centred first, which takes most of the shift away.
    """
    means = np.array(
        [features[task.domains == d].mean(axis=0) for d in range(len(task.domain_names))]
    )
    points, sources = _unit(features - means[task.domains]), task.n_source_rows
    labels, target = task.labels, points[sources:]
    # The target's labels speak only for a class that the sources lack.
    rows = np.flatnonzero((np.arange(len(labels)) < sources) | ~np.isin(labels, labels[:sources]))
    classes = _unit(
        np.array([points[rows[labels[rows] == own]].mean(axis=0) for own in np.unique(labels)])
    )
    around = nearest(target, target, int(np.clip(len(target) // 25, _NEIGHBOURS, 40)))[0]
    smooth = _unit(reduce(np.add, (target[column] for column in around.T)))
    return np.asarray((smooth @ classes.T).max(axis=1)[around].mean(axis=1))


def _like_no_class(task: Task, features: np.ndarray) -> np.ndarray:
    """A mask of the unlabelled rows: a crowd that resembles no class, and that no label fell in."""
    labels, nothing = len(task.labelled_target_rows), np.zeros(len(task.unlabelled), bool)
    classes = len(np.unique(task.labels[: task.n_source_rows]))
    if classes < 2:
        return nothing
    likeness = _likeness(task, features)
    if (usual := np.median(likeness)) < _LEAST_LIKENESS[classes > 2]:
        return nothing
    is_unlike = likeness[labels:] < min(_UNLIKE * usual, likeness[:labels].min(initial=1))
    if is_unlike.mean() >= _LEAST_UNLIKE:
        return np.asarray(is_unlike)
    if not labels or classes == 2 or classes < len(np.unique(task.labels)):
        return nothing
    sources, target = np.split(features, [task.n_source_rows])
    distance = np.sqrt(nearest(target, sources, _KNOWN_NEIGHBOURS)[1]).mean(axis=1)
    distance = distance[nearest(target, target, _NEIGHBOURS + 1)[0]].mean(axis=1)
    oddness = distance / (distance.std() + 1e-9) - likeness / (likeness.std() + 1e-9)
    # Oddness does not use the target's labels, so random ones fall anywhere in its order.
    is_odder = oddness[labels:] > oddness[:labels].max()
    return is_odder if (1 - is_odder.mean()) ** labels < _SIGNIFICANCE_ALONE else nothing


class Unfamiliarity:
    """Measured on a sample of the task. Any row is then scored by its neighbours in that sample."""

    def __init__(self, sample: Sample) -> None:
        task, view = sample.task, view_of(sample.task)
        self._sample, self._scaling = sample, view.scaling
        known, self._waiting = np.split(view.features, [len(task.labels)])
        self.is_marked = np.zeros(len(self._waiting), bool)
        # Whether the marked rows lie apart from the rest, which leaves no other explanation.
        self.is_apart = False
        self._distance = np.zeros(len(self._waiting))
        if not len(self._waiting) or not len(known):
            return
        self._distance = np.sqrt(nearest(self._waiting, known, _KNOWN_NEIGHBOURS)[1]).mean(axis=1)
        if len(self._waiting) >= 3 * _LEAST_ROWS:
            if len(task.labelled_target_rows):  # without any, a crowd apart may only have shifted
                self._mark(task, known)
            self.is_apart = bool(self.is_marked.any())
            if not self.is_apart:
                is_unlike = _like_no_class(task, view.features)
                self.is_marked = is_unlike & (is_unlike.sum() >= _LEAST_ROWS)

    def _mark(self, task: Task, known: np.ndarray) -> None:
        """Rows that are far from all labels for how close they are to each other, as one crowd."""
        around, gaps = nearest(self._waiting, self._waiting, _NEIGHBOURS + 1)
        own = np.sqrt(gaps[:, 1:]).mean(axis=1)
        isolation = np.log(
            (self._distance[around].mean(axis=1) + 1e-6) / (own[around].mean(axis=1) + 1e-6)
        )
        cut, separation = _split_point(isolation)
        is_far = isolation > cut
        share, labelled = is_far.mean(), known[task.labelled_target_rows]
        if (
            separation < _LEAST_SEPARATION
            or is_far.sum() < _LEAST_ROWS
            or not _LEAST_SHARE <= share <= _MOST_SHARE
        ):
            return
        # A class that has only shifted would have had its part of the labels.
        within = (is_far[nearest(labelled, self._waiting, 5)[0]].mean(axis=1) > 0.5).sum()
        if not within and (1 - share) ** len(labelled) <= _SIGNIFICANCE:
            self.is_marked = is_far

    def scores(self, task: Task, probabilities: np.ndarray) -> np.ndarray:
        """From 0 to 1 for each unlabelled row of the whole task; above 0.5 if it is marked.

        It is the rank of a row's doubt plus that of its distance from the labelled rows,
        averaged over its neighbours.
        """
        if not len(probabilities):
            return np.zeros(0)
        places = self._sample.rows[len(self._sample.task.labels) :] - len(task.labels)
        signs = pd.DataFrame({"doubt": -probabilities[places].max(axis=1), "far": self._distance})
        ranks = signs.rank().mean(axis=1).to_numpy() / (len(places) + 1)
        points = apply_scaling(self._scaling, task.unlabelled)
        around = nearest(points, self._waiting, _NEIGHBOURS)[0]
        return np.asarray((ranks[around].mean(axis=1) + self.is_marked[around[:, 0]]) / 2)

    def findings(self, task: Task, ids: np.ndarray) -> Iterator[Finding]:
        if not self.is_marked.any():
            return
        small, share = self._sample.task, self.is_marked.mean()
        roughly = float(f"{share * len(task.unlabelled):.2g}")
        text = (
            f"About {roughly:,.0f} rows of '{task.target}' ({share:.0%}) are unlike any labelled "
            "row, and may be of a class that nobody has named. They are given a known class all "
            "the same, and the estimate does not cover them. Label a few of them, under a new name "
            "if need be."
        )
        rows = small.positions[small.unlabelled_rows][self.is_marked]
        yield warning("unfamiliar-rows", text, Fix("Label some of them", "label")).at(
            task.target, rows, ids
        )
