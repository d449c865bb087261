"""The one kind of sheet that goes out for labels, and the user's own columns in it."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from da_core.dataset.answers import KEY_MARK
from da_core.dataset.domain import Domain
from da_core.ensemble.combine import Ensemble
from da_core.ensemble.labelling import MOST_ROWS, rank_rows
from da_core.methods.member import Member
from da_core.readers.names import KEY_COLUMN
from da_core.readers.table import name_key
from da_core.study.store.results import Results
from da_core.support.errors import InputError
from da_core.writers.tables import side_by_side


def place_of(target: Domain, row_id: object) -> int:
    """Of the row that the user names, by its id or by a key such as CustomerId."""
    if (place := target.position_of.get(target.id_of.get(str(row_id), ""))) is None:
        raise InputError(f"No single row of '{target.name}' has the id '{row_id}'.")
    return place


def own_columns(
    results: Results, positions: np.ndarray, is_taken: Callable[[str], bool], drafts: bool = False
) -> pd.DataFrame:
    """The rows' ids, and then their cells. A column whose name is taken is marked as the user's."""
    dataset, target = results.dataset, results.target
    table, ids = dataset.table(target, positions, drafts=drafts), target.ids[positions]
    own_id = next((name for name, role in dataset.schema.roles if role == "id"), "")
    if own_id not in ("", "id") and dataset.schema.named and own_id not in table:
        table.insert(0, own_id, ids)
    table = table.rename(columns=lambda name: f"{name} (yours)" if is_taken(name) else name)
    return side_by_side(pd.Series(ids, name="id"), table)


def row_keys(results: Results, domain: Domain, positions: np.ndarray) -> list[str]:
    """An answered row's key says how often it was, which tells a new sheet from an old one."""
    ledger = results.history_of(domain).ledger
    keys = zip(domain.stored.keys_at(positions), positions.tolist(), strict=True)
    return [
        key + (f"{KEY_MARK}{n}" if (n := len(ledger.labels_ever(row))) else "") for key, row in keys
    ]


def sheet(results: Results, positions: Sequence[int] | np.ndarray) -> pd.DataFrame:
    """Each row's id, cells and key, and an empty label. It shows no prediction."""
    positions, taken = np.asarray(positions, int), ("id", "label", name_key(KEY_COLUMN))
    table = own_columns(results, positions, lambda name: name_key(name) in taken)
    return table.assign(**{KEY_COLUMN: row_keys(results, results.target, positions)}, label="")


def rows_to_label(results: Results, model: Member | Ensemble, count: int) -> pd.DataFrame:
    """A sheet of the `count` rows that would teach `model` the most."""
    if not 1 <= count <= MOST_ROWS:
        raise InputError(f"The number of rows to label must be from 1 to {MOST_ROWS}.")
    if not np.array_equal(model.task.ids, results.task.ids):
        raise InputError(f"'{model.name}' is of another setup. Choose a model of this one.")
    task = results.task_in()
    rows = rank_rows(task, model.probabilities, count)
    return sheet(results, task.positions[task.unlabelled_rows][rows])
