"""Asking for labels, and taking them in."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from da_core.data.dataset import Dataset
from da_core.data.labels import match_classes
from da_core.data.loading import read_labels_by_id
from da_core.data.options import ReadOptions
from da_core.data.setup import Setup, resolve_setup
from da_core.data.table import cell_text
from da_core.ensemble.labelling import MOST_ROWS, rank_rows
from da_core.errors import InputError
from da_core.evaluation.scorecard import Scorecard
from da_core.study.exports import inert, prediction_table
from da_core.study.folder import StudyFolder
from da_core.study.results import Results, all_setups
from da_core.text import listed


def rows_to_label(model: Scorecard, count: int) -> pd.DataFrame:
    """The table has a blank `label` column, so it can be filled in and handed back."""
    if not 1 <= count <= MOST_ROWS:
        raise InputError(f"The number of rows to label must be from 1 to {MOST_ROWS}.")
    task = model._task
    rows = rank_rows(task, model.probabilities, count)
    ids = task.ids[task.unlabelled_rows][rows]
    table = prediction_table(ids, task.classes, model.probabilities[rows], False)
    return table.assign(label="").set_index(rows)


def with_earlier_labels(folder: StudyFolder, dataset: Dataset, setup: Setup) -> Setup:
    """Labels are scarce, so those added to this same target under any setup are not forgotten."""
    setup = resolve_setup(dataset, setup)
    records = [record for record in all_setups(folder) if record.digest == dataset.digest]
    earlier = [r.setup.added_labels for r in records if r.setup.target == setup.target]
    return replace(setup, added_labels=max(earlier, key=len, default={}))


def merged_labels(results: Results, labels: Any) -> dict[str, str]:
    """The labels added so far and these, checked against the target's ids and classes."""
    origin, task = "The labels", results.task
    if isinstance(labels, Mapping | pd.Series):
        given = {cell_text(i): text for i, label in labels.items() if (text := cell_text(label))}
    else:
        origin, given = read_labels_by_id(labels, ReadOptions())
    if not given:
        raise InputError(f"{origin}: no label is filled in. Add at least one.")
    open_ids = [*task.ids[task.unlabelled_rows].tolist(), *results.setup.added_labels]
    # A sheet that ShiftLab wrote may carry the apostrophes that made its cells inert.
    ids = {inert(row_id): row_id for row_id in open_ids} | {row_id: row_id for row_id in open_ids}
    classes = {inert(name): name for name in task.classes}
    if unknown := [row_id for row_id in given if row_id not in ids]:
        raise InputError(
            f"{origin}: {listed(unknown)} is not the id of an unlabelled row of '{task.target}'. "
            "Correct or remove it."
        )
    uses = Counter(task.ids[task.target_rows].tolist())
    if repeated := [row_id for row_id in given if uses[ids[row_id]] > 1]:
        raise InputError(f"{origin}: several rows have the id {listed(repeated)}. Make ids unique.")
    names = match_classes((classes.get(name, name) for name in given.values()), task.classes)
    if unknown := sorted(set(names) - set(task.classes)):
        raise InputError(
            f"{origin}: {listed(unknown)} is not a class. Choose from {listed(task.classes, 12)}, "
            "or add the new class to the target's file."
        )
    added = {ids[row_id]: name for row_id, name in zip(given, names, strict=True)}
    return {**results.setup.added_labels, **added}
