"""Finding rows again: in a corrected file as it is loaded, or in a sheet that lost its keys."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from da_core.readers.numbers import plain_number
from da_core.readers.table import as_text, folded, is_text
from da_core.support.thinning import at_most

# Numbers that differ by less than this many standard deviations were only rounded.
_ROUNDING = 0.01
# About one word changed in a short sentence.
_LEAST_ALIKE = 0.85
# Enough pairs to tell how much two unrelated rows differ.
_CHANCE_PAIRS = 200


def text_hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())


def number_bits(numbers: np.ndarray) -> np.ndarray:
    """Equal for numbers that are equal in 32 bits, blanks and both zeros included."""
    with np.errstate(over="ignore"):
        narrow = numbers.astype(np.float32) + np.float32(0)
    return np.where(np.isnan(narrow), np.float32(np.inf), narrow).view(np.uint32).astype(np.uint64)


def are_row_numbers(ids: np.ndarray) -> bool:
    """Numbers that run in sequence are dealt anew when a file is sorted. So are 'file:7' ids."""
    tails = pd.Series(ids, dtype=str).str.extract(r"(?:^|:)(\d{1,15})$")[0].astype(float)
    return bool(tails.notna().all() and (tails.diff() == 1).sum() >= 0.9 * (len(ids) - 2))


@dataclass(frozen=True, eq=False)
class Shown:
    """Rows as a person sees them: their ids, and their cells under each column's `name_key`."""

    ids: np.ndarray
    cells: Mapping[str, np.ndarray]
    # Whether the ids stay with their rows, as neither row numbers nor a sheet's may.
    has_firm_ids: bool = False
    inputs: Collection[str] = ()
    texts: Collection[str] = ()
    pictures: Collection[str] = ()


def _codes(cells: np.ndarray) -> np.ndarray:
    """Equal for cells that show the same, whether they were read as numbers or as text."""
    if not is_text(cells):
        return number_bits(cells)
    places, distinct = pd.factorize(as_text(cells))
    numbers = [plain_number(cell) if cell else np.nan for cell in distinct]
    words = [text_hash(folded(" ".join(cell.removeprefix("'").split()))) for cell in distinct]
    is_word = np.array([number is None for number in numbers])
    return np.where(is_word, np.array(words, np.uint64), number_bits(np.array(numbers, float)))[
        places
    ]


def _pair_up(old: np.ndarray, new: np.ndarray, places: np.ndarray, with_twins: bool) -> None:
    """Give each unplaced row the free one with its code. Twins pair in order, if all are there."""
    sides = []
    for codes, rows in (
        (old, np.flatnonzero(places < 0)),
        (new, np.setdiff1d(np.arange(len(new)), places)),
    ):
        groups = (side := pd.DataFrame({"code": codes[rows], "row": rows})).groupby("code")
        sides.append(side.assign(rank=groups.cumcount(), twins=groups.row.transform("size")))
    pairs = sides[0].merge(sides[1], on=["code", "rank", "twins"])
    pairs = pairs if with_twins else pairs[pairs.twins == 1]
    places[pairs.row_x.to_numpy()] = pairs.row_y.to_numpy()


class _Comparison:
    """The columns that two sets of rows share."""

    def __init__(self, old: Shown, new: Shown) -> None:
        self.old, self.new = old, new
        self.names = [name for name in old.cells if name in new.cells]
        self.inputs = [name for name in self.names if name in {*old.inputs, *new.inputs}]
        self._codes = {n: (_codes(old.cells[n]), _codes(new.cells[n])) for n in self.names}

    def contents(self, names: list[str]) -> list[np.ndarray]:
        """For either side, one code a row."""
        sums = [np.zeros(len(side.ids), np.uint64) for side in (self.old, self.new)]
        for name in names:
            for total, codes in zip(sums, self._codes[name], strict=True):
                total += codes * np.uint64(text_hash(name) | 1)
        return sums

    def changes(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The cells that differ in each pair. Another text or picture counts as all of them."""
        names, counts = self.inputs or self.names, np.zeros(len(rows))
        for name in names:
            old, new = self.old.cells[name], self.new.cells[name]
            differs = self._codes[name][0][rows] != self._codes[name][1][others]
            if not is_text(old) and not is_text(new) and differs.any():
                gaps = np.abs(old[rows].astype(float) - new[others])
                differs &= ~(gaps <= _ROUNDING * pd.Series(new).std())
            elif name in self.new.texts:
                for pair in np.flatnonzero(differs):
                    texts = SequenceMatcher(None, str(old[rows[pair]]), str(new[others[pair]]))
                    differs[pair] = texts.quick_ratio() <= _LEAST_ALIKE or (
                        texts.ratio() <= _LEAST_ALIKE
                    )
            is_essence = name in self.new.texts or name in self.new.pictures
            counts += differs * (len(names) if is_essence else 1)
        return np.minimum(counts, len(names))

    def corrected(self, rows: np.ndarray, others: np.ndarray, is_tested: np.ndarray) -> np.ndarray:
        """Which of the pairs with one id, among those `is_tested`, are one row with a correction.

        The ids must hold for the pairs as a whole, and the row must have kept most of its cells.
        """
        some = at_most(np.arange(len(rows)), _CHANCE_PAIRS)
        strangers = np.random.default_rng(0).integers(len(self.new.ids), size=len(some))
        by_chance = self.changes(rows[some], strangers).mean()
        if self.changes(rows[some], others[some]).mean() >= by_chance / 2:
            return np.zeros(is_tested.sum(), bool)
        changes = self.changes(rows[is_tested], others[is_tested])
        return np.asarray(
            (changes <= max(1, by_chance / 3)) & (changes < len(self.inputs or self.names))
        )


def match_rows(old: Shown, new: Shown) -> np.ndarray:
    """For each row of `old`, its place in `new`, or -1 if it is not safely there.

    A row is the one with its id and its cells; or, where ids are not firm, the one with its
    cells; or else the one with its id and most of its cells.
    """
    both, places = _Comparison(old, new), np.full(len(old.ids), -1)
    if not both.names:
        return places
    ids = [np.array([text_hash(i) for i in side.ids.tolist()], np.uint64) for side in (old, new)]
    for names in filter(None, [both.names, both.inputs]):
        contents = both.contents(names)
        _pair_up(contents[0] + ids[0], contents[1] + ids[1], places, with_twins=True)
        if not (old.has_firm_ids and new.has_firm_ids):
            _pair_up(contents[0], contents[1], places, with_twins=False)
            _pair_up(contents[0], contents[1], places, with_twins=(places >= 0).mean() >= 0.5)
    namesakes = np.full(len(places), -1)
    _pair_up(ids[0], ids[1], namesakes, with_twins=False)
    rows = np.flatnonzero(namesakes >= 0)
    is_tested = (places[rows] < 0) & ~np.isin(namesakes[rows], places)
    if is_tested.any():
        corrected = rows[is_tested][both.corrected(rows, namesakes[rows], is_tested)]
        places[corrected] = namesakes[corrected]
    return places
