"""Delimited text as rows of cells, each with the line that an editor shows for it."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from da_core.support.errors import InputError

# Stands for no delimiter: each line is one text.
WHOLE_LINES = "\x1f"
csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document


class Record(NamedTuple):
    line: int
    cells: list[str]
    # How many lines it takes, and whether each of them has as many delimiters as a whole row.
    length: int = 1
    looks_like_rows: bool = False


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*+"', cell) else cell


def records(origin: str, lines: list[str], delimiter: str, first: int = 1) -> Iterator[Record]:
    """`lines` keep their ends, and `first` is the number of the first."""
    # Tab-separated text is often written with no quoting, though its cells hold quotes.
    tabs = {line.count("\t") for line in lines if line.strip()} if delimiter == "\t" else ()
    if delimiter == WHOLE_LINES or len(tabs) == 1:
        for number, line in enumerate(lines, first):
            yield Record(number, [_unquoted(cell.strip()) for cell in line.split(delimiter)])
        return
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    mark = re.escape(delimiter)
    cell = rf'(?: *"(?:[^"]|"")*+" *|(?! *")[^{mark}\n]*+)'
    well_quoted = re.compile(rf"{cell}(?:{mark}{cell})*+\n?")
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    for cells in reader:
        own = lines[start : reader.line_num]
        # A stray quotation mark takes in all lines up to the next one, and must not pass.
        spans_lines = '"' in own[0] and any("\n" in cell for cell in cells)
        if spans_lines and not well_quoted.fullmatch("".join(own)):
            raise InputError(
                f"{origin}, line {first + start}: a quotation mark is never closed. Remove it, or "
                "double it inside a quoted value."
            )
        are_rows = len(own) > 1 and all(line.count(delimiter) == len(cells) - 1 for line in own)
        yield Record(first + start, [cell.strip() for cell in cells], len(own), are_rows)
        start = reader.line_num
