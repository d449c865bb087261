"""Sparse features become columns: all of them, those in use, or their leading directions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from da_core.readers import limits
from da_core.readers.table import Table
from da_core.schema import reduction
from da_core.schema.schema import Schema
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note, warning
from da_core.support.text import listed

# Training holds about five copies of the features, so this many cells take 2 GB.
_MOST_DENSE_CELLS = 100_000_000
# At this width, 36,000 rows train in under 2 GB.
_MOST_TERMS, _DIRECTIONS = 100_000, 512


def _matrix(table: Table) -> csr_array:
    assert table.sparse is not None
    return table.sparse


def _put(table: Table, names: Sequence[object], features: np.ndarray) -> None:
    table.replace_columns(0, 0, dict(zip(map(str, names), features.T, strict=True)))
    table.sparse = None


def _spread(table: Table, columns: np.ndarray) -> None:
    limits.check_shape(table.origin, len(table), len(columns))
    _put(table, columns.tolist(), reduction.picked_columns(_matrix(table), columns).toarray("F"))


def _own_columns(table: Table) -> np.ndarray:
    matrix = _matrix(table)
    limits.check_shape(table.origin, *matrix.shape)
    return np.arange(0 if (matrix.indices == 0).any() else 1, matrix.shape[1])


def _align_first_indices(tables: Sequence[Table], notes: list[Finding]) -> None:
    """Some writers of svmlight count the features from 0, and others from 1."""
    shares = [(_matrix(table).indices == 0).sum() / len(table) for table in tables]
    from_zero = [table for table, share in zip(tables, shares, strict=True) if share]
    # By chance alone, a file may lack a feature that is rare in the others.
    from_one = [
        t for t, own in zip(tables, shares, strict=True) if not own and len(t) * max(shares) > 5
    ]
    if not from_zero or not from_one:
        return
    text = (
        f"{listed(table.origin for table in from_one)} counts the features from 1, and "
        f"{listed(table.origin for table in from_zero)} from 0. "
    )
    widths = [max(_matrix(table).shape[1] for table in group) for group in (from_zero, from_one)]
    if widths[1] != widths[0] + 1:
        text += "If that is an offset of one, write all files with the same zero_based setting."
    else:
        text += "That offset of one is removed."
        for table in from_one:
            own = _matrix(table)
            table.sparse = csr_array(
                (own.data, own.indices - 1, own.indptr), (len(table), widths[0])
            )
    notes.append(warning("reading", text))


def _weighted(table: Table, model: dict[str, Any]) -> csr_array:
    """Counts become TF-IDF. Other values are taken to be weighted already."""
    from sklearn.preprocessing import normalize

    weighted = reduction.picked_columns(_matrix(table), model["columns"])
    if not np.isfinite(weighted.data).all():
        raise InputError(f"{table.origin} holds a missing or infinite value. Make it 0.")
    if model["rarity"] is not None:
        weighted.data = np.log1p(weighted.data.clip(0)) * model["rarity"][weighted.indices]
    return csr_array(normalize(weighted))


def _names(count: int) -> list[str]:
    return [f"direction {number + 1}" for number in range(count)]


def _reduce(tables: Sequence[Table], width: int) -> dict[str, Any]:
    blocks = [_matrix(table) for table in tables]
    whole = csr_array(
        vstack([csr_array(tuple(reduction.as_arrays(b)), (b.shape[0], width)) for b in blocks])
    )
    columns, rarity = reduction.common_terms(whole, _MOST_TERMS)
    are_counts = bool(((whole.data >= 0) & (whole.data == whole.data.round())).all())
    model: dict[str, Any] = {"columns": columns, "rarity": rarity if are_counts else None}
    weighted = csr_array(vstack([_weighted(table, model) for table in tables]))
    features, landmarks, weights = reduction.fit_directions(weighted, _DIRECTIONS)
    parts = np.split(features, np.cumsum(list(map(len, tables)))[:-1])
    for table, own in zip(tables, parts, strict=True):
        _put(table, _names(own.shape[1]), own)
        table.named, table.absent_is_zero = True, False
    return model | {"landmarks": reduction.as_arrays(weighted[landmarks]), "weights": weights}


def spread_sparse(tables: Sequence[Table], notes: list[Finding]) -> dict[str, Any] | None:
    """Returns the reduction that new rows need too, if there is one."""
    sparse = [table for table in tables if table.sparse is not None]
    if not sparse:
        return None
    _align_first_indices([table for table in sparse if table.absent_is_zero], notes)
    rows, width = sum(map(len, sparse)), max(_matrix(table).shape[1] for table in sparse)
    is_large = width > limits.MAX_FEATURES or (
        width > limits.WIDE_SPARSE and rows * width > _MOST_DENSE_CELLS
    )
    if not is_large or len(sparse) < len(tables):
        limits.check_shape("The data", rows, width - 1)
        for table in sparse:
            _spread(table, _own_columns(table))
        return None
    fixed = {_matrix(table).shape[1] - 1: table for table in sparse if not table.absent_is_zero}
    if len(fixed) > 1:
        (narrow, one), (wide, other) = sorted(fixed.items())[:2]
        raise InputError(
            f"{one.origin} has {narrow:,} features, but {other.origin} has {wide:,}. Use the same "
            "vocabulary everywhere."
        )
    used = np.unique(np.concatenate([_matrix(table).indices for table in sparse]))
    if 0 < len(used) <= limits.WIDE_SPARSE:
        limits.check_shape("The data", rows, len(used))
        for table in sparse:
            _spread(table, used)
            table.absent_is_zero = True
        notes.append(
            note("reading", f"Of {width - 1:,} sparse features, {len(used):,} are in use.")
        )
        return None
    model = _reduce(sparse, width)
    text = (
        f"The {width - 1:,} sparse features are reduced to their {model['weights'].shape[1]:,} "
        "leading directions, which stand in for them as columns."
    )
    notes.append(note("reading", text))
    return model


def spread_new_rows(table: Table, schema: Schema) -> None:
    """The same for rows to predict."""
    if table.sparse is None:
        return
    if schema.reduction is not None:
        features = reduction.project(_weighted(table, schema.reduction), schema.reduction)
        _put(table, _names(features.shape[1]), features)
        table.named, table.absent_is_zero = True, False
    elif table.sparse.shape[1] > limits.WIDE_SPARSE and all(map(str.isdecimal, schema.columns)):
        _spread(table, np.array(sorted(map(int, schema.columns))))
        table.absent_is_zero = True
    else:
        _spread(table, _own_columns(table))
