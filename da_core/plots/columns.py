"""Shares side by side: a column's values or the classes, in each domain."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from da_core.plots.style import colour, figure, literal, turned_axis


def shares_figure(
    shares: pd.DataFrame,
    places: Sequence[int],
    title: str,
    height: int = 330,
    has_target: bool = True,
) -> go.Figure:
    """A column of `shares` for each domain, the target last. `places` give their colours.

    Ranges of a number are drawn as outlines, since their bars would be too thin.
    """
    traces, as_lines = [], str(shares.index[0]).startswith("< ")
    for position, ((name, own), place) in enumerate(zip(shares.items(), places, strict=True)):
        is_target = not has_target or position == len(places) - 1
        hovers = [f"{literal(name)}, {literal(level)}: {share:.1%}" for level, share in own.items()]
        trace = {
            "name": literal(name, 36),
            "y": own.to_numpy(),
            "hovertext": hovers,
            "hoverinfo": "text",
        }
        marker = {"color": colour(place), "opacity": 1 if is_target else 0.55}
        line = {"color": colour(place), "width": 3.5 if is_target else 1.5, "shape": "hvh"}
        drawn = (
            {"type": "scatter", "mode": "lines", "line": line}
            if as_lines
            else {"type": "bar", "marker": marker}
        )
        traces.append(trace | drawn)
    return figure(
        traces,
        height,
        xaxis=turned_axis(shares.index, 18, 30, title=literal(title)),
        yaxis={"tickformat": ".0%", "title": "Share of the domain's rows"},
        showlegend=True,
        bargap=0.25,
    )
