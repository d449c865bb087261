"""Columns whose cells are lists: embeddings, one-hot labels, Spark's vectors, tags."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from da_core.readers import limits
from da_core.readers.arrays import one_hot_classes
from da_core.readers.names import ROLE_NAMES, find_column
from da_core.readers.options import ReadOptions
from da_core.readers.table import Table, as_text, name_key
from da_core.support.errors import InputError

# A label that is one. It means "no code" or "no label", by what the other rows have.
EMPTY_LIST = "[]"
SPARK_VECTOR = {"type", "size", "indices", "values"}
# Where fewer rows agree on a length, the lists are sequences, such as tokens, and no vectors.
_MOSTLY = 0.9
_NUMBER = r"(?:[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|nan)"
_WRITTEN_LIST = re.compile(
    rf"(?:tensor|array)?[\[({{][\[(\s]*{_NUMBER}(?:[\[\],\s]+(?:{_NUMBER}|\.\.\.)){{2,}}[\s\])}}]+"
    rf"|{_NUMBER}(?:[, ] ?{_NUMBER}){{7,}}",
    re.I,
)


def is_list(cell: object) -> bool:
    return isinstance(cell, list | tuple | np.ndarray)


def written_lists(cells: np.ndarray) -> list[Any] | None:
    """The lists in text such as '[0.3, -2.4, 0.8]', if the column holds those."""
    first = next((cell for cell in cells if cell), "")
    if not _WRITTEN_LIST.fullmatch(first):
        return None
    pieces = (re.findall(r"[^\s,\[\](){}]+", re.sub("^(tensor|array)", "", c)) for c in cells)
    return [_numbers(own, is_written=True) if own else None for own in pieces]


def _flat(cell: Any) -> list[Any]:
    if len(cell) and is_list(cell[0]):
        return [value for inner in cell if is_list(inner) for value in _flat(inner)]
    return list(cell)


def _numbers(cell: Any, is_written: bool = False) -> np.ndarray:
    """A vector of numbers where that is what the cell holds, and of texts where it is not."""
    if isinstance(cell, np.ndarray) and cell.dtype.kind in "fiub":
        return cell.ravel()
    values = _flat(cell) if is_list(cell) else [cell]
    if is_written or not any(isinstance(value, str | bytes) for value in values[:1]):
        with suppress(TypeError, ValueError):
            return np.array(values, np.float32)
    # An issue tracker gives each tag as an object with a name.
    return as_text(own.get("name", own) if isinstance(own, dict) else own for own in values)


def _vectors(cells: Sequence[Any]) -> list[np.ndarray | None]:
    return [_numbers(cell) if is_list(cell) or as_text([cell])[0] else None for cell in cells]


def _spark_vectors(cells: Sequence[Any]) -> csr_array:
    """Type 0 is sparse, and 1 dense."""
    vectors = [cell or {"type": 1, "values": ()} for cell in cells]
    indices = [v["indices"] if v["type"] == 0 else np.arange(len(v["values"])) for v in vectors]
    width = max(v["size"] if v["type"] == 0 else len(v["values"]) for v in vectors)
    values = np.concatenate([vector["values"] for vector in vectors]).astype(np.float32)
    starts = np.cumsum([0, *map(len, indices)])
    matrix = csr_array(
        (values, np.concatenate(indices).astype(int) + 1, starts), (len(cells), int(width) + 1)
    )
    matrix.check_format()
    return matrix


def _labels(table: Table, vectors: list[np.ndarray | None]) -> np.ndarray:
    filled = [vector for vector in vectors if vector is not None]
    if len({len(vector) for vector in filled}) == 1 and filled[0].dtype != object:
        matrix = np.array([np.zeros(len(filled[0])) if v is None else v for v in vectors])
        if (classes := one_hot_classes(table, matrix)) is not None:
            return as_text(classes)
        if matrix.shape[1] > 2 and np.isin(matrix, (0, 1)).all():  # a tick for each code
            vectors = [None if own is None else np.flatnonzero(own) for own in vectors]
    codes = [
        None if own is None else [c.replace(";", ",") for c in as_text(own)] for own in vectors
    ]
    return as_text(None if own is None else ";".join(own) or EMPTY_LIST for own in codes)


def _features(table: Table, column: int, vectors: list[np.ndarray | None]) -> np.ndarray | None:
    """None if the lists are no vectors of numbers."""
    filled = [vector for vector in vectors if vector is not None and len(vector)]
    if any(vector.dtype == object and "..." in vector for vector in filled[:1]):
        raise InputError(
            f"{table.place(0, column)}: the lists were cut short with '...' when they were saved. "
            "Save them with .tolist() or as Parquet, or leave the column out (⟦ignore⟧)."
        )
    widths = Counter(len(vector) for vector in filled if vector.dtype != object)
    width, count = (widths.most_common(1) or [(0, 0)])[0]
    if not count or count < min(_MOSTLY * len(filled), len(filled) - 1):
        return None
    limits.check_shape(table.origin, len(vectors), width)
    matrix = np.full((len(vectors), width), np.nan, np.float32, order="F")
    for row, vector in enumerate(vectors):
        if vector is None or not len(vector):
            continue
        if len(vector) != width or vector.dtype == object:
            raise InputError(
                f"{table.place(row, column)}: expected a list of {width} numbers. Give every row "
                "a list of that length, or leave the column out (⟦ignore⟧)."
            )
        matrix[row] = vector
    return matrix


def _is_label(table: Table, column: int, options: ReadOptions) -> bool:
    if options.label is not None:
        return find_column(table.names, options.label) == column
    keys = [name_key(name) for name in table.names]
    return keys[column] == next((name for name in ROLE_NAMES["label"] if name in keys), None)


def spread_lists(table: Table, column: int, cells: Sequence[Any], options: ReadOptions) -> None:
    """Put in the column's place what its lists give: labels, features, or text to carry along."""
    title, first = table.names[column], next(cell for cell in cells if cell is not None)
    is_ignored = column in (find_column(table.names, name) for name in options.ignore)
    if isinstance(first, dict) and not is_ignored:
        sparse = _spark_vectors(cells)
        if sparse.shape[1] > limits.WIDE_SPARSE and table.sparse is None:
            table.sparse, table.absent_is_zero = sparse, False
            table.replace_columns(column, column + 1, {})
            return
        limits.check_shape(table.origin, *sparse.shape)
        dense = sparse.toarray()[:, 1:]
        cells = [None if cell is None else row for cell, row in zip(cells, dense, strict=True)]
    vectors = _vectors(cells)
    if _is_label(table, column, options):
        table.columns[column], table.hints[title] = _labels(table, vectors), "list"
    elif not is_ignored and (matrix := _features(table, column, vectors)) is not None:
        features = {f"{title}_{position}": own for position, own in enumerate(matrix.T)}
        table.replace_columns(column, column + 1, features)
        table.note(f"the lists in column '{title}' give {len(features):,} features.")
    else:
        table.columns[column] = as_text(
            None if vector is None else ", ".join(as_text(vector)) for vector in vectors
        )
        if column not in (find_column(table.names, name) for name in options.text):
            table.hints[title] = "unusable"
        if title in table.hints and not is_ignored:
            table.note(
                f"column '{title}' holds lists of words or of unequal length, and is left out. To "
                "use it, name it in ⟦text⟧."
            )
