"""MATLAB files: v5 through SciPy, and v7.3, which is HDF5."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import h5py
import numpy as np
from scipy import io, sparse

from da_core.readers.arrays import check_array_shape, table_from_arrays
from da_core.readers.options import ReadOptions
from da_core.readers.table import InputFile, Table
from da_core.support.errors import InputError

# A variable's dotted name, with its array or else the name of its MATLAB type.
Variables = Iterator[tuple[str, Any]]


def _from_cells(cells: list[Any]) -> Any:
    """Texts or single numbers give a vector, and vectors of one length a matrix."""
    if not all(isinstance(cell, np.ndarray) and cell.dtype.kind in "fiubU" for cell in cells):
        return "cell array of other containers"
    sizes = {cell.size for cell in cells}
    if sizes <= {0, 1}:
        return np.array([next(iter(cell.ravel()), "") for cell in cells], object)
    if len(sizes) == 1:
        return np.array([cell.ravel() for cell in cells])
    return "cell array of unequal arrays"


def _v5_variables(name: str, value: Any) -> Variables:
    if isinstance(value, io.matlab.MatlabOpaque):
        fields = [np.ravel(field)[0] for field in value[0].item()[:-1] if np.size(field)]
        texts = [field.decode() if isinstance(field, bytes) else str(field) for field in fields]
        yield (texts[0] if name == "None" and len(texts) > 2 else name), texts[-1]
    elif sparse.issparse(value) or not value.dtype.hasobject:
        yield name, value
    elif not value.dtype.names:
        yield name, _from_cells(list(value.ravel()))
    elif value.size == 1:
        for field in value.dtype.names:
            yield from _v5_variables(f"{name}.{field}", value.ravel()[0][field])
    else:
        yield name, "array of structs"


def _read_v5(file: InputFile) -> Variables:
    with file.path.open("rb") as stream:
        with suppress(TypeError):  # SciPy cannot list a file that holds an object
            for _, shape, kind in io.whosmat(stream):
                check_array_shape(file.origin, () if kind == "sparse" else shape)
        stored = io.loadmat(stream, spmatrix=False)
    for name, value in stored.items():
        if not name.startswith("__"):
            yield from _v5_variables(name, value)


def _child(origin: str, group: h5py.Group, name: str) -> Any:
    if not isinstance(group.get(name, getlink=True), h5py.HardLink):
        raise InputError(f"{origin}: '{name}' links to other data. Save the values themselves.")
    return group[name]


def _values(origin: str, node: h5py.Dataset) -> np.ndarray:
    if node.external or node.is_virtual:
        raise InputError(f"{origin}: '{node.name}' is kept in other files. Save it in one file.")
    check_array_shape(origin, node.shape)
    return np.asarray(node[()]).T  # MATLAB stores arrays column by column


def _v73_value(origin: str, node: Any, is_in_cell: bool = False) -> Any:
    kind = np.asarray(node.attrs.get("MATLAB_class", "")).astype(str).item()
    if "MATLAB_sparse" in node.attrs:
        data, rows, starts = (
            _values(origin, _child(origin, node, n)) for n in ("data", "ir", "jc")
        )
        shape = int(node.attrs["MATLAB_sparse"]), len(starts) - 1
        matrix = sparse.csc_array((data, rows.astype(np.int64), starts.astype(np.int64)), shape)
        matrix.check_format()
        return matrix
    if isinstance(node, h5py.Group) or "MATLAB_object_decode" in node.attrs:
        return kind
    if node.attrs.get("MATLAB_empty"):
        return np.array([""])
    values = _values(origin, node)
    if h5py.check_ref_dtype(node.dtype):
        cells = (_v73_value(origin, node.file[ref], True) for ref in values.ravel())
        return "cell array" if is_in_cell else _from_cells(list(cells))
    if kind == "char":
        return np.array(["".join(map(chr, row)) for row in np.atleast_2d(values)])
    return values


def _v73_variables(origin: str, group: h5py.Group) -> Variables:
    for name in (name for name in group if not name.startswith("#")):
        node = _child(origin, group, name)
        if isinstance(node, h5py.Group) and "MATLAB_sparse" not in node.attrs:
            yield from _v73_variables(origin, node)
        else:
            yield node.name[1:].replace("/", "."), _v73_value(origin, node)


def read_matlab(file: InputFile, _: ReadOptions) -> list[Table]:
    if h5py.is_hdf5(file.path):
        with h5py.File(file.path) as stored:
            found = dict(_v73_variables(file.origin, stored))
    else:
        found = dict(_read_v5(file))
    # A struct's field goes by its own name, unless another variable has that too.
    uses = Counter(name.rpartition(".")[2].casefold() for name in found)
    arrays, unread = {}, {}
    for name, value in found.items():
        field = name.rpartition(".")[2]
        name = field if uses[field.casefold()] == 1 else name
        if isinstance(value, str):
            unread[name] = (
                f"is a MATLAB {value}, which is not read. Save it as numbers with double(), or as "
                "text with cellstr()."
            )
        else:
            arrays[name] = value
    return [table_from_arrays(file.origin, file.name.stem, arrays, unread)]
