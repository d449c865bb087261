"""ROC and precision-recall curves, and what a model relies on."""

import pandas as pd
import plotly.graph_objects as go

from da_core.plots.scores import bar_figure
from da_core.plots.style import ACCENT, GREY, WARM, figure

# A gap between means, in standard deviations, from which a column counts as shifted.
SHIFTED = 0.5
_TITLES = {"false_alarms": "False alarms", "recall": "Recall", "precision": "Precision"}


def threshold_figure(points: pd.DataFrame, x: str, y: str, threshold: float) -> go.Figure:
    """Each point's customdata is its threshold."""
    points, now = points[:: max(1, len(points) // 300)], points[points.threshold >= threshold][-1:]
    line = {"type": "scatter", "x": points[x], "y": points[y], "mode": "lines+markers"}
    line |= {
        "customdata": points.threshold.tolist(),
        "line": {"color": ACCENT},
        "marker": {"size": 4},
    }
    line["hovertemplate"] = "From %{customdata:.2f}: %{x:.0%}, %{y:.0%}<extra></extra>"
    mark = {"type": "scatter", "x": now[x], "y": now[y], "mode": "markers", "hoverinfo": "skip"}
    mark["marker"] = {"size": 13, "color": WARM}
    axes = {
        f"{letter}axis": {"title": _TITLES[name], "tickformat": ".0%", "range": [-0.03, 1.03]}
        for letter, name in (("x", x), ("y", y))
    }
    return figure(
        [line, mark], 240, showlegend=False, margin={"l": 8, "r": 8, "t": 8, "b": 8}, **axes
    )


def reliance_figure(table: pd.DataFrame) -> go.Figure:
    top = table[:12]
    names = top.column.where(~(top["shift"] >= SHIFTED), top.column + " (shifted)").tolist()
    colours = [
        WARM if shift >= SHIFTED else ACCENT if shift >= 0 else GREY for shift in top["shift"]
    ]
    return bar_figure(
        names, top.reliance.to_numpy(), "Change in probability when shuffled", ".0%", colours
    )
