"""Numbers and missing values as people type them."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from da_core.readers.table import name_key
from da_core.support.errors import InputError

MISSING_MARKERS = frozenset(
    ["", "?", "-", "–", "—", ".", "na", "n/a", "nan", "null", "none", "<na>", "#n/a"]
    + ["#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"]
)
# Such as 1.6.1, but not 1.234.567.
VERSION = re.compile(r"(?!\d{1,3}(?:\.\d{3})+$)\d+(?:\.\d+){2,3}")
_PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_SPACES = " '’\u00a0\u202f"
_NUMBER_LIKE = re.compile(rf"[+\-−]?[.,]?\d[\d.,{_SPACES}]*([eE][+-]?\d+)?%?|[+-]?inf", re.I)


def looks_numeric(cell: str) -> bool:
    return _NUMBER_LIKE.fullmatch(cell) is not None


def guess_decimal(origin: str, cells: Iterable[tuple[int, str]], delimiter: str) -> str:
    """Tell a decimal comma from a thousands comma, given (line, cell) pairs, or say we cannot."""
    votes = {",": 0, ".": 0}
    doubtful: dict[str, tuple[int, str]] = {}
    for line, cell in cells:
        marks = re.findall(r"[.,]", cell)
        if not marks or not looks_numeric(cell):
            continue
        if re.fullmatch(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}", cell):
            doubtful.setdefault(marks[0], (line, cell))
        elif marks.count(marks[-1]) == 1:
            votes[marks[-1]] += 1
    if votes[","] or votes["."]:
        return "," if votes[","] > votes["."] else "."
    # A dot is a decimal point unless semicolons hint at a locale where it groups thousands.
    suspect = doubtful.get(",") or (doubtful.get(".") if delimiter == ";" else None)
    if suspect:
        raise InputError(
            f"{origin}, line {suspect[0]}: '{suspect[1]}' may have three decimals or a thousands "
            "separator. Give the decimal mark: ⟦decimal=.⟧ or ⟦decimal=,⟧"
        )
    return "."


def parse_numbers(
    column: np.ndarray, decimal: str, missing: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the text column's values, and a mask of cells that are neither number nor missing."""
    # By far the commonest case, and every batch of a study has such a column.
    if decimal == "." and not missing and all(map(re.compile(_PLAIN).fullmatch, column)):
        return column.astype(float), np.zeros(len(column), bool)
    codes, uniques = pd.factorize(column)
    text = pd.Series(uniques, dtype=object).str.strip()
    blank = text.str.casefold().isin(MISSING_MARKERS | {mark.casefold() for mark in missing})
    text = text.str.replace("−", "-")
    hundredths = text.str.endswith("%")
    text = text.str.removesuffix("%").str.rstrip()
    separator = "[" + _SPACES + ("." if decimal == "," else ",") + "]"
    grouped = text.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}({separator}\d{{3}})+(\{decimal}\d*)?")
    text = text.mask(grouped, text.str.replace(separator, "", regex=True))
    if decimal == ",":
        text = text.str.translate(str.maketrans(",.", ".,"))
    readable = text.str.fullmatch(rf"{_PLAIN}|[+-]?inf", case=False) & ~blank
    values = text.where(readable, "nan").to_numpy().astype(float)
    values[hundredths.to_numpy()] /= 100
    return values[codes], (~readable & ~blank).to_numpy()[codes]


def plain_number(cell: str, decimal: str = ".") -> float | None:
    cell = cell.replace("−", "-").replace(decimal, ".")
    return float(cell) if re.fullmatch(_PLAIN, cell) else None


def markers_for(column: str, missing: Sequence[str]) -> list[str]:
    """Of the markers of a missing value, the plain ones and those given as COLUMN=MARKER."""
    pairs = (marker.partition("=") for marker in missing)
    return [
        *missing,
        *(own for name, sign, own in pairs if sign and name_key(name) == name_key(column)),
    ]
