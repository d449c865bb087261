"""For two classes: what each threshold on the positive class's probability would do."""

import numpy as np
import pandas as pd

from da_core.evaluation.scorecard import Scorecard
from da_core.support.errors import InputError


def operating_points(scores: np.ndarray, is_positive: np.ndarray) -> pd.DataFrame:
    """From the highest threshold down. `is_positive` may be probabilities in place of labels."""
    order = np.argsort(-scores, kind="stable")
    found, called = np.cumsum(is_positive[order]), np.arange(1, len(order) + 1)
    table = pd.DataFrame({"threshold": scores[order], "precision": found / called})
    table["recall"] = found / max(found[-1], 1e-12)
    table["false_alarms"] = (called - found) / max(called[-1] - found[-1], 1e-12)
    return table.drop_duplicates("threshold", keep="last")


def for_cost(cost: float) -> float:
    """A missed positive row costs `cost` false alarms."""
    if not cost > 0:
        raise InputError("The cost of a miss (⟦cost⟧) must be more than 0.")
    return 1 / (1 + cost)


def for_recall(ensemble: Scorecard, positive: int, recall: float) -> float:
    """The highest threshold with that recall, both as expected and on the labels."""
    curves, labels = [], ensemble.task.scored_labels
    if len(ensemble.probabilities):
        curves.append(operating_points(*[ensemble.probabilities[:, positive]] * 2))
    if ensemble.task.n_folds > 1 and ensemble.can_be_scored and (labels == positive).any():
        curves.append(operating_points(ensemble.out_of_fold[:, positive], labels == positive))
    cuts = (curve.threshold[curve.recall >= recall - 1e-9].max() for curve in curves)
    return float(min(cuts, default=0.5))
