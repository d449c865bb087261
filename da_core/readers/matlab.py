"""MATLAB files: v5 through SciPy, and v7.3, which is HDF5."""

from typing import Any

import h5py
import numpy as np
from scipy import io, sparse

from da_core.errors import InputError
from da_core.readers.arrays import check_array_shape, table_from_arrays
from da_core.readers.options import ReadOptions
from da_core.readers.table import InputFile, Table


def _flatten_cells(array: Any) -> Any:
    if sparse.issparse(array) or array.dtype != object:
        return array
    return np.array([next(iter(np.ravel(cell)), "") for cell in array.ravel()], object)


def _read_v5(file: InputFile) -> dict[str, Any]:
    with file.path.open("rb") as stream:
        variables = io.whosmat(stream)
        for _, shape, _ in variables:
            check_array_shape(file.origin, shape)
        names = [name for name, _, kind in variables if kind != "struct"]
        stored = io.loadmat(stream, variable_names=names, spmatrix=False)
    return {name: _flatten_cells(stored[name]) for name in names}


def _child(origin: str, group: h5py.Group, name: str) -> Any:
    if not isinstance(group.get(name, getlink=True), h5py.HardLink):
        raise InputError(f"{origin}: '{name}' links to other data. Save the values themselves.")
    return group[name]


def _values(origin: str, node: h5py.Dataset) -> np.ndarray:
    if node.external or node.is_virtual:
        raise InputError(f"{origin}: '{node.name}' is kept in other files. Save it in one file.")
    check_array_shape(origin, node.shape)
    return np.asarray(node[()]).T  # MATLAB stores arrays column by column


def _variable(origin: str, node: Any) -> Any:
    if isinstance(node, h5py.Group):
        data, rows, starts = (
            _values(origin, _child(origin, node, n)) for n in ("data", "ir", "jc")
        )
        shape = int(node.attrs["MATLAB_sparse"]), len(starts) - 1
        matrix = sparse.csc_array((data, rows.astype(np.int64), starts.astype(np.int64)), shape)
        matrix.check_format()
        return matrix
    if node.attrs.get("MATLAB_empty"):
        return np.array([""])
    values = _values(origin, node)
    if h5py.check_ref_dtype(node.dtype):
        cells = [np.ravel(_variable(origin, node.file[ref]))[0] for ref in values.ravel()]
        return np.array(cells, object)
    if node.attrs.get("MATLAB_class") in (b"char", "char"):
        return np.array(["".join(map(chr, row)) for row in np.atleast_2d(values)])
    return values


def _read_v73(file: InputFile) -> dict[str, Any]:
    with h5py.File(file.path) as stored:
        nodes = {n: _child(file.origin, stored, n) for n in stored if not n.startswith("#")}
        return {
            name: _variable(file.origin, node)
            for name, node in nodes.items()
            if isinstance(node, h5py.Dataset) or "MATLAB_sparse" in node.attrs
        }


def read_matlab(file: InputFile, _: ReadOptions) -> list[Table]:
    arrays = _read_v73(file) if h5py.is_hdf5(file.path) else _read_v5(file)
    return [table_from_arrays(file.origin, file.name.stem, arrays)]
