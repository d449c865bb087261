"""The user's cells as they were read. Features are derived from them, and outputs show them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from da_core.readers.names import KEY_NAME
from da_core.readers.table import Table, as_text, is_text, name_key


@dataclass(frozen=True, eq=False)
class Cells:
    """Some rows of a table. A column holds numbers, with NaN for a blank, or text."""

    # The user's ids, or else row numbers.
    ids: np.ndarray
    # '' where a row has none. Those marked `is_truth` are for scoring only.
    labels: np.ndarray
    is_truth: np.ndarray
    columns: Mapping[str, np.ndarray]
    # For each column of pictures, their digests.
    pictures: Mapping[str, np.ndarray] = field(default_factory=dict)
    # The files that the rows came from, each with its number of rows.
    files: Sequence[tuple[str, int]] = ()
    # Each row's line in its file; for a file without lines, the negative of its number there.
    lines: np.ndarray | None = None
    # From a labelling tool: each row's pairs of who answered and the label, as JSON.
    votes: np.ndarray | None = None
    # How the file writes its numbers, its missing values and its dates.
    decimal: str = "."
    missing: Sequence[str] = ()
    date_order: str | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def place(self, row: int, column: str | None = None) -> str:
        """Where a row or a cell is, for a message."""
        ends = np.cumsum([count for _, count in self.files])
        file = [self.files[int(np.searchsorted(ends, row, "right"))][0]] if self.files else []
        line = 0 if self.lines is None else int(self.lines[row])
        where = f"line {line}" if line > 0 else f"id '{self.ids[row]}'"
        if column is None:
            return ", ".join([*file, where])
        return ", ".join([*file, f"row {-line}" if line < 0 else where, f"column '{column}'"])

    def take(self, rows: slice | np.ndarray) -> "Cells":
        """Some rows of the cells of one file."""
        ids = self.ids[rows]
        return replace(
            self,
            ids=ids,
            labels=self.labels[rows],
            is_truth=self.is_truth[rows],
            columns={name: cells[rows] for name, cells in self.columns.items()},
            pictures={name: digests[rows] for name, digests in self.pictures.items()},
            files=[(origin, len(ids)) for origin, _ in self.files[:1]],
            lines=None if self.lines is None else self.lines[rows],
            votes=None if self.votes is None else self.votes[rows],
        )

    @cached_property
    def keys(self) -> dict[str, np.ndarray]:
        """The columns that are named like a key, such as CustomerId, and hold no value twice."""
        names = filter(KEY_NAME.search, self.columns)
        found = {name: as_text(self.columns[name]) for name in names}
        return {name: cells for name, cells in found.items() if len({*cells}) == len(cells)}

    @cached_property
    def digest(self) -> str:
        """Equal for cells that are equal, whichever file they came from."""
        written = [list(self.columns), self.decimal, list(self.missing), self.date_order]
        content = hashlib.sha256(json.dumps(written).encode())
        votes = [] if self.votes is None else [self.votes]
        about = [self.ids, self.labels, self.is_truth, *votes, *self.pictures.values()]
        for group in (about, self.columns.values()):
            for cells in group:
                if is_text(cells):
                    content.update(json.dumps(cells.tolist()).encode())
                else:
                    content.update(np.ascontiguousarray(cells).data)
        return content.hexdigest()[:16]

    def as_table(self, name: str, columns: Sequence[str], is_named: bool) -> Table:
        """As if a reader had just read these `columns`. One that is absent is blank."""
        blank = np.full(len(self), np.nan)
        cells = [self.columns.get(column, blank) for column in columns]
        table = Table(f"'{name}'", name, list(columns), cells, is_named, {}, decimal=self.decimal)
        table.pictures = {
            place: self.pictures[column]
            for place, column in enumerate(columns)
            if column in self.pictures
        }
        return table


def _joined_column(pieces: Sequence[np.ndarray], decimal: str) -> np.ndarray:
    if not any(map(is_text, pieces)):
        return np.concatenate(pieces)
    texts = [as_text(piece) for piece in pieces]
    for piece, text in zip(pieces, texts, strict=True):
        if not is_text(piece):
            text[:] = [cell.replace(".", decimal) for cell in text]
    return np.concatenate(texts)


def joined(parts: Sequence[Cells]) -> Cells:
    """One below the other. Columns are matched by name, and one that a part lacks is blank."""
    if len(parts) == 1:
        return parts[0]
    first = parts[0]
    keyed = [{name_key(name): cells for name, cells in part.columns.items()} for part in parts]
    names = {name_key(name): name for part in reversed(parts) for name in part.columns}
    columns = {}
    for key in dict.fromkeys(key for own in keyed for key in own):
        pieces = [
            own[key] if key in own else np.full(len(part), np.nan)
            for own, part in zip(keyed, parts, strict=True)
        ]
        columns[names[key]] = _joined_column(pieces, first.decimal)
    lines = [np.zeros(len(p), int) if p.lines is None else p.lines for p in parts]
    votes = [np.full(len(p), "", object) if p.votes is None else p.votes for p in parts]
    return replace(
        first,
        ids=np.concatenate([part.ids for part in parts]),
        labels=np.concatenate([part.labels for part in parts]),
        is_truth=np.concatenate([part.is_truth for part in parts]),
        columns=columns,
        pictures={n: np.concatenate([part.pictures[n] for part in parts]) for n in first.pictures},
        files=[file for part in parts for file in part.files],
        lines=np.concatenate(lines),
        votes=np.concatenate(votes) if any(p.votes is not None for p in parts) else None,
    )
