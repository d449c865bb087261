"""Which column holds the labels, where none is named so."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from da_core.readers.names import find_column
from da_core.readers.numbers import MISSING_MARKERS, plain_number
from da_core.readers.prose import is_free_text
from da_core.readers.table import Table, as_text, is_blank, is_text
from da_core.support.thinning import about

_OUTCOME = re.compile(
    r"\b(labels?|class(es)?|target|outcome|result|diagnosis|grade|sentiment|intent|species|survived"
    r"|churn|fraud|spam|bugs?|buggy|defect(s|ive)?|polarity|quality)\b"
)
# What describes a row, and is rarely what is asked about it.
_DESCRIPTIVE = re.compile(
    r"\b(sex|gender|age|name|version|project|year|month|day|date|time|site|country|city)\b"
)
# A wider table is a matrix of features. A sample shows what a column holds.
_MOST_COLUMNS, _MOST_ROWS = 200, 2_000
_STRONG_SIGNS = 3


@dataclass(frozen=True)
class _Candidate:
    name: str
    # Blank or absent for much of one domain, and filled in the others.
    is_wanted: bool
    is_outcome: bool
    is_descriptive: bool
    is_words: bool
    is_first: bool
    is_last: bool

    @property
    def is_at_an_end(self) -> bool:
        return self.is_first or self.is_last


def _spaced(name: str) -> str:
    return " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _sample(column: np.ndarray) -> list[str]:
    cells = as_text(about(column, _MOST_ROWS))
    return [cell for cell in cells if cell not in ("", "?")]


def _blank_shares(table: Table, column: int | None, domain: int | None) -> list[float]:
    if column is None:
        return [1.0]
    cells = table.columns[column]
    blank = is_blank(cells) | (cells == "?" if is_text(cells) else False)
    if domain is None:
        return [float(blank.mean())]
    codes = np.unique(as_text(table.columns[domain]).astype(str), return_inverse=True)[1]
    return list(np.bincount(codes, blank) / np.bincount(codes))


def _could_be_classes(cells: list[str], decimal: str) -> bool:
    """Words or whole numbers that come again."""
    distinct = {cell for cell in cells if cell.casefold() not in MISSING_MARKERS - {"none", "na"}}
    if len(distinct) > max(20, len(cells) / 2) or len(distinct) == 1 < len(cells) - 2:
        return False
    values = [plain_number(cell, decimal) for cell in distinct]
    if None not in values:
        return all(value is not None and value.is_integer() for value in values)
    return not (len(distinct) == len(cells) > 3 and is_free_text(np.array(cells, object)))


def _candidate(
    name: str, free: list[str], tables: Sequence[Table], domains: Sequence[int | None]
) -> _Candidate | None:
    places = [find_column(table.names, name) for table in tables]
    samples = [_sample(t.columns[c]) for t, c in zip(tables, places, strict=True) if c is not None]
    cells, decimal = [cell for own in samples for cell in own], tables[0].decimal
    if not _could_be_classes(cells, decimal):
        return None
    is_file_name = len(samples) > 1 and all(len(set(own)) < 2 for own in samples)
    shares = [s for each in zip(tables, places, domains, strict=True) for s in _blank_shares(*each)]
    words = {cell for cell in set(cells) if plain_number(cell, decimal) is None}
    return _Candidate(
        name,
        is_wanted=max(shares) > 0.5 and sum(share > 0.02 for share in shares) == 1 < len(shares),
        is_outcome=bool(_OUTCOME.search(_spaced(name))),
        is_descriptive=is_file_name or bool(_DESCRIPTIVE.search(_spaced(name))),
        is_words=any(word.casefold() not in MISSING_MARKERS for word in words),
        is_first=name == free[0],
        is_last=name == free[-1],
    )


def _evidence(own: _Candidate, found: list[_Candidate]) -> tuple[bool, ...]:
    """The signs of a label, the strongest first. Only the first few can settle it."""
    is_plausible = own.is_at_an_end and not own.is_descriptive
    # In the middle of a table, a blank column may be a measurement that one site lacks.
    is_wanted = own.is_wanted and (own.is_at_an_end or own.is_outcome)
    is_only_words = is_plausible and [each for each in found if each.is_words] == [own]
    is_outcome = own.is_outcome and own.is_at_an_end
    middle = own.is_wanted or own.is_outcome
    return is_wanted, is_outcome, is_only_words, middle, is_plausible, own.is_last, own.is_first


def rank_labels(
    free: list[str], tables: Sequence[Table], domains: Sequence[int | None]
) -> tuple[list[str], bool, bool]:
    """The `free` columns that could be the label, likeliest first.

    Also whether there is any reason to take the first, and whether it is clearly the one.
    `domains` has each table's domain column.
    """
    # Among many columns, or nameless ones, whole numbers in the middle are features.
    is_narrow = len(free) <= _MOST_COLUMNS and tables[0].named
    tried = [
        n for n in free if is_narrow or n in (free[0], free[-1]) or _OUTCOME.search(_spaced(n))
    ]
    found = [c for name in tried if (c := _candidate(name, free, tables, domains)) is not None]
    if not found:
        return [], False, False
    best, *others = ranked = sorted(found, key=lambda own: _evidence(own, found), reverse=True)
    strong = [_evidence(own, found)[:_STRONG_SIGNS] for own in ranked]
    is_clear = strong[0] > strong[1] if others else not best.is_descriptive
    return [own.name for own in ranked], any(_evidence(best, found)), is_clear
