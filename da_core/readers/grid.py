"""Finding the table in rows of cells: what text files and spreadsheets have in common."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from da_core.readers.names import is_role_name
from da_core.readers.numbers import MISSING_MARKERS, looks_numeric
from da_core.readers.prose import is_free_text, word_count
from da_core.readers.table import Table, is_blank, is_text
from da_core.support.errors import InputError
from da_core.support.text import counted

Row = Sequence[str]
# Enough to get past any titles, and to see what lies under each name.
SAMPLE_ROWS = 100

_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}


@dataclass(frozen=True)
class Layout:
    """Where the data starts, counted in rows of the sample, and what its columns are called."""

    first_row: int
    names: list[str]
    named: bool
    titles: int


def _filled(row: Row) -> list[str]:
    return [cell for cell in row if cell]


def _is_word(cell: str) -> bool:
    return cell.casefold() not in MISSING_MARKERS and not looks_numeric(cell)


def _is_prose(cells: Sequence[str]) -> bool:
    return len(set(cells)) > len(cells) / 2 and is_free_text(np.array(cells, object))


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if _filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _is_header(row: Row, below: Sequence[Row]) -> bool:
    cells = _filled(row)
    for start in (0, 1):  # pandas and NumPy number the columns
        if len(cells) > 2 and cells == [str(start + i) for i in range(len(cells))]:
            return True
    for column, cell in enumerate(row):
        under = [other[column] for other in below if column < len(other) and other[column]]
        if is_role_name(cell) and cell not in under and len(cell) > 1:
            return True
    for column, cell in enumerate(row):
        under = [other[column] for other in below if column < len(other)]
        # A name neither comes again below, nor is a sentence above others.
        if _is_prose(under) and (word_count(cell) > 3 or cell[-1:] in (".", "!", "。")):
            return False
        if (
            cell
            and under.count(cell) > 1
            and any(_is_prose([o[c] for o in below if c < len(o)]) for c in range(min(len(row), 5)))
        ):
            return False
    # Words above columns of numbers; a single one among many is more likely a typing error.
    numeric = [
        column
        for column in range(len(row))
        if not any(_is_word(other[column]) for other in below[:20] if column < len(other))
        and any(looks_numeric(other[column]) for other in below if column < len(other))
    ]
    words = sum(_is_word(row[column]) for column in numeric)
    return not any(map(looks_numeric, cells)) or (words > 0 and 2 * words >= len(numeric))


def _is_title(row: Row, width: int, below: Sequence[Row]) -> bool:
    cells = _filled(row)
    if not cells:
        return True
    if not _is_word(cells[0]):
        return False
    if len(row) == width == 2 and _is_prose([other[0] for other in below if other]):
        # A sentence whose label is blank, unless the header comes after it.
        return any(is_role_name(cell) and len(cell) > 1 for other in below[:3] for cell in other)
    if len(row) not in (width - 1, width, width + 1) or (len(cells) == 1 and width > 1):
        return not (len(cells) > 1 and any(is_role_name(cell) for cell in cells[1:]))
    fullest = max((len(_filled(other)) for other in below[:10]), default=0)
    header_follows = any(
        len(_filled(other)) == fullest and all(map(_is_word, _filled(other)))
        for other in below[:10]
    )
    return len(cells) < fullest and header_follows and not any(map(is_role_name, cells))


def find_layout(origin: str, rows: Sequence[Row], header: bool | None) -> Layout:
    width = usual_width(rows)
    start = next(
        (i for i, row in enumerate(rows) if not _is_title(row, width, rows[i + 1 :])), None
    )
    if start is None:
        raise InputError(f"{origin} holds no table. Check that it is the right file.")
    titles = sum(bool(_filled(row)) for row in rows[:start])
    below = [row for row in rows[start + 1 :] if _filled(row)]
    if not (_is_header(rows[start], below) if header is None else header):
        return Layout(start, [str(column + 1) for column in range(width)], False, titles)
    names = list(rows[start])
    names[0] = names[0].removeprefix("#").strip()
    if len(names) == width - 1:
        # Either a delimiter ends each data line, or R left out the name of its row names.
        names = ["", *names] if any(row[-1] for row in below) else [*names, ""]
    elif len(names) == width + 1 and "" in (names[0], names[-1]):
        names = names[:-1] if not names[-1] else names[1:]
    return Layout(start + 1, names, True, titles)


def _ends_in_totals(table: Table) -> bool:
    """The last row, and no other, starts with a word such as 'Total', and has no other word."""
    first, texts = table.columns[0], [column[-1] for column in table.columns[1:] if is_text(column)]
    is_marked = is_text(first) and first[-1].casefold().rstrip(":") in _TOTALS
    return is_marked and first[-1] not in first[:-1] and not any(map(_is_word, texts))


def tidy(table: Table, layout: Layout) -> Table:
    """Drop blank rows, repeated headers, totals and empty margins, and note what was skipped."""
    blank = np.ones(len(table), bool)
    for column in table.columns:
        if blank.any():
            blank &= is_blank(column)
    repeats = np.full(len(table), table.named)
    for name, column in zip(table.names, table.columns, strict=True):
        if repeats.any():
            repeats &= column == name if name else is_blank(column)
    table.keep_rows(~blank & ~repeats)
    if not len(table):
        raise InputError(f"{table.origin} has no rows of data. Check that it is the right file.")
    for edge in (-1, 0):
        while len(table.names) > 1 and table.named and not table.names[edge]:
            if not is_blank(table.columns[edge]).all():
                break
            del table.names[edge], table.columns[edge]
    if len(table) > 2 and _ends_in_totals(table):
        table.note(f"skipped the last row, '{table.columns[0][-1]}', as a summary.")
        table.keep_rows(np.arange(len(table)) < len(table) - 1)
    if layout.titles:
        table.note(f"skipped {counted(layout.titles, 'title row')} above the table.")
    if repeats.any():
        table.note(f"skipped {counted(int(repeats.sum()), 'repeated header row')}.")
    if not layout.named:
        table.note("no header row, so the first row is data (change with ⟦header⟧).")
    return table
