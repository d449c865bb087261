"""A result that is no better than guessing, or that the estimate does not cover."""

from collections.abc import Iterator

import numpy as np

from da_core.evaluation.metrics import FEW_ROWS, mean_auc
from da_core.evaluation.scorecard import Scorecard
from da_core.support.findings import Finding, note, warning
from da_core.support.text import listed, percent

# Below this, the model does not even rank the rows much better than chance.
_WEAK_AUC = 0.6
# From this share on, the rows that the estimate misses could change its meaning.
_MANY_ROWS = 0.25


def score_findings(model: Scorecard) -> Iterator[Finding]:
    task, estimate = model.task, model.estimate
    if estimate is None or not len(model.predicted):
        return
    counts = np.bincount(estimate.labels, minlength=len(task.classes))
    # Another measure or threshold gives up accuracy on purpose.
    if (
        model.class_weights is None
        and counts.sum() >= FEW_ROWS
        and estimate.accuracy.correct <= counts.max()
    ):
        text = (
            f"On the labelled rows, {percent(estimate.accuracy.value)} is no better than always "
            f"guessing '{task.classes[counts.argmax()]}' ({percent(counts.max() / counts.sum())}). "
        )
        if (counts > 0).sum() > 1 and mean_auc(estimate.labels, estimate.probabilities) < _WEAK_AUC:
            yield warning(
                "no-better-than-majority", text + "The columns may not tell the classes apart."
            )
        else:
            yield note("no-better-than-majority", text + "With so few labels, that may be chance.")
    is_unscored = counts[model.predicted] == 0
    if is_unscored.any() and not task.has_codes:
        names = [task.classes[label] for label in np.unique(model.predicted[is_unscored])]
        text = (
            f"{is_unscored.mean():.0%} of the rows are predicted as {listed(names)}, which no "
            "scored label has. The estimate says nothing about those."
        )
        yield (warning if is_unscored.mean() > _MANY_ROWS else note)("unscored-class", text)
