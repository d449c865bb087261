"""From members to an ensemble, without retraining."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from da_core.ensemble import calibration, selection
from da_core.ensemble import shares as priors
from da_core.ensemble.expectation import Expectation, blended, guessed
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

    @cached_property
    def mean_confidence(self) -> float:
        """Over the rows to predict, once calibrated."""
        probabilities = self.probabilities
        if not self.blend.calibrate and self.estimate is not None:
            power = calibration.fit_power(self.out_of_fold, self.estimate.labels)
            probabilities = calibration.sharpen(probabilities, power)
        return float(probabilities.max(axis=1).mean())

    @property
    def expectation(self) -> Expectation | None:
        if not len(self.probabilities):
            return None
        if self.estimate is not None:
            return blended(self.estimate.accuracy, self.mean_confidence)
        guesses = [
            m.trained.source_guess for m in self.members if m.trained.source_guess is not None
        ]
        return guessed(max(guesses), self.mean_confidence) if guesses else None

    @property
    def expected_accuracy(self) -> float | None:
        """The estimate blended with the confidence; with no estimate, a guess."""
        return None if self.expectation is None else self.expectation.value

    @property
    def expected_interval(self) -> tuple[float, float] | None:
        """Its 95% interval. A guess has none."""
        return None if self.expectation is None else self.expectation.interval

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
            "expected_accuracy": self.expected_accuracy,
            "expected_interval": self.expected_interval,
            "is_guess": self.expectation is not None and self.expectation.is_guess,
            "lacking": list(self.lacking),
            "out_of_date": self.out_of_date,
        }


def space_priors(members: Sequence[Member]) -> np.ndarray:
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
    vote = fit_vote(blend.rule, seen, labels[rows], space_priors(pool)[chosen])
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
