"""The one shape that every reader produces."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from da_core.support.findings import Finding, note, warning

Hint = Literal["index", "partition", "category", "unusable", "draft", "list"]


@dataclass(frozen=True)
class InputFile:
    """A file on disk under the name that the user knows it by."""

    origin: str
    path: Path
    # True for the user's own file, and False for a copy that is gone after reading.
    stays: bool = False

    @property
    def name(self) -> PurePosixPath:
        return PurePosixPath(self.origin.replace("\\", "/").removesuffix(".gz"))

    @property
    def suffix(self) -> str:
        return self.name.suffix.lower()

    def head(self, size: int) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(size)


@dataclass
class Table:
    """Columns of numbers (NaN where blank) or of text (object arrays of str), before any roles."""

    origin: str
    name: str
    names: list[str]
    columns: list[np.ndarray]
    named: bool = True
    # Set by formats that say which columns are not features: a role's column, or no entry.
    roles: dict[str, int] | None = None
    lines: np.ndarray | None = None
    decimal: str = "."
    absent_is_zero: bool = False
    labels_are_truth: bool = False
    image_shape: tuple[int, ...] | None = None
    # For each column of pictures, their digests; '' where there is none.
    pictures: dict[int, np.ndarray] = field(default_factory=dict)
    notes: list[Finding] = field(default_factory=list)
    # For a part of a file, the rows in the parts before it.
    rows_before: int = 0
    # Numbered features that are not spread into columns yet. Column j is the feature named j.
    sparse: csr_array | None = None
    # What the format says of some columns, by name.
    hints: dict[str, Hint] = field(default_factory=dict)
    # One of several files that a writer such as Spark cut one table into.
    is_shard: bool = False
    # From a labelling tool: each row's pairs of who answered and the label, as JSON.
    votes: np.ndarray | None = None

    def __len__(self) -> int:
        if self.sparse is not None:
            return int(self.sparse.shape[0])
        return len(self.columns[0]) if self.columns else 0

    @property
    def cells(self) -> int:
        return len(self) * len(self.columns) + (0 if self.sparse is None else self.sparse.nnz)

    def hinted(self, *hints: Hint) -> list[int]:
        names = {name for name, own in self.hints.items() if own in hints}
        return [column for column, name in enumerate(self.names) if name in names]

    def replace_columns(self, start: int, stop: int, new: Mapping[str, np.ndarray]) -> None:
        """The roles and pictures of later columns move along."""

        def moved(column: int) -> int:
            return column if column < stop else column + len(new) - (stop - start)

        self.names[start:stop], self.columns[start:stop] = new, new.values()
        self.pictures = {moved(column): own for column, own in self.pictures.items()}
        self.roles = self.roles and {role: moved(column) for role, column in self.roles.items()}

    def place(self, row: int, column: int) -> str:
        where = (
            f"row {self.rows_before + row + 1}" if self.lines is None else f"line {self.lines[row]}"
        )
        return f"{self.origin}, {where}, column '{self.names[column] or column + 1}'"

    def note(self, text: str) -> None:
        self.notes.append(note("reading", f"{self.origin}: {text}"))

    def warn(self, kind: str, text: str) -> None:
        self.notes.append(warning(kind, f"{self.origin}: {text}"))

    def add_role(self, role: str, values: np.ndarray) -> None:
        self.roles = {**(self.roles or {}), role: len(self.columns)}
        self.names.append(role)
        self.columns.append(values)

    def keep_rows(self, keep: np.ndarray) -> None:
        if not keep.all():
            self.columns = [column[keep] for column in self.columns]
            self.lines = None if self.lines is None else self.lines[keep]


def is_text(column: np.ndarray) -> bool:
    return column.dtype.kind in "OUS"


def cell_text(value: object) -> str:
    """A cell as the user would type it: 1.0 is '1', and nothing is ''."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace").strip()
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def as_text(values: Iterable[object]) -> np.ndarray:
    texts = [value.strip() if type(value) is str else cell_text(value) for value in values]
    return np.array(texts, dtype=object)


def joined_rows(parts: Sequence[Table]) -> Table:
    """The parts of one text file. A column that is text in any of them is text throughout."""
    first = parts[0]

    def joined(pieces: tuple[np.ndarray, ...]) -> np.ndarray:
        if len(set(map(is_text, pieces))) == 1:
            return np.concatenate(pieces)
        numbers = partial(np.strings.replace, old=".", new=first.decimal)
        return np.concatenate(
            [own if is_text(own) else numbers(as_text(own).astype(str)) for own in pieces],
            dtype=object,
        )

    return replace(
        first,
        columns=list(map(joined, zip(*(part.columns for part in parts), strict=True))),
        lines=np.concatenate([part.lines for part in parts if part.lines is not None]),
        notes=list(dict.fromkeys(found for part in parts for found in part.notes)),
    )


def is_blank(column: np.ndarray) -> np.ndarray:
    return column == "" if is_text(column) else np.isnan(column.astype(float, copy=False))


def folded(text: str) -> str:
    """Without regard to case, or to how an accent is encoded."""
    return unicodedata.normalize("NFC", text).casefold()


def name_key(name: str) -> str:
    """Column names match whatever their case and spacing, and after a comment's mark."""
    return folded(" ".join(name.removeprefix("#").replace("_", " ").split()))
