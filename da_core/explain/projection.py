"""Rows in a few dimensions."""

from dataclasses import dataclass

import numpy as np

from da_core.explain.sample import Sample
from da_core.methods.cross import scaled_apart
from da_core.methods.member import Member
from da_core.methods.metric.estimator import MetricLearning
from da_core.methods.numerics.view import principal_axes, view_of

COMPONENTS, ALIGNED = 10, "aligned"


@dataclass(frozen=True)
class Projection:
    """At least three coordinates a row; for PCA, also each axis's share of the variance."""

    coordinates: np.ndarray
    explained: np.ndarray | None = None


def space_rows(sample: Sample, space: str | Member) -> np.ndarray:
    """Centred rows, 'raw', 'preprocessed' or 'aligned', or in the space that a member learned."""
    if space == ALIGNED:
        return scaled_apart(sample.task)
    if isinstance(space, str):
        return view_of(sample.task, "none" if space == "raw" else None).features
    estimator = space.estimator
    assert isinstance(estimator, MetricLearning)
    return np.asarray(
        view_of(sample.task, estimator.preprocessing).features @ estimator.projection_
    )


def _padded(values: np.ndarray) -> np.ndarray:
    missing = max(0, 3 - values.shape[-1])
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, missing)])


def pca(points: np.ndarray) -> Projection:
    axes, variances = principal_axes(points, COMPONENTS)
    total = float(np.einsum("ij,ij", points, points, dtype=float)) / len(points)
    return Projection(_padded(points @ axes), _padded(variances / (total or 1)))


def tsne(points: np.ndarray) -> Projection:
    from sklearn.manifold import TSNE  # slow to import, and only used on request

    reduced = points @ principal_axes(points, 50)[0]
    start = pca(points).coordinates[:, :2]
    model = TSNE(
        perplexity=min(30, (len(points) - 1) / 3),
        init=start / (start[:, 0].std() + 1e-12) * 1e-4,
        max_iter=500,
        angle=0.7,
        random_state=0,
    )
    return Projection(_padded(model.fit_transform(_padded(reduced))))


def class_moves(sample: Sample, coordinates: np.ndarray) -> dict[int, np.ndarray]:
    """For each class, its mean over the sources and its mean over the labelled target rows."""
    in_source = np.arange(len(coordinates)) < sample.task.n_source_rows
    moves = {}
    for label in range(len(sample.task.classes)):
        ends = [(sample.classes == label) & side for side in (in_source, ~in_source)]
        if all(end.any() for end in ends):
            moves[label] = np.array([coordinates[end].mean(axis=0) for end in ends])
    return moves
