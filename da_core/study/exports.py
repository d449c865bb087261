"""Predictions as tables, and tables as CSV files that no spreadsheet will execute."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from da_core.data.task import Task
from da_core.evaluation.measures import decide
from da_core.evaluation.scorecard import Scorecard
from da_core.readers.numbers import plain_number
from da_core.storage import explaining_write, replacing

_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def prediction_table(
    ids: np.ndarray,
    classes: Sequence[str],
    probabilities: np.ndarray,
    with_probabilities: bool,
    class_weights: np.ndarray | None = None,
) -> pd.DataFrame:
    predicted = decide(probabilities, class_weights)
    columns = {
        "id": ids,
        "prediction": np.array(classes)[predicted],
        "confidence": probabilities[np.arange(len(predicted)), predicted],
    }
    if with_probabilities:
        columns |= {f"p_{name}": probabilities[:, i] for i, name in enumerate(classes)}
    return pd.DataFrame(columns)


def wide_table(task: Task, models: Iterable[Scorecard]) -> pd.DataFrame:
    """One column of predicted classes for each member or ensemble."""
    columns = [pd.Series(task.ids[task.unlabelled_rows], name="id")]
    columns += [pd.Series(np.array(task.classes)[m.predicted], name=m.name) for m in models]
    return pd.concat(columns, axis=1)


def inert(cell: object) -> object:
    """An apostrophe makes a would-be formula text. A number such as -1 needs none."""
    is_formula = isinstance(cell, str) and _FORMULA_START.match(cell) and plain_number(cell) is None
    return f"'{cell}" if is_formula else cell


def csv_bytes(table: pd.DataFrame) -> bytes:
    safe = table.copy()
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, table.iloc[:, position].map(inert))
    header = [inert(str(name)) for name in table.columns]
    text = safe.to_csv(index=False, header=header, float_format="%.8g", lineterminator="\n")
    # Excel needs the byte-order mark to read UTF-8; plain ASCII is better off without it.
    return str(text).encode("ascii" if text.isascii() else "utf-8-sig")


def write_file(path: str | Path, content: bytes) -> None:
    path = Path(path).expanduser()
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with explaining_write(path):
            path.write_bytes(content)
        return
    with replacing(path.resolve()) as stream:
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
