"""From members to an ensemble, without retraining."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from da_core.ensemble import calibration, selection, thresholds
from da_core.ensemble import shares as priors
from da_core.ensemble.expectation import Expectation, blended, guessed, weighted_by_class
from da_core.ensemble.voting import MAJORITIES, RULES, VOTES, Vote, fit_vote
from da_core.evaluation import metrics
from da_core.evaluation.choice import choosing_rows, merit, stitch
from da_core.evaluation.measures import ACCURACY, Measure, cut_at, decide
from da_core.evaluation.scorecard import Scorecard
from da_core.methods.member import Member, unscored_finding
from da_core.support.errors import InputError
from da_core.support.findings import Finding, warning
from da_core.support.notebook import summary_html
from da_core.support.text import listed, percent, percent_range
from da_core.task.task import Task

# The sources have thousands of labels, but are not the target.
_SOURCE_LABELS = 100
_NO_RECALL_BY_VOTES = (
    "A wanted recall needs probabilities, and this rule counts votes. Choose a rule that sums "
    "probabilities, or give up the wanted recall."
)


@dataclass(frozen=True, kw_only=True)
class Blend:
    """All that defines an ensemble. With `suggest`, `members` is the pool to choose from."""

    members: Sequence[str] = ()
    rule: str = "probability-sum"
    suggest: bool = False
    shares: priors.Shares = None
    calibrate: bool = False
    metric: str = ACCURACY
    # For two classes: the one to find, by default the rarer, and the probability that it needs.
    positive: str | None = None
    threshold: float | None = None
    # In place of a threshold: the share of that class to find, whatever the members and the rule.
    recall: float | None = None

    def measure(self, task: Task) -> Measure:
        if len(task.classes) != 2:
            return Measure(self.metric)
        rarer = 1 - int(np.bincount(task.labels, minlength=2).argmax())
        return Measure(
            self.metric,
            task.classes.index(self.positive) if self.positive in task.classes else rarer,
        )

    def check(self, task: Task) -> None:
        """For a new blend. A stored one may predate a class."""
        priors.given_shares(self.shares, task.classes)
        if len(task.classes) != 2 and {self.threshold, self.positive, self.recall} != {None}:
            raise InputError("A threshold and a class to find need data with two classes.")
        if self.recall is not None and self.threshold is not None:
            raise InputError("Give a ⟦threshold⟧ or a wanted ⟦recall⟧, not both.")
        if self.recall is not None and self.rule in VOTES:
            raise InputError(_NO_RECALL_BY_VOTES)
        if self.positive not in (None, *task.classes):
            raise InputError(
                f"'{self.positive}' is not a class (⟦positive⟧). Choose from "
                f"{listed(task.classes)}."
            )

    def changed(self, changes: Mapping[str, Any], task: Task) -> "Blend":
        """With these fields changed and checked. A threshold and a recall replace each other."""
        is_cut = "threshold" in changes or "recall" in changes
        blend = replace(replace(self, threshold=None, recall=None) if is_cut else self, **changes)
        if "members" not in changes:  # its other fields may predate a class, and are left alone
            replace(Blend(rule=blend.rule, recall=blend.recall), **changes).check(task)
        return blend

    def __post_init__(self) -> None:
        Measure(self.metric)
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise InputError(f"⟦threshold⟧ is a probability from 0 to 1, not {self.threshold}.")
        if self.recall is not None and not 0 < self.recall <= 1:
            raise InputError("The wanted recall (⟦recall⟧) is a share from 0 to 1, such as 0.9.")
        if not isinstance(self.rule, str) or self.rule not in RULES:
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
        if stale := [member for member in self.members if member.out_of_date]:
            remedy = ", and ".join(sorted({member.how_to_update for member in stale}))
            text = (
                f"{it} is out of date: it has not yet learned from the latest labels. It still "
                f"predicts; to let it learn from them, {remedy}."
            )
            findings.append(warning("out-of-date", text))
        if self.blend.recall is not None and self.rule in VOTES:
            findings.append(warning("no-recall", _NO_RECALL_BY_VOTES))
        if unscored := [member.name for member in self.members if not member.can_be_scored]:
            findings.append(unscored_finding(unscored, it))
        return findings

    @property
    def can_be_scored(self) -> bool:
        return all(member.can_be_scored for member in self.members)

    @property
    def needs_random_rows(self) -> bool:
        """Whether it labels rows of which none drawn at random has been answered."""
        return self.sample is None and len(self.predicted) > 0

    @property
    def warnings(self) -> list[str]:
        return [str(finding) for finding in self.findings]

    @property
    def rule(self) -> str:
        return self.blend.rule

    @cached_property
    def measure(self) -> Measure:
        return self.blend.measure(self.task)

    @cached_property
    def _wanted_threshold(self) -> float | None:
        if self.blend.recall is None or self.measure.positive is None or self.rule in VOTES:
            return self.blend.threshold
        return thresholds.for_recall(self, self.measure.positive, self.blend.recall)

    @cached_property
    def class_weights(self) -> np.ndarray | None:
        if self._wanted_threshold is not None and self.measure.positive is not None:
            return cut_at(self._wanted_threshold, self.measure.positive)
        if self.rule in MAJORITIES and self.members[1:]:  # the members have decided already
            return None
        return self.measure.class_weights(self.probabilities)

    @property
    def threshold(self) -> float | None:
        """For two classes, the probability from which the positive one is predicted."""
        if (positive := self.measure.positive) is None:
            return None
        if self._wanted_threshold is not None or self.class_weights is None:
            return 0.5 if self._wanted_threshold is None else self._wanted_threshold
        return float(self.class_weights[1 - positive] / self.class_weights.sum())

    def threshold_for(self, *, cost: float | None = None, recall: float | None = None) -> float:
        """The threshold if one miss is worth `cost` false alarms, or for a wanted `recall`."""
        if (positive := self.measure.positive) is None or (cost is None) == (recall is None):
            raise InputError("A threshold needs two classes, and one of ⟦cost⟧ and ⟦recall⟧.")
        if recall is None:
            return thresholds.for_cost(cost or 0)
        replace(self.blend, threshold=None, recall=recall).check(self.task)
        return thresholds.for_recall(self, positive, recall)

    @property
    def score(self) -> float | None:
        """The chosen measure, out of fold: on the random rows, or else on the labelled ones."""
        known = self.sample or self.estimate
        return None if known is None else _known(known.score(self.measure))

    @property
    def test_score(self) -> float | None:
        return None if self.test is None else _known(self.test.score(self.measure))

    @cached_property
    def mean_confidence(self) -> float:
        """Over the rows to predict, once calibrated."""
        probabilities = self.probabilities
        is_calibrated = self.blend.calibrate and (self.task.is_drawn.all() or not self.task.drawn)
        if not is_calibrated and (known := self.sample or self.estimate) is not None:
            power = calibration.fit_power(known.probabilities, known.labels)
            probabilities = calibration.sharpen(probabilities, power)
        return float(probabilities[np.arange(len(probabilities)), self.predicted].mean())

    @property
    def expectation(self) -> Expectation | None:
        if not len(self.probabilities):
            return None
        if (sample := self.sample) is not None:
            accuracy = sample.accuracy
            if self.task.is_stratified:
                accuracy = weighted_by_class(sample, self.probabilities.mean(axis=0))
            return blended(accuracy, self.mean_confidence)
        if self.estimate is not None:
            return Expectation(blended(self.estimate.accuracy, self.mean_confidence).value)
        guesses = [
            m.trained.source_guess for m in self.members if m.trained.source_guess is not None
        ]
        return guessed(max(guesses), self.probabilities, self.predicted) if guesses else None

    @property
    def expected_accuracy(self) -> float | None:
        """The score on random rows, blended with the confidence. Without any, a guess."""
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

    def _repr_html_(self) -> str:
        facts = self.readouts()
        if self.expected_interval is not None:
            facts["Estimated accuracy"] = (
                f"{percent(self.expected_accuracy)} ({percent_range(self.expected_interval)})"
            )
        facts[RULES[self.rule][0]] = "; ".join(member.name for member in self.members)
        return summary_html(
            self.name if self.name == "Ensemble" else f"Ensemble: {self.name}", facts, self.warnings
        )

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "members": [member.name for member in self.members],
            "rule": self.rule,
            "share_divergence": self.share_divergence,
            "expected_accuracy": self.expected_accuracy,
            "expected_interval": self.expected_interval,
            "is_guess": self.expectation is not None and self.expectation.is_guess,
            "metric": self.blend.metric,
            "score": self.score,
            "score_interval": self.sample and self.sample.interval(self.measure),
            "test_score": self.test_score,
            "threshold": self.threshold,
            "lacking": list(self.lacking),
            "out_of_date": self.out_of_date,
        }


def _known(value: float) -> float | None:
    return None if np.isnan(value) else value


def _merits(
    measure: Measure,
    pool: Sequence[Member],
    out_of_fold: np.ndarray,
    labels: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """As `merit`, for any measure, with each member under the measure's own decision rule."""
    if measure.name == ACCURACY or not rows.any():
        return merit(out_of_fold, labels, rows)
    merits, truth = [], labels[rows]
    for member, scores in zip(pool, out_of_fold[:, rows], strict=True):
        predicted = decide(scores, member.class_weights)
        smooth = scores[np.arange(len(truth)), truth] @ measure.row_weights(truth)
        merits.append((np.nan_to_num(measure.value(truth, scores, predicted)) + smooth) / 2)
    return np.array(merits)


def source_priors(members: Sequence[Member]) -> np.ndarray:
    """What the sources say about each member's space and method, as a log-likelihood."""
    merits = [member.trained.space_merit for member in members]
    # Predictions that were made elsewhere have no space, and start level with the best.
    best = max((merit for merit in merits if merit is not None), default=0)
    merits = [best if merit is None else merit for merit in merits]
    return np.asarray(_SOURCE_LABELS * np.array(merits) + [m.trained.leaning for m in members])


def held_out_scores(members: Sequence[Member]) -> np.ndarray:
    """(members, scored rows, classes). One that cannot be scored is weighed as the others' mean."""
    scores = np.array([member.out_of_fold for member in members])
    is_fair = np.array([member.can_be_scored for member in members])
    if not is_fair.all():
        scores[~is_fair] = scores[is_fair].mean(axis=0) if is_fair.any() else 1 / scores.shape[2]
    return scores


def _fit(
    blend: Blend, pool: Sequence[Member], out_of_fold: np.ndarray, rows: np.ndarray
) -> tuple[list[int], Combiner]:
    """Choose, weight and calibrate the members on the scored `rows` alone."""
    chosen, labels = list(range(len(pool))), pool[0].task.scored_labels
    if blend.suggest:
        chosen = selection.suggest(
            _merits(blend.measure(pool[0].task), pool, out_of_fold, labels, rows),
            [m.family for m in pool],
        )
    seen = out_of_fold[chosen][:, rows]
    weights = [pool[place].class_weights for place in chosen]
    deciding = None if weights[0] is None else np.array(weights)[:, None]
    vote = fit_vote(blend.rule, seen, labels[rows], source_priors(pool)[chosen], deciding)
    power = calibration.fit_power(vote.apply(seen), labels[rows]) if blend.calibrate else None
    return chosen, Combiner(vote, power)


def fit_and_score(
    blend: Blend, pool: Sequence[Member], adjust: Callable[[list[int], Combiner], Combiner]
) -> tuple[list[int], Combiner, np.ndarray]:
    """The places in `pool` of those that vote, their combiner, and its held-out probabilities.

    Each fold is scored by choices made without it. `adjust` is given the voters and their
    combiner, and returns it with what all folds share: the prior's factors, or a fixed power.
    """
    task, out_of_fold = pool[0].task, held_out_scores(pool)
    chosen, combiner = _fit(blend, pool, out_of_fold, choosing_rows(task, None))
    combiner = adjust(chosen, combiner)
    if blend.rule in ("majority", "probability-sum") and not (blend.suggest or blend.calibrate):
        return chosen, combiner, combiner.apply(out_of_fold)  # it learned nothing from any fold

    def predict(fold: int) -> np.ndarray:
        own, fitted = _fit(blend, pool, out_of_fold, choosing_rows(task, fold))
        fitted = Combiner(fitted.vote, fitted.power or combiner.power, combiner.factors)
        return fitted.apply(out_of_fold[own][:, task.folds == fold])

    return chosen, combiner, stitch(task, predict)


def _prior(blend: Blend, members: list[Member], probabilities: np.ndarray) -> np.ndarray | None:
    task = members[0].task
    shares = priors.given_shares(priors.for_classes(blend.shares, task.classes), task.classes)
    if blend.shares == "estimated" and len(probabilities):
        counts = np.bincount(task.labels, minlength=len(task.classes))
        shares = priors.estimate_shares(probabilities, counts / counts.sum())
    # No row can be pushed into a class that came after every member was trained.
    known = np.isin(task.classes, [name for m in members for name in m.trained.classes])
    if shares is None or known.all():
        return shares
    return np.asarray(shares * known / max((shares * known).sum(), 1e-12))


def combine(
    blend: Blend, trained: Mapping[str, Member], name: str = "Ensemble", lacking: Sequence[str] = ()
) -> Ensemble | None:
    """The blend's ensemble of the `trained` members, by key; None if none of its own is there.

    `lacking` describes those of its members that are not.
    """
    pool = [trained[key] for key in blend.members if key in trained]
    if not pool:
        return None
    measure = blend.measure(pool[0].task)
    pool = [member.deciding_by(measure) for member in pool]
    if blend.suggest:
        pool = [member for member in pool if member.can_be_scored] or pool
    probabilities, shares = np.zeros(0), None

    def with_prior(chosen: list[int], combiner: Combiner) -> Combiner:
        nonlocal probabilities, shares
        probabilities = combiner.apply(np.array([pool[place].probabilities for place in chosen]))
        shares = _prior(blend, [pool[place] for place in chosen], probabilities)
        if shares is None or not len(probabilities):
            return combiner
        factors = priors.class_factors(probabilities, shares)
        probabilities = priors.rescale(probabilities, factors)
        return replace(combiner, factors=factors)

    chosen, combiner, held_out = fit_and_score(blend, pool, with_prior)
    members, first = [pool[place] for place in chosen], pool[0]
    scores = probabilities, held_out, first.task, first.truth
    return Ensemble(name, *scores, members, blend, shares, lacking, combiner)
