"""Named arrays, as .npz and .mat files and Python callers give them."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from da_core.readers import limits
from da_core.readers.table import Table, as_text
from da_core.support.errors import InputError
from da_core.support.text import listed

_FEATURE_NAMES = ("fts", "feas", "fea", "x", "features", "data", "embeddings", "images")
_ROLE_NAMES = {
    "label": ("labels", "label", "gnd", "y", "target", "targets", "class", "classes"),
    "domain": ("domain", "domains"),
    "id": ("id", "ids"),
}


def check_array_shape(origin: str, shape: tuple[int, ...]) -> None:
    """Orientation is not known yet, so the longer side counts as the rows."""
    rows = max(shape, default=1)
    limits.check_shape(origin, rows, math.prod(shape) // max(1, rows))


def _dense(origin: str, values: Any) -> np.ndarray:
    if sparse.issparse(values):
        check_array_shape(origin, values.shape)
        return np.asarray(values.astype(np.float32).toarray())
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"{origin}: the rows differ in length. Give them one length.") from None


def _sparse_table(origin: str, name: str, values: Any) -> Table:
    limits.check_shape(origin, max(values.nnz, values.shape[0]), 1)
    rows = sparse.csr_array(values, dtype=np.float32)
    parts = rows.data, rows.indices.astype(np.int64) + 1, rows.indptr  # features count from 1
    numbered = sparse.csr_array(parts, (rows.shape[0], rows.shape[1] + 1))
    return Table(origin, name, [], [], named=False, roles={}, sparse=numbered)


def table_from_matrix(origin: str, name: str, values: Any) -> Table:
    is_sparse = sparse.issparse(values)
    matrix = values if is_sparse else _dense(origin, values)
    if matrix.dtype == object:
        with contextlib.suppress(TypeError, ValueError):
            matrix = matrix.astype(np.float32)
    if matrix.ndim < 2 or not all(matrix.shape) or matrix.dtype.kind not in "fiub":
        raise InputError(
            f"{origin}: the features must be a matrix of real numbers with one row an item, "
            f"but they have shape {matrix.shape} and type {matrix.dtype}."
        )
    if is_sparse:
        return _sparse_table(origin, name, matrix)
    flat = matrix.reshape(len(matrix), -1)
    limits.check_shape(origin, *flat.shape)
    names = [str(column + 1) for column in range(flat.shape[1])]
    columns = list(np.ascontiguousarray(flat.T))
    is_image = matrix.ndim == 3 or (matrix.ndim == 4 and matrix.shape[3] == 3)
    shape = matrix.shape[1:] if is_image else None
    return Table(origin, name, names, columns, named=False, roles={}, image_shape=shape)


def _is_one_hot(rows: np.ndarray) -> bool:
    """A row has one 1 or none; the rest are 0, or -1."""
    if rows.ndim != 2 or rows.shape[1] < 2 or rows.dtype.kind not in "fiub":
        return False
    return bool(np.isin(rows, (-1, 0, 1)).all() and ((rows == 1).sum(axis=1) <= 1).all())


def one_hot_classes(table: Table, rows: np.ndarray) -> np.ndarray | None:
    """None if the rows are not one-hot."""
    if not _is_one_hot(rows):
        return None
    table.note("the labels are one-hot; classes are numbered from 0.")
    return np.where((rows == 1).any(axis=1), rows.argmax(axis=1), np.nan)


def attach(table: Table, role: str, values: Any, given_as: str) -> None:
    """Add the labels, ids or domains that came apart from the features."""
    array = np.atleast_1d(np.squeeze(_dense(table.origin, values)))
    if role == "label" and array.ndim == 2:
        classes = one_hot_classes(table, array if len(array) == len(table) else array.T)
        array = array if classes is None else classes
    if array.shape != (len(table),):
        raise InputError(
            f"{table.origin} has {len(table):,} rows of features, but {given_as} has shape "
            f"{array.shape}. Give one {role} for each row."
        )
    table.add_role(role, as_text(array))


def _items(origin: str, labels: Any) -> int:
    """How many items these are the labels of."""
    labels = np.squeeze(_dense(origin, labels))
    return len(labels) if _is_one_hot(labels) else max(labels.shape, default=1)


def _features_key(origin: str, arrays: Mapping[str, Any], unread: Mapping[str, str]) -> str:
    keys = {key.casefold(): key for key in arrays}
    known = [keys[name] for name in _FEATURE_NAMES if name in keys]
    roles = [name for names in _ROLE_NAMES.values() for name in names]
    matrices = [
        key
        for key, array in arrays.items()
        if key.casefold() not in roles and sum(side > 1 for side in array.shape) > 1
    ]
    has_labels = any(name in keys for name in _ROLE_NAMES["label"])
    for key, why in unread.items():
        if not (known or matrices) or (key.casefold() in _ROLE_NAMES["label"] and not has_labels):
            raise InputError(f"{origin}: '{key}' {why}")
    if not known and len(matrices) != 1:
        raise InputError(
            f"{origin} holds {listed(arrays) or 'no arrays'}, and it is unclear which are the "
            "features. Save the features as 'X' and the labels as 'y'."
        )
    return (known or matrices)[0]


def table_from_arrays(
    origin: str, name: str, arrays: Mapping[str, Any], unread: Mapping[str, str]
) -> Table:
    """`unread` says of the file's other variables what they are, and how to save them instead."""
    key, keys = _features_key(origin, arrays, unread), {key.casefold(): key for key in arrays}
    features, roles, notes = arrays[key], {}, []

    def fits(other: str) -> bool:
        return any(side in features.shape[:2] for side in arrays[other].shape if side > 1)

    for role, names in _ROLE_NAMES.items():
        # 'classes' may be the classes' names, beside the labels.
        if found := [keys[name] for name in names if name in keys]:
            roles[role] = next(filter(fits, found), found[0])
    others = [k for k in arrays if k != key and k not in roles.values()]
    vectors = [k for k in others if math.prod(arrays[k].shape) in features.shape[:2]]
    if len(vectors) == 1 and not ("label" in roles and fits(roles["label"])):
        roles["label"] = vectors[0]
        notes.append(f"'{vectors[0]}' is taken as the labels.")
    if "label" in roles and len(features.shape) == 2:
        items = _items(origin, arrays[roles["label"]])
        if features.shape[0] != items and features.shape[1] == items:
            features = features.T
            notes.append(f"'{key}' has one column an item, so it is transposed.")
    if unread:
        notes.append(f"skipped {listed(unread)}, of a type that is not read.")
    table = table_from_matrix(origin, name, features)
    for note in notes:
        table.note(note)
    for role, key in roles.items():
        attach(table, role, arrays[key], f"'{key}'")
    return table
