"""The review's progress."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from da_core.plots.style import ACCENT, GREY, WARM, figure


def progress_figure(history: Sequence[Sequence[float]], goal: float | None) -> go.Figure:
    labels, guaranteed, expected = np.array(history).T
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "marker": {"size": 3},
            "x": labels,
            "y": values,
            "name": name,
            "line": {"color": shade},
        }
        for name, values, shade in (
            ("Expected", expected, GREY),
            ("Guaranteed", guaranteed, ACCENT),
        )
    ]
    yaxis = {"tickformat": ".0%", "title": "Right in the finished file", "range": [0, 1.02]}
    chart = figure(traces, 300, xaxis={"title": "Your labels"}, yaxis=yaxis, showlegend=True)
    if goal is not None:
        chart.add_hline(
            goal, line={"color": WARM, "dash": "dot", "width": 1}, annotation_text="Goal"
        )
    return chart


def finds_figure(hits: np.ndarray, rows: int, work: int | None) -> go.Figure:
    """The rows found against the rows read. `hits` says of each answer whether it was a find."""
    read, found = np.arange(len(hits) + 1), np.append(0, np.cumsum(hits))
    trace = {"type": "scatter", "mode": "lines", "x": read, "y": found, "line": {"color": ACCENT}}
    xaxis = {"title": "Rows read", "range": [0, rows]}
    chart = figure([trace], 300, xaxis=xaxis, yaxis={"title": "Rows found", "rangemode": "tozero"})
    if work:
        line = {"color": WARM, "dash": "dot", "width": 1}
        chart.add_vline(len(hits) + work, line=line, annotation_text="Expected end")
    return chart
