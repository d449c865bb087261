"""The leaderboard and its relatives."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from da_core.ensemble.combine import Ensemble, combine
from da_core.ensemble.effects import disagreements
from da_core.ensemble.expectation import GUESS_ERROR
from da_core.ensemble.thresholds import operating_points
from da_core.ensemble.voting import RULES
from da_core.evaluation import metrics
from da_core.evaluation.measures import ACCURACY, Measure
from da_core.evaluation.scorecard import (
    COMMONEST,
    Outcome,
    Scorecard,
    commonest_class,
    score_title,
    truth_title,
)
from da_core.methods.catalog import BASELINES, method_info
from da_core.methods.member import Member
from da_core.plots.curves import SHIFTED
from da_core.review.shares import Share
from da_core.study.study import Study
from da_core.support.text import counted, listed, percent, percent_range

DIVERGENCE_HELP = (
    "How far the predictions are from even class shares, or from those that you expect: twice the "
    "number of rows that would have to change class to get there."
)
# Enough to tell a chance of 5% in 30 from none.
_SWAPS = 600


def outcome_of(model: Scorecard, on_test: bool) -> Outcome | None:
    return model.test if on_test else model.estimate


def outcomes_of(model: Scorecard) -> dict[str, Outcome]:
    known = {"Labelled target rows": model.estimate, "Known truth": model.test}
    return {name: outcome for name, outcome in known.items() if outcome is not None}


def score_of(model: Scorecard, on_test: bool, measure: Measure) -> float:
    outcome = outcome_of(model, on_test)
    return float("nan") if outcome is None else outcome.score(measure)


def measure_of(models: Sequence[Scorecard]) -> Measure:
    """That of the first ensemble."""
    return next((model.measure for model in models if isinstance(model, Ensemble)), Measure())


def state_of(model: Scorecard) -> str:
    """In a few words, what keeps a model from being whole and current; '' if nothing does."""
    states = []
    if isinstance(model, Ensemble) and model.lacking:
        states.append(f"lacks {counted(len(model.lacking), 'member')}")
    if isinstance(model, Member | Ensemble) and model.out_of_date:
        states.append("out of date")
    return ", ".join(states)


def all_models(study: Study) -> list[Scorecard]:
    """The ensembles and the members, each with the very labels that its file has."""
    ensembles = [replace(own, name=f"Ensemble: {name}") for name, own in study.ensembles.items()]
    current = study.target.ticks.ensemble
    if current is not None and all(own.blend != current.blend for own in ensembles):
        ensembles.insert(0, replace(current, name="The current ensemble"))
    return with_commonest([*ensembles, *study.members])


def with_commonest(models: Sequence[Scorecard]) -> list[Scorecard]:
    return [*models, *map(commonest_class, models[:1])]


def _family(model: Scorecard) -> str:
    if isinstance(model, Member):
        return model.family
    return COMMONEST if model.name == COMMONEST else "Ensemble"


def leaderboard(
    models: Sequence[Scorecard], on_test: bool = False, measure: Measure | None = None
) -> pd.DataFrame:
    """Best first. The gain is over the best baseline, on the labelled or on the test rows."""
    rows, measure = [], measure or measure_of(models)
    for model in models:
        low = high = np.nan
        if model.estimate is not None and model.task.is_drawn.all():
            low, high = model.estimate.interval(measure)
        rows.append(
            {
                "name": model.name,
                "family": _family(model),
                "estimated": score_of(model, False, measure),
                "low": low,
                "high": high,
                "test": score_of(model, True, measure),
                "divergence": model.divergence,
                "state": state_of(model) or None,
            }
        )
    table = pd.DataFrame(rows)
    score, is_baseline = table["test" if on_test else "estimated"], table.family == BASELINES
    table["gain"] = (score - score[is_baseline].max()).mask(
        is_baseline | (table.family == COMMONEST)
    )
    return table.loc[score.sort_values(ascending=False, kind="stable").index]


def readable_leaderboard(
    models: Sequence[Scorecard], on_test: bool = False, measure: Measure | None = None
) -> pd.DataFrame:
    """The same as text, without the columns that are unknown."""
    measure = measure or measure_of(models)
    table = leaderboard(models, on_test, measure)
    gains = [f"{100 * gain:+.1f}{' below baseline' if gain < 0 else ''}" for gain in table.gain]
    intervals = map(percent_range, zip(table.low, table.high, strict=True))
    columns = {
        "Model": (table.name, table.name),
        "State": (table.state, table.state),
        score_title(models[0].task, measure.title): (
            table.estimated,
            map(percent, table.estimated),
        ),
        "95% interval": (table.low, intervals),
        truth_title(measure.title): (table.test, map(percent, table.test)),
        "Gain": (table.gain, gains),
        "Divergence": (table.divergence, (f"{value:.0f}" for value in table.divergence)),
    }
    known = {name: pair for name, pair in columns.items() if pair[0].notna().any()}
    return pd.DataFrame(
        {n: np.where(values.notna(), list(texts), "–") for n, (values, texts) in known.items()}
    )


def submission_table(members: Sequence[Member], ensemble: Ensemble) -> pd.DataFrame:
    """The paper's table: each member, then the ensemble under each voting rule."""
    trained = {member.key: member for member in members}
    runs: list[tuple[Scorecard, str]] = [
        (member, method_info(member.method).description) for member in trained.values()
    ]
    for rule, (title, description) in RULES.items():
        if voted := combine(replace(ensemble.blend, rule=rule), trained, title):
            runs.append((voted, f"{counted(len(voted.members), 'member')}. {description}"))
    on_test = ensemble.test is not None
    rows = []
    for model, description in runs:
        outcome = outcome_of(model, on_test)
        score = None if outcome is None else outcome.accuracy
        rows.append(
            {
                "Run": model.name,
                truth_title() if on_test else score_title(ensemble.task): percent(
                    None if score is None else score.value
                ),
                "Correct": "–" if score is None else f"{score.correct} of {score.total}",
                "Divergence": f"{model.divergence:.0f}",
                "Description": description,
            }
        )
    return pd.DataFrame(rows)


def class_scores(outcomes: Mapping[str, Outcome]) -> pd.DataFrame:
    rows = [
        {
            "Model": name,
            "Accuracy": percent(outcome.accuracy.value),
            "Balanced accuracy": percent(metrics.balanced_accuracy(outcome.confusion)),
            "Macro F1": percent(metrics.macro_f1(outcome.confusion)),
        }
        for name, outcome in outcomes.items()
    ]
    return pd.DataFrame(rows)


def disputed_votes(ensemble: Ensemble, members: list[Member]) -> pd.DataFrame:
    """By row of the task, the most disputed first: the ensemble's label, then each member's."""
    found, classes = disagreements(members), np.array(ensemble.task.classes)
    votes = {model.name: classes[model.predicted[found]] for model in (ensemble, *members)}
    return pd.DataFrame(votes, found + len(ensemble.task.labels))


def threshold_table(ensemble: Ensemble, outcome: Outcome | None) -> pd.DataFrame:
    """What each threshold would do: on known rows, or else as the probabilities expect."""
    positive = ensemble.measure.positive or 0
    if outcome is None:
        return operating_points(*[ensemble.probabilities[:, positive]] * 2)
    return operating_points(outcome.probabilities[:, positive], outcome.labels == positive)


def describe_calibration(model: Scorecard) -> str:
    if (test := model.test) is None:
        return ""
    gap = metrics.calibration_error(test.probabilities.max(axis=1), test.right)
    return f"On the known truth, confidence is off by {100 * gap:.1f} points on average."


def describe_threshold(model: Scorecard) -> str:
    """Where it is not the plain one."""
    if not isinstance(model, Ensemble) or model.class_weights is None:
        return ""
    if (positive := model.measure.positive) is None:
        return ""
    return f"A row is '{model.task.classes[positive]}' from a probability of {model.threshold:.2g}."


def describe_adjustments(model: Scorecard) -> str:
    """The class-share prior and the calibration in use."""
    if not isinstance(model, Ensemble):
        return "A single member uses no class-share prior and no calibration."
    prior = "No class-share prior is used."
    if model.shares is not None:
        shares = (
            f"{name} {share:.0%}"
            for name, share in zip(model.task.classes, model.shares, strict=True)
        )
        prior = f"The predictions are pushed towards these class shares: {', '.join(shares)}."
    if (power := model.combiner.power) is None:
        return f"{prior} The confidence is not calibrated."
    return (
        f"{prior} The confidence is calibrated, by raising the probabilities to the power "
        f"{power:.2f}."
    )


def describe_reliance(table: pd.DataFrame) -> str:
    top = table[:5]
    shifted = top.column[top["shift"] >= SHIFTED]
    text = f"It relies most on {listed(top.column[:3])}."
    if len(shifted):
        return (
            f"{text} Of its main columns, these have shifted from the sources: {listed(shifted)}."
        )
    return (
        f"{text} None of its main columns has shifted much." if top["shift"].notna().any() else text
    )


def _chance_of_gain(one: Outcome, other: Outcome, measure: Measure) -> float:
    """Of so large a gap by luck. No exact test fits, so the answers are swapped on random rows."""
    swaps = np.random.default_rng(0).random((_SWAPS, len(one.labels))) < 0.5

    def mixed(swap: np.ndarray) -> float:
        scores = np.where(swap[:, None], other.probabilities, one.probabilities)
        return measure.value(one.labels, scores, np.where(swap, other.predicted, one.predicted))

    gap = abs(one.score(measure) - other.score(measure))
    as_large = sum(abs(mixed(swap) - mixed(~swap)) >= gap - 1e-12 for swap in swaps)
    return (as_large + 1) / (_SWAPS + 1)


def is_real_gain(
    best: Outcome, baseline: Outcome, tried: int, measure: Measure | None = None
) -> bool:
    """The best of many leads by luck more often, so each gets its part of the 5%."""
    if measure is not None and measure.name != ACCURACY:
        is_ahead = best.score(measure) > baseline.score(measure)
        return is_ahead and _chance_of_gain(best, baseline, measure) * tried < 0.05
    wins, losses, chance = metrics.paired_test(best.right, baseline.right)
    return wins > losses and chance * tried < 0.05


def verdict(first: Outcome, second: Outcome, measure: Measure | None = None) -> str:
    """Whether two models really differ under `measure`, by default accuracy, in words."""
    wins, losses, chance = metrics.paired_test(first.right, second.right)
    facts = f"Only the first is right on {counted(wins, 'row')}, and only the second on {losses:,}"
    is_first = wins > losses
    if measure is not None and measure.name != ACCURACY:
        one, other = first.score(measure), second.score(measure)
        facts = f"Their {measure.title} is {percent(one)} and {percent(other)}"
        is_first, chance = one > other, _chance_of_gain(first, second, measure)
    elif not wins + losses:
        return "No difference: they are right on exactly the same rows."
    p_value = "p < 0.001" if chance < 0.001 else f"p = {chance:.2g}"
    if chance >= 0.05:
        return f"No clear difference. {facts}, which chance could explain ({p_value})."
    return f"The {'first' if is_first else 'second'} is really better. {facts} ({p_value})."


def describe_expectation(model: Scorecard, bold: str = "") -> str:
    """A sentence, or nothing. `bold` goes around the figure."""
    if not isinstance(model, Ensemble) or (expectation := model.expectation) is None:
        return ""
    if expectation.is_guess:
        return (
            f"A guess, from no target label: about {bold}{expectation.value:.0%}{bold} right. Such "
            f"guesses miss by {100 * GUESS_ERROR:.0f} points on average, and at times by far more."
        )
    interval = percent_range(expectation.interval)
    return (
        f"Estimated accuracy: {bold}{percent(expectation.value)}{bold} (95% interval {interval})."
    )


def share_table(shares: Sequence[Share]) -> pd.DataFrame:
    """The largest class first, with the ends of its 95% interval."""
    rows = [(own.name, own.share, own.low, own.high) for own in shares]
    table = pd.DataFrame(rows, columns=["class", "share", "low", "high"]).round(4)
    return table.sort_values("share", ascending=False, kind="stable")
