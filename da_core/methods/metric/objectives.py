"""Losses and their gradients. A projection is features x dimensions, so d(a, b) = |(a - b) W|^2.

Every array may have leading axes, which hold independent problems that are solved together.
"""

import numpy as np

from da_core.methods.numerics.kernels import squared_lengths
from da_core.methods.numerics.linalg import softmax

ABSENT = -1e9  # the log weight of a centroid that has no rows


def centroid_logits(
    points: np.ndarray, centroids: np.ndarray, log_weights: np.ndarray
) -> np.ndarray:
    """ln w_j - d(x, mu_j) / 2 for projected rows and centroids, up to a constant for each row."""
    offsets = log_weights - squared_lengths(centroids) / 2
    return np.asarray(points @ centroids.swapaxes(-1, -2) + offsets[..., None, :])


def centroid_probabilities(
    points: np.ndarray, centroids: np.ndarray, log_weights: np.ndarray, n_classes: int
) -> np.ndarray:
    """p(c | x), where centroid j is of class j mod n_classes."""
    memberships = softmax(centroid_logits(points, centroids, log_weights))
    return np.asarray(
        memberships.reshape(
            *memberships.shape[:-1], memberships.shape[-1] // n_classes, n_classes
        ).sum(axis=-2)
    )


def centroid_loss(
    projection: np.ndarray, points: np.ndarray, log_weights: np.ndarray, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean of -ln p(y | x) and its gradient: NCM with a centroid a class, NCMC with several.

    `points` is the batch followed by the centroids, and `own[i, j]` says that centroid j is of
    row i's class. With z = x - mu_j, the gradient is sum_j (q_j - p_j) z z^T W, which is
    gathered here into one coefficient row for each point, so z z^T is never formed.
    """
    size = own.shape[-2]
    projected = points @ projection
    batch, centroids = projected[..., :size, :], projected[..., size:, :]
    logits = centroid_logits(batch, centroids, log_weights)
    logits -= logits.max(axis=-1, keepdims=True)
    own_logits = np.where(own, logits, np.float32(ABSENT))
    own_best = own_logits.max(axis=-1, keepdims=True)
    # The floor keeps denormal numbers, which are very slow, out of the products.
    overall = np.exp(np.maximum(logits, -30))
    within = np.exp(np.maximum(own_logits - own_best, -30))
    overall_sum = overall.sum(axis=-1, keepdims=True)
    within_sum = within.sum(axis=-1, keepdims=True)
    loss = (np.log(overall_sum / within_sum) - own_best).mean(axis=(-2, -1))
    pull = (within / within_sum - overall / overall_sum) / size
    for_centroids = pull.sum(axis=-2)[..., None] * centroids - pull.swapaxes(-1, -2) @ batch
    coefficients = np.concatenate([-pull @ centroids, for_centroids], axis=-2)
    return loss, points.swapaxes(-1, -2) @ coefficients


def triplet_loss(
    projection: np.ndarray, queries: np.ndarray, positives: np.ndarray, negatives: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean of max(0, 1 + d(q, p) - d(q, n)) and its gradient: the KNN objective."""
    count = positives.shape[-2]
    gaps = np.concatenate([queries - positives, queries - negatives], axis=-2)
    projected = gaps @ projection
    distances = squared_lengths(projected)
    hinge = np.maximum(0, 1 + distances[..., :count] - distances[..., count:])
    active = (hinge > 0).astype(projection.dtype) * (2 / count)
    projected *= np.concatenate([active, -active], axis=-1)[..., None]
    return hinge.mean(axis=-1), gaps.swapaxes(-1, -2) @ projected
