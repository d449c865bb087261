"""The labels that the user gives: asking for them, taking them in, listing and clearing them."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from da_core.data.labels import as_classes, class_key, match_classes
from da_core.data.loading import read_labels_by_id
from da_core.ensemble.labelling import MOST_ROWS, rank_rows
from da_core.evaluation.scorecard import Scorecard
from da_core.readers.options import ReadOptions
from da_core.readers.table import cell_text
from da_core.study.store import label_log
from da_core.study.store.label_log import PICKED, Batch
from da_core.study.store.results import Results
from da_core.support.errors import InputError
from da_core.support.text import listed
from da_core.writers.tables import inert, prediction_table

# One letter wrong in four.
_TYPING_ERROR = 0.75


def rows_to_label(results: Results, model: Scorecard, count: int) -> pd.DataFrame:
    """The table has a blank `label` column, so it can be filled in and handed back."""
    if not 1 <= count <= MOST_ROWS:
        raise InputError(f"The number of rows to label must be from 1 to {MOST_ROWS}.")
    task, is_own = model.task, np.array_equal(model.task.ids, results.task.ids)
    rows = rank_rows(results.task_in() if is_own else task, model.probabilities, count)
    ids = task.ids[task.unlabelled_rows][rows]
    table = prediction_table(
        ids, task.classes, model.probabilities[rows], False, model.class_weights
    )
    table = table.assign(label="").set_index(rows)
    for name in results.dataset.schema.texts if is_own else ():
        positions = task.positions[task.unlabelled_rows][rows]
        table[name if name not in table else f"{name} "] = results.target.content[name][positions]
    return table


def _misspelt(name: str, classes: Sequence[str]) -> str | None:
    """The class that `name` may be a slip for. 'grade 4' is no slip for 'grade 3'."""
    alike = {class_key(c): c for c in classes if re.findall(r"\d+", c) == re.findall(r"\d+", name)}
    close = difflib.get_close_matches(class_key(name), alike, 1, _TYPING_ERROR)
    return alike[close[0]] if close else None


@dataclass(frozen=True)
class Labels:
    _results: Results

    def write(self, labels: Mapping[str, str | None], how: str = PICKED) -> None:
        results = self._results
        if labels:
            label_log.append(
                results.folder, Batch(results.dataset_id, results.target.name, labels, how)
            )

    def _ids(self, origin: str, given: Iterable[str]) -> list[str]:
        target, shown = self._results.target, self._results.split.shown
        open_ids = set(target.ids[~shown].tolist())
        # A sheet that ShiftLab wrote may carry the apostrophes that made its cells inert.
        known = {i: i[1:] for i in given if i[1:] in open_ids and inert(i[1:]) == i}
        known |= {i: i for i in given if i in open_ids}
        if unknown := [row_id for row_id in given if row_id not in known]:
            raise InputError(
                f"{origin}: {listed(unknown)} is not the id of an unlabelled row of "
                f"'{target.name}'. Correct or remove it."
            )
        ids = [known[row_id] for row_id in given]
        if repeated := [row_id for row_id in ids if row_id not in target.position_of]:
            raise InputError(
                f"{origin}: several rows have the id {listed(repeated)}. Make ids unique."
            )
        return ids

    def _classes(self, origin: str, given: Iterable[str], new_classes: Sequence[str]) -> list[str]:
        classes = [*self._results.task.classes, *self._results.dataset.classes]
        classes += [
            name for name in new_classes if match_classes([name], classes)[0] not in classes
        ]
        unquoted, names = {inert(name): name for name in classes}, []
        for label in given:
            name = (
                unquoted.get(label)
                or as_classes([label], classes, self._results.dataset.schema.label_rules)[0]
            )
            if name not in classes:
                if meant := _misspelt(name, classes):
                    raise InputError(
                        f"{origin}: '{name}' is not a class, but is much like '{meant}'. Correct "
                        f"it, or confirm it with ⟦new_classes={name}⟧."
                    )
                classes.append(name)
            names.append(name)
        return names

    def checked(self, labels: Any, new_classes: Sequence[str]) -> tuple[dict[str, str], list[str]]:
        """The labels by id, as the study spells both, and the ids that were left blank."""
        origin = "The labels"
        if isinstance(labels, Mapping | pd.Series):
            cells = {cell_text(row_id): cell_text(label) for row_id, label in labels.items()}
        else:
            origin, cells = read_labels_by_id(labels, ReadOptions(), keeps_blanks=True)
        given = {row_id: label for row_id, label in cells.items() if label}
        names = self._classes(origin, given.values(), new_classes)
        known = self._results.target.position_of
        blank = [i if i in known else i.removeprefix("'") for i in cells if i not in given]
        return dict(zip(self._ids(origin, given), names, strict=True)), blank

    def add(self, labels: Any, new_classes: Sequence[str] = ()) -> None:
        if not (given := self.checked(labels, new_classes)[0]):
            origin = (
                getattr(labels, "name", labels) if not hasattr(labels, "items") else "The labels"
            )
            raise InputError(f"{origin}: no label is filled in. Add at least one.")
        self.write(given)

    def remove(self, ids: Sequence[str]) -> None:
        if unknown := [row_id for row_id in ids if row_id not in self._results.added_labels]:
            raise InputError(
                f"You have given no label to id {listed(unknown)}. See ⟦list_labels⟧ for the ids."
            )
        self.write(dict.fromkeys(ids))

    def replace_all(self, labels: Any) -> None:
        before, wanted = self._results.added_labels, self.checked(labels, ())[0]
        self.write({i: wanted.get(i) for i in before | wanted if before.get(i) != wanted.get(i)})

    def table(self) -> pd.DataFrame:
        """Each label that stands, oldest first. `in_use` is False for one that is kept aside."""
        answers = self._results.answers
        rows = [
            (
                a.id,
                a.label,
                a.batch.how,
                pd.Timestamp(round(a.batch.time), unit="s", tz="UTC"),
                in_use,
            )
            for in_use, each in ((True, answers.used.values()), (False, answers.aside))
            for a in each
        ]
        table = pd.DataFrame(rows, columns=["id", "label", "chosen", "time", "in_use"])
        return table.astype({"in_use": bool})

    def discard_aside(self) -> None:
        """Clear the labels that match no row of this data, also for the data that they had."""
        for answer in self._results.answers.aside:
            batch = Batch(answer.batch.dataset, answer.batch.target, {answer.id: None})
            label_log.append(self._results.folder, batch)
