"""The permanent ids that a study gives to a domain and its rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np


def key_text(key: int) -> str:
    """It starts with a letter, so Excel leaves it alone."""
    return f"r{key:012x}"


@dataclass(frozen=True, eq=False)
class Identity:
    """`domain` and `rows` stay the same in every version of a file. `table` names this version."""

    domain: str
    table: str
    # Numbers that count up within the domain, and are never given twice.
    rows: np.ndarray
    # What a sheet shows of each row's id. No two rows of a study have the same.
    keys: np.ndarray

    @cached_property
    def _places(self) -> np.ndarray:
        places = np.full(self.rows.max(initial=-1) + 2, -1)
        places[self.rows] = np.arange(len(self.rows))
        return places

    def places_of(self, rows: np.ndarray) -> np.ndarray:
        """Where the rows with these ids are in this version, or -1."""
        return np.asarray(self._places[np.clip(rows, -1, len(self._places) - 1)])

    @cached_property
    def _rows_in_place(self) -> int:
        """How many of the first rows have their place as their id."""
        return int(np.append(self.rows != np.arange(len(self.rows)), True).argmax())

    def has_in_place(self, rows: Sequence[int] | np.ndarray) -> bool:
        return all(0 <= row < self._rows_in_place for row in rows)

    @cached_property
    def place_by_key(self) -> dict[str, int]:
        return {key_text(key): place for place, key in enumerate(self.keys.tolist())}

    def keys_at(self, places: np.ndarray) -> list[str]:
        return list(map(key_text, self.keys[places].tolist()))
