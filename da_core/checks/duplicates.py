"""Labelled target rows that are near-duplicates of each other."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.readers.table import as_text
from da_core.support.findings import Finding, Fix, warning
from da_core.support.text import counted
from da_core.task.groups import near_duplicates
from da_core.task.setup import Split

# Short of 1, as the groups that were found miss some pairs and join others by chance.
_EXPLAINS = 0.7


def _pairs(*codes: np.ndarray) -> float:
    sizes = pd.DataFrame(np.column_stack(codes)).value_counts()
    return float((sizes * (sizes - 1)).sum())


def _explaining_column(target: Domain, shown: np.ndarray, groups: np.ndarray) -> str | None:
    """The column that puts most nearly the same pairs of rows together, by their F1 score."""
    scores = {}
    for name, cells in target.cells.columns.items():
        if cells.dtype == object or (cells[shown] % 1 == 0).all():
            codes = pd.factorize(as_text(cells[shown]))[0]
            scores[name] = 2 * _pairs(codes, groups) / (_pairs(codes) + _pairs(groups))
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best is not None and scores[best] >= _EXPLAINS else None


def duplicate_findings(
    dataset: Dataset, target: Domain, split: Split, seed: int
) -> Iterator[Finding]:
    if dataset.schema.group is not None:
        return
    groups = (
        split.groups if split.groups is not None else near_duplicates(dataset, target, split.shown)
    )
    if groups is None:
        return
    has_twin, fix = np.bincount(groups)[groups] > 1, None
    text = (
        f"{has_twin.sum():,} of the {counted(len(groups), 'labelled row')} of '{target.name}' are "
        f"near-duplicates of each other, so they count as {counted(groups.max() + 1, 'group')}. "
    )
    if split.groups is None:
        text += (
            "This setup's folds predate that check, so its estimate is too high. Draw them again."
        )
        fix = Fix("Draw the folds again", "seed", seed + 1)
    else:
        text += "Each group is held out whole, and the interval counts groups."
    if (column := _explaining_column(target, split.shown, groups)) is not None:
        text += f" Column '{column}' explains them: use ⟦group={column}⟧."
        fix = Fix(f"Group by {column}", "group", column)
    yield warning("near-duplicates", text, fix).at(
        target.name, np.flatnonzero(split.shown)[has_twin], target.ids
    )
