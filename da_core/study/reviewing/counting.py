"""The classes' shares of a study's target."""

from functools import lru_cache

import numpy as np

from da_core.ensemble.combine import Ensemble
from da_core.review.shares import Share, class_shares
from da_core.study.store.results import Results


@lru_cache(maxsize=4)
def _shares(results: Results, ensemble: Ensemble | None) -> list[Share] | None:
    task, predicted = results.task, None
    if ensemble is not None and ensemble.can_be_scored:
        predicted = np.full((len(results.target), len(task.classes)), 1 / len(task.classes))
        predicted[task.positions[task.unlabelled_rows]] = ensemble.probabilities
        predicted[task.positions[task.scored_rows]] = ensemble.out_of_fold
    return class_shares(results.ledger, task.classes, predicted)


def shares_of(results: Results) -> list[Share] | None:
    """By the current ensemble, if there is one. None where no random labels support them."""
    return _shares(results, results.combine(results.blend()))
