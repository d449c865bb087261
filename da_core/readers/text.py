"""CSV, TSV and whitespace-separated text."""

import io
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from da_core.errors import InputError
from da_core.readers import limits
from da_core.readers.decoding import open_text
from da_core.readers.grid import SAMPLE_ROWS, Layout, find_layout, tidy
from da_core.readers.names import possible_role_columns
from da_core.readers.numbers import guess_decimal, looks_numeric, plain_number
from da_core.readers.options import ReadOptions
from da_core.readers.prose import is_free_text
from da_core.readers.records import WHOLE_LINES, Record, UnclosedQuoteError, records
from da_core.readers.table import InputFile, Table, as_text
from da_core.text import counted

_DELIMITERS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces"}
_BLANKS = ["", "?", "NA", "NaN", "nan"]
# Whole numbers of more digits are codes, and would be rounded.
_EXACT_DIGITS = 15
_HEAD_CHARACTERS, _SNIFFED_CHARACTERS, _SNIFFED_LINES = 2**22, 2**16, 30
_MOST_PARTS_A_VALUE = 8


@dataclass(frozen=True)
class _Form:
    """What the file's head says about all of it. `texts` are the columns that are no numbers."""

    origin: str
    delimiter: str
    layout: Layout
    decimal: str
    texts: set[int]


def _dialect(lines: list[str]) -> tuple[str, bool]:
    """The delimiter, and whether a quotation mark in a value is written as R does: \\"."""
    import clevercsv  # slow to import

    sample = "".join(lines[:_SNIFFED_LINES])[:_SNIFFED_CHARACTERS]
    found = clevercsv.Sniffer().sniff(sample.rpartition("\n")[0] or sample, list(_DELIMITERS))
    return (found.delimiter or ",", found.escapechar == "\\") if found else (",", False)


def _are_sentences(lines: list[str], delimiter: str) -> bool:
    """A sentence's comma has a space after it. So may a table's, but as often in each line."""
    lines = [line.strip("\n") for line in lines[:_SNIFFED_LINES] if line.strip()]
    cells = [cell.strip() for line in lines for cell in line.split(delimiter)[:50]]
    counts = {re.sub(r'"[^"]*"', "", line).count(delimiter) for line in lines}
    marked = sum(
        bool(re.search(rf'{re.escape(delimiter)}[^ ]|\t| "', line))
        for line in lines
        if delimiter != " " or '" "' in line
    )
    is_table = (len(counts) == 1 and counts != {0}) or marked > len(lines) / 2
    is_table |= sum(map(looks_numeric, cells)) > len(cells) / 4
    return not is_table and is_free_text(np.array(lines, object))


def _form(origin: str, lines: list[str], delimiter: str, options: ReadOptions) -> tuple[_Form, int]:
    """Also the number of lines above the data."""
    sample: list[Record] = []
    with suppress(UnclosedQuoteError):  # the head may end in a value; the whole text will tell
        sample.extend(itertools.islice(records(origin, lines, delimiter), SAMPLE_ROWS))
    sample = sample or list(records(origin, lines, delimiter))
    layout = find_layout(origin, [record.cells for record in sample], options.header)
    body, above = sample[layout.first_row :], sample[: layout.first_row]
    cells = ((record.line, cell) for record in body for cell in record.cells[:200])
    decimal = options.decimal or guess_decimal(origin, cells, delimiter)
    texts = possible_role_columns(layout.names, options) | {
        column
        for record in body[: max(5, 5_000 // len(layout.names))]
        for column, cell in enumerate(record.cells)
        if (cell not in _BLANKS and plain_number(cell, decimal) is None)
        or (len(cell) > _EXACT_DIGITS and cell.isdecimal())
    }
    return _Form(origin, delimiter, layout, decimal, texts), sum(r.length for r in above)


def _read_plain(text: str, form: _Form, table: Table, lines: range) -> bool:
    """Arrow is several times faster, but only for text that has one well-formed row a line."""
    width, content = len(table.names), text.encode()
    if f'{form.delimiter} "' in text[: 2**20] or (form.delimiter == " " and "  " in text):
        return False
    number = pa.float64() if width <= limits.MAX_EXACT_COLUMNS else pa.float32()
    types = {
        str(column): pa.string() if column in form.texts else number for column in range(width)
    }
    try:
        read = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=list(types), block_size=2**23),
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
            "of which looks "
            "like a row. If they are rows, remove the quotation marks.",
        )


def text_parts(file: InputFile, options: ReadOptions, size: int = -1) -> Iterator[Table]:
    """The table in parts of about `size` characters, or whole."""
    with open_text(file, options.encoding, size if size < 0 else 16 * size) as stream:

        def more() -> str:
            return stream.read(size) + stream.readline()

        text = more().removeprefix("\ufeff").removesuffix("\x1a")
        if "\0" in text[:_SNIFFED_CHARACTERS]:
            raise InputError(
                f"{file.origin} is not in a format that ShiftLab reads. Save it as CSV, Excel or "
                "Parquet."
            )
        head = text[: text.find("\n", _HEAD_CHARACTERS) + 1 or None]
        delimiter, has_escapes = _dialect(lines := io.StringIO(head).readlines())
        delimiter = options.delimiter or (
            WHOLE_LINES if _are_sentences(lines, delimiter) else delimiter
        )
        escaped = ('\\"', '""') if has_escapes else ("", "", 0)
        form, above = _form(
            file.origin, [line.replace(*escaped) for line in lines], delimiter, options
        )
        text, carried, first = text[sum(map(len, lines[:above])) :], "", above + 1
        while first == above + 1 or re.search(rf"[^\s{re.escape(delimiter)}]", text):
            table = Table(
                file.origin,
                file.name.stem,
                list(form.layout.names),
                [],
                form.layout.named,
                decimal=form.decimal,
            )
            text = text if text.endswith("\n") else f"{text}\n"
            limits.check_shape(file.origin, count := text.count("\n"), len(table.names))
            try:
                if not _read_plain(
                    text.replace(*escaped), form, table, range(first, first + count)
                ):
                    _read_any(text.replace(*escaped), form, table, first)
            except UnclosedQuoteError as error:  # a part may end inside a value
                opened = text.split("\n", error.line - first)[-1]
                if error.line > first:
                    text, carried = text.removesuffix(opened), opened + carried
                elif len(text) < _MOST_PARTS_A_VALUE * size and (rest := carried or more()):
                    text, carried = text + rest, ""
                else:
                    raise
                continue
            if form.decimal == ",":
                table.note("numbers are read with a decimal comma (change with ⟦decimal⟧).")
            if not stream.encoding.lower().startswith("utf-8"):
                table.note(f"read as {stream.encoding.lower()} text (change with ⟦encoding⟧).")
            if delimiter not in (",", WHOLE_LINES, options.delimiter):
                table.note(f"values are separated by {_DELIMITERS[delimiter]}.")
            first += count
            yield tidy(table, form.layout)
            text, carried = carried + more(), ""


def read_text(file: InputFile, options: ReadOptions) -> list[Table]:
    return list(text_parts(file, options))
