"""The review's progress."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from da_core.ensemble.expectation import Expectation
from da_core.plots.style import ACCENT, GREY, WARM, figure, named_axis, turned_axis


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
            ("A guess", expected, GREY),
            ("Proved", guaranteed, ACCENT),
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
        chart.add_vline(len(hits) + work, line=line, annotation_text="Likely end")
    return chart


def shares_figure(table: pd.DataFrame) -> go.Figure:
    """A bar for each class of a `share_table`, with its interval."""
    share = table.share.to_numpy()
    interval = {"array": table.high - share, "arrayminus": share - table.low, "color": GREY}
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": share,
        "error_x": interval,
        "marker": {"color": ACCENT},
        "hovertemplate": "%{x:.1%}<extra></extra>",
    }
    return figure(
        [trace],
        80 + 26 * len(table),
        xaxis={"tickformat": ".0%", "title": "Share of all rows, with its 95% interval"},
        yaxis=named_axis(table["class"].tolist(), 40, autorange="reversed"),
    )


def over_time_figure(names: Sequence[str], expected: Sequence[Expectation | None]) -> go.Figure:
    """Each target's accuracy with its interval. A guess is a hollow mark, and has none."""
    traces = []
    for is_guess, title in ((False, "Estimated or proved"), (True, "A guess")):
        own = {i: e for i, e in enumerate(expected) if e is not None and e.is_guess == is_guess}
        values = np.array([each.value for each in own.values()])
        ends = np.array([each.interval or (each.value,) * 2 for each in own.values()])
        if own:
            bars = {"array": ends[:, 1] - values, "arrayminus": values - ends[:, 0], "width": 3}
            symbol, shade = ("circle-open", GREY) if is_guess else ("circle", ACCENT)
            traces.append(
                {
                    "type": "scatter",
                    "mode": "markers",
                    "name": title,
                    "x": list(own),
                    "y": values,
                    "marker": {"symbol": symbol, "color": shade, "size": 11},
                    "error_y": bars | {"color": shade, "thickness": 1.5, "visible": not is_guess},
                    "hovertemplate": "%{y:.0%}<extra></extra>",
                }
            )
    xaxis = turned_axis(names, 24, 24, range=[-0.5, len(names) - 0.5])
    yaxis = {"tickformat": ".0%", "title": "Accuracy"}
    return figure(traces, 260, xaxis=xaxis, yaxis=yaxis, showlegend=True)
