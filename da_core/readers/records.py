"""Delimited text as rows of cells, each with the line that an editor shows for it."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from da_core.support.errors import InputError

DELIMITERS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces"}
# Stands for no delimiter: each line is one text.
WHOLE_LINES = "\x1f"
csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document
# Sniffing is slow, and sees less of a file than the standard's test does.
_JUDGED_ROWS, _SNIFFED_LINES, _SNIFFED_CHARACTERS = 200, 30, 2**16
# Titles, footers and a few faulty lines leave a table a table.
_MOSTLY = 0.8
# A sentence has a space after its comma, and words between its numbers.
_BETWEEN_CELLS = re.compile(r'\t|[,;|]\S|[\d"],? +[-\d"]')


class Dialect(NamedTuple):
    """With the names of the `csv` module's arguments."""

    delimiter: str
    quotechar: str = '"'
    escapechar: str | None = None


class Record(NamedTuple):
    line: int
    cells: list[str]
    # How many lines it takes, and whether each of them has as many delimiters as a whole row.
    length: int = 1
    looks_like_rows: bool = False


def _reader(lines: Iterable[str], dialect: Dialect, strict: bool) -> Any:
    if dialect.delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, skipinitialspace=True, strict=strict, **dialect._asdict())


def _widths(lines: Iterable[str], dialect: Dialect) -> Iterator[int]:
    """The number of cells in each row, or 0 for one whose quoting breaks the standard."""
    rows = filter(None, _reader(lines, dialect, strict=True))
    while True:
        try:
            yield from map(len, rows)
            return
        except csv.Error:
            yield 0


def _is_unquoted(lines: list[str], dialect: Dialect) -> bool:
    """Tab-separated text has a second standard, in which a quotation mark is a mere character."""
    if dialect.delimiter != "\t":
        return False
    filled = [line for line in lines if line.strip()]
    if len({line.count("\t") for line in filled}) != 1:
        return False
    return sum(map(bool, _widths(filled, dialect))) < len(filled)


def _regularity(lines: list[str], dialect: Dialect) -> float:
    """The share of the first rows that have the usual number of cells, if that is several."""
    if _is_unquoted(lines[:_JUDGED_ROWS], dialect):
        return float(any("\t" in line for line in lines[:_JUDGED_ROWS]))
    widths = Counter(itertools.islice(_widths(lines, dialect), _JUDGED_ROWS))
    width, count = (widths.most_common(1) or [(0, 0)])[0]
    return count / widths.total() if width > 1 < count else 0


def has_cells(lines: list[str]) -> bool:
    """Whether most lines set something between cells as no sentence would."""
    filled = list(itertools.islice(filter(str.strip, lines), _JUDGED_ROWS))
    return sum(bool(_BETWEEN_CELLS.search(line.strip())) for line in filled) > len(filled) / 2


def dialect_of(lines: list[str], delimiter: str | None = None) -> Dialect:
    """The standard's, if that gives a regular table. Text that is no table is one column."""
    shares = {own: _regularity(lines, Dialect(own)) for own in delimiter or DELIMITERS}
    regular = [own for own, share in shares.items() if share == 1 and own != " "]
    if len(regular) == 1 or delimiter == WHOLE_LINES:
        return Dialect(delimiter or regular[0])
    most = max(shares.values())
    likely = regular or [own for own, share in shares.items() if share == most or most < 0.5]
    import clevercsv  # slow to import

    sample = "".join(lines[:_SNIFFED_LINES])[:_SNIFFED_CHARACTERS]
    found = clevercsv.Sniffer().sniff(sample.rpartition("\n")[0] or sample, likely)
    dialects = [Dialect((found and found.delimiter) or likely[0])]
    if found:
        quoting = found.quotechar or '"', found.escapechar or None
        dialects.append(Dialect(dialects[0].delimiter, *quoting))
    # Other quoting must give a more regular table, or hold together what the standard tears apart.
    head = lines[:_SNIFFED_LINES]
    best = max(
        dialects, key=lambda own: (_regularity(lines, own), -max(_widths(head, own), default=0))
    )
    if delimiter or _regularity(lines, best) >= (1 if best.delimiter == " " else _MOSTLY):
        return best
    if any(line.startswith('"') for line in lines) and {*_widths(lines, Dialect(","))} == {1}:
        return Dialect(",")
    return best if has_cells(lines) else Dialect(WHOLE_LINES)


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*+"', cell) else cell


def records(origin: str, lines: list[str], dialect: Dialect, first: int = 1) -> Iterator[Record]:
    """`lines` keep their ends, and `first` is the number of the first."""
    delimiter = dialect.delimiter
    if delimiter == WHOLE_LINES or _is_unquoted(lines, dialect):
        for number, line in enumerate(lines, first):
            yield Record(number, [_unquoted(cell.strip()) for cell in line.split(delimiter)])
        return
    reader, start = _reader(lines, dialect, strict=False), 0
    for cells in reader:
        own = lines[start : reader.line_num]
        # A stray quotation mark takes in all lines up to the next one, and must not pass.
        spans_lines = dialect.quotechar in own[0] and any("\n" in cell for cell in cells)
        if spans_lines and 0 in _widths(own, dialect):
            raise InputError(
                f"{origin}, line {first + start}: a quotation mark is never closed. Remove it, or "
                "double it inside a quoted value."
            )
        are_rows = len(own) > 1 and all(line.count(delimiter) == len(cells) - 1 for line in own)
        yield Record(first + start, [cell.strip() for cell in cells], len(own), are_rows)
        start = reader.line_num
