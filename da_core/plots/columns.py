"""Shares side by side: the classes in each domain, or some groups in the target and the sources."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from da_core.explain.group import Group
from da_core.plots.style import ACCENT, TARGET, figure, literal, named_axis, turned_axis


def shares_figure(shares: pd.DataFrame, colours: Sequence[str], height: int = 380) -> go.Figure:
    """A column of `shares` for each domain."""
    traces = [
        {
            "type": "bar",
            "name": literal(name),
            "y": own.to_numpy(),
            "marker": {"color": shade},
            "hovertext": [
                f"{literal(name)}, {literal(n)}: {share:.1%}" for n, share in own.items()
            ],
            "hoverinfo": "text",
        }
        for (name, own), shade in zip(shares.items(), colours, strict=False)
    ]
    return figure(
        traces,
        height,
        xaxis=turned_axis(list(shares.index), 18, 30),
        yaxis={"tickformat": ".0%", "title": "Share of the domain's rows"},
        showlegend=True,
        bargap=0.25,
    )


def breakdown_figure(groups: Sequence[Group]) -> go.Figure:
    """A line for each group: its shares, and beside them its accuracy if any is known."""
    sides: dict[str, tuple[list[float | None], str]] = {
        "Sources": ([group.source_share for group in groups], ACCENT),
        "Target": ([group.target_share for group in groups], TARGET),
    }
    traces = [
        {"type": "bar", "orientation": "h", "name": name, "x": shares, "marker": {"color": shade}}
        | {"hovertemplate": "%{x:.1%}"}
        for name, (shares, shade) in sides.items()
        if shares[0] is not None
    ]
    known = {place: own for place, group in enumerate(groups) if (own := group.accuracy)}
    bars = {
        "array": [own.interval[1] - own.value for own in known.values()],
        "arrayminus": [own.value - own.interval[0] for own in known.values()],
    }
    accuracy = {
        "type": "scatter",
        "mode": "markers",
        "x": [own.value for own in known.values()],
        "y": list(known),
        "xaxis": "x2",
        "error_x": bars | {"width": 0, "thickness": 2},
        "marker": {"color": TARGET, "size": 10},
        "hovertemplate": "%{x:.0%}<extra></extra>",
        "showlegend": False,
    }
    percent = {"tickformat": ".0%", "showgrid": True, "automargin": True}
    return figure(
        [*traces, accuracy] if known else traces,
        max(220, 90 + 26 * len(groups)),
        yaxis=named_axis([group.name for group in groups], 70, 200, autorange="reversed"),
        xaxis=percent | {"title": "Share of the rows", "domain": [0, 0.47 if known else 1]},
        xaxis2=percent | {"title": "Accuracy, with its 95% interval", "domain": [0.53, 1]},
        showlegend=True,
    )
