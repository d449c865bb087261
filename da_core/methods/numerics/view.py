"""A task after preprocessing, with the costly things that methods share."""

import hashlib
import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from da_core.methods.numerics.source_cache import forget_sources, remembered
from da_core.support.thinning import at_most
from da_core.task.preprocessing import AS_GIVEN, Scaling, fit_scaling, resolve_steps
from da_core.task.task import Task

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")

# auto uses up to three preprocessings.
_MOST_VIEWS, _CACHED_BYTES = 3, 2**29
# A category of many values would drown the other columns, so it counts as a few.
_MANY_LEVELS, _WORTH_COLUMNS = 50, 3
# The leading axes are steady on a sample. Past this side, a randomised SVD is faster.
_PCA_ROWS = 10_000
_EXACT_PCA_SIDE = 1_200


def stratified_sample(groups: np.ndarray, most: int) -> np.ndarray:
    """Sorted positions of at most `most` rows. Small groups are kept whole where possible."""
    if len(groups) <= most:
        return np.arange(len(groups))
    shuffled = np.random.default_rng(0).permutation(len(groups))
    order = shuffled[np.argsort(groups[shuffled], kind="stable")]
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    rank = np.arange(len(groups)) - np.repeat(starts, sizes)
    # The first few rows of every group go first; after that, groups keep their proportions.
    priority = np.where(rank < 3, -1, rank / np.repeat(sizes, sizes))
    return np.sort(order[np.argsort(priority, kind="stable")[:most]])


def principal_axes(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading axes of centred rows, as columns, and the variance along each."""
    points = at_most(points, _PCA_ROWS)
    count = min(count, *points.shape)
    if 2 * count < len(points) < min(points.shape[1], _EXACT_PCA_SIDE):  # the smaller side will do
        variances, mixtures = np.linalg.eigh(points @ points.T / len(points))
        variances, axes = variances[::-1][:count], points.T @ mixtures[:, ::-1][:, :count]
        is_real = variances > 1e-6 * variances[0]
        axes *= is_real / (np.linalg.norm(axes, axis=0) + 1e-30)
    elif points.shape[1] <= _EXACT_PCA_SIDE:
        variances, axes = np.linalg.eigh(points.T @ points / len(points))
        variances, axes = variances[::-1][:count], axes[:, ::-1][:, :count]
    else:
        from sklearn.utils.extmath import randomized_svd

        _, singular, transposed = randomized_svd(points, count, n_iter=3, random_state=0)
        variances, axes = singular**2 / len(points), transposed.T
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)])
    return np.ascontiguousarray(axes * signs, np.float32), np.maximum(variances, 0)


def _digest(*arrays: np.ndarray) -> tuple[object, ...]:
    digest = hashlib.sha1(usedforsecurity=False)
    for values in arrays:
        digest.update(np.ascontiguousarray(values).ravel().data)
    return digest.digest(), *((values.shape, values.dtype) for values in arrays)


# By rows and steps. After a new label, the last task's view is mostly still there to copy from.
_latest_views: "weakref.WeakValueDictionary[Hashable, View]" = weakref.WeakValueDictionary()


class View:
    """`features` are the task's, scaled. What is costly to derive from them is computed once."""

    features: np.ndarray
    scaling: list[Scaling]

    def __init__(self, task: Task, steps: list[str]) -> None:
        self.is_as_given = steps == [AS_GIVEN]
        damping = np.ones(task.features.shape[1], np.float32)
        for start, end in task.categories:
            if end - start > _MANY_LEVELS:
                damping[start:end] = np.sqrt(_WORTH_COLUMNS / (end - start))
        # Scaled in the file's order, so that a new label changes no row by so much as a rounding.
        order, target = np.lexsort((task.positions, task.domains)), task.target_rows
        ordered = task.features[order]
        key = _digest(ordered, task.domains, damping), *steps
        if (twin := _latest_views.get(key)) is None:
            self.features, self.scaling = fit_scaling(ordered, task.domains, steps, damping)
        else:
            self.features, self.scaling = twin.features[twin.file_order], twin.scaling
        self.features[order[target]] = self.features[target].copy()
        self.file_order: np.ndarray = order
        # Without its raw features, so that a cluster receives each row once.
        self.task = replace(task, features=np.empty((len(task.features), 0), np.float32))
        self.__setstate__({})
        _latest_views[key] = self

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._lock = threading.RLock()
        self._shared: dict[Hashable, Any] = {}

    def once(
        self,
        compute: Callable[Concatenate["View", Arguments], Value],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Value:
        """`compute(view, *arguments)`, kept for every later fit on this view."""
        key = compute, arguments, *named.items()
        with self._lock:
            if key not in self._shared:
                self._shared[key] = compute(self, *arguments, **named)
            return self._shared[key]

    def forget(self, compute: Callable[..., object], *arguments: Hashable) -> None:
        """Drop what `once` has kept of this call."""
        self._shared.pop((compute, arguments), None)

    def once_for_sources(
        self,
        compute: Callable[Concatenate["View", Arguments], Value],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Value:
        """The same for what reads the sources alone, kept for any view with equal sources."""
        key = self.once(_source_digest), compute, arguments, *named.items()
        return remembered(key, lambda: compute(self, *arguments, **named))

    def source_rows(self, sources: Sequence[int], most: int | None = None) -> np.ndarray:
        """The rows of these sources, sampled by source and class if there are more than `most`."""
        task = self.task
        rows = np.flatnonzero(np.isin(task.domains, sources))
        groups = task.domains[rows] * len(task.classes) + task.labels[rows]
        return rows if most is None else rows[stratified_sample(groups, most)]

    def principal_axes(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        return self.once(_leading_axes, count)


def _source_digest(view: View) -> tuple[object, ...]:
    task = view.task
    sources = (own[: task.n_source_rows] for own in (view.features, task.labels, task.domains))
    return _digest(*sources), len(task.classes), task.categories, view.is_as_given


def _leading_axes(view: View, count: int) -> tuple[np.ndarray, np.ndarray]:
    return principal_axes(view.features, count)


# Each task's latest views, by their steps. They go when the task does.
_views: weakref.WeakKeyDictionary[Task, dict[tuple[str, ...], View]] = weakref.WeakKeyDictionary()
_steps: weakref.WeakKeyDictionary[Task, dict[str, list[str]]] = weakref.WeakKeyDictionary()


def forget_views(task: Task) -> None:
    _views.pop(task, None)
    forget_sources()


def view_of(task: Task, preprocessing: str | None = None) -> View:
    """The task under its own preprocessing or another, in which 'auto' may be one of the steps."""
    wanted, known = preprocessing or task.preprocessing, _steps.setdefault(task, {})
    steps = known[wanted] = known.get(wanted) or resolve_steps(wanted, task.features)
    views = _views.setdefault(task, {})
    view = views.pop(tuple(steps), None)
    room = max(1, min(_MOST_VIEWS, _CACHED_BYTES // max(1, task.features.nbytes)))
    for oldest in list(views)[: max(0, len(views) + 1 - room)]:
        views.pop(oldest, None)
    view = views[tuple(steps)] = view or View(task, steps)
    return view
