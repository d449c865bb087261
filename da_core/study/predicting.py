"""Labelling new rows with a trained model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from da_core.checks.values import new_row_findings
from da_core.data.loading import load_new_rows
from da_core.encoders.catalog import Space
from da_core.encoders.hub import Permit
from da_core.ensemble.combine import Ensemble
from da_core.methods.member import Member
from da_core.shift.drift import drift_warning
from da_core.study.exports import prediction_table
from da_core.study.results import Results


@dataclass(frozen=True, eq=False)
class _Content:
    """The new rows' texts and pictures. pandas copies and compares `attrs` at every step."""

    cells: dict[str, np.ndarray]

    def __deepcopy__(self, _: object) -> "_Content":
        return self


def voters_of(model: Member | Ensemble) -> list[Member]:
    return model.members if isinstance(model, Ensemble) else [model]


def scores_of(model: Member | Ensemble, features: dict[Space, np.ndarray]) -> np.ndarray:
    scores = np.array([member.predict_proba(features[member.space]) for member in voters_of(model)])
    return model.combiner.apply(scores) if isinstance(model, Ensemble) else scores[0]


def predict(
    results: Results,
    data: Any,
    model: Member | Ensemble,
    probabilities: bool,
    permit: Permit,
    options: dict[str, Any],
) -> pd.DataFrame:
    rows, voters = load_new_rows(data, results.dataset.schema, **options), voters_of(model)
    spaces = list(dict.fromkeys(member.space for member in voters))
    features = results.spaces.new_rows_in(rows, spaces, permit)
    table = prediction_table(
        rows.ids, model.task.classes, scores_of(model, features), probabilities, model.class_weights
    )
    if len(set(rows.files)) > 1:  # ids such as row numbers come again in each file
        table["file"] = rows.files
    values = new_row_findings(results.dataset, results.target, rows.ids, rows.features)
    drift = drift_warning(results.task_in(spaces[0]), features[spaces[0]])
    table.attrs["findings"] = [*rows.notes, *values, *model.findings, *([drift] if drift else [])]
    table.attrs["content"] = _Content(rows.content)
    table.attrs["notes"] = [str(finding) for finding in table.attrs["findings"]]
    return table
