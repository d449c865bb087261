"""Reading predictions that were made elsewhere: labels or probabilities, by id."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from da_core.dataset.domain import Domain
from da_core.dataset.drafts import BARE_CONFIDENCE, Said
from da_core.readers.names import find_column, key_column
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.table import Table, as_text
from da_core.schema.numbers import read_numbers
from da_core.schema.schema import Schema
from da_core.support.errors import InputError
from da_core.support.text import counted, listed
from da_core.tables.draft_columns import find_drafts
from da_core.tables.labels import as_classes
from da_core.tables.model_answers import (
    classes_in,
    read_answers,
    read_confidences,
    stated_confidences,
)
from da_core.tables.opening import is_file, row_ids, to_tables
from da_core.tables.roles import named_roles

# Probabilities that were rounded to two digits still sum to about 1.
_ROUNDING = 0.05
_PREFIX = re.compile(r"^(p|prob|proba|probability|score)[ _.:]+", re.I)
_LABEL_NAMES = ("prediction", "predicted", "predicted label", "pred", "final label")


@dataclass(frozen=True)
class Predictions:
    """`scores` is (ids, classes). Where `is_blank`, the model gave no answer."""

    origin: str
    name: str
    ids: np.ndarray
    classes: Sequence[str]
    scores: np.ndarray
    is_blank: np.ndarray
    notes: list[str]


def _table(data: Any) -> Table:
    if isinstance(data, Mapping | pd.Series):
        data = pd.DataFrame(list(data.items()), columns=["id", "label"])
    if isinstance(data, pd.DataFrame):
        names = [*map(str, data.columns), str(data.index.name)]
        has_ids = find_column(names[:-1], "id") is not None or key_column(names) is not None
        data = {"Your predictions": data if has_ids else data.rename_axis("id").reset_index()}
    elif not is_file(data):
        raise InputError(
            f"Predictions are given by id, which {type(data).__name__} lacks. Use a file, a "
            "mapping, or pd.DataFrame(probabilities, index=ids, columns=classes)."
        )
    return to_tables(data, ReadOptions(image=NO_COLUMN), [])[0]


def _numbers(table: Table, column: int) -> np.ndarray:
    cells = table.columns[column]
    return read_numbers(cells, table.decimal, (), lambda row: table.place(row, column))


def _probabilities(table: Table, wanted: list[int | None]) -> np.ndarray:
    """Of two classes, one may have no column."""
    columns = [column for column in wanted if column is not None]
    given = {column: _numbers(table, column) for column in columns}
    rest = 1 - given[columns[0]]
    scores = np.column_stack([rest if column is None else given[column] for column in wanted])
    is_blank = np.isnan(scores).all(axis=1)
    is_fine = (scores >= 0).all(axis=1) & (np.abs(scores.sum(axis=1) - 1) < _ROUNDING)
    if (is_wrong := ~is_fine & ~is_blank).any():
        raise InputError(
            f"{table.place(int(is_wrong.argmax()), columns[0])}: these are no probabilities. Give "
            "each class a number from 0 to 1, with the sum 1; logits need a softmax first."
        )
    return scores


def _from_labels(
    table: Table, column: int, classes: Sequence[str], schema: Schema, notes: list[str]
) -> tuple[Sequence[str], np.ndarray]:
    """The classes, with any new sets of codes, and their probabilities."""
    answers = as_text(table.columns[column])
    labels = read_answers(answers, classes, schema.label_rules, schema.codes)
    classes, sure = [*classes, *sorted({*labels} - {"", *classes})], stated_confidences(answers)
    if (is_unread := (labels == "") & (answers != "")).any():
        examples = listed(dict.fromkeys(own[:40] for own in answers[is_unread]), 3)
        if not labels.any():
            raise InputError(
                f"{table.place(int(is_unread.argmax()), column)}: no answer is a class. It has "
                f"{examples}. Use one of {listed(classes, 12)}."
            )
        notes.append(f"No class matches {counted(int(is_unread.sum()), 'answer')}: {examples}.")
    names = {own.column: own.confidence for own in find_drafts([table], ReadOptions())}
    if (
        given := find_column(table.names, names.get(table.names[column]) or "confidence")
    ) is not None:
        sure, cells = read_confidences(table.columns[given]), as_text(table.columns[given])
        if (is_wrong := (labels != "") & np.isnan(sure) & (cells != "")).any():
            place = table.place(int(is_wrong.argmax()), given)
            raise InputError(f"{place}: a confidence is such as 0.9 or 90%. Correct it.")
    elif np.isnan(sure).all():
        notes.append(
            f"{table.origin} gives labels alone, so each counts as {BARE_CONFIDENCE:.0%} sure."
        )
    return classes, np.where(labels[:, None] == "", np.nan, Said(labels, sure).scores(classes))


def _unused_labels(
    table: Table, column: int, scores: np.ndarray, classes: Sequence[str], rules: Mapping[str, str]
) -> list[str]:
    labels = as_classes(as_text(table.columns[column]), classes, rules)
    differing = int(((labels != "") & (labels != np.array(classes)[scores.argmax(axis=1)])).sum())
    text = (
        f"Its probabilities are used, and not its column '{table.names[column]}', which differs "
        f"from them in {counted(differing, 'row')}. To use that, remove the probabilities."
    )
    return [text] if differing else []


def _roles(table: Table) -> tuple[dict[str, int], list[int]]:
    """With the columns that are no id."""
    roles = named_roles(table, [table], ReadOptions())
    if (key := key_column(table.names, roles.get("id"))) is not None:
        roles["id"] = key
    if "id" not in roles and len(table.names) == 2 and not table.named:
        roles = {"id": 0, "label": 1}
    free = [
        column for column in range(len(table.names)) if table.named and column != roles.get("id")
    ]
    named = [find_column(table.names, name) for name in _LABEL_NAMES]
    drafts = (find_column(table.names, own.column) for own in find_drafts([table], ReadOptions()))
    if places := [own for own in (*named, roles.get("label"), *drafts) if own is not None]:
        roles["label"] = places[0]
    return roles, free


def classes_named_in(predictions: Sequence[Any]) -> list[str]:
    """By their labels, or by their columns of probabilities."""
    answers: list[str] = []
    for table in map(_table, predictions):
        roles, free = _roles(table)
        if "label" not in roles and free[1:]:
            return [_PREFIX.sub("", table.names[column]) for column in free]
        answers += as_text(table.columns[roles.get("label", -1)]).tolist()
    return classes_in(answers)


def read_predictions(
    data: Any, target: Domain, classes: Sequence[str], schema: Schema
) -> Predictions:
    """For rows of `target`, with labels read as `classes` under the schema's rules."""
    table, notes = _table(data), list[str]()
    roles, free = _roles(table)
    by_class: dict[str, int] = {}
    for spell in (str, lambda name: _PREFIX.sub("", name)):
        names = as_classes([spell(table.names[column]) for column in free], classes, {})
        by_class |= {n: column for n, column in zip(names, free, strict=True) if n in classes}
    label = roles.get("label")
    if label is None and len(free) == 1 and not by_class:
        label = free[0]
    is_scored = len(by_class) == len(classes) or (len(by_class), len(classes)) == (1, 2)
    if "id" not in roles or (not is_scored and label is None):
        raise InputError(
            f"{table.origin} has the columns {listed(table.names, 12)}. It needs 'id', and either "
            f"'label' or a column of probabilities for each of {listed(classes, 12)}."
        )
    if label is not None and not is_scored:
        classes, scores = _from_labels(table, label, classes, schema, notes)
    else:
        scores = _probabilities(table, [by_class.get(name) for name in classes])
        if label is not None:
            notes += _unused_labels(table, label, scores, classes, schema.label_rules)
    ids = target.ids_from(table.names[roles["id"]], row_ids(table, roles))
    if (is_repeat := pd.Series(ids).duplicated().to_numpy()).any():
        row = int(is_repeat.argmax())
        raise InputError(
            f"{table.place(row, roles['id'])}: the id '{ids[row]}' comes twice. Keep one."
        )
    if (is_blank := np.isnan(scores).all(axis=1)).any():
        notes.append(f"{table.origin} leaves {counted(int(is_blank.sum()), 'row')} blank.")
    scores = np.nan_to_num(scores, nan=1.0).astype(float)
    scores /= scores.sum(axis=1, keepdims=True)
    return Predictions(table.origin, table.name, ids, classes, scores, is_blank, notes)
