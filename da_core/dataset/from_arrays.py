"""A dataset from rows, labels and domains in scikit-learn's manner, where nothing is guessed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.dataset.loading import load_data
from da_core.support.errors import InputError
from da_core.support.thinning import at_most

# Of rows that stand in for unlabelled ones. Methods learn the target's shape from no more.
_MOST_COPIES = 5_000


def _part(read: Dataset, name: str, rows: np.ndarray, labels: np.ndarray) -> Domain:
    cells = replace(read.domains[0].cells.take(rows), ids=rows.astype(str), labels=labels)
    return Domain.of(name, cells, read.schema)


def dataset_from_arrays(
    features: Any,
    codes: np.ndarray,
    classes: Sequence[str],
    domains: np.ndarray | None,
    target: Any,
) -> Dataset:
    """The target comes last. `codes` are positions in `classes`, or -1; ids are row positions.

    With no `target`, the unlabelled rows are the target. Methods need some, so where there are
    none, unlabelled copies of the target's rows, or else of all rows, stand in for them.
    """
    read = load_data({"X": (features, np.where(codes < 0, np.nan, codes))})
    if len(read.domains[0]) < len(codes):
        raise InputError(next(f.text for f in read.findings if f.kind == "broken-picture"))
    labels = np.array([*classes, ""])[codes]
    is_target = codes < 0 if target is None or domains is None else domains == target
    names = np.full(len(codes), "source") if domains is None else domains.astype(str)
    parts = []
    for name in pd.unique(names[~is_target]):
        rows = np.flatnonzero((names == name) & ~is_target)
        parts.append(_part(read, str(name), rows, labels[rows]))
    rows = np.flatnonzero(is_target)
    own = labels[rows]
    if (own != "").all():
        copies = rows if len(rows) else np.arange(len(codes))
        copies = at_most(copies, _MOST_COPIES)
        rows, own = np.concatenate([rows, copies]), np.concatenate([own, [""] * len(copies)])
    parts.append(_part(read, "(target)" if target is None else str(target), rows, own))
    return replace(read, domains=tuple(parts))
