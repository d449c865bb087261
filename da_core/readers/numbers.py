"""Numbers and missing values as people type them."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from da_core.readers.table import name_key
from da_core.support.errors import AmbiguityError

MISSING_MARKERS = frozenset(
    ["", "?", "-", "–", "—", ".", "na", "n/a", "nan", "null", "none", "<na>", "#n/a"]
    + ["#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"]
)
# Such as 1.6.1, but not 1.234.567.
VERSION = re.compile(r"(?!\d{1,3}(?:\.\d{3})+$)\d+(?:\.\d+){2,3}")
_PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_SPACES = " '’\u00a0\u202f"
_NUMBER_LIKE = re.compile(rf"[+\-−]?[.,]?\d[\d.,{_SPACES}]*([eE][+-]?\d+)?%?|[+-]?inf", re.I)
_CURRENCY = re.compile(
    r"[$€£¥₹₽₩₺₪₫฿]|[A-Z]{1,2}\$|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL|MXN|[SND][EOK]K|PLN"
    r"|CZK|HUF|ZAR|kr\.?|zł|Kč"
)
_SYMBOLS = {"€": "EUR", "$": "USD", "£": "GBP"}
# Set close to a number, these make a code such as 12B, a rank or a multiple, and are no unit.
_NO_UNIT = r"(?:[A-Z]|k|bn|mn|st|nd|rd|th)$"
_AMOUNT = re.compile(
    rf"(?P<sign>[+\-−]?)\s?(?P<before>{_CURRENCY.pattern})?\s*(?P<open>\(?)"
    rf"(?P<number>[+\-−]?[.,]?\d(?:[\d.,{_SPACES}]*\d)?|-)"
    rf"(?:(?P<minus>(?<=[.,]\d\d)-)|\)?)\s?"
    rf"(?P<after>{_CURRENCY.pattern}|(?!(?<=\d){_NO_UNIT})°?[^\W\d_]{{1,10}}(?:/[^\W\d_]+)?[²³]?)?"
)


def split_amount(cell: str) -> tuple[str, str]:
    """The number and the unit or currency in such as '3 kg' or '($12.00)'. Else the cell and ''."""
    is_wrapped = cell.startswith("(") and cell.endswith(")")
    found = _AMOUNT.fullmatch(cell[1:-1] if is_wrapped else cell)
    if found is None or (found["before"] and found["after"]) or cell.count("(") != cell.count(")"):
        return cell, ""
    unit, number = found["before"] or found["after"] or "", found["number"]
    if number == "-":  # how accountants write nothing
        return ("0", _SYMBOLS.get(unit, unit)) if is_currency(unit) else (cell, "")
    if unit in ("CR", "DR"):  # a credit or a debit
        return "-" * (unit == "DR") + number, ""
    sign = "-" if is_wrapped or found["open"] or found["minus"] else found["sign"]
    singular = unit.removesuffix("s") if len(unit) > 2 and unit.isalpha() else unit
    return sign + number, _SYMBOLS.get(unit, singular)


def is_currency(unit: str) -> bool:
    return _CURRENCY.fullmatch(unit) is not None


def looks_numeric(cell: str) -> bool:
    return any(_NUMBER_LIKE.fullmatch(own) for own in (cell, split_amount(cell)[0]))


def guess_decimal(origin: str, cells: Iterable[tuple[int, str]], delimiter: str) -> str:
    """Tell a decimal comma from a thousands comma, given (line, cell) pairs, or say we cannot."""
    votes = {",": 0, ".": 0}
    doubtful: dict[str, tuple[int, str]] = {}
    for line, cell in cells:
        number, unit = split_amount(cell)
        marks = re.findall(r"[.,]", number)
        if not marks or not _NUMBER_LIKE.fullmatch(number):
            continue
        if not re.fullmatch(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}", number):
            votes[marks[-1]] += marks.count(marks[-1]) == 1
        elif is_currency(unit) and (marks[0] == ",") == (cell[-1].isdigit() or cell[-1] == ")"):
            # As in $1,250 and 1.250 €.
            votes["." if marks[0] == "," else ","] += 1
        else:
            doubtful.setdefault(marks[0], (line, cell))
    if votes[","] or votes["."]:
        return "," if votes[","] > votes["."] else "."
    # A dot is a decimal point unless semicolons hint at a locale where it groups thousands.
    suspect = doubtful.get(",") or (doubtful.get(".") if delimiter == ";" else None)
    if suspect:
        raise AmbiguityError(
            f"{origin}, line {suspect[0]}: '{suspect[1]}' may have three decimals or a thousands "
            "separator.",
            "Give the decimal mark: ⟦decimal=.⟧ or ⟦decimal=,⟧",
            "Which is the decimal mark?",
            {"The point": ("decimal", "."), "The comma": ("decimal", ",")},
        )
    return "."


def _plain_values(
    cells: Sequence[str] | np.ndarray, decimal: str, missing: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    text = pd.Series(cells, dtype=object).str.strip()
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
    return values, np.array(~readable & ~blank)


def parse_numbers(
    column: np.ndarray, decimal: str, missing: Sequence[str], unit: str = ""
) -> tuple[np.ndarray, np.ndarray]:
    """The text column's values, and a mask of cells that are neither number nor missing.

    A number may have the `unit`, and no other.
    """
    # By far the commonest case, and every batch of a study has such a column.
    if decimal == "." and not missing and all(map(re.compile(_PLAIN).fullmatch, column)):
        return column.astype(float), np.zeros(len(column), bool)
    codes, distinct = pd.factorize(column)
    values, unread = _plain_values(distinct, decimal, missing)
    if len(places := np.flatnonzero(unread)):
        amounts = [split_amount(cell) for cell in distinct[places]]
        bare = [number if own in ("", unit) else own for number, own in amounts]
        values[places], unread[places] = _plain_values(bare, decimal, ())
        unread[places] |= [own not in ("", unit) for _, own in amounts]
    return values[codes], unread[codes]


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
