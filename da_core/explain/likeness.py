"""Rows that are alike: the crowds that only the target has, and the clusters of all rows.

Both come from one Ward tree on a sample, and both extend to every row by the nearest centre. No
target label is used, unless there is no source.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from da_core.methods.numerics.neighbours import nearest
from da_core.methods.numerics.source_cache import remembered
from da_core.methods.numerics.view import principal_axes
from da_core.task.preprocessing import Scaling, apply_scaling, fit_scaling, resolve_steps
from da_core.task.task import Task

_ROWS_A_SIDE, _DIMENSIONS, _NEIGHBOURS, _LEAST_ROWS = 1_500, 96, 5, 10
# A crowd's share of the known rows is at most this part of its share of the others.
_MOST_KNOWN = 0.25
# For all nodes together. Few of them come near it, so false crowds are far rarer than this.
_RISK = 0.15
# More is the shift itself. Under a general shift, less is a quirk of style.
_MOST_SHARE, _LEAST_SHIFTED_SHARE = 0.6, 0.06
# The cosine from which two sets of rows are one crowd.
_SAME = 0.4
# The part of the usual likeness to a class under which a crowd is new, and resembles no class.
_NEW, _CLASSLESS = 0.5, 0.45
# Under this usual likeness, for two classes and for more, it says nothing.
_LEAST_USUAL = (0.6, 0.3)
_APART, _CLUSTERS = 0.3, (4, 12)
_ROWS_AT_ONCE = 10_000


def _unit(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(1e-9))


def _centres(points: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.array([points[codes == code].mean(axis=0) for code in np.unique(codes)])


def in_file_order(task: Task, is_wanted: np.ndarray, most: int) -> np.ndarray:
    """A random `most` of the wanted rows, the same whichever of them have a label."""
    order = np.lexsort((task.positions, task.domains))
    rows = order[is_wanted[order]]
    return np.asarray(rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:most])])


@dataclass(frozen=True)
class _Placing:
    """From features to points of unit length, in which rows of one class lie close together."""

    scaling: list[Scaling]
    # [domain, feature]
    means: np.ndarray
    axes: np.ndarray

    def __call__(self, features: np.ndarray, domains: np.ndarray) -> np.ndarray:
        return _unit((apply_scaling(self.scaling, features) - self.means[domains]) @ self.axes)


@dataclass(frozen=True)
class _Shape:
    """What a sample shows. Each crowd has a centre, and the least cosine of its rows with that."""

    placing: _Placing
    mixing: float
    classes: np.ndarray
    clusters: list[np.ndarray]
    crowds: np.ndarray
    reaches: np.ndarray
    is_classless: np.ndarray


def _mixing(points: np.ndarray, is_known: np.ndarray) -> float:
    """1 where the other rows have as many known neighbours as chance gives, and 0 for none."""
    around = nearest(points[~is_known][:500], points, 11)[0][:, 1:]
    return min(1.0, float(is_known[around].mean() / is_known.mean()))


def _placing(
    features: np.ndarray, domains: np.ndarray, labels: np.ndarray, steps: str
) -> tuple[_Placing, float]:
    """Each domain is centred by itself only where that brings the domains together."""
    scaled, scaling = fit_scaling(features, 0 * domains, resolve_steps(steps, features))
    is_known, apart = labels >= 0, np.zeros((domains.max() + 1, scaled.shape[1]), np.float32)
    apart[np.unique(domains)] = _centres(scaled, domains)
    axes = principal_axes(scaled, _DIMENSIONS)[0]
    mixed = [_mixing(_unit((scaled - own[domains]) @ axes), is_known) for own in (0 * apart, apart)]
    means = apart if mixed[1] > 1.2 * mixed[0] or mixed[0] < 0.1 else 0 * apart
    # Directions in which the rows of a class differ, such as their phrasing, count for less.
    known = _unit((scaled - means[domains]) @ axes)[is_known]
    codes = np.unique(labels[is_known], return_inverse=True)[1]
    within = known - _centres(known, codes)[codes]
    variances, directions = np.linalg.eigh(within.T @ within / len(within))
    # From few rows, those directions would be their own quirks.
    damping = max(1, 3 * len(variances) / len(within)) * variances.mean() + 1e-6
    axes = axes @ (directions / np.sqrt(variances + damping))
    return _Placing(scaling, means, axes.astype(np.float32)), max(mixed)


class _Tree:
    def __init__(self, points: np.ndarray) -> None:
        from scipy.cluster.hierarchy import linkage  # slow to import
        from scipy.spatial.distance import squareform

        smooth = _unit(points[nearest(points, points, _NEIGHBOURS)[0]].mean(axis=1))
        distances = np.sqrt(np.maximum(0, 2 - 2 * smooth @ smooth.T))
        self.links, self._points = linkage(squareform(distances, checks=False), "ward"), points
        self.nodes = [np.array([row]) for row in range(len(points))]
        for one, other in self.links[:, :2].astype(int):
            self.nodes.append(np.concatenate([self.nodes[one], self.nodes[other]]))

    def centre(self, rows: np.ndarray) -> np.ndarray:
        return _unit(self._points[rows].mean(axis=0))

    def pieces(self, node: int) -> Iterator[np.ndarray]:
        """Its rows, cut where its two halves are unlike."""
        halves = self.links[node - len(self._points), :2].astype(int)
        one, other = (self.nodes[half] for half in halves)
        if min(len(one), len(other)) < _LEAST_ROWS or self.centre(one) @ self.centre(other) > _SAME:
            yield self.nodes[node]
        else:
            for half in halves:
                yield from self.pieces(half)

    def clusters(self, count: int) -> np.ndarray:
        from scipy.cluster.hierarchy import fcluster

        return _unit(_centres(self._points, fcluster(self.links, count, "maxclust")))


def _seeds(tree: _Tree, is_known: np.ndarray) -> Iterator[np.ndarray]:
    """The other rows of the nodes that have too few known rows for chance, and do not overlap."""
    from scipy.special import bdtr

    sizes = np.array([len(rows) for rows in tree.nodes])
    known = np.array([is_known[rows].sum() for rows in tree.nodes])
    share, known_share = (sizes - known) / (~is_known).sum(), known / is_known.sum()
    is_crowd = (known_share <= _MOST_KNOWN * share) & (share < _MOST_SHARE) & (sizes >= _LEAST_ROWS)
    is_crowd &= bdtr(known, sizes, is_known.mean()) < _RISK * _LEAST_ROWS / len(is_known)
    is_taken, nodes = np.zeros(len(is_known), bool), np.flatnonzero(is_crowd)
    for node in nodes[np.argsort((3 * known_share - share)[nodes], kind="stable")]:
        if not is_taken[tree.nodes[node]].any():
            is_taken[tree.nodes[node]] = True
            yield from (rows[~is_known[rows]] for rows in tree.pieces(node))


def _joined(tree: _Tree, seeds: list[np.ndarray]) -> list[np.ndarray]:
    while seeds[1:]:
        centres = np.array(list(map(tree.centre, seeds)))
        cosines = np.triu(centres @ centres.T, 1)
        if cosines.max() < _SAME:
            break
        one, other = np.unravel_index(cosines.argmax(), cosines.shape)
        seeds[one] = np.concatenate([seeds[one], seeds.pop(other)])
    return seeds


def _reach(cosines: np.ndarray, is_known: np.ndarray, floor: float) -> float:
    """The cosine down to which a crowd gains other rows far faster than known ones."""
    order = np.argsort(-cosines)
    gains = np.where(is_known, -2 / is_known.sum(), 1 / (~is_known).sum()) * (cosines > floor)
    return float(cosines[order][np.cumsum(gains[order]).argmax()]) - 1e-4


def _shape(features: np.ndarray, domains: np.ndarray, labels: np.ndarray, steps: str) -> _Shape:
    """`labels` is -1 for the rows among which crowds are looked for."""
    placing, mixing = _placing(features, domains, labels, steps)
    points, is_known = placing(features, domains), labels >= 0
    tree, others = _Tree(points), points[~is_known]
    classes = _unit(_centres(points[is_known], labels[is_known]))
    around = _unit(others[nearest(others[:500], others, 15)[0]].mean(axis=1))
    usual = float(np.median((around @ classes.T).max(axis=1)))
    tells = len(classes) > 1 and usual >= _LEAST_USUAL[len(classes) > 2]

    def is_unlike(rows: np.ndarray, part: float) -> bool:
        """Under a general shift, every known class is a crowd too, in its new style."""
        return bool((classes @ tree.centre(rows)).max() < part * usual)

    seeds = [rows for rows in _seeds(tree, is_known) if len(rows)]
    seeds = _joined(tree, [rows for rows in seeds if is_unlike(rows, _NEW + 2 * mixing**4)])
    seeds = [own for own in seeds if len(own) >= _LEAST_SHIFTED_SHARE * (1 - mixing) * len(others)]
    crowds = np.array(list(map(tree.centre, seeds))).reshape(len(seeds), points.shape[1])
    cosines, reaches = points @ np.vstack([crowds, classes]).T, []
    for place, rows in enumerate(seeds):
        own = np.where(cosines.argmax(axis=1) == place, cosines[:, place], -1)
        reaches.append(_reach(own, is_known, np.median(cosines[rows, place]) / 3))
    is_classless = [tells and is_unlike(rows, _CLASSLESS + 0.3 * mixing**2) for rows in seeds]
    clusters = [tree.clusters(count) for count in _CLUSTERS]
    return _Shape(
        placing, mixing, classes, clusters, crowds, np.array(reaches), np.array(is_classless, bool)
    )


@dataclass(frozen=True)
class Crowd:
    """A mask of the task's rows."""

    mask: np.ndarray
    resembles_no_class: bool


class Likeness:
    """The known rows are the sources'; or, with no source, those that have a label."""

    def __init__(self, task: Task) -> None:
        self._task, self._shape = task, None
        is_known = np.arange(len(task.features)) < (task.n_source_rows or len(task.labels))
        known, others = (in_file_order(task, own, _ROWS_A_SIDE) for own in (is_known, ~is_known))
        if min(len(known), len(others)) < _LEAST_ROWS or not task.features.shape[1]:
            return
        rows = np.concatenate([known, others])
        labels = np.concatenate([task.labels[known], np.full(len(others), -1)])
        sample = task.features[rows], task.domains[rows], labels
        digest = hashlib.sha1(b"".join(own.tobytes() for own in sample), usedforsecurity=False)
        key = _shape, digest.digest(), task.preprocessing
        self._shape = remembered(key, partial(_shape, *sample, task.preprocessing))

    @property
    def is_apart(self) -> bool:
        """Whether the target as a whole lies apart from the sources."""
        return self._shape is not None and self._shape.mixing < _APART

    @cached_property
    def points(self) -> np.ndarray:
        """Of unit length, for each row of the task."""
        task = self._task
        if self._shape is None:
            return np.zeros((len(task.features), 1), np.float32)
        means = self._shape.placing.means
        # A source of a few rows may be in no sample.
        domains = np.minimum(task.domains, len(means) - 1)
        parts = [slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(domains), _ROWS_AT_ONCE)]
        return np.vstack([self._shape.placing(task.features[own], domains[own]) for own in parts])

    @cached_property
    def crowds(self) -> list[Crowd]:
        """The largest first."""
        if (shape := self._shape) is None or not len(shape.crowds):
            return []
        cosines = self.points @ np.vstack([shape.crowds, shape.classes]).T
        closest = cosines.argmax(axis=1)
        crowds = [
            Crowd((closest == place) & (cosines[:, place] >= reach), bool(is_classless))
            for place, (reach, is_classless) in enumerate(
                zip(shape.reaches, shape.is_classless, strict=True)
            )
        ]
        sizes = {id(crowd): crowd.mask[self._task.target_rows].sum() for crowd in crowds}
        large = [crowd for crowd in crowds if sizes[id(crowd)] >= _LEAST_ROWS * 0.8]
        return sorted(large, key=lambda crowd: -sizes[id(crowd)])

    @cached_property
    def unlabelled_crowds(self) -> list[Crowd]:
        """Those that resemble no class and that the target's labels avoid: one may be missing."""
        if self._shape is None or not self._shape.is_classless.any():
            return []
        task, labelled = self._task, self._task.labelled_target_rows
        # A single label names a class that the sources lack.
        is_news = ~np.isin(task.labels[labelled], task.labels[: task.n_source_rows])
        return [
            crowd
            for crowd in self.crowds
            if crowd.resembles_no_class
            and crowd.mask[labelled].sum()
            <= crowd.mask[task.target_rows].mean() * len(labelled) / 2
            and not (task.sources and (crowd.mask[labelled] & is_news).any())
        ]

    @cached_property
    def clusters(self) -> list[np.ndarray]:
        """Each row's cluster: among a few large ones, and among more small ones."""
        levels = [] if self._shape is None else self._shape.clusters
        return [(self.points @ centres.T).argmax(axis=1) for centres in levels]

    def typical(self, rows: np.ndarray) -> np.ndarray:
        """These rows, the nearest to their centre first."""
        if not len(rows):
            return rows
        points = self.points[rows]
        return np.asarray(rows[np.argsort(-points @ points.mean(axis=0), kind="stable")])
