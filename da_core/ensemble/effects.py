"""What changing one tick would do."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from da_core.ensemble.combine import Ensemble, held_out_scores, source_priors
from da_core.ensemble.shares import rescale
from da_core.ensemble.voting import fit_vote
from da_core.evaluation.measures import decide
from da_core.evaluation.metrics import mean_auc
from da_core.methods.member import Member

# Every member's tick is tried on every click.
_MOST_ROWS = 2_000
# A row's credit goes from 0.1 to 0.9 as its true class moves from 0.2 behind to 0.2 ahead.
_SOFTNESS = 0.09


@dataclass(frozen=True)
class TickEffect:
    """`score` is the change in the chosen measure. `expected` is finer: it credits near misses."""

    changed_rows: int
    score: float | None = None
    expected: float | None = None


def _soft_score(ensemble: Ensemble, probabilities: np.ndarray, labels: np.ndarray) -> float:
    if ensemble.measure.name == "auc":
        return float(np.nan_to_num(mean_auc(labels, probabilities)))
    if ensemble.class_weights is not None:
        probabilities = rescale(probabilities, ensemble.class_weights)
    is_true = np.eye(probabilities.shape[1], dtype=bool)[labels]
    margins = probabilities[is_true] - np.where(is_true, 0, probabilities).max(axis=1)
    return float(1 / (1 + np.exp(-margins / _SOFTNESS)) @ ensemble.measure.row_weights(labels))


def tick_effects(ensemble: Ensemble, trained: Mapping[str, Member]) -> dict[str, TickEffect]:
    """For each member that is not the only one ticked, with the prior and the threshold fixed.

    Past 2,000 rows, the changed ones are counted on a sample.
    """
    task, rule, members = ensemble.task, ensemble.rule, list(trained.values())
    labels, out_of_fold = task.scored_labels, held_out_scores(members)
    step = max(1, math.ceil(len(ensemble.probabilities) / _MOST_ROWS))
    priors = source_priors(members)
    waiting = np.array([member.probabilities[::step] for member in members])
    splits = [(task.folds != fold, task.folds == fold) for fold in range(task.n_folds)]
    if rule in ("majority", "probability-sum"):  # they learn nothing, so one pass will do
        splits = [(task.folds < 0, task.folds >= 0)]

    weights = ensemble.class_weights

    def voted(mask: np.ndarray, seen: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        vote = fit_vote(rule, out_of_fold[mask][:, seen], labels[seen], priors[mask])
        return replace(ensemble.combiner, vote=vote).apply(probabilities[mask])

    def scores(mask: np.ndarray) -> np.ndarray:
        held_out = np.empty(out_of_fold.shape[1:])
        for seen, held in splits:
            held_out[held] = voted(mask, seen, out_of_fold[:, held])
        return np.array(
            [
                ensemble.measure.value(labels, held_out, decide(held_out, weights)),
                _soft_score(ensemble, held_out, labels),
            ]
        )

    ticked = np.isin(list(trained), [member.key for member in ensemble.members])
    now, effects = scores(ticked) if ensemble.estimate is not None else None, {}
    for key, mask in zip(trained, ticked ^ np.eye(len(members), dtype=bool), strict=True):
        if mask.any():
            predicted = decide(voted(mask, task.folds >= 0, waiting), weights)
            is_fair = all(m.can_be_scored for m in itertools.compress(members, mask))
            changes = (scores(mask) - now).tolist() if now is not None and is_fair else []
            effects[key] = TickEffect(
                step * int((predicted != ensemble.predicted[::step]).sum()), *changes
            )
    return effects


def disagreements(members: list[Member]) -> np.ndarray:
    """The unlabelled rows on which the members differ, most evenly split first."""
    predicted = np.array([member.predicted for member in members])
    agreeing = np.max([(predicted == own).sum(axis=0) for own in predicted], axis=0)
    return np.argsort(agreeing, kind="stable")[: int((agreeing < len(members)).sum())]
