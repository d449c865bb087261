"""Named arrays, as .npz and .mat files and Python callers give them."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from da_core.errors import InputError
from da_core.readers import limits
from da_core.readers.table import Table, as_text
from da_core.text import listed

_FEATURE_NAMES = ("fts", "feas", "fea", "x", "features", "data", "embeddings", "images")
_ROLE_NAMES = {
    "label": ("labels", "label", "gnd", "y", "target", "class", "classes"),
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


def table_from_matrix(origin: str, name: str, values: Any) -> Table:
    matrix = _dense(origin, values)
    if matrix.dtype == object:
        with contextlib.suppress(TypeError, ValueError):
            matrix = matrix.astype(np.float32)
    if matrix.ndim < 2 or not matrix.size or matrix.dtype.kind not in "fiub":
        raise InputError(
            f"{origin}: the features must be a matrix of real numbers with one row an item, "
            f"but they have shape {matrix.shape} and type {matrix.dtype}."
        )
    flat = matrix.reshape(len(matrix), -1)
    limits.check_shape(origin, *flat.shape)
    names = [str(column + 1) for column in range(flat.shape[1])]
    columns = list(np.ascontiguousarray(flat.T))
    is_image = matrix.ndim == 3 or (matrix.ndim == 4 and matrix.shape[3] == 3)
    shape = matrix.shape[1:] if is_image else None
    return Table(origin, name, names, columns, named=False, roles={}, image_shape=shape)


def attach(table: Table, role: str, values: Any, given_as: str) -> None:
    """Add the labels, ids or domains that came apart from the features."""
    array = np.atleast_1d(np.squeeze(_dense(table.origin, values)))
    if role == "label" and array.ndim == 2 and array.dtype.kind in "fiub":
        array = array if len(array) == len(table) else array.T
        if np.isin(array, (0, 1)).all() and (array.sum(axis=1) <= 1).all():
            array = np.where(array.any(axis=1), array.argmax(axis=1), np.nan)
            table.note("the labels are one-hot; classes are numbered from 0.")
    if array.shape != (len(table),):
        raise InputError(
            f"{table.origin} has {len(table):,} rows of features, but {given_as} has shape "
            f"{array.shape}. Give one {role} for each row."
        )
    table.add_role(role, as_text(array))


def table_from_arrays(origin: str, name: str, arrays: Mapping[str, Any]) -> Table:
    keys = {key.casefold(): key for key in arrays}
    roles = {
        role: found[0]
        for role, names in _ROLE_NAMES.items()
        if (found := [keys[name] for name in names if name in keys])
    }
    others = [key for key in arrays if key not in roles.values()]
    matrices = [key for key in others if sum(side > 1 for side in arrays[key].shape) > 1]
    known = [keys[name] for name in _FEATURE_NAMES if name in keys]
    if not known and len(matrices) != 1:
        raise InputError(
            f"{origin} holds {listed(arrays) or 'no arrays'}, and it is unclear which are the "
            "features. Save the features as 'X' and the labels as 'y'."
        )
    key = (known or matrices)[0]
    features, notes = arrays[key], []
    vectors = [k for k in others if k != key and math.prod(arrays[k].shape) in features.shape[:2]]
    if "label" not in roles and len(vectors) == 1:
        roles["label"] = vectors[0]
        notes.append(f"'{vectors[0]}' is taken as the labels.")
    if "label" in roles and len(features.shape) == 2:
        rows = max(arrays[roles["label"]].shape, default=1)
        if features.shape[0] != rows and features.shape[1] == rows:
            features = features.T
            notes.append(f"'{key}' has one column an item, so it is transposed.")
    table = table_from_matrix(origin, name, features)
    for note in notes:
        table.note(note)
    for role, key in roles.items():
        attach(table, role, arrays[key], f"'{key}'")
    return table
