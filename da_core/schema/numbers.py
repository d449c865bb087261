"""A column of numbers is one feature."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from da_core.readers.numbers import VERSION, parse_numbers, plain_number, split_amount
from da_core.readers.table import is_text
from da_core.schema.column import Column
from da_core.support.errors import InputError
from da_core.tables.cells import Cells


def read_numbers(
    cells: np.ndarray,
    decimal: str,
    missing: Sequence[str],
    place: Callable[[int], str],
    unit: str = "",
) -> np.ndarray:
    """NaN where a value is missing. `place` says where a row's cell is."""
    values = cells
    if is_text(cells):
        values, unread = parse_numbers(cells, decimal, missing, unit)
        if wrong := [row for row in np.flatnonzero(unread) if not VERSION.fullmatch(cells[row])]:
            cell, fault = cells[wrong[0]], "is not a number"
            if other := split_amount(cell)[1]:
                fault = f"is in {other}, but the column's numbers are in {unit or 'no unit'}"
            raise InputError(
                f"{place(int(wrong[0]))}: '{cell[:40]}' {fault}. Correct it, name it as a missing "
                "value (⟦missing⟧), or leave the column out (⟦ignore⟧)."
            )
    markers = [n for marker in missing if (n := plain_number(marker, decimal)) is not None]
    if not markers:
        return values
    is_marker = np.isin(values, np.array(markers, np.result_type(values, np.float32)))
    return np.where(is_marker, np.nan, values)


@dataclass(frozen=True)
class Number(Column):
    # The currency or unit that its cells may have.
    unit: str = ""

    @property
    def feature_names(self) -> list[str]:
        return [self.name]

    def transform(self, cells: Cells, missing: Sequence[str]) -> list[np.ndarray]:
        own, place = cells.columns[self.title], partial(cells.place, column=self.title)
        return [read_numbers(own, cells.decimal, missing, place, self.unit)]
