"""Excel workbooks. Each sheet that holds a table is read."""

import itertools
import warnings
from typing import Any
from zipfile import ZipFile

import numpy as np

from da_core.errors import InputError
from da_core.readers import limits
from da_core.readers.grid import SAMPLE_ROWS, find_layout, tidy
from da_core.readers.numbers import guess_decimal
from da_core.readers.options import ReadOptions
from da_core.readers.table import InputFile, Table, as_text, cell_text


def _column(cells: tuple[Any, ...], decimal: str) -> np.ndarray:
    if all(cell is None or type(cell) in (int, float) for cell in cells):
        return np.array(cells, float)
    # Real numbers among typed ones must follow the typed ones' decimal mark.
    return as_text(cell_text(c).replace(".", decimal) if type(c) is float else c for c in cells)


def _read_sheet(origin: str, name: str, rows: list[Any], options: ReadOptions) -> Table:
    width = max(map(len, rows))
    sample = [[*as_text(row), *[""] * (width - len(row))] for row in rows[:SAMPLE_ROWS]]
    layout = find_layout(origin, sample, options.header)
    body = rows[layout.first_row :]
    lines = np.arange(len(body)) + layout.first_row + 1
    typed = ((n, c) for n, row in zip(lines, body[:SAMPLE_ROWS], strict=False) for c in row)
    decimal = options.decimal or guess_decimal(
        origin, ((int(line), cell) for line, cell in typed if isinstance(cell, str)), ","
    )
    padded = itertools.zip_longest([None] * width, *body)
    columns = [_column(cells[1:], decimal) for cells in padded]
    table = Table(origin, name, layout.names, columns, layout.named, lines=lines, decimal=decimal)
    return tidy(table, layout)


def read_excel(file: InputFile, options: ReadOptions) -> list[Table]:
    import openpyxl  # slow to import, and rarely needed

    with ZipFile(file.path) as archive:
        limits.check_unpacked_size(file.origin, sum(item.file_size for item in archive.infolist()))
    sheets, skipped = {}, []
    with file.path.open("rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about styles, which are of no interest
        for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some writers state a wrong size
            rows, width = [], 0
            for row in sheet.iter_rows(values_only=True):
                rows.append(row)
                width = max(width, len(row))
                limits.check_shape(file.origin, len(rows), width)
            filled = sum(sum(cell is not None for cell in row) > 1 for row in rows)
            if filled > 1 and sheet.sheet_state == "visible":
                sheets[sheet.title] = rows
            elif rows:
                skipped.append(sheet.title)
    if not sheets:
        raise InputError(
            f"{file.origin} has no sheet with a table. Check that it is the right file."
        )
    single = len(sheets) == 1
    tables = [
        _read_sheet(
            file.origin if single else f"{file.origin}, sheet '{title}'",
            file.name.stem if single else title,
            rows,
            options,
        )
        for title, rows in sheets.items()
    ]
    for title in skipped:
        tables[0].note(f"sheet '{title}' is hidden or holds no table, and is skipped.")
    return tables
