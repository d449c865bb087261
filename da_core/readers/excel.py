"""Excel and OpenDocument workbooks. Each sheet that holds a table is read."""

import re
from typing import Any
from zipfile import ZipFile, is_zipfile

import numpy as np
from python_calamine import (
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from da_core.readers import limits
from da_core.readers.grid import SAMPLE_ROWS, find_layout, tidy
from da_core.readers.names import is_role_name
from da_core.readers.numbers import guess_decimal
from da_core.readers.options import ReadOptions
from da_core.readers.table import InputFile, Table, as_text, cell_text, is_text, name_key
from da_core.support.errors import InputError
from da_core.support.text import counted

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
# A formula whose saved value is empty text has t="str".
_UNSAVED_FORMULA = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f\b(?:[^>]*/>|[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
# In .xlsb, record 177 starts the merged cells, and each record 176 has a first and a last row.
_MERGED_ROWS = {
    ".ods": re.compile(rb'number-rows-spanned="(?!1")'),
    ".xlsb": re.compile(rb"\xb1\x01\x04.{4}(?:\xb0\x01\x10.{16})*?\xb0\x01\x10(.{4})(?!\1)", re.S),
}


def _unsaved_formulas(file: InputFile) -> list[str]:
    """Their cells. It checks the sheets' extent too, as calamine allocates all of it at once."""
    if not is_zipfile(file.path):
        return []
    cells = []
    with ZipFile(file.path) as archive:
        limits.check_unpacked_size(file.origin, sum(item.file_size for item in archive.infolist()))
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            sheet, columns, last_row = archive.read(name), {b"A"}, b"0"
            for cell in _FILLED_CELL.finditer(sheet):
                columns.add(cell[1])
                last_row = cell[2]
            width = max(sum((c - 64) * 26**i for i, c in enumerate(own[::-1])) for own in columns)
            limits.check_shape(file.origin, int(last_row), width)
            cells += _UNSAVED_FORMULA.findall(sheet) if b"<f" in sheet else []
    return [cell.decode() for cell in cells]


def _merges_unseen(file: InputFile) -> bool:
    """Calamine tells the merged cells of every format but these."""
    if file.suffix not in _MERGED_ROWS:
        return False
    with ZipFile(file.path) as archive:
        sheets = [n for n in archive.namelist() if re.search(r"^content\.xml$|sheets/[^/]+$", n)]
        return any(_MERGED_ROWS[file.suffix].search(archive.read(name)) for name in sheets)


def _rows(book: CalamineWorkbook, title: str) -> list[list[Any]]:
    try:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        merged = sheet.merged_cell_ranges or []
    except MergedCellsNotSupported:  # in an OpenDocument file
        sheet, merged = book.get_sheet_by_name(title, load_merged_cells=False), []
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _column(cells: tuple[Any, ...], decimal: str) -> np.ndarray:
    if all(cell == "" or type(cell) in (int, float) for cell in cells):
        return np.array([np.nan if cell == "" else cell for cell in cells], float)
    # Real numbers among typed ones must follow the typed ones' decimal mark.
    return as_text(cell_text(c).replace(".", decimal) if type(c) is float else c for c in cells)


def _read_sheet(origin: str, name: str, rows: list[Any], options: ReadOptions) -> Table:
    layout = find_layout(origin, [list(as_text(row)) for row in rows[:SAMPLE_ROWS]], options.header)
    body = rows[layout.first_row :]
    lines = np.arange(len(body)) + layout.first_row + 1
    typed = ((n, c) for n, row in zip(lines, body[:SAMPLE_ROWS], strict=False) for c in row)
    decimal = options.decimal or guess_decimal(
        origin, ((int(line), cell) for line, cell in typed if isinstance(cell, str)), ","
    )
    columns = [_column(cells[1:], decimal) for cells in zip(rows[0], *body, strict=True)]
    table = Table(origin, name, layout.names, columns, layout.named, lines=lines, decimal=decimal)
    return tidy(table, layout)


def _is_legend(sheet: Table, main: Table) -> bool:
    """A codebook or a summary shares no feature with the largest sheet, and has another shape."""
    names = {name_key(name) for name in sheet.names if name and not is_role_name(name)}
    if sheet is main or (sheet.named and names & set(map(name_key, main.names))):
        return False
    has_numbers = [not all(map(is_text, table.columns)) for table in (sheet, main)]
    return (
        abs(len(sheet.names) - len(main.names)) > 1
        or has_numbers == [False, True]
        or (main.named and len(main.names) <= 3)
    )


def sheet_origins(file: InputFile) -> dict[str, str]:
    """By title."""
    with file.path.open("rb") as stream:
        titles = CalamineWorkbook.from_filelike(stream).sheet_names
    return {title: f"{file.origin}, sheet '{title}'" for title in titles}


def read_excel(file: InputFile, options: ReadOptions) -> list[Table]:
    unsaved, origins = _unsaved_formulas(file), sheet_origins(file)
    with file.path.open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
    sheets, skipped = {}, {}
    for about in book.sheets_metadata:
        is_left_out = {about.name, origins[about.name]} & set(options.leave_out)
        if about.typ != SheetTypeEnum.WorkSheet or is_left_out:
            continue
        rows = _rows(book, about.name)
        if rows[1:] and about.visible == SheetVisibleEnum.Visible:
            sheets[about.name] = rows
        elif rows:
            skipped[about.name] = "is hidden or holds no table"
    # Beside a table, one column is a page of notes.
    narrow = [t for t, rows in sheets.items() if sum(len(r) - r.count("") > 1 for r in rows) < 2]
    for title in narrow if len(narrow) < len(sheets) else ():
        del sheets[title]
        skipped[title] = "holds no table"
    if not sheets:
        raise InputError(
            f"{file.origin} has no sheet with a table. Check that it is the right file."
        )
    read = [
        _read_sheet(origins[title] if len(sheets) > 1 else file.origin, title, rows, options)
        for title, rows in sheets.items()
    ]
    main = max(read, key=lambda table: table.cells)
    skipped |= {t.name: "has none of the data's columns" for t in read if _is_legend(t, main)}
    tables = [table for table in read if table.name not in skipped]
    if len(tables) == 1:
        main.origin, main.name = file.origin, file.name.stem
    for title, why in skipped.items():
        tables[0].note(f"the workbook's sheet '{title}' {why}, and is skipped.")
    if _merges_unseen(file):
        tables[0].warn(
            "reading",
            "a cell that is merged over several rows counts for the first alone, and the others "
            "are blank. Save the file as .xlsx, and it counts for all of them.",
        )
    if unsaved:
        tables[0].warn(
            "reading",
            f"{counted(len(unsaved), 'formula')} with no saved value, such as in cell "
            f"{unsaved[0]}, count as blank. Open the workbook in Excel and save it again.",
        )
    return tables
