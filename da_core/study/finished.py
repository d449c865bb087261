"""The finished file, and sheets of rows to label."""

import numpy as np
import pandas as pd

from da_core.ensemble.combine import Ensemble
from da_core.methods.member import Member, labels_in_file_order
from da_core.readers.table import name_key
from da_core.study.guarantee import Guarantee
from da_core.study.store.results import Results
from da_core.writers.tables import side_by_side


def _own_columns(results: Results, positions: np.ndarray, reserved: set[str]) -> pd.DataFrame:
    """As the user gave them. One whose name is taken is marked as theirs."""
    dataset, target = results.dataset, results.target
    table = dataset.table(target, positions)
    for name in table.select_dtypes("float"):
        if (table[name].dropna() % 1 == 0).all() and not (table[name].abs() > 2**53).any():
            table[name] = table[name].astype("Int64")
    own_id = next((name for name, role in dataset.schema.roles if role == "id"), "")
    if own_id not in ("", "id") and dataset.schema.named and own_id not in table:
        table.insert(0, own_id, target.ids[positions])
    return table.rename(columns=lambda name: f"{name} (yours)" if name in reserved else name)


def finished_table(
    results: Results, model: Member | Ensemble, unfamiliar: np.ndarray
) -> pd.DataFrame:
    task, target = results.task, results.target
    waiting = task.positions[task.unlabelled_rows]
    labels = labels_in_file_order(task).astype(object)
    confidence, strangeness = np.ones(len(target)), np.zeros(len(target))
    source = np.where(results.split.shown, "given", np.where(labels != "", "reviewed", "predicted"))
    labels[waiting] = np.array(task.classes)[model.predicted]
    confidence[waiting], strangeness[waiting] = model.confidences, unfamiliar
    frozen = Guarantee(results, model).frozen if isinstance(model, Ensemble) else None
    if frozen is not None:  # a threshold or a prior drifts a little as rows get labels
        kept = source[frozen.positions] == "predicted"
        labels[frozen.positions[kept]] = frozen.predictions[kept]
        confidence[frozen.positions[kept]] = frozen.confidences[kept]
    results_part = {
        "final_label": labels,
        "label_source": source,
        "confidence": confidence.round(6),
        "unfamiliar": strangeness.round(6),
    }
    own = _own_columns(results, np.arange(len(target)), {"id", *results_part})
    return side_by_side(pd.Series(target.ids, name="id"), own, pd.DataFrame(results_part))


def sheet(results: Results, ids: list[str]) -> pd.DataFrame:
    """Each row's id and content, and an empty label. It shows no prediction."""
    positions = np.array([results.target.position_of[i] for i in ids], int)
    own = _own_columns(results, positions, set())
    own = own.rename(
        columns=lambda name: f"{name} (yours)" if name_key(name) in ("id", "label") else name
    )
    return side_by_side(pd.Series(ids, name="id", dtype=object), own).assign(label="")
