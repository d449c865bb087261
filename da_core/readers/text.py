"""CSV, TSV and whitespace-separated text."""

import csv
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
from da_core.readers.grid import SAMPLE_ROWS, Layout, find_layout, tidy
from da_core.readers.names import possible_role_columns
from da_core.readers.numbers import guess_decimal, plain_number
from da_core.readers.options import ReadOptions
from da_core.readers.prose import are_sentences
from da_core.readers.records import WHOLE_LINES, Record, records
from da_core.readers.table import InputFile, Table, as_text, joined_rows
from da_core.support.errors import InputError
from da_core.support.text import counted

_DELIMITERS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces"}
_AS_R = '\\"'
_BLANKS = ["", "?", "NA", "NaN", "nan"]
# Whole numbers of more digits are codes, and would be rounded.
_EXACT_DIGITS = 15
# The head must hold a few rows of a very wide table. Sniffing is slow, and sees less of it.
_HEAD_CHARACTERS, _SNIFFED_CHARACTERS, _SNIFFED_LINES = 2**22, 2**16, 30
# Cells are probed for text one by one, which is slow, so a wide table shows fewer rows.
_PROBED_CELLS, _LEAST_PROBED_ROWS = 5_000, 5
# A part ends between rows, unless a quotation mark stays open for this long.
_PART_CHARACTERS, _MOST_LINES_A_VALUE = 2**24, 100_000


@dataclass(frozen=True)
class _Form:
    """What the file's head says about all of it. `texts` are the columns that are no numbers."""

    origin: str
    delimiter: str
    quoting: str
    layout: Layout
    decimal: str
    texts: set[int]


def _widths(lines: list[str], delimiter: str, quote: str) -> set[int]:
    """How many cells the rows have; nothing if `quote` is not used as the standard says."""
    rows = csv.reader(lines, delimiter=delimiter, quotechar=quote, strict=True)
    try:
        return {len(row) for row in itertools.islice(filter(None, rows), _SNIFFED_LINES)}
    except csv.Error:
        return set()


def _dialect(lines: list[str]) -> tuple[str, str]:
    """The delimiter, and the quoting. Any but the standard's must explain the rows better."""
    import clevercsv  # slow to import

    sample = "".join(lines[:_SNIFFED_LINES])[:_SNIFFED_CHARACTERS]
    found = clevercsv.Sniffer().sniff(sample.rpartition("\n")[0] or sample, list(_DELIMITERS))
    delimiter = (found and found.delimiter) or ","
    widths = _widths(lines, delimiter, '"')
    if found and found.escapechar == "\\":
        unescaped = _widths([line.replace(_AS_R, '""') for line in lines], delimiter, '"')
        if not widths or (unescaped and max(unescaped) < max(widths)):
            return delimiter, _AS_R
    if found and found.quotechar == "'" and len(_widths(lines, delimiter, "'")) == 1 != len(widths):
        return delimiter, "'"
    return delimiter, '"'


def _requoted(text: str, delimiter: str, quoting: str) -> str:
    """With the standard's quoting."""

    def doubled(cell: re.Match[str]) -> str:
        return '"' + cell[1].replace("''", "'").replace('"', '""') + '"'

    if quoting == "'":
        inside = f"[^{re.escape(delimiter)}\n]"
        return re.sub(f"(?<!{inside})'((?:[^']|'')*)'(?!{inside})", doubled, text)
    return text.replace(_AS_R, '""') if quoting == _AS_R else text


def _form(origin: str, lines: list[str], options: ReadOptions) -> tuple[_Form, int]:
    """Also the number of lines above the data."""
    delimiter, quoting = _dialect(lines)
    delimiter = options.delimiter or (WHOLE_LINES if are_sentences(lines, delimiter) else delimiter)
    quoting = '"' if delimiter == WHOLE_LINES else quoting
    if quoting != '"':
        lines = io.StringIO(_requoted("".join(lines), delimiter, quoting)).readlines()
    sample: list[Record] = []
    with suppress(InputError):  # the head may end in a value; the whole text will tell
        sample.extend(itertools.islice(records(origin, lines, delimiter), SAMPLE_ROWS))
    sample = sample or list(records(origin, lines, delimiter))
    layout = find_layout(origin, [record.cells for record in sample], options.header)
    body, above = sample[layout.first_row :], sample[: layout.first_row]
    cells = ((record.line, cell) for record in body for cell in record.cells[:200])
    decimal = options.decimal or guess_decimal(origin, cells, delimiter)
    texts = possible_role_columns(layout.names, options) | {
        column
        for record in body[: max(_LEAST_PROBED_ROWS, _PROBED_CELLS // len(layout.names))]
        for column, cell in enumerate(record.cells)
        if (cell not in _BLANKS and plain_number(cell, decimal) is None)
        # A long number or a leading zero makes a code, which must come back as it is.
        or (cell.isdecimal() and (len(cell) > _EXACT_DIGITS or cell[0] == "0" != cell))
    }
    form = _Form(origin, delimiter, quoting, layout, decimal, texts)
    return form, sum(record.length for record in above)


def _read_plain(text: str, form: _Form, table: Table, lines: range) -> bool:
    """Arrow is several times faster, but only for text that has one well-formed row a line."""
    width, content = len(table.names), text.encode()
    if f'{form.delimiter} "' in text[: 2**20] or (form.delimiter == " " and "  " in text):
        return False
    types = {
        str(column): pa.string() if column in form.texts else pa.float64()
        for column in range(width)
    }
    try:
        read = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=list(types), block_size=2**22),
            arrow_csv.ParseOptions(delimiter=form.delimiter, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=types, null_values=_BLANKS, decimal_point=form.decimal
            ),
        )
    except pa.ArrowInvalid:
        return False
    if len(read) != len(lines) or (form.delimiter in ("\t", WHOLE_LINES) and '"' in text):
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


def _read_any(text: str, form: _Form, table: Table, first: int) -> None:
    width, lines, comments, long = len(table.names), [], 0, list[Record]()
    blocks, waiting = [], list[str]()
    for record in records(form.origin, io.StringIO(text).readlines(), form.delimiter, first):
        row = record.cells
        if not any(row) or (len(row) != width and row[0].startswith("#")):
            comments += any(row)
            continue
        if len(row) < width or any(row[width:]):
            raise InputError(
                f"{form.origin}, line {record.line}: {counted(len(row), 'value')} where the table "
                f"has {width} columns. The file may be cut short, or a value may hold an unquoted "
                "delimiter or a stray quotation mark. Correct or remove that line."
            )
        lines.append(record.line)
        long += [record] if record.length > 1 else []
        waiting += row[:width]
        if len(waiting) > 2**18:  # Python's strings take several times the room
            blocks.append(pa.array(waiting, pa.large_string()))
            waiting = []
    cells = pa.concat_arrays([*blocks, pa.array(waiting, pa.large_string())])
    table.columns = [
        _typed(cells[column::width], column in form.texts, form.decimal) for column in range(width)
    ]
    table.lines = np.array(lines)
    if comments:
        table.note(f"skipped {counted(comments, 'comment line')}.")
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
    lines = io.StringIO(start[: start.find("\n", _HEAD_CHARACTERS) + 1 or None]).readlines()
    form, above = _form(file.origin, lines, options)
    # A few accents fit several encodings, and only the user can see which is right.
    word = re.search(r"\w{0,12}[^\x00-\x7f]\w{0,12}", start[:_SNIFFED_CHARACTERS])
    spelling = f", which spells '{word[0]}'" if word else ""
    start, first, layout = start[sum(map(len, lines[:above])) :], above + 1, form.layout
    rest = (text for text in pieces if re.search(rf"[^\s{re.escape(form.delimiter)}]", text))
    for text in itertools.chain([start], rest):
        table = Table(
            file.origin, file.name.stem, list(layout.names), [], layout.named, decimal=form.decimal
        )
        text, count = _requoted(text, form.delimiter, form.quoting), text.count("\n")
        if not _read_plain(text, form, table, range(first, first + count)):
            _read_any(text, form, table, first)
        if form.decimal == ",":
            table.note("numbers are read with a decimal comma (change with ⟦decimal⟧).")
        if not stream.encoding.lower().startswith("utf-8"):
            table.note(
                f"read as {stream.encoding.lower()} text{spelling} (change with ⟦encoding⟧)."
            )
        if form.delimiter not in (",", WHOLE_LINES, options.delimiter):
            table.note(f"values are separated by {_DELIMITERS[form.delimiter]}.")
        first += count
        yield table, form


def text_parts(file: InputFile, options: ReadOptions, size: int) -> Iterator[Table]:
    """The table in parts of about `size` characters."""
    with open_text(file, options.encoding, 16 * size) as stream:
        yield from (tidy(table, form.layout) for table, form in _parts(stream, file, options, size))


def read_text(file: InputFile, options: ReadOptions) -> list[Table]:
    """A part at a time, so that a file past the limits is refused before it fills the memory."""
    parts: list[Table] = []
    with open_text(file, options.encoding) as stream:
        for table, form in _parts(stream, file, options, _PART_CHARACTERS):
            parts.append(table)
            limits.check_shape(file.origin, sum(map(len, parts)), len(form.layout.names))
    return [tidy(joined_rows(parts), form.layout)]
