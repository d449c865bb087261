"""What every kind of column has in common, and the two kinds that an encoder reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from da_core.readers.html import visible_text
from da_core.readers.table import as_text
from da_core.tables.cells import Cells


@dataclass(frozen=True)
class Column:
    """A column that is learned from. Its cells are under `title`, as the user knows it.

    In a file with no header, `name` is its number among such columns. Otherwise it is the title.
    """

    name: str
    title: str

    @property
    def feature_names(self) -> list[str]:
        return []

    def fit(self, tables: Sequence[Cells], missing: Sequence[str]) -> Self:
        """The column with whatever it learns from the rows, which may have grown."""
        return self

    def transform(self, cells: Cells, missing: Sequence[str]) -> list[np.ndarray]:
        """The values of each feature. `missing` are the user's markers of a missing value."""
        return []

    def content(self, cells: Cells) -> np.ndarray | None:
        """What an encoder turns into features, where the column gives none itself."""
        return None


class Text(Column):
    def content(self, cells: Cells) -> np.ndarray:
        return as_text(map(visible_text, as_text(cells.columns[self.title])))


class Picture(Column):
    def content(self, cells: Cells) -> np.ndarray:
        return cells.pictures[self.title]
