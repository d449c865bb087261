"""Fitted trees as plain arrays, so that they need no pickle and no library to predict."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from da_core.methods.base import Plain

_CELLS_AT_A_TIME = 2**20


def pack(
    trees: Sequence[Any], values: Sequence[np.ndarray], columns: np.ndarray | None = None
) -> Plain:
    """`trees` are scikit-learn's `tree_` objects, and `values` their (nodes, classes) outputs.

    `columns` says which column each of the trees' own inputs was.
    """
    starts = np.cumsum([0, *(tree.node_count for tree in trees)])[:-1]

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees])

    is_leaf, offsets = joined("children_left") < 0, np.repeat(starts, [t.node_count for t in trees])
    exact, feature = joined("threshold"), np.maximum(joined("feature"), 0)
    # Rounded down, so that a 32-bit value compares with it as with the exact threshold.
    threshold = exact.astype(np.float32)
    threshold = np.where(threshold > exact, np.nextafter(threshold, np.float32(-np.inf)), threshold)
    return {
        "roots": starts.astype(np.int32),
        "feature": np.where(is_leaf, -1, feature if columns is None else columns[feature]).astype(
            np.int32
        ),
        "threshold": threshold,
        "missing_goes_left": joined("missing_go_to_left").astype(bool),
        # A leaf's left entry is its row in `values`.
        "left": np.where(is_leaf, np.cumsum(is_leaf) - 1, joined("children_left") + offsets).astype(
            np.int32
        ),
        "right": (joined("children_right") + offsets).astype(np.int32),
        "values": np.concatenate(values)[is_leaf].astype(np.float16),
    }


def _sum_part(packed: Plain, features: np.ndarray) -> np.ndarray:
    count = len(packed["roots"])
    nodes = np.tile(packed["roots"], len(features))
    moving = np.flatnonzero(packed["feature"][nodes] >= 0)
    while len(moving):
        at = nodes[moving]
        cells = features[moving // count, packed["feature"][at]]
        goes_left = (cells <= packed["threshold"][at]) | (
            np.isnan(cells) & packed["missing_goes_left"][at]
        )
        nodes[moving] = at = np.where(goes_left, packed["left"][at], packed["right"][at])
        moving = moving[packed["feature"][at] >= 0]
    leaves = packed["values"][packed["left"][nodes]].astype(np.float32)
    return np.asarray(leaves.reshape(len(features), count, -1).sum(axis=1, dtype=float))


def total(packed: Plain, features: np.ndarray) -> np.ndarray:
    """The sum of the trees' outputs, (rows, classes)."""
    step = max(1, _CELLS_AT_A_TIME // (len(packed["roots"]) * packed["values"].shape[1]))
    return np.concatenate(
        [_sum_part(packed, features[i : i + step]) for i in range(0, len(features), step)]
    )
