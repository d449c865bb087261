"""From members to an ensemble, without retraining."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from da_core.ensemble import calibration, selection
from da_core.ensemble import shares as priors
from da_core.ensemble.voting import RULES, Vote, fit_vote
from da_core.errors import InputError
from da_core.evaluation import metrics
from da_core.evaluation.choice import choosing_rows, merit, stitch
from da_core.evaluation.scorecard import Scorecard
from da_core.findings import Finding, warning
from da_core.methods.member import Member
from da_core.text import counted, listed

# The sources have thousands of labels, but are not the target.
_SOURCE_LABELS = 100


@dataclass(frozen=True, kw_only=True)
class Blend:
    """All that defines an ensemble. With `suggest`, `members` is the pool to choose from."""

    members: Sequence[str] = ()
    rule: str = "probability-sum"
    suggest: bool = False
    shares: priors.Shares = None
    calibrate: bool = False

    def __post_init__(self) -> None:
        if self.rule not in RULES:
            raise InputError(f"There is no voting rule '{self.rule}'. Choose from {listed(RULES)}.")


@dataclass(frozen=True)
class Combiner:
    vote: Vote
    power: float | None = None
    factors: np.ndarray | None = None

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        voted = self.vote.apply(probabilities)
        voted = voted if self.power is None else calibration.sharpen(voted, self.power)
        return voted if self.factors is None else priors.rescale(voted, self.factors)


@dataclass(frozen=True, eq=False, repr=False)
class Ensemble(Scorecard):
    """Members under a voting rule. `shares` is the prior in class order, if one is used."""

    members: list[Member]
    blend: Blend
    shares: np.ndarray | None
    # The name of each member that is not there, with the reason.
    lacking: Sequence[str]
    combiner: Combiner

    @property
    def out_of_date(self) -> bool:
        return any(member.out_of_date for member in self.members)

    @property
    def findings(self) -> list[Finding]:
        findings = []
        it = "The ensemble" if self.name == "Ensemble" else f"The ensemble '{self.name}'"
        if self.lacking:
            text = (
                f"{it} lacks {len(self.lacking)} of its {len(self.blend.members)} members, so "
                f"its predictions may differ: {listed(self.lacking)}."
            )
            findings.append(warning("incomplete-ensemble", text))
        if stale := sum(member.out_of_date for member in self.members):
            text = (
                f"{it} is out of date: labels have changed since {stale} of its "
                f"{counted(len(self.members), 'member')} were trained. It still predicts; to let "
                "it learn from them, ⟦retrain⟧."
            )
            findings.append(warning("out-of-date", text))
        return findings

    @property
    def warnings(self) -> list[str]:
        return [str(finding) for finding in self.findings]

    @property
    def rule(self) -> str:
        return self.blend.rule

    @property
    def share_divergence(self) -> float | None:
        """How far the predicted class counts are from the prior's."""
        if self.shares is None:
            return None
        return metrics.divergence(self.predicted, len(self.shares), self.shares)

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        if len({member.space for member in self.members}) > 1:
            raise InputError("Its members use different encoders. Give the rows to Study.predict.")
        return self.combiner.apply(np.array([m.predict_proba(features) for m in self.members]))

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "members": [member.name for member in self.members],
            "rule": self.rule,
            "share_divergence": self.share_divergence,
            "lacking": list(self.lacking),
            "out_of_date": self.out_of_date,
        }


def _space_priors(members: Sequence[Member]) -> np.ndarray:
    """What the sources say about each member's space, as a log-likelihood."""
    return np.array([_SOURCE_LABELS * (member.trained.space_merit or 0) for member in members])


def _fit(
    blend: Blend, pool: list[Member], out_of_fold: np.ndarray, labels: np.ndarray, rows: np.ndarray
) -> tuple[list[int], Combiner]:
    """Choose, weight and calibrate the members on `rows` alone."""
    chosen = list(range(len(pool)))
    if blend.suggest:
        chosen = selection.suggest(merit(out_of_fold, labels, rows), [m.family for m in pool])
    seen = out_of_fold[chosen][:, rows]
    vote = fit_vote(blend.rule, seen, labels[rows], _space_priors(pool)[chosen])
    power = calibration.fit_power(vote.apply(seen), labels[rows]) if blend.calibrate else None
    return chosen, Combiner(vote, power)


def combine(
    blend: Blend, trained: Mapping[str, Member], name: str = "Ensemble", lacking: Sequence[str] = ()
) -> Ensemble | None:
    """None if no member of the blend is trained. Each fold is scored by choices made without it."""
    pool = [trained[key] for key in blend.members if key in trained]
    if not pool:
        return None
    task = pool[0].task
    labels, out_of_fold = task.scored_labels, np.array([member.out_of_fold for member in pool])
    chosen, combiner = _fit(blend, pool, out_of_fold, labels, choosing_rows(task, None))
    members = [pool[position] for position in chosen]
    probabilities = combiner.apply(np.array([member.probabilities for member in members]))

    shares = priors.given_shares(priors.for_classes(blend.shares, task.classes), task.classes)
    if blend.shares == "estimated" and len(probabilities):
        counts = np.bincount(task.labels, minlength=len(task.classes))
        shares = priors.estimate_shares(probabilities, counts / counts.sum())
    if shares is not None and len(probabilities):
        # No row can be pushed into a class that came after every member was trained.
        known = np.isin(task.classes, [name for m in members for name in m.trained.classes])
        if not known.all():
            shares = shares * known / max((shares * known).sum(), 1e-12)
        factors = priors.class_factors(probabilities, shares)
        combiner = replace(combiner, factors=factors)
        probabilities = priors.rescale(probabilities, factors)

    def predict(fold: int) -> np.ndarray:
        own, fitted = _fit(blend, pool, out_of_fold, labels, choosing_rows(task, fold))
        fitted = replace(fitted, factors=combiner.factors)
        return fitted.apply(out_of_fold[own][:, task.folds == fold])

    scores = probabilities, stitch(task, predict)
    return Ensemble(name, *scores, task, pool[0].truth, members, blend, shares, lacking, combiner)


def tick_effects(ensemble: Ensemble, trained: Mapping[str, Member]) -> dict[str, float]:
    """How ticking or unticking each member would change the estimate, with the prior held fixed."""
    task, now, rule = ensemble.task, ensemble.estimated_accuracy, ensemble.rule
    if now is None:
        return {}
    labels, out_of_fold = task.scored_labels, np.array([m.out_of_fold for m in trained.values()])
    splits = [(task.folds != fold, task.folds == fold) for fold in range(task.n_folds)]
    if rule in ("majority", "probability-sum"):  # they learn nothing, so one pass will do
        splits = [(task.folds < 0, task.folds >= 0)]
    parts = [(out_of_fold[:, s], labels[s], out_of_fold[:, h], labels[h]) for s, h in splits]

    before = _space_priors(list(trained.values()))

    def accuracy(mask: np.ndarray) -> float:
        correct = 0
        for seen, seen_labels, held, held_labels in parts:
            vote = fit_vote(rule, seen[mask], seen_labels, before[mask])
            voted = Combiner(vote, None, ensemble.combiner.factors).apply(held[mask])
            correct += int((voted.argmax(axis=1) == held_labels).sum())
        return correct / len(labels)

    ticked = np.isin(list(trained), [member.key for member in ensemble.members])
    flips = ticked ^ np.eye(len(trained), dtype=bool)
    return {key: accuracy(f) - now for key, f in zip(trained, flips, strict=True) if f.any()}
