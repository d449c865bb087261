"""Labels that deserve a second look: the likeliest mistakes, and those in dispute."""

from functools import lru_cache

import numpy as np
import pandas as pd

from da_core.checks.doubtful_labels import doubts, held_out_probabilities
from da_core.methods.numerics.view import stratified_sample
from da_core.readers.names import KEY_COLUMN
from da_core.review.people import agreement
from da_core.study.reviewing.sheets import row_keys, sheet
from da_core.study.rows import Rows
from da_core.study.store.results import Results
from da_core.support.errors import InputError
from da_core.support.storage import content_key
from da_core.writers.tables import side_by_side

NO_NAME, THE_DATA = "you", "the data"
_SOURCE_ROWS = 1_000
# By setup and labelled rows. A confirmation or a correction leaves the other rows' as they are.
_held_out: dict[object, np.ndarray] = {}


def _probabilities(results: Results, rows: np.ndarray) -> np.ndarray:
    """`rows` are the labelled ones, as places in the dataset."""
    space, order = results.known_spaces()[0], np.argsort(rows)
    key = results.path, space, results.task.classes, content_key(rows[order].tolist())
    if key not in _held_out:
        _held_out.clear()
        _held_out[key] = held_out_probabilities(results.task_in(space), np.arange(len(rows)))[order]
    return np.asarray(_held_out[key][np.argsort(order)])


@lru_cache(maxsize=1)
def second_opinion(results: Results) -> tuple[np.ndarray, list[str]]:
    """As a `Review` takes it. Few source rows join in, since the user waits."""
    task = results.task_in()
    own = task.labelled_target_rows
    rows = np.concatenate([own, stratified_sample(task.labels[: task.n_source_rows], _SOURCE_ROWS)])
    probabilities = np.zeros((task.target_size, len(task.classes)))
    probabilities[task.positions[own]] = held_out_probabilities(task, rows)[: len(own)]
    return probabilities, list(task.classes)


@lru_cache(maxsize=1)
def suspects(results: Results) -> pd.DataFrame:
    """By row of the task, the labels that nobody has rechecked, the likeliest mistakes first."""
    task = results.task
    if not task.can_be_learned:
        raise InputError("There is nothing to recheck yet. It takes labels of two classes.")
    count, classes = len(task.labels), np.array(task.classes, object)
    givers, is_checked = np.full(count, THE_DATA, object), np.zeros(count, bool)
    for place, name in enumerate(task.domain_names):
        ledger = results.history_of(results.dataset.domain(name)).ledger
        rows = np.flatnonzero(task.domains[:count] == place)
        for row, position in zip(rows, task.positions[rows].tolist(), strict=True):
            is_checked[row] = position in ledger.rechecked
            if position in ledger.labels:
                givers[row] = ledger.labels[position].answer.by or NO_NAME
            elif position in ledger.votes:
                givers[row] = ", ".join(ledger.votes[position])
    domains = np.array(task.domain_names, object)[task.domains[:count]]
    probabilities = _probabilities(results, results.spaces.rows_of(task)[:count])
    doubt = doubts(probabilities, task.labels, pd.factorize(domains + "\n" + givers)[0])
    table = {"id": task.ids[:count], "domain": domains, "label": classes[task.labels]}
    table |= {"by": givers, "doubt": doubt}
    return pd.DataFrame(table)[~is_checked].sort_values("doubt", ascending=False, kind="stable")


def recheck_sheet(results: Results, count: int) -> pd.DataFrame:
    """The first `count` suspects, to be labelled afresh. The old label would be a hint."""
    table, task = suspects(results)[:count], results.task
    rows, table = table.index.to_numpy(), table.reset_index(drop=True).round(3)
    keys = np.full(len(rows), "", object)
    for name, own in table.groupby("domain").indices.items():
        keys[own] = row_keys(results, results.dataset.domain(str(name)), task.positions[rows[own]])
    taken = {*table, KEY_COLUMN}
    cells = (
        Rows(results).columns(rows).rename(columns=lambda n: f"{n} (yours)" if n in taken else n)
    )
    shown = side_by_side(table[["id", "domain"]], cells.reset_index(drop=True), table[["by"]])
    return shown.assign(**{KEY_COLUMN: keys}, label="")


def dispute_sheet(results: Results) -> pd.DataFrame:
    """The target's rows that people disagree on, with their answers and a label to fill in."""
    disputes = agreement(results.ledger).disputes
    rows = [row for row in disputes if results.target.ids[row] in results.target.position_of]
    table = sheet(results, rows)
    answers = [
        "; ".join(f"{who or NO_NAME}: {n}" for who, n in disputes[row].items()) for row in rows
    ]
    table.insert(len(table.columns) - 2, "answers", answers, allow_duplicates=True)
    return table
