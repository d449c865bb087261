"""The classes' shares of a study's target."""

from functools import lru_cache

import numpy as np

from da_core.ensemble.combine import Ensemble
from da_core.methods.member import Member
from da_core.review.shares import Share, class_shares
from da_core.study.store.results import Results


def shares_among(
    results: Results, model: Member | Ensemble | None, among: np.ndarray | None
) -> list[Share] | None:
    """Among some places in the target, or all."""
    task, predicted = results.task, None
    if model is not None and model.can_be_scored:
        predicted = np.full((len(results.target), len(task.classes)), 1 / len(task.classes))
        predicted[task.positions[task.unlabelled_rows]] = model.probabilities
        predicted[task.positions[task.scored_rows]] = model.out_of_fold
        predicted = task.tally(predicted)
    return class_shares(results.ledger, task.tallied, predicted, among)


@lru_cache(maxsize=4)
def _shares(results: Results, ensemble: Ensemble | None) -> list[Share] | None:
    return shares_among(results, ensemble, None)


def shares_of(results: Results) -> list[Share] | None:
    """By the current ensemble, if there is one. None where no random labels support them."""
    return _shares(results, results.combine(results.blend()))
