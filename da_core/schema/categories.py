"""A column of categories is a yes/no feature for each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from da_core.readers.numbers import MISSING_MARKERS, plain_number
from da_core.readers.table import as_text, cell_text, folded
from da_core.schema.column import Column
from da_core.tables.cells import Cells

# Past a few levels, one that a single row has is dropped, and so are the rarest of very many.
FEW_LEVELS, _MOST_LEVELS, _LEAST_ROWS = 50, 500, 2


def count_levels(cells: np.ndarray, missing: Sequence[str]) -> Counter[str]:
    counts = Counter[str]()
    for cell, count in Counter(cells).items():
        counts[folded(cell)] += count
    blanks = (MISSING_MARKERS - {"none"}) | {marker.casefold() for marker in missing}
    return Counter({level: count for level, count in counts.items() if level not in blanks})


def kept_levels(counts: Counter[str]) -> list[str]:
    if len(counts) <= FEW_LEVELS:
        return sorted(counts)
    return sorted(level for level, rows in counts.most_common(_MOST_LEVELS) if rows >= _LEAST_ROWS)


@dataclass(frozen=True)
class Category(Column):
    levels: list[str]

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels]

    def places(self, values: Sequence[str]) -> np.ndarray:
        """Each value's level, or -1. A table in memory may have made 1 of the code 01."""
        numbers = [cell_text(plain_number(level)) for level in self.levels]
        counts = Counter(numbers)
        known = {text: place for place, text in enumerate(numbers) if text and counts[text] == 1}
        known |= {folded(level): place for place, level in enumerate(self.levels)}
        return np.array([known.get(folded(value), -1) for value in values], int)

    def new_values(self, cells: Cells, missing: Sequence[str]) -> list[str]:
        values = list(count_levels(as_text(pd.unique(cells.columns[self.title])), missing))
        pairs = zip(values, self.places(values), strict=True)
        return [value for value, place in pairs if place < 0]

    def fit(self, tables: Sequence[Cells], missing: Sequence[str]) -> Self:
        counts = Counter[str]()
        for cells in tables:
            own = count_levels(as_text(cells.columns[self.title]), missing)
            for (value, count), place in zip(own.items(), self.places(list(own)), strict=True):
                counts[value if place < 0 else self.levels[place]] += count
        return replace(self, levels=kept_levels(counts) or self.levels)

    def transform(self, cells: Cells, missing: Sequence[str]) -> list[np.ndarray]:
        codes, distinct = pd.factorize(cells.columns[self.title], use_na_sentinel=False)
        places = self.places(as_text(distinct).tolist())[codes]
        return [places == place for place in range(len(self.levels))]
