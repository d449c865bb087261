"""A task as trees take it, and what the sources say about its columns and about each other."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from da_core.evaluation.choice import log_likelihood
from da_core.methods.base import Plain
from da_core.methods.combinations import Combination
from da_core.methods.numerics.linalg import softmax
from da_core.methods.numerics.view import View
from da_core.methods.trees.growing import grow_forest
from da_core.methods.trees.packed import total
from da_core.task.task import Task

# Every fold grows its own forest on these.
MOST_SOURCE_ROWS = 12_000
# These forests only rank columns and sources, so they can be small.
_ROWS_A_SOURCE, _TREES_A_SOURCE = 1_500, 30
# A category's class shares are pulled towards the overall ones by this many rows.
_CATEGORY_PRIOR = 20
# A few dozen labels should tilt the sources' weights, and no more.
_EVIDENCE_WEIGHT = 0.1


def _category_order(block: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """A number for each category, such that one cut parts those of unlike classes.

    It is the first principal component of their class shares (Coppersmith et al. 1999).
    """
    if not len(labels):  # with no source, they keep the order that they came in
        return np.arange(block.shape[1], dtype=np.float32)
    counts = block.T @ np.eye(n_classes, dtype=np.float32)[labels]
    overall, sizes = np.bincount(labels, minlength=n_classes) / len(labels), counts.sum(1)[:, None]
    gaps = (counts + _CATEGORY_PRIOR * overall) / (sizes + _CATEGORY_PRIOR) - overall
    axis = np.linalg.eigh(gaps.T @ (gaps * sizes))[1][:, -1]
    # Ranks, so that categories with equal shares can still be told apart.
    return np.argsort(np.argsort(gaps @ axis, kind="stable")).astype(np.float32)


def as_table(coding: Plain, features: np.ndarray) -> np.ndarray:
    """The numbers, then one column for each category; NaN where a value is missing."""
    columns = [features[:, coding["numbers"]]]
    for start, order in coding["categories"]:
        block = features[:, start : start + len(order)] > 0
        columns.append(np.where(block.any(axis=1), order[block.argmax(axis=1)], np.nan)[:, None])
    return np.hstack(columns, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class TreeTable:
    """`source_rows` are those to train on. No target label has gone into any of this."""

    task: Task
    coding: Plain
    features: np.ndarray
    source_rows: np.ndarray
    # Of each column, within the sources: what tells classes apart there likely does in the target.
    importance: np.ndarray
    # By source, what its own forest says of the labelled target rows.
    opinions: dict[int, np.ndarray]

    @classmethod
    def of(cls, view: View, sources: Combination) -> "TreeTable":
        task = view.task
        rows = view.source_rows(sources, MOST_SOURCE_ROWS)
        n_classes = len(view.task.classes)
        spans = task.categories if view.is_as_given else ()
        numbers = np.setdiff1d(
            np.arange(view.features.shape[1]), [c for a, b in spans for c in range(a, b)]
        )
        orders = [
            [a, _category_order(view.features[rows, a:b] > 0, task.labels[rows], n_classes)]
            for a, b in spans
        ]
        coding = {"numbers": numbers, "categories": orders}
        features, importances, opinions = as_table(coding, view.features), [], {}
        labelled = features[task.labelled_target_rows]
        for source in sources:
            own = view.source_rows([source], _ROWS_A_SOURCE)
            settings: dict[str, Any] = {
                "n_estimators": _TREES_A_SOURCE,
                "max_features": 0.3,
                "min_samples_leaf": 2,
            }
            forest, importance = grow_forest(
                features[own], task.labels[own], n_classes, random_state=0, **settings
            )
            importances.append(importance)
            opinions[source] = (
                total(forest, labelled) if len(labelled) else np.zeros((0, n_classes))
            )
        importance = np.mean(importances or [np.zeros(features.shape[1])], axis=0) + 1e-6
        return cls(task, coding, features, rows, importance / importance.sum(), opinions)

    def source_trust(self, fold: int | None) -> np.ndarray:
        """For each domain, by how well it predicts the fit's target labels."""
        seen, trust = self.task.target_training_rows(fold), np.ones(len(self.task.domain_names))
        labels = self.task.labels[seen]
        evidence = [
            log_likelihood(own[seen - self.task.n_source_rows], labels)
            for own in self.opinions.values()
        ]
        if evidence:
            shares = softmax(_EVIDENCE_WEIGHT * np.array(evidence))
            trust[list(self.opinions)] = shares * len(evidence) + 0.05
        return trust

    def weighted_rows(self, fold: int | None, target_share: float) -> tuple[np.ndarray, np.ndarray]:
        """A fit's training rows, and their weights, whose mean is 1."""
        seen = self.task.target_training_rows(fold)
        weights = self.source_trust(fold)[self.task.domains[self.source_rows]]
        # One label should not outweigh more than about a hundredth of the sources.
        share = max(min(target_share, len(seen) / 100), len(seen) / (len(seen) + len(weights)))
        own = np.full(len(seen), share / max(1, len(seen)))
        weights = np.concatenate([(1 - share) * weights / weights.sum(), own])
        return np.concatenate([self.source_rows, seen]), weights * len(weights)
