"""Finding the table in rows of cells: what text files and spreadsheets have in common.

A row is a header, a description or a footer where it is unlike the cells that its columns hold.
"""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from da_core.readers.names import is_role_name
from da_core.readers.numbers import MISSING_MARKERS, looks_numeric, split_amount
from da_core.readers.prose import is_free_text, word_count
from da_core.readers.table import Table, as_text, is_blank
from da_core.support.errors import InputError
from da_core.support.text import counted

Row = Sequence[str]
# Enough to get past any titles, and to see what lies under each name.
SAMPLE_ROWS, _SAMPLE_COLUMNS = 100, 200
MOST_FOOTER_ROWS, _MOST_DESCRIBING_ROWS = 10, 3
_NEARLY_ALL = 0.9
_DATE = re.compile(r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}([ T]\d.*)?")
_TOTAL = re.compile(r"((grand |sub)?totaa?l[se]?|sum|summe|gesamt|average|mean):?", re.I)


def _filled(row: Row) -> list[str]:
    return [cell for cell in row if cell]


def _is_measure(cell: str) -> bool:
    return looks_numeric(cell) or _DATE.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    return cell.casefold() not in MISSING_MARKERS and not _is_measure(cell)


class _Column:
    """What some rows show of a column."""

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells, self.has_blanks = _filled(cells), not all(cells)
        self.counts = Counter(self.cells)

    @cached_property
    def is_measured(self) -> bool:
        return sum(map(_is_measure, self.cells)) > sum(map(_is_word, self.cells))

    @cached_property
    def is_prose(self) -> bool:
        return len(self.counts) > len(self.cells) / 2 and is_free_text(np.array(self.cells, object))

    @cached_property
    def repeats(self) -> bool:
        repeated = sum(count for count in self.counts.values() if count > 1)
        return repeated > _NEARLY_ALL * len(self.cells) > 3

    def _share(self, pattern: str) -> float:
        return sum(bool(re.search(pattern, cell)) for cell in self.cells) / max(1, len(self.cells))

    def vote(self, cell: str) -> float:
        """How far a cell above it looks like its name (over 0), or like one more of its cells."""
        if not cell or not self.cells:
            return 0
        # Such as '2020 sales' is a name, unless the column has that unit.
        unit = split_amount(cell)[1]
        is_word = _is_word(cell) or (unit and all(split_amount(c)[1] != unit for c in self.cells))
        if cell in self.counts or (self.is_measured and not is_word):
            return -2
        if self.is_measured or self.repeats:
            return 2
        if self.is_prose:
            if word_count(cell) <= 3 and not cell.endswith((".", "!", "?", "。")):
                return 1 if " " in cell else 2
            # A question may be a name, and a statement is one if anything else says so.
            return 1 if cell.endswith(("?", ":")) and self._share(r"[?:]$") < 0.2 else -0.01
        return (-1 if re.search(r"\d", cell) else 1) * (self._share(r"\d") > _NEARLY_ALL)


def _columns(rows: Sequence[Row]) -> list[_Column]:
    cells = itertools.zip_longest(*(row[:_SAMPLE_COLUMNS] for row in rows), fillvalue="")
    return list(map(_Column, cells))


@dataclass(frozen=True)
class Layout:
    """Where the data starts, counted in rows of the sample, and what its columns are called."""

    first_row: int
    names: list[str]
    named: bool
    titles: int
    describing_rows: int
    columns: list[_Column]

    def is_footer(self, row: Row, is_apart: bool) -> bool:
        """A total, or a remark that leaves most columns blank. A blank row may set it apart."""
        cells = list(zip([*row, *[""] * len(self.columns)], self.columns, strict=False))
        words = [(cell, column) for cell, column in cells if _is_word(cell)]
        for word, column in words if len(words) == 1 else ():
            if _TOTAL.fullmatch(word) and (word == _filled(row)[0] or not all(row)):
                return column.counts[word] < 2
        is_sparse = len(_filled(row)) <= max(1, len(self.names) / 2)
        if not is_sparse or not any(c.is_measured and not _is_measure(cell) for cell, c in cells):
            return False
        misfits = [
            column.is_measured or (column.repeats and column.counts[cell] < 2)
            for cell, column in words
        ]
        is_text_alone = any(column.is_prose and column.cells[3:] for _, column in words)
        return any(misfits) or (is_apart and not is_text_alone)


def _usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if _filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _has_role_name(row: Row) -> bool:
    return any(is_role_name(cell) and len(cell) > 1 for cell in row)


def _is_header(row: Row, below: Sequence[Row]) -> bool:
    cells = _filled(row)
    for start in (0, 1):  # pandas and NumPy number the columns
        if len(cells) > 2 and cells == [str(start + i) for i in range(len(cells))]:
            return True
    # R leaves out the name of its row names, and NumPy puts a comment's mark first.
    if below and len(row) != len(below[0]) and all(map(_is_word, cells)):
        return True
    below = [other for other in below if other != row]
    if _has_role_name([*{*row} - {cell for other in below for cell in other}]):
        return True
    votes = [column.vote(cell) for cell, column in zip(row, _columns(below), strict=False)]
    return sum(votes) > 0 or (sum(votes) == 0 and not any(map(_is_measure, cells)))


def _is_title(row: Row, width: int, below: Sequence[Row]) -> bool:
    if not (cells := _filled(row)):
        return True
    if len(row) == width and row[-1]:
        return False
    if len(row) == width == 2 and below and _columns(below)[0].is_prose:
        # A sentence whose label is blank, unless the header comes after it.
        return any(map(_has_role_name, below[:3]))
    if _is_word(cells[0]) and (abs(len(row) - width) > 1 or len(cells) == 1 < width):
        return not _has_role_name(cells[1:])
    fullest = max((len(_filled(other)) for other in below[:20]), default=0)
    header_follows = any(
        len(_filled(other)) == fullest and all(map(_is_word, _filled(other)))
        for other in below[:20]
    )
    return len(cells) < fullest and header_follows and not any(map(is_role_name, cells))


def _describes(row: Row, columns: Sequence[_Column]) -> bool:
    """Whether a row under the header holds units, questions or a tool's codes, and no data."""
    cells = list(zip(row, columns, strict=False))
    # A tick box has its option's name both here and wherever it is ticked.
    is_answer = any(c.counts[cell] > 1 and len(c.counts) > 1 for cell, c in cells)
    if is_answer or any(c.is_measured and _is_measure(cell) for cell, c in cells):
        return False
    words = sum(column.is_measured and _is_word(cell) for cell, column in cells)
    # Under a name that needs no more words, such as that of the id, the row is blank.
    blanks = sum(c.is_measured and not c.has_blanks and not cell for cell, c in cells if not row[0])
    return words + blanks > 1 or words == sum(map(_is_word, row[:_SAMPLE_COLUMNS])) == 1


def _names(header: Row, under: Row) -> list[str]:
    """A name that spans several columns is told apart by what stands `under` it."""
    tops = list(header[:1])
    for name in header[1:]:
        tops.append(name or tops[-1])
    spanning = {name for name, count in Counter(tops).items() if count > 1 or not name}
    return [
        f"{top} {own}".strip() if own and top in spanning else name
        for name, top, own in zip(header, tops, [*under, *[""] * len(header)], strict=False)
    ]


def find_layout(origin: str, rows: Sequence[Row], header: bool | None) -> Layout:
    width = _usual_width(rows)
    start = next(
        (i for i, row in enumerate(rows) if not _is_title(row, width, rows[i + 1 :])), None
    )
    if start is None:
        raise InputError(f"{origin} holds no table. Check that it is the right file.")
    titles = sum(bool(_filled(row)) for row in rows[:start])
    below = [row for row in rows[start + 1 :] if _filled(row)]
    if not (_is_header(rows[start], below) if header is None else header):
        names = [str(column + 1) for column in range(width)]
        return Layout(start, names, False, titles, 0, _columns([rows[start], *below]))
    names = list(rows[start])
    if len(names) == width - 1:
        # Either a delimiter ends each data line, or R left out the name of its row names.
        names = ["", *names] if any(row[-1] for row in below) else [*names, ""]
    elif len(names) == width + 1 and (names[0] in ("", "#") or not names[-1]):
        names = names[:-1] if not names[-1] else names[1:]
    columns = _columns(below[_MOST_DESCRIBING_ROWS:])
    nearest = rows[start + 1 : start + 1 + _MOST_DESCRIBING_ROWS]
    extra = list(itertools.takewhile(lambda row: any(row) and _describes(row, columns), nearest))
    names = _names(names, extra[0]) if extra else names
    first = start + 1 + len(extra)
    return Layout(first, names, True, titles, len(extra), _columns(below[len(extra) :]))


def footer_note(rows: Sequence[Row]) -> str:
    what = "row" if len(rows) == 1 else f"{len(rows)} rows"
    return f"skipped the last {what}, '{' '.join(_filled(rows[0]))[:40]}', as a footer."


def _footer(table: Table, layout: Layout, blank: np.ndarray) -> dict[int, Row]:
    """Its rows, by their places."""
    last, found = np.flatnonzero(~blank)[1:][-MOST_FOOTER_ROWS:], dict[int, Row]()
    for place in last[::-1]:
        row = as_text(column[place] for column in table.columns).tolist()
        if not layout.is_footer(row, bool(blank[last[0] - 1 : place].any())):
            break
        found = {place: row} | found
    return found


def tidy(table: Table, layout: Layout, is_last: bool = True) -> Table:
    """Drop blank rows, repeated headers, footers and empty margins, and note what was skipped."""
    blank = np.ones(len(table), bool)
    for column in table.columns:
        if blank.any():
            blank &= is_blank(column)
    repeats = np.full(len(table), table.named)
    for name, column in zip(table.names, table.columns, strict=True):
        if repeats.any():
            repeats &= column == name if name else is_blank(column)
    footer, keep = _footer(table, layout, blank) if is_last else {}, ~blank & ~repeats
    keep[list(footer)] = False
    table.keep_rows(keep)
    if not len(table):
        raise InputError(f"{table.origin} has no rows of data. Check that it is the right file.")
    for edge in (-1, 0):
        while len(table.names) > 1 and table.named and not table.names[edge]:
            if not is_blank(table.columns[edge]).all():
                break
            del table.names[edge], table.columns[edge]
    if footer:
        table.note(footer_note(list(footer.values())))
    if layout.titles:
        table.note(f"skipped {counted(layout.titles, 'title row')} above the table.")
    if layout.describing_rows:
        rows = counted(layout.describing_rows, "more row")
        table.note(f"the header has {rows}, such as units or questions, and no data there.")
    if repeated := int((repeats & ~blank).sum()):
        table.note(f"skipped {counted(repeated, 'repeated header row')}.")
    if not layout.named:
        table.note("no header row, so the first row is data (change with ⟦header⟧).")
    return table
