"""Fitted trees as plain arrays, so that they need no pickle and no library to predict."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from da_core.methods.base import Plain

# Few enough, and through few enough trees, to stay in the processor's cache.
_WALKS_AT_A_TIME = 2**15
# Setting finished walks aside costs more than a step.
_STEPS_A_CHECK = 5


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


def total(packed: Plain, features: np.ndarray) -> np.ndarray:
    """The sum of the trees' outputs, (rows, classes)."""
    is_leaf, own = packed["feature"] < 0, np.arange(len(packed["feature"]))
    # A leaf leads to itself, so that all walks can take several steps between checks.
    children = np.where(
        is_leaf[:, None], own[:, None], np.column_stack([packed["right"], packed["left"]])
    ).ravel()
    columns = np.maximum(packed["feature"], 0).astype(np.intp)
    values = packed["values"].astype(np.float32)
    cells, has_gaps = np.ascontiguousarray(features).ravel(), bool(np.isnan(features).any())
    sums = np.zeros((len(features), values.shape[1]))
    firsts = np.arange(len(features)) * features.shape[1]
    count = max(1, _WALKS_AT_A_TIME // max(1, len(features)))
    for start in range(0, len(packed["roots"]), count):
        roots = packed["roots"][start : start + count].astype(np.intp)
        ends = at = np.repeat(roots, len(features))
        moving, offsets = np.arange(len(at)), np.tile(firsts, len(roots))
        while len(moving):
            for _ in range(_STEPS_A_CHECK):
                seen = cells.take(offsets + columns.take(at))
                goes_left = seen <= packed["threshold"].take(at)
                if has_gaps:
                    goes_left |= np.isnan(seen) & packed["missing_goes_left"].take(at)
                at = children.take(2 * at + goes_left)
            ends[moving] = at
            going_on = np.flatnonzero(~is_leaf.take(at))
            moving, at, offsets = moving.take(going_on), at.take(going_on), offsets.take(going_on)
        leaves = values.take(packed["left"].take(ends), axis=0)
        sums += leaves.reshape(len(roots), *sums.shape).sum(axis=0)
    return sums
