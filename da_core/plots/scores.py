"""Bars, intervals and curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from da_core.evaluation.metrics import accuracy_by_coverage
from da_core.evaluation.scorecard import COMMONEST, Outcome
from da_core.methods.catalog import BASELINES
from da_core.plots.style import (
    ACCENT,
    GREY,
    WARM,
    colour,
    domain_colours,
    figure,
    literal,
    named_axis,
    turned_axis,
)
from da_core.task.task import Task


def _rows_axis(names: Sequence[str], most: int = 60) -> dict[str, Any]:
    limits = [len(names) - 0.5, -0.5]
    return named_axis(names, most, len(names), range=limits, tickfont={"size": 12})


def leaderboard_figure(table: pd.DataFrame, on_test: bool) -> go.Figure:
    """Each model's estimate with its interval, its test accuracy, and the best baseline's line."""
    table = table.reset_index(drop=True)
    hurts, is_baseline = table.gain < 0, table.family.isin([BASELINES, COMMONEST])
    groups = {
        ("Estimated, 95% interval" if table.low.notna().any() else "On the labelled rows"): (
            ~hurts & ~is_baseline,
            ACCENT,
        ),
        "Below the best baseline": (hurts, WARM),
        "Baseline": (is_baseline, GREY),
    }
    traces: list[dict[str, Any]] = [
        {
            "type": "scatter",
            "name": name,
            "x": own.estimated,
            "y": own.index,
            "mode": "markers",
            "marker": {"color": shade, "size": 9},
            "error_x": {
                "array": own.high - own.estimated,
                "arrayminus": own.estimated - own.low,
                "color": shade,
                "thickness": 1.5,
                "width": 0,
            },
            "hovertemplate": "%{x:.1%} on the labelled rows<extra></extra>",
        }
        for name, (mask, shade) in groups.items()
        if len(own := table[mask].dropna(subset="estimated"))
    ]
    if table.test.notna().any():
        marker = {"symbol": "diamond", "size": 8, "color": colour(2)}
        test = {"type": "scatter", "name": "Known truth", "x": table.test, "mode": "markers"}
        traces.append(
            test | {"marker": marker, "hovertemplate": "Known truth %{x:.1%}<extra></extra>"}
        )
    chart = figure(
        traces,
        90 + 24 * len(table),
        xaxis={"tickformat": ".0%", "showgrid": True, "side": "top"},
        legend={"orientation": "h", "yref": "container", "y": 1, "yanchor": "top", "x": 0},
        yaxis=_rows_axis(table.name.tolist()),
        showlegend=True,
    )
    best = table["test" if on_test else "estimated"][table.family == BASELINES].max()
    if not np.isnan(best):
        chart.add_vline(best, line={"color": GREY, "dash": "dot", "width": 1})
    return chart


def bar_figure(
    names: Sequence[str],
    values: Sequence[float] | np.ndarray,
    title: str,
    number_format: str = ".0%",
    colours: Sequence[str] | None = None,
    intervals: np.ndarray | None = None,
) -> go.Figure:
    bars: dict[str, Any] = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "marker": {"color": colours or ACCENT, "opacity": 1 if intervals is None else 0.7},
        "hovertext": [
            f"{literal(n)}: {v:{number_format}}" for n, v in zip(names, values, strict=True)
        ],
        "hoverinfo": "text",
    }
    if intervals is not None:
        low, high = np.abs(intervals.T - values)
        bars["error_x"] = {"array": high, "arrayminus": low, "color": GREY, "thickness": 1.5}
    return figure(
        [bars],
        70 + (34 if len(names) < 8 else 22) * len(names),
        xaxis={"tickformat": number_format, "title": title, "showgrid": True, "side": "top"},
        yaxis=_rows_axis(names, 48),
        margin={"l": 8, "r": 8, "t": 8, "b": 8},
    )


def class_share_figure(task: Task, predicted: np.ndarray, shares: np.ndarray | None) -> go.Figure:
    classes, counts = task.tallied, task.tally(np.bincount(predicted, minlength=len(task.classes)))
    bars = {
        "type": "bar",
        "y": counts / max(1, len(predicted)),
        "marker": {"color": [colour(label) for label in range(len(classes))]},
        "hovertext": [f"{literal(c)}: {n:,} rows" for c, n in zip(classes, counts, strict=True)],
        "hoverinfo": "text",
        "showlegend": False,
    }
    expected = {
        "type": "scatter",
        "name": "Even shares" if shares is None else "Shares in use",
        "x": np.repeat(np.arange(len(classes) + 1) - 0.5, 2)[1:-1],
        "y": np.repeat(
            np.full(len(classes), 1 / len(classes)) if shares is None else task.tally(shares), 2
        ),
        "mode": "lines",
        "line": {"color": GREY, "dash": "dot"},
        "hoverinfo": "skip",
    }
    yaxis = {"tickformat": ".0%", "title": "Raw share of the predictions"}
    return figure(
        [bars] if task.has_codes and shares is None else [bars, expected],
        280,
        xaxis=turned_axis(classes, 14, 33),
        yaxis=yaxis,
        showlegend=True,
    )


def class_count_figure(counts: pd.DataFrame, target: str | None = None) -> go.Figure:
    """Labelled rows, for counts with a row a class and a column a domain."""
    names = [literal(name) for name in counts.index]
    sources = [domain for domain in counts if domain != target]
    shades = dict(zip([*sources, target], domain_colours(len(sources)), strict=True))
    traces = [
        {
            "type": "bar",
            "name": literal(domain),
            "y": own,
            "marker": {"color": shades[domain]},
            "hovertext": names,
        }
        for domain, own in counts.items()
    ]
    axes = {"xaxis": turned_axis(counts.index, 12, 30), "yaxis": {"title": "Labelled rows"}}
    return figure(traces, 250, barmode="stack", showlegend=len(traces) <= 12, **axes)


def recall_figure(classes: Sequence[str], recalls: Mapping[str, np.ndarray]) -> go.Figure:
    traces = [
        {
            "type": "bar",
            "name": literal(name),
            "y": values,
            "marker": {
                "color": [colour(label) for label in range(len(classes))],
                "pattern": {"shape": ("", "/", ".", "x")[position % 4]},
            },
            "text": [literal(name) for name in classes],
            "textposition": "none",
            "hovertemplate": "%{text}: %{y:.0%}",
        }
        for position, (name, values) in enumerate(recalls.items())
    ]
    yaxis = {"tickformat": ".0%", "title": "Recall", "range": [0, 1.02]}
    return figure(traces, 320, xaxis=turned_axis(classes, 14), yaxis=yaxis, showlegend=True)


def curve_figure(values: Sequence[float] | np.ndarray, title: str, height: int = 260) -> go.Figure:
    """A long SGD curve is noisy, so it is drawn as a running mean."""
    is_long = len(values) > 60
    shown = pd.Series(values).rolling(15, min_periods=1).mean() if is_long else values
    line = {"type": "scatter", "y": shown, "x0": 1, "line": {"color": ACCENT}}
    return figure(
        [line | {"mode": "lines" if is_long else "lines+markers"}],
        height,
        title={"text": literal(title), "font": {"size": 13}},
        xaxis={"title": "Step (running mean)" if is_long else "Round"},
    )


def coverage_figure(outcomes: Mapping[str, Outcome]) -> go.Figure:
    """Accuracy among the most confident rows, against the share of rows kept."""
    traces = []
    for position, (name, outcome) in enumerate(outcomes.items()):
        confidence = outcome.probabilities.max(axis=1)
        kept, accuracy = accuracy_by_coverage(confidence, outcome.right)
        shown = np.unique(np.linspace(len(kept) // 20, len(kept) - 1, 200).astype(int))
        traces.append(
            {
                "type": "scatter",
                "name": name,
                "x": kept[shown],
                "y": accuracy[shown],
                "customdata": np.sort(confidence)[::-1][shown],
                "mode": "lines",
                "line": {"color": colour(2 * position)},
                "hovertemplate": "Confidence from %{customdata:.2f}: %{x:.0%} kept, %{y:.0%} right",
            }
        )
    return figure(
        traces,
        320,
        xaxis={"tickformat": ".0%", "title": "Share of rows kept, most confident first"},
        yaxis={"tickformat": ".0%", "title": "Accuracy among them"},
        showlegend=True,
    )
