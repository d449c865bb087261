"""NumPy files: .npz, and a matrix with its labels in a file beside it. No pickle is loaded."""

import re
from typing import IO
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from da_core.readers import limits
from da_core.readers.arrays import check_array_shape, table_from_arrays, table_from_matrix
from da_core.readers.decoding import text_of
from da_core.readers.names import is_role_name
from da_core.readers.options import ReadOptions
from da_core.readers.table import InputFile, Table
from da_core.support.errors import InputError

_LABEL_WORDS = {"labels", "label", "y"}
_FEATURE_WORDS = {"features", "feats", "x", "data", "embeddings"}


_PICKLED = (
    "holds pickled Python objects, which could run code when opened. Save numbers as floats and "
    "text with .astype(str)."
)


class _PickledError(InputError):
    pass


def read_array(origin: str, stream: IO[bytes]) -> np.ndarray:
    is_first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise _PickledError(f"{origin} {_PICKLED}")
    check_array_shape(origin, shape)
    limits.check_unpacked_size(origin, int(np.prod(shape)) * dtype.itemsize)
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


def read_npz(file: InputFile, _: ReadOptions) -> list[Table]:
    arrays, unread = {}, {}
    with ZipFile(file.path) as archive:
        limits.check_unpacked_size(file.origin, sum(item.file_size for item in archive.infolist()))
        if {"format.npy", "shape.npy", "data.npy"} <= set(archive.namelist()):
            with file.path.open("rb") as packed:
                matrix = sparse.load_npz(packed)
            if matrix.format in ("csr", "csc", "bsr"):
                matrix.check_format()
            return [table_from_matrix(file.origin, _domain_name(file), matrix)]
        for name in archive.namelist():
            try:
                with archive.open(name) as stream:
                    arrays[name.removesuffix(".npy")] = read_array(file.origin, stream)
            except _PickledError:
                unread[name.removesuffix(".npy")] = _PICKLED
    return [table_from_arrays(file.origin, file.name.stem, arrays, unread)]


def _domain_name(file: InputFile) -> str:
    return _stem_without(file, _FEATURE_WORDS) or file.name.parent.name or file.name.stem


def _stem_without(file: InputFile, words: set[str]) -> str:
    tokens = re.findall(r"[ _.-]*[^ _.-]+", file.name.stem)
    kept = [token for token in tokens if token.strip(" _.-").casefold() not in words]
    return "".join(kept).strip(" _.-")


def read_npy(file: InputFile, _: ReadOptions) -> list[Table]:
    with file.path.open("rb") as stream:
        matrix = read_array(file.origin, stream)
    return [table_from_matrix(file.origin, _domain_name(file), matrix)]


def may_be_labels(file: InputFile) -> bool:
    return _stem_without(file, _LABEL_WORDS) != file.name.stem.strip(" _.-")


def is_labels_file_of(labels: InputFile, features: InputFile) -> bool:
    """'a_labels.txt' goes with 'a.npy' or 'a_features.npy', and 'y.npy' with 'X.npy'."""
    return (
        features.suffix in (".npy", ".npz")
        and labels.suffix != ".npz"
        and labels is not features
        and labels.name.parent == features.name.parent
        and may_be_labels(labels)
        and _stem_without(labels, _LABEL_WORDS) == _stem_without(features, _FEATURE_WORDS)
    )


def read_labels_file(file: InputFile, rows: int) -> np.ndarray:
    if file.suffix == ".npy":
        with file.path.open("rb") as stream:
            return read_array(file.origin, stream)
    lines = [line.strip().strip('"') for line in text_of(file).splitlines()]
    if lines and len(lines) > rows and (is_role_name(lines[0]) or lines[0] == "0"):
        del lines[0]
    while len(lines) > rows and not lines[-1]:
        lines.pop()
    return np.array(lines, object)
