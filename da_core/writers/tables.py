"""Predictions as tables, and tables as CSV files that no spreadsheet will execute."""

import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from da_core.evaluation.scorecard import Scorecard
from da_core.readers.numbers import plain_number
from da_core.support.codes import all_codes, membership
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note
from da_core.support.storage import explaining_write, replacing
from da_core.support.text import listed
from da_core.tables.code_columns import CodeShape, in_shape
from da_core.task.task import Task

_PICTURE_HEIGHT = 96
# What a workbook must spell as _x000D_, and the underscore of text that looks like that already.
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def prediction_table(
    ids: np.ndarray,
    classes: Sequence[str],
    probabilities: np.ndarray,
    predicted: np.ndarray,
    with_probabilities: bool,
    shape: CodeShape | None = None,
) -> pd.DataFrame:
    columns = {
        "id": ids,
        "prediction": np.array(classes)[predicted],
        "confidence": probabilities[np.arange(len(predicted)), predicted],
    }
    names, own_shape = classes, []
    if shape is not None:
        names, own_shape = all_codes(classes), [shaped(columns["prediction"], shape)]
        probabilities = probabilities @ membership(classes, names, True)
    if with_probabilities:
        columns |= {f"p_{name}": probabilities[:, i] for i, name in enumerate(names)}
    return side_by_side(pd.DataFrame(columns), *own_shape)


def shaped(labels: np.ndarray, shape: CodeShape) -> pd.DataFrame:
    """Sets of codes in the columns that the user's own came in."""
    table = pd.DataFrame(in_shape(labels.tolist(), shape), range(len(labels)), dtype=object)
    return (
        table.astype("Int64") if (shape.kind, shape.no, shape.yes) == ("ticks", "0", "1") else table
    )


def wide_table(task: Task, models: Iterable[Scorecard]) -> pd.DataFrame:
    """One column of predicted classes for each member or ensemble."""
    columns = [pd.Series(task.ids[task.unlabelled_rows], name="id")]
    columns += [pd.Series(np.array(task.classes)[m.predicted], name=m.name) for m in models]
    return side_by_side(*columns)


def with_blank_rows(table: pd.DataFrame, places: np.ndarray, every: np.ndarray) -> pd.DataFrame:
    """A line for `every` place: the table's own at `places`, and blanks at the others."""
    if len(places) == len(every):
        return table
    texts = dict.fromkeys(table.select_dtypes(exclude="number"), "")
    return table.set_axis(places).reindex(every).fillna(texts).reset_index(drop=True)


def with_keys(table: pd.DataFrame, keys: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """With the user's own key columns, such as CustomerId, at its end."""
    return side_by_side(table, pd.DataFrame(keys)) if keys else table


def inert(cell: object) -> object:
    """An apostrophe makes a would-be formula text. A number such as -1 needs none."""
    if isinstance(cell, tuple):  # codes, which only Parquet can hold as a list
        return json.dumps(cell, ensure_ascii=False)
    is_formula = isinstance(cell, str) and _FORMULA_START.match(cell) and plain_number(cell) is None
    return f"'{cell}" if is_formula else cell


def guard_notice(table: pd.DataFrame) -> Finding | None:
    """What to say if a CSV of this table will not hold its exact text."""
    texts = [
        table.columns,
        *(own for _, own in table.items() if not pd.api.types.is_numeric_dtype(own)),
    ]
    changed = [
        cell
        for own in texts
        for cell in pd.unique(own.to_numpy(object))
        if isinstance(cell, str) and inert(cell) is not cell
    ]
    if not changed:
        return None
    text = (
        f"In the CSV, {listed(dict.fromkeys(changed), 3)} begins with an apostrophe, so that no "
        "spreadsheet runs it as a formula. To join on the exact text, use an Excel or Parquet file."
    )
    return note("guarded-cells", text)


def _is_past_excel(value: object) -> bool:
    """It keeps 15 digits of a whole number, and has no infinity."""
    if isinstance(value, int):
        return abs(value) >= 10**15
    return isinstance(value, float) and math.isinf(value)


def _excel_bytes(table: pd.DataFrame, pictures: Sequence[bytes] | None) -> bytes:
    import openpyxl  # slow to import, and rarely needed
    from openpyxl.drawing.image import Image

    longest = max(
        (
            len(cell)
            for _, own in table.select_dtypes(exclude="number").items()
            for cell in own
            if isinstance(cell, str)
        ),
        default=0,
    )
    if len(table) >= 2**20 or table.shape[1] >= 2**14 or longest >= 2**15:
        raise InputError("The table, or a text in it, is too large for Excel. Use CSV or Parquet.")
    book, stream = openpyxl.Workbook(), io.BytesIO()
    sheet = book.worksheets[0]
    for number, row in enumerate([table.columns, *table.astype(object).itertuples(index=False)], 1):
        for column, value in enumerate(row, 1):
            if _is_past_excel(value) or isinstance(value, tuple):
                value = str(inert(value))
            if isinstance(value, str) and value:
                escaped = _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
                sheet.cell(number, column, escaped).data_type = "s"  # never a formula
            elif not isinstance(value, str) and not pd.isna(value):
                sheet.cell(number, column, value)
    for number, picture in enumerate(pictures or (), 2):
        image = Image(io.BytesIO(picture))
        image.width, image.height = _PICTURE_HEIGHT * image.width / image.height, _PICTURE_HEIGHT
        sheet.add_image(image, sheet.cell(number, table.shape[1] + 1).coordinate)
        sheet.row_dimensions[number].height = 0.78 * _PICTURE_HEIGHT  # points, and a margin
    sheet.freeze_panes = "A2"
    book.save(stream)
    return stream.getvalue()


def table_bytes(
    table: pd.DataFrame,
    suffix: str,
    pictures: Sequence[bytes] | None = None,
    is_exact: bool = False,
) -> bytes:
    """As 'xlsx', 'parquet', or else CSV. Excel shows `pictures` beside the rows."""
    if suffix == "xlsx":
        return _excel_bytes(table, pictures)
    if suffix == "parquet":
        plain = table.copy(deep=False)
        plain.attrs = {}
        return bytes(plain.to_parquet(index=False))
    return csv_bytes(table, is_exact)


def suffix_of(path: str | Path) -> str:
    return Path(path).suffix.lower().removeprefix(".")


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Save as .xlsx or .parquet, which hold exact text, or else as CSV with every digit."""
    write_file(path, table_bytes(table, suffix_of(path), is_exact=True))


def csv_text(table: pd.DataFrame, is_exact: bool = False, with_header: bool = True) -> str:
    """Numbers get 8 digits, unless `is_exact`."""
    safe = table.copy()
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, table.iloc[:, position].map(inert))
    header = [inert(str(name)) for name in table.columns]
    text = safe.to_csv(
        index=False,
        header=with_header and header,
        float_format=None if is_exact else "%.8g",
        lineterminator="\r\n",  # so that a cell with either character is quoted
    )
    pieces = text.split('"')
    pieces[::2] = [outside.replace("\r\n", "\n") for outside in pieces[::2]]
    return '"'.join(pieces)


def csv_bytes(table: pd.DataFrame, is_exact: bool = False) -> bytes:
    text = csv_text(table, is_exact)
    # Excel needs the byte-order mark to read UTF-8; plain ASCII is better off without it.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


@contextmanager
def output(file: str | Path | IO[bytes]) -> Iterator[IO[bytes]]:
    if not isinstance(file, str | Path):
        yield file
    elif (path := Path(file).expanduser()).exists() and not path.is_file():
        with explaining_write(path), path.open("wb") as pipe:  # it cannot be replaced
            yield pipe
    else:
        with replacing(path.resolve()) as stream:
            yield stream


def write_file(path: str | Path, content: bytes) -> None:
    with output(path) as stream:
        stream.write(content)


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """Save a table so that Excel and pandas read it alike, and no cell acts as a formula."""
    write_file(path, csv_bytes(table))


def side_by_side(*columns: pd.Series | pd.DataFrame) -> pd.DataFrame:
    """Users' names may repeat a heading, so repeats get a trailing space."""
    table, seen = pd.concat(columns, axis=1), set()
    names = []
    for name in map(str, table.columns):
        while name in seen:
            name += " "
        seen.add(name)
        names.append(name)
    return table.set_axis(names, axis=1)


def by_domain(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One below the other, with each one's name in a `domain` column after the id."""
    parts = []
    for name, table in tables.items():
        parts.append(table.rename(columns={"domain": "domain (yours)"}))
        parts[-1].insert(1, "domain", name)
    return pd.concat(parts, ignore_index=True)
