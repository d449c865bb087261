"""Dates as people write them."""

import re

import numpy as np
import pandas as pd

ORDERS = {"ymd": "%Y-%m-%d", "dmy": "%d-%m-%Y", "mdy": "%m-%d-%Y"}
_TIME = r"(\d{1,2}):(\d\d)[\d:.]*\s*([AaPp][Mm])?(?: ?[A-Za-z]{3,4}\b)?\S*"
_DATE = rf"(\d{{1,4}})[-/.](\d{{1,2}})[-/.](\d{{1,4}})(?:[T ]+{_TIME})?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_NAMED = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:{_DAY}[-/. ]*{_MONTH}|{_MONTH}[-/ ]{_DAY}\b)[-/, ]*\d\d(?:\d\d)?"
    r"(?:,? \d{1,2}:\d\d[\d:.]* ?(?:[ap]m)?)?",
    re.I,
)
# A few cells may say 'unknown' or hold a slip.
_MOSTLY = 0.9
# A few values rule out most columns. Many more are needed to meet a day past the twelfth.
_FIRST_LOOK, _PROBED_DATES = 100, 5_000


def _in_digits(cells: np.ndarray) -> pd.Series:
    """A date that names its month is written year first, as its order is in no doubt."""
    texts = pd.Series(cells, dtype=object)
    named = [cell for cell in texts.unique() if _NAMED.fullmatch(cell)]
    dates = pd.to_datetime(named, format="mixed", errors="coerce").strftime("%Y-%m-%d %H:%M")
    written = dict(zip(named, dates.fillna(""), strict=True))
    return texts.map(lambda cell: written.get(cell, cell)).astype(object) if named else texts


def parse_dates(cells: np.ndarray, order: str) -> pd.Series:
    """NaT where a cell is no date in that order. A time zone is left aside."""
    parts = _in_digits(cells).str.extract(f"^{_DATE}$")
    text, form = parts[0] + "-" + parts[1] + "-" + parts[2], ORDERS[order]
    days = pd.to_datetime(text, format=form, errors="coerce")
    if order != "ymd":
        days = days.fillna(pd.to_datetime(text, format=form.replace("%Y", "%y"), errors="coerce"))
    hours = parts[3].astype(float).fillna(0)
    half = parts[5].astype(object).fillna("").map(str.lower)
    hours = hours.where(half == "", hours % 12 + 12 * (half == "pm"))
    return days + pd.to_timedelta(60 * hours + parts[4].astype(float).fillna(0), unit="min")


def possible_orders(cells: np.ndarray) -> list[str]:
    """Those that read the most cells: none if these are no dates, several if it is unclear."""
    distinct = pd.unique(cells[cells != ""])[:_PROBED_DATES]
    first = _in_digits(distinct[:_FIRST_LOOK])
    if sum(bool(re.fullmatch(_DATE, cell)) for cell in first) <= _MOSTLY * len(first):
        return []
    counts = {order: int(parse_dates(distinct, order).notna().sum()) for order in ORDERS}
    most = max(counts.values())
    return [order for order, count in counts.items() if count == most > _MOSTLY * len(distinct)]
