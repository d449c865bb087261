"""What changing one tick would do."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from da_core.ensemble.combine import Ensemble, fit_and_score
from da_core.ensemble.shares import rescale
from da_core.ensemble.voting import MAJORITIES, VOTES
from da_core.evaluation.measures import decide
from da_core.evaluation.metrics import mean_auc
from da_core.methods.member import Member

# Every member's tick is tried on every click.
_MOST_ROWS = 2_000
# A row's credit goes from 0.1 to 0.9 as its true class moves from 0.2 behind to 0.2 ahead.
_SOFTNESS = 0.09


@dataclass(frozen=True)
class TickEffect:
    """`score` is the change in the chosen measure.

    `expected` is finer, as it credits near misses. It leaves out what a change of rule adds.
    """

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


def tick_effects(
    ensemble: Ensemble, trained: Mapping[str, Member], rule: str
) -> dict[str, TickEffect]:
    """For each member that is not the only one ticked, under `rule` and today's threshold.

    Past 2,000 rows, the changed ones are counted on a sample.
    """
    labels = ensemble.task.scored_labels
    step = max(1, math.ceil(len(ensemble.probabilities) / _MOST_ROWS))

    def tried(keys: set[str], rule: str) -> tuple[np.ndarray, np.ndarray | None]:
        """The predictions of these members, and their two scores if they can be scored."""
        plain = replace(ensemble.blend, rule=rule, suggest=False, calibrate=False)
        pool = [member for key, member in trained.items() if key in keys]
        weights = ensemble.class_weights
        if plain.rule in MAJORITIES and plain.threshold is None:
            weights = None if pool[1:] else pool[0].class_weights
        _, combiner, held_out = fit_and_score(
            plain, pool, lambda _, own: replace(ensemble.combiner, vote=own.vote)
        )
        voted = combiner.apply(np.array([member.probabilities[::step] for member in pool]))
        if ensemble.estimate is None or not all(member.can_be_scored for member in pool):
            return decide(voted, weights), None
        score = ensemble.measure.value(labels, held_out, decide(held_out, weights))
        # Shares of votes are far sharper than probabilities, so near misses go by the latter.
        if rule in VOTES:
            held_out = np.mean([member.out_of_fold for member in pool], axis=0)
        return decide(voted, weights), np.array([score, _soft_score(ensemble, held_out, labels)])

    ticked = {member.key for member in ensemble.members}
    now, effects = tried(ticked, ensemble.rule)[1], {}
    if now is not None and rule != ensemble.rule and (ruled := tried(ticked, rule)[1]) is not None:
        now[1] = ruled[1]
    for key in (key for key in trained if {key} != ticked):
        predicted, scores = tried(ticked ^ {key}, rule)
        changes = [] if now is None or scores is None else (scores - now).tolist()
        changed_rows = step * int((predicted != ensemble.predicted[::step]).sum())
        effects[key] = TickEffect(changed_rows, *changes)
    return effects


def disagreements(members: list[Member]) -> np.ndarray:
    """The unlabelled rows on which the members differ, most evenly split first."""
    predicted = np.array([member.predicted for member in members])
    agreeing = np.max([(predicted == own).sum(axis=0) for own in predicted], axis=0)
    return np.argsort(agreeing, kind="stable")[: int((agreeing < len(members)).sum())]
