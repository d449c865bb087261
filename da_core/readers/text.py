"""CSV, TSV and whitespace-separated text."""

import codecs
import csv
import io
import itertools
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from da_core.errors import InputError
from da_core.readers import limits
from da_core.readers.frames import arrow_column
from da_core.readers.grid import Layout, find_layout, tidy, usual_width
from da_core.readers.names import possible_role_columns
from da_core.readers.numbers import guess_decimal, looks_numeric
from da_core.readers.options import ReadOptions
from da_core.readers.prose import is_free_text
from da_core.readers.table import InputFile, Table
from da_core.text import counted

SAMPLE_LINES = 100
# Stands for no delimiter: each line is one text.
_WHOLE_LINES = "\x1f"
_DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_MARKS = [
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


def _guess_encoding(content: bytes) -> str:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    for encoding, high_bytes in (("utf-16-le", content[1:400:2]), ("utf-16-be", content[0:400:2])):
        if high_bytes.count(0) > 0.7 * len(high_bytes):
            return encoding
    if content.isascii():
        return "ascii"
    try:
        content.decode()
    except UnicodeDecodeError:
        return "windows-1252"
    return "utf-8"


def read_utf8(file: InputFile, encoding: str | None = None) -> tuple[bytes, str]:
    """The file as UTF-8 with plain line ends, and the encoding that it had."""
    content = file.path.read_bytes()
    encoding = encoding or _guess_encoding(content)
    if encoding != "ascii":
        try:
            content = content.decode(encoding).encode()
        except (UnicodeError, LookupError):
            raise InputError(
                f"{file.origin} is not {encoding} text, or is cut short. If it is a table, save "
                "it as UTF-8 CSV or name its encoding (⟦encoding⟧)."
            ) from None
    if b"\0" in content[:65536]:
        raise InputError(
            f"{file.origin} is not in a format that ShiftLab reads. Save it as CSV, Excel, "
            "Parquet, .npz, .mat or svmlight."
        )
    if b"\r" in content:
        content = re.sub(rb"\r+\n|\r", b"\n", content)
    return content.removesuffix(b"\x1a"), encoding


def _has_stray_quotes(content: bytes) -> bool:
    """Tab-separated text is often written with no quoting, though its cells hold quotes."""
    cells = (
        re.finditer(rb'(?:^|\t)"(?:[^"]|"")*+("(?=\t|$))?', content, re.M)
        if b'"' in content
        else ()
    )
    if all(cell[1] and b"\n" not in cell[0] for cell in cells):
        return False
    return len({line.count(b"\t") for line in content.splitlines() if line.strip()}) == 1


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', cell) else cell


def _rows(content: bytes, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, after the number of the line that it ends on."""
    lines = (line.decode() for line in io.BytesIO(content))
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    if delimiter == _WHOLE_LINES or (delimiter == "\t" and _has_stray_quotes(content)):
        for number, line in enumerate(lines, 1):
            yield number, [_unquoted(cell.strip()) for cell in line.split(delimiter)]
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        yield reader.line_num, [cell.strip() for cell in row]


def _guess_delimiter(content: bytes) -> str:
    if declared := re.match(rb'"?sep=(.)', content):
        return declared[1].decode("latin-1")

    def fit(delimiter: str) -> tuple[bool, int, float]:
        try:
            rows = [row for _, row in itertools.islice(_rows(content, delimiter), 30) if any(row)]
        except csv.Error:
            return False, False, 0
        width = usual_width(rows)
        regular = [row for row in rows if len(row) == width]
        cells = [cell for row in regular for cell in row[:50] if cell]
        numeric = sum(map(looks_numeric, cells)) / max(1, len(cells))
        regularity = (len(regular) >= 0.6 * len(rows)) + (len(regular) == len(rows))
        return width > 1, regularity, round(numeric + 0.049, 1)

    best = max(_DELIMITERS, key=fit)
    lines = [row[0] for _, row in itertools.islice(_rows(content, _WHOLE_LINES), 30) if row[0]]
    # In a sentence, a comma has a space after it. So may one in a table, but as often in each line.
    marked = sum(bool(re.search(rf"{re.escape(best)}[^ ]|\t", line)) for line in lines)
    is_table = (
        fit(best)[:2] == (True, 2)
        or fit(best)[2] > 0.3
        or (best != " " and marked > len(lines) / 2)
    )
    return _WHOLE_LINES if not is_table and is_free_text(np.array(lines, object)) else best


def _read_regular(
    content: bytes, start: int, layout: Layout, marks: tuple[str, str], options: ReadOptions
) -> list[np.ndarray]:
    (delimiter, decimal), has_quotes = marks, content.find(b'"', start) >= 0
    keys = [str(column) for column in range(len(layout.names))]
    texts = {keys[column]: pa.string() for column in possible_role_columns(layout.names, options)}

    def read(types: dict[str, pa.DataType]) -> pa.Table:
        return arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[start:]),
            arrow_csv.ReadOptions(column_names=keys, block_size=2**23),
            arrow_csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=has_quotes, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(
                column_types=types,
                null_values=["", "?", "NA", "NaN", "nan"],
                true_values=[],
                false_values=[],
                decimal_point=decimal,
            ),
        )

    number = pa.float64() if len(keys) <= limits.MAX_EXACT_COLUMNS else pa.float32()
    try:
        table = read(dict.fromkeys(keys, number) | texts)
    except pa.ArrowInvalid:  # some column is not all numbers, so each one's type must be found
        table = read(texts)
    return [arrow_column(column) for column in table.columns]


def _make_regular(
    file: InputFile, content: bytes, skipped: int, width: int, delimiter: str
) -> tuple[bytes, list[int], int]:
    """Rewrite the rows as strict CSV, or name the line that does not fit."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    lines, comments = [], 0
    for line, row in _rows(content, delimiter):
        if line <= skipped or not any(row):
            continue
        if len(row) != width and row[0].startswith("#"):
            comments += 1
            continue
        if len(row) < width or any(row[width:]):
            raise InputError(
                f"{file.origin}, line {line}: {counted(len(row), 'value')} where the table has "
                f"{width} columns. The file may be cut short, or a value may hold an unquoted "
                "delimiter. Correct or remove that line."
            )
        writer.writerow(row[:width])
        lines.append(line)
    return output.getvalue().encode(), lines, comments


def _parse(file: InputFile, content: bytes, delimiter: str, options: ReadOptions) -> Table:
    sample = list(itertools.islice(_rows(content, delimiter), SAMPLE_LINES))
    layout = find_layout(file.origin, [row for _, row in sample], options.header)
    width = len(layout.names)
    may_be_too_long = len(content) > limits.MAX_CELLS or width > limits.MAX_FEATURES
    limits.check_shape(file.origin, content.count(b"\n") if may_be_too_long else 1, width)
    cells = ((n, cell) for n, row in sample[layout.first_row :] for cell in row[:200])
    decimal = options.decimal or guess_decimal(file.origin, cells, delimiter)
    skipped = sample[layout.first_row - 1][0] if layout.first_row else 0
    start = sum(len(line) for line in itertools.islice(io.BytesIO(content), skipped))

    table = Table(
        file.origin, file.name.stem, list(layout.names), [], layout.named, decimal=decimal
    )
    # Arrow is fast, but it takes neither runs of spaces nor a space before a quote.
    is_plain = delimiter not in (" ", _WHOLE_LINES) and not (
        delimiter == "\t" and _has_stray_quotes(content)
    )
    if is_plain and f'{delimiter} "'.encode() not in content[: 2**20]:
        try:
            table.columns = _read_regular(content, start, layout, (delimiter, decimal), options)
            table.lines = np.arange(len(table)) + skipped + 1
        except pa.ArrowInvalid:
            pass
    if not table.columns:
        regular, lines, comments = _make_regular(file, content, skipped, width, delimiter)
        if lines:
            table.columns = _read_regular(regular, 0, layout, (",", decimal), options)
        else:
            table.columns = [np.empty(0, object)] * width
        table.lines = np.array(lines)
        if comments:
            table.note(f"skipped {counted(comments, 'comment line')}.")
    if decimal == ",":
        table.note("numbers are read with a decimal comma (change with ⟦decimal⟧).")
    return tidy(table, layout)


def read_text(file: InputFile, options: ReadOptions) -> list[Table]:
    content, encoding = read_utf8(file, options.encoding)
    delimiter = options.delimiter or _guess_delimiter(content)
    try:
        table = _parse(file, content, delimiter, options)
    except csv.Error:
        raise InputError(
            f"{file.origin} has a quotation mark that is never closed. Remove or double it."
        ) from None
    if not encoding.startswith(("ascii", "utf-8")):
        table.note(f"read as {encoding} text (change with ⟦encoding⟧).")
    if delimiter not in (",", _WHOLE_LINES) and options.delimiter is None:
        table.note(f"values are separated by {_DELIMITERS.get(delimiter, repr(delimiter))}.")
    return [table]
