"""CSV, TSV and whitespace-separated text."""

import io
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TextIO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from da_core.readers import limits
from da_core.readers.decoding import open_text
from da_core.readers.grid import (
    MOST_FOOTER_ROWS,
    SAMPLE_ROWS,
    Layout,
    find_layout,
    footer_note,
    tidy,
)
from da_core.readers.names import possible_role_columns
from da_core.readers.numbers import guess_decimal, plain_number
from da_core.readers.options import ReadOptions
from da_core.readers.records import DELIMITERS, WHOLE_LINES, Dialect, Record, dialect_of, records
from da_core.readers.table import InputFile, Table, as_text, joined_rows
from da_core.support.errors import InputError
from da_core.support.text import counted

_BLANKS = ["", "?", "NA", "NaN", "nan"]
# Whole numbers of more digits are codes, and would be rounded.
_EXACT_DIGITS = 15
# Cells are probed for text one by one, which is slow, so a wide table shows fewer rows.
_PROBED_CELLS, _LEAST_PROBED_ROWS = 5_000, 5
# A part ends between rows, unless a quotation mark stays open for this long.
_PART_CHARACTERS, _MOST_LINES_A_VALUE = 2**24, 100_000


@dataclass(frozen=True)
class _Form:
    """What the file's head says about all of it. `texts` are the columns that are no numbers."""

    origin: str
    dialect: Dialect
    layout: Layout
    decimal: str
    texts: set[int]


def _form(origin: str, lines: list[str], options: ReadOptions) -> tuple[_Form, int]:
    """Also the number of lines above the data."""
    dialect = dialect_of(lines, options.delimiter)
    sample = list(itertools.islice(records(origin, lines, dialect), SAMPLE_ROWS))
    layout = find_layout(origin, [record.cells for record in sample], options.header)
    body, above = sample[layout.first_row :], sample[: layout.first_row]
    cells = ((record.line, cell) for record in body for cell in record.cells[:200])
    decimal = options.decimal or guess_decimal(origin, cells, dialect.delimiter)
    texts = possible_role_columns(layout.names, options) | {
        column
        for record in body[: max(_LEAST_PROBED_ROWS, _PROBED_CELLS // len(layout.names))]
        for column, cell in enumerate(record.cells)
        if (cell not in _BLANKS and plain_number(cell, decimal) is None)
        # A long number or a leading zero makes a code, which must come back as it is.
        or (cell.isdecimal() and (len(cell) > _EXACT_DIGITS or cell[0] == "0" != cell))
    }
    form = _Form(origin, dialect, layout, decimal, texts)
    return form, sum(record.length for record in above)


def _read_plain(text: str, form: _Form, table: Table, lines: range) -> bool:
    """Arrow is several times faster, but only for text that has one well-formed row a line."""
    width, delimiter = len(table.names), form.dialect.delimiter
    is_padded = f'{delimiter} "' in text[: 2**20] or (delimiter == " " and "  " in text)
    may_be_unquoted = delimiter in ("\t", WHOLE_LINES) and '"' in text
    if is_padded or may_be_unquoted or form.dialect != Dialect(delimiter):
        return False
    types = {
        str(column): pa.string() if column in form.texts else pa.float64()
        for column in range(width)
    }
    try:
        read = arrow_csv.read_csv(
            pa.BufferReader(text.encode()),
            arrow_csv.ReadOptions(column_names=list(types), block_size=2**22),
            arrow_csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=types, null_values=_BLANKS, decimal_point=form.decimal
            ),
        )
    except pa.ArrowInvalid:
        return False
    if len(read) != len(lines):
        return False
    table.columns = [
        as_text(own.to_pylist()) if own.type == pa.string() else own.to_numpy()
        for own in read.columns
    ]
    table.lines = np.array(lines)
    return not any("\n" in own[-1] for own in table.columns if own.dtype == object)


def _typed(cells: pa.Array, is_text: bool, decimal: str) -> np.ndarray:
    from pyarrow import compute

    if not is_text and decimal == ".":
        with suppress(pa.ArrowInvalid):
            filled = compute.if_else(compute.is_in(cells, pa.array(_BLANKS)), None, cells)
            return np.asarray(filled.cast(pa.float64()).to_numpy(zero_copy_only=False))
    return np.array(cells.to_pylist(), object)


def _rows(text: str, form: _Form, table: Table, first: int) -> Iterator[Record]:
    """Those that have the table's width. Others can only be comments, or a footer."""
    width, comments, ragged, is_apart = len(table.names), 0, list[Record](), False
    for record in records(form.origin, io.StringIO(text).readlines(), form.dialect, first):
        row = record.cells
        if not any(row):
            is_apart |= not ragged
            yield record._replace(cells=[""] * width)
        elif len(row) != width and row[0].startswith("#"):
            comments += 1
        elif len(row) < width or any(row[width:]):
            ragged.append(record)
        elif ragged:
            raise _ragged_error(form, ragged[0])
        else:
            is_apart = False
            yield record
    is_footer = is_apart or all(form.layout.is_footer(own.cells, False) for own in ragged)
    if ragged and (not is_footer or len(ragged) > MOST_FOOTER_ROWS):
        raise _ragged_error(form, ragged[0])
    if ragged:
        table.note(footer_note([own.cells for own in ragged]))
    if comments:
        table.note(f"skipped {counted(comments, 'comment line')}.")


def _ragged_error(form: _Form, record: Record) -> InputError:
    return InputError(
        f"{form.origin}, line {record.line}: {counted(len(record.cells), 'value')} where the table "
        f"has {counted(len(form.layout.names), 'column')}. The file may be cut short, or a value "
        "may hold an unquoted delimiter or a stray quotation mark. Correct or remove that line. "
        "If each line is one text, use ⟦delimiter=none⟧."
    )


def _read_any(text: str, form: _Form, table: Table, first: int) -> None:
    width, lines, long = len(table.names), [], list[Record]()
    blocks, waiting = [], list[str]()
    for record in _rows(text, form, table, first):
        lines.append(record.line)
        long += [record] if record.length > 1 else []
        waiting += record.cells[:width]
        if len(waiting) > 2**18:  # Python's strings take several times the room
            blocks.append(pa.array(waiting, pa.large_string()))
            waiting = []
    cells = pa.concat_arrays([*blocks, pa.array(waiting, pa.large_string())])
    table.columns = [
        _typed(cells[column::width], column in form.texts, form.decimal) for column in range(width)
    ]
    table.lines = np.array(lines)
    if long and all(record.looks_like_rows for record in long):
        table.warn(
            "reading",
            f"line {long[0].line} opens a quoted value that takes in {long[0].length} lines, each "
            "of which looks like a row. If they are rows, remove the quotation marks.",
        )


def _pieces(stream: TextIO, size: int) -> Iterator[str]:
    """Whole lines, about `size` characters at a time, and not ending inside a quoted value."""
    while text := stream.read(size) + stream.readline():
        lines, is_open = [text], '"' in text and text.count('"') % 2
        while is_open and len(lines) < _MOST_LINES_A_VALUE and (line := stream.readline()):
            lines.append(line)
            is_open = not line.count('"') % 2
        text = "".join(lines).removesuffix("\x1a")
        yield text if text.endswith("\n") else f"{text}\n"


def _parts(
    stream: TextIO, file: InputFile, options: ReadOptions, size: int
) -> Iterator[tuple[Table, _Form]]:
    pieces = _pieces(stream, size)
    start = next(pieces, "").removeprefix("\ufeff")
    lines = io.StringIO(start).readlines()
    form, above = _form(file.origin, lines, options)
    # A few accents fit several encodings, and only the user can see which is right.
    word = re.search(r"\w{0,12}[^\x00-\x7f]\w{0,12}", start[: 2**16])
    spelling = f", which spells '{word[0]}'" if word else ""
    start, first, layout = start[sum(map(len, lines[:above])) :], above + 1, form.layout
    delimiter = form.dialect.delimiter
    rest = (text for text in pieces if re.search(rf"[^\s{re.escape(delimiter)}]", text))
    for text in itertools.chain([start], rest):
        table = Table(
            file.origin, file.name.stem, list(layout.names), [], layout.named, decimal=form.decimal
        )
        count = text.count("\n")
        if not _read_plain(text, form, table, range(first, first + count)):
            _read_any(text, form, table, first)
        if form.decimal == ",":
            table.note("numbers are read with a decimal comma (change with ⟦decimal⟧).")
        if not stream.encoding.lower().startswith("utf-8"):
            table.note(
                f"read as {stream.encoding.lower()} text{spelling} (change with ⟦encoding⟧)."
            )
        if delimiter not in (",", WHOLE_LINES, options.delimiter):
            table.note(f"values are separated by {DELIMITERS[delimiter]}.")
        first += count
        yield table, form


def text_parts(file: InputFile, options: ReadOptions, size: int) -> Iterator[Table]:
    """The table in parts of about `size` characters."""
    with open_text(file, options.encoding, 16 * size) as stream:
        parts = _parts(stream, file, options, size)
        table, form = next(parts)
        for following, _ in parts:
            yield tidy(table, form.layout, is_last=False)
            table = following
        yield tidy(table, form.layout)


def read_text(file: InputFile, options: ReadOptions) -> list[Table]:
    """A part at a time, so that a file past the limits is refused before it fills the memory."""
    parts: list[Table] = []
    with open_text(file, options.encoding) as stream:
        for table, form in _parts(stream, file, options, _PART_CHARACTERS):
            parts.append(table)
            limits.check_shape(file.origin, sum(map(len, parts)), len(form.layout.names))
    return [tidy(joined_rows(parts), form.layout)]
