"""Means and intervals over draws, as a table and as Markdown."""

import re

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from da_core.evaluation.measures import ACCURACY, MEASURES
from da_core.support.text import percent

ALL_TARGETS = "(all)"


def _half_width(runs: pd.DataFrame) -> float:
    """Targets are fixed, not sampled, so only the spread among a target's draws is error."""
    residuals = runs.accuracy - runs.groupby(["target", "sources"]).accuracy.transform("mean")
    freedom = len(runs) - len(runs.groupby(["target", "sources"]))
    if not freedom:
        return float("nan")
    return float(stdtrit(freedom, 0.975) * np.sqrt((residuals**2).sum() / freedom / len(runs)))


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for target, own in [(ALL_TARGETS, runs), *runs.groupby("target", sort=False)]:
        for (method, kind), group in own.groupby(["method", "kind"], sort=False):
            mean, half = group.accuracy.mean(), _half_width(group)
            means = (
                group[["estimated_accuracy", "covered", "calibration_error", "score"]]
                .astype(float)
                .mean()
            )
            about = {"target": target, "method": method, "kind": kind, "draws": len(group)}
            low, high = np.clip([mean - half, mean + half], 0, 1)
            rows.append({**about, "accuracy": mean, "low": low, "high": high, **means})
    return pd.DataFrame(rows)


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", " ".join(text.split()))


def markdown(summary: pd.DataFrame, metric: str = ACCURACY) -> str:
    targets = [target for target in summary.target.unique() if target != ALL_TARGETS]
    by_target = summary.set_index(["method", "target"]).accuracy
    header = ["Method", "Draws", "Accuracy", "95% interval", "Estimated", *map(_escaped, targets)]
    if metric != ACCURACY:
        header.insert(2, MEASURES[metric])
    lines = [header, ["---"] + ["---:"] * (len(header) - 1)]
    for row in summary[summary.target == ALL_TARGETS].itertuples():
        interval = "–" if np.isnan(row.low) else f"{100 * row.low:.1f}–{percent(row.high)}"
        estimate = percent(None if np.isnan(row.estimated_accuracy) else row.estimated_accuracy)
        each = [percent(by_target.get((row.method, target))) for target in targets]
        lines.append(
            [_escaped(row.method), str(row.draws), percent(row.accuracy), interval, estimate, *each]
        )
        if metric != ACCURACY:
            lines[-1].insert(2, percent(row.score))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
