"""Columns that give the label away."""

import numpy as np

from da_core.dataset.dataset import Dataset
from da_core.support.thinning import about

# A sample shows a leak, but a class of fewer rows agrees with any column by chance.
_MOST_ROWS, _LEAST_ROWS = 2_000, 5
# Short of 1, as leaked columns have slips too. An honest single column seldom comes close.
_GIVES_AWAY = 0.95
# A column may be filled in for a few rows whose outcome is already known.
_MOSTLY = 0.9


def label_agreement(values: np.ndarray, labels: np.ndarray) -> float:
    """The balanced accuracy of taking each row's label from the row with the next value."""
    order = np.random.default_rng(0).permutation(len(values))
    sorted_labels = labels[order[np.argsort(values[order], kind="stable")]]
    right, own = sorted_labels[:-1] == sorted_labels[1:], sorted_labels[:-1]
    classes, codes, sizes = np.unique(own, return_inverse=True, return_counts=True)
    # The last row of each class's run is forgiven.
    recalls = np.minimum(1, (np.bincount(codes, right) + 1) / sizes)[sizes >= _LEAST_ROWS]
    return float(recalls.mean()) if len(recalls) > 1 else 0.0


def column_codes(dataset: Dataset, features: np.ndarray, name: str) -> np.ndarray:
    """A column's numbers, or a category's position; NaN where it is blank or unknown."""
    block = features[:, dataset.schema.spans[name]]
    if name not in dataset.schema.categories:
        return block[:, 0]
    return np.where(block.any(axis=1), block.argmax(axis=1), np.nan)


def gives_label_away(dataset: Dataset, name: str) -> bool:
    values, labels = [], []
    for domain in dataset.domains:
        rows = np.flatnonzero(domain.labelled)
        rows = about(rows, _MOST_ROWS)
        values.append(column_codes(dataset, domain.features[rows], name))
        labels.append(domain.labels[rows])
    return label_agreement(np.concatenate(values), np.concatenate(labels)) >= _GIVES_AWAY


def useless_leaks(dataset: Dataset) -> list[str]:
    """Columns that give the label away, and hold nothing on the rows to predict."""
    waiting = [d.features[np.flatnonzero(~d.labelled)[:_MOST_ROWS]] for d in dataset.domains]
    features = max(waiting, key=len)
    if len(features) < _LEAST_ROWS or len(dataset.schema.inputs) < 2:
        return []

    def is_empty(name: str) -> bool:
        values = column_codes(dataset, features, name)
        filled = values[~np.isnan(values)]
        # With few rows, one value throughout may be one class throughout.
        return len(filled) < (1 - _MOSTLY) * len(values) or (
            len(filled) >= 20 and np.ptp(filled) == 0
        )

    leaks = [
        name
        for name in dataset.schema.columns
        if is_empty(name) and gives_label_away(dataset, name)
    ]
    return leaks if len(leaks) < len(dataset.schema.inputs) else []
