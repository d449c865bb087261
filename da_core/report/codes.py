"""Scores for each code, in place of a matrix of hundreds of sets."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from da_core.evaluation.scorecard import Outcome
from da_core.support.codes import all_codes, membership
from da_core.support.text import percent
from da_core.task.task import Task

ALL = "All codes"


def code_scores(task: Task, outcome: Outcome) -> pd.DataFrame:
    """By code, the commonest first, and before them for all codes together."""
    classes = np.array(task.classes, object)
    truth = classes[outcome.labels] if outcome.names is None else outcome.names
    codes = all_codes([*classes, *truth])
    has, named = (membership(own, codes, True) for own in (truth, classes[outcome.predicted]))
    sums = {"rows": has.sum(axis=0), "named": named.sum(axis=0), "hits": (has & named).sum(axis=0)}
    counts = pd.DataFrame(sums, codes).query("rows + named > 0")
    counts = counts.sort_values("rows", ascending=False, kind="stable")
    counts = pd.concat([counts.sum().to_frame(ALL).T, counts])
    f1 = 2 * counts.hits / (counts.rows + counts.named)
    scores = {
        "Precision": counts.hits / counts.named,
        "Recall": counts.hits / counts.rows,
        "F1": f1,
    }
    return pd.DataFrame({"Rows": counts.rows, **scores})


def code_table(task: Task, outcomes: Mapping[str, Outcome]) -> pd.DataFrame:
    """As text. Several models are told apart by their numbers."""
    each = [code_scores(task, outcome) for outcome in outcomes.values()]
    columns = {
        title + f" ({number})" * (len(each) > 1): own[title].map(percent, na_action="ignore")
        for title in ("F1", "Precision", "Recall")
        for number, own in enumerate(each, 1)
    }
    table = pd.DataFrame({"Times given": each[0].Rows, **columns}).reindex(each[0].index)
    return table.fillna("–").rename_axis("Code").reset_index()
