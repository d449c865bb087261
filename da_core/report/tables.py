"""The leaderboard and its relatives."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from da_core.ensemble.combine import Ensemble, combine
from da_core.ensemble.expectation import GUESS_ERROR
from da_core.ensemble.voting import RULES
from da_core.evaluation import metrics
from da_core.evaluation.scorecard import Outcome, Scorecard
from da_core.methods.catalog import BASELINES, method_info
from da_core.methods.member import Member
from da_core.study.study import Study
from da_core.text import counted, percent, percent_range


def outcome_of(model: Scorecard, on_test: bool) -> Outcome | None:
    return model.test if on_test else model.estimate


def outcomes_of(model: Scorecard) -> dict[str, Outcome]:
    known = {"Labelled target rows, out of fold": model.estimate, "Test rows": model.test}
    return {name: outcome for name, outcome in known.items() if outcome is not None}


def accuracy_of(model: Scorecard, on_test: bool) -> float:
    outcome = outcome_of(model, on_test)
    return float("nan") if outcome is None else outcome.accuracy.value


def state_of(model: Scorecard) -> str:
    """In a few words, what keeps a model from being whole and current; '' if nothing does."""
    states = []
    if isinstance(model, Ensemble) and model.lacking:
        states.append(f"lacks {counted(len(model.lacking), 'member')}")
    if isinstance(model, Member | Ensemble) and model.out_of_date:
        states.append("out of date")
    return ", ".join(states)


def all_models(study: Study) -> list[Scorecard]:
    ensembles = [replace(e, name=f"Ensemble: {name}") for name, e in study.ensembles.items()]
    return [*ensembles, *study.members]


def leaderboard(models: Sequence[Scorecard], on_test: bool = False) -> pd.DataFrame:
    """Best first. The gain is over the best baseline, in estimated or in test accuracy."""
    rows = []
    for model in models:
        low, high = model.interval or (np.nan, np.nan)
        rows.append(
            {
                "name": model.name,
                "family": model.family if isinstance(model, Member) else "Ensemble",
                "estimated": accuracy_of(model, False),
                "low": low,
                "high": high,
                "test": accuracy_of(model, True),
                "divergence": model.divergence,
                "state": state_of(model) or None,
            }
        )
    table = pd.DataFrame(rows)
    score, is_baseline = table["test" if on_test else "estimated"], table.family == BASELINES
    table["gain"] = (score - score[is_baseline].max()).mask(is_baseline)
    return table.loc[score.sort_values(ascending=False, kind="stable").index]


def readable_leaderboard(models: Sequence[Scorecard], on_test: bool = False) -> pd.DataFrame:
    """The same as text, without the columns that are unknown."""
    table = leaderboard(models, on_test)
    gains = [f"{100 * gain:+.1f}{' below baseline' if gain < 0 else ''}" for gain in table.gain]
    intervals = map(percent_range, zip(table.low, table.high, strict=True))
    columns = {
        "Model": (table.name, table.name),
        "State": (table.state, table.state),
        "Estimated accuracy": (table.estimated, map(percent, table.estimated)),
        "95% interval": (table.low, intervals),
        "Test accuracy": (table.test, map(percent, table.test)),
        f"{'Test' if on_test else 'Estimated'} gain": (table.gain, gains),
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
                f"{'Test' if on_test else 'Estimated'} accuracy": percent(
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


def is_real_gain(best: Outcome, baseline: Outcome, tried: int) -> bool:
    """The best of many leads by luck more often, so each gets its part of the 5%."""
    wins, losses, chance = metrics.paired_test(best.right, baseline.right)
    return wins > losses and chance * tried < 0.05


def verdict(first: Outcome, second: Outcome) -> str:
    """Whether two models really differ, in words."""
    wins, losses, chance = metrics.paired_test(first.right, second.right)
    if not wins + losses:
        return "No difference: they are right on exactly the same rows."
    counts = f"Only the first is right on {counted(wins, 'row')}, and only the second on {losses:,}"
    p_value = "p < 0.001" if chance < 0.001 else f"p = {chance:.2g}"
    if chance >= 0.05:
        return f"No clear difference. {counts}, which chance could explain ({p_value})."
    return f"The {'first' if wins > losses else 'second'} is really better. {counts} ({p_value})."


def describe_expectation(model: Scorecard, bold: str = "") -> str:
    """A sentence, or nothing. `bold` goes around the figure."""
    if not isinstance(model, Ensemble) or (expectation := model.expectation) is None:
        return ""
    if expectation.is_guess:
        return (
            f"A guess, from no target label: about {bold}{expectation.value:.0%}{bold} right. "
            "Such guesses "
            f"miss by {100 * GUESS_ERROR:.0f} points on average, and at times by far more."
        )
    interval = percent_range(expectation.interval)
    return f"Expect {bold}{percent(expectation.value)}{bold} right (95% interval {interval})."
