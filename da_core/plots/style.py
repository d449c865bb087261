"""Colours, users' text and layout that all charts share."""

import html
import math
import re
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

# From Okabe and Ito's and Paul Tol's colour-blind-safe sets; each shows on white and on black.
_COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#999933", "#AA4499", "#DDCC77", "#6F63C9", "#44AA99", "#994455"),
)
_SYMBOLS = ("circle", "square", "diamond", "cross", "x")
ACCENT, WARM, GREY = _COLOURS[0], _COLOURS[5], "#8A909B"
# The target is always warm, and its sources are cool.
TARGET = "#F0621D"
_SOURCES = ("#3F7FD0", "#17A398", "#8C7AE0", "#7C8B9E", "#56B4E9", "#6AA84F", "#B57EDC", "#4A6785")
# Nearly black. The dashboard's style sheet gives text of this colour the theme's own.
INK = "rgb(34, 40, 49)"
# Behind white text, in either theme.
PLATE = "rgba(28, 33, 43, 0.86)"
# Transparent at zero, so that one scale suits the light and the dark theme.
SEQUENTIAL = [[0, "rgba(0,114,178,0.06)"], [1, "rgba(0,114,178,1)"]]
DIVERGING = [
    [0, "rgba(213,94,0,0.95)"],
    [0.499, "rgba(213,94,0,0.04)"],
    [0.5, "rgba(128,128,128,0.05)"],
    [0.501, "rgba(0,114,178,0.04)"],
    [1, "rgba(0,114,178,1)"],
]


def colour(position: int) -> str:
    return _COLOURS[position % len(_COLOURS)]


def domain_colours(sources: int) -> list[str]:
    """For so many sources, and then the target."""
    return [*(_SOURCES[place % len(_SOURCES)] for place in range(sources)), TARGET]


def faded(shade: str, opacity: float) -> str:
    return "rgba({}, {}, {}, {})".format(*bytes.fromhex(shade[1:]), opacity)


def symbol(position: int) -> str:
    """Shapes tell groups apart once the colours repeat."""
    return _SYMBOLS[position // len(_COLOURS) % len(_SYMBOLS)]


def literal(text: object, most: int = 200) -> str:
    """Plotly reads tags and entities in its text. A long name loses its middle."""
    text = str(text)
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"
    return html.escape(text, quote=False)


def literals(names: Sequence[object], most: int) -> list[str]:
    """Each cut to `most` letters, or to as many more as keep different names apart.

    A number in front, as in a list, does not count as telling them apart.
    """
    bare = {re.sub(r"^\d+\. ", "", str(name)) for name in names}
    while len({literal(name, max(4, most - 8)) for name in bare}) < len(bare):
        most += 6
    return [literal(name, most) for name in names]


def named_axis(
    names: Sequence[object], most: int = 24, ticks: int = 66, **more: Any
) -> dict[str, Any]:
    """Positions with names as tick text, so that '007' is never read as a number."""
    shown = range(0, len(names), math.ceil(len(names) / ticks) or 1)
    return {
        "tickmode": "array",
        "tickvals": list(shown),
        "ticktext": literals([names[position] for position in shown], most),
        "tickfont": {"size": 12 if len(names) <= 30 else 9},
        "showgrid": False,
        "zeroline": False,
        "automargin": True,
        **more,
    }


def turned_axis(names: Sequence[object], most: int, ticks: int = 66, **more: Any) -> dict[str, Any]:
    """Along the bottom. Names that don't fit lean to the left, so that the last is not cut off."""
    return named_axis(names, most, ticks, autotickangles=[0, -40, -90], **more)


def figure(traces: Sequence[dict[str, Any]], height: int, **layout: Any) -> go.Figure:
    legend = {"orientation": "h", "yanchor": "bottom", "y": 1.0, "x": 0, "itemsizing": "constant"}
    legend["traceorder"] = "normal"
    margin = {"l": 8, "r": 8, "t": 30, "b": 8}
    return go.Figure(
        list(traces),
        {"height": height, "margin": margin, "legend": legend, "modebar": {"orientation": "v"}}
        | layout,
    )
