"""How good each draft is, by the answers to random rows."""

import itertools
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from da_core.dataset.drafts import Said
from da_core.ensemble.expectation import weighted_by_class
from da_core.evaluation.metrics import Accuracy, paired_test, surviving_holm
from da_core.evaluation.scorecard import Outcome
from da_core.task.task import Task

_RISK = 0.05

ConfidenceVerdict = Literal["absent", "unknown", "telling", "misleading"]


@dataclass(frozen=True)
class DraftScore:
    """A draft's figures are about the rows to which it gives a class. `gaps` counts the others."""

    name: str
    rows: int
    gaps: int
    # These two are None without an answer to a random row.
    measured: Accuracy | None
    outcome: Outcome | None = field(repr=False)
    # Whether its surer labels are more often right, and how sure it is on average.
    confidence: ConfidenceVerdict
    mean_confidence: float | None
    # The drafts that it is better than, beyond chance.
    beats: list[str]

    @property
    def accuracy(self) -> float | None:
        return None if self.measured is None else self.measured.value

    @property
    def interval(self) -> tuple[float, float] | None:
        return None if self.measured is None else self.measured.interval

    def as_json(self) -> dict[str, Any]:
        names = "name", "accuracy", "interval", "gaps", "confidence", "mean_confidence", "beats"
        return {name: getattr(self, name) for name in names} | {
            "scored_rows": 0 if self.outcome is None else len(self.outcome.rows),
            "confusion": None if self.outcome is None else self.outcome.confusion.tolist(),
        }


def _outcome(task: Task, said: Said) -> Outcome | None:
    """No draft has seen an answer, so it needs no folds."""
    is_used = task.is_drawn & (said.labels[task.scored_rows] != "")
    if not len(rows := task.scored_rows[is_used]):
        return None
    groups = None if task.groups is None else task.groups[is_used]
    unknown = task.unknown_rows * len(rows) / task.is_drawn.sum()
    scores = said[rows].scores(task.classes)
    return Outcome(rows, task.labels[rows], scores, groups, None, unknown)


def _measured(task: Task, said: Said, outcome: Outcome) -> Accuracy:
    if not task.is_stratified:
        return outcome.accuracy
    codes = said[task.target_rows].codes(task.classes)
    return weighted_by_class(outcome, np.bincount(codes[codes >= 0], minlength=len(task.classes)))


def _verdict(said: Said, outcome: Outcome | None) -> ConfidenceVerdict:
    """By Mann and Whitney's test of the confidences of right labels against those of wrong ones."""
    if len(np.unique(said.confidences[~np.isnan(said.confidences)])) < 2:
        return "absent"
    if outcome is None:
        return "unknown"
    from scipy.stats import mannwhitneyu

    sure = said.confidences[outcome.rows]
    right, wrong = (sure[own & ~np.isnan(sure)] for own in (outcome.right, ~outcome.right))
    if not len(right) or not len(wrong) or not (test := mannwhitneyu(right, wrong)).pvalue < _RISK:
        return "unknown"
    return "telling" if test.statistic > len(right) * len(wrong) / 2 else "misleading"


def _wins(outcomes: dict[str, Outcome]) -> list[tuple[str, str]]:
    """Each winner and loser, on the rows that both label. Holm's rule allows for the many pairs."""
    tests = []
    for (first, one), (second, other) in itertools.combinations(outcomes.items(), 2):
        _, own, others = np.intersect1d(one.rows, other.rows, return_indices=True)
        if one.groups is not None:  # rows that belong together count once
            firsts = np.unique(one.groups[own], return_index=True)[1]
            own, others = own[firsts], others[firsts]
        wins, losses, chance = paired_test(one.right[own], other.right[others])
        tests.append((chance, (first, second) if wins > losses else (second, first)))
    return surviving_holm(tests, _RISK)


def draft_scores(task: Task) -> list[DraftScore]:
    each = {name: _outcome(task, said) for name, said in task.drafts.said.items()}
    wins = _wins({name: own for name, own in each.items() if own is not None})
    scores = []
    for name, said in task.drafts.said.items():
        own, outcome = said[task.target_rows], each[name]
        sure = own.confidences[(own.labels != "") & ~np.isnan(own.confidences)]
        scores.append(
            DraftScore(
                name=name,
                rows=len(own.labels),
                gaps=int((own.labels == "").sum()),
                measured=None if outcome is None else _measured(task, said, outcome),
                outcome=outcome,
                confidence=_verdict(said, outcome),
                mean_confidence=float(sure.mean()) if len(np.unique(sure)) > 1 else None,
                beats=[loser for winner, loser in wins if winner == name],
            )
        )
    return scores
