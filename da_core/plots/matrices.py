"""Heat maps: confusion, distances, agreement."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from da_core.plots.style import DIVERGING, INK, SEQUENTIAL, figure, literal, named_axis, turned_axis
from da_core.support.thinning import at_most

# More numbers a side would not fit their cells, and more markers would slow the browser.
_MOST_WRITTEN = 13
_MOST_CLICKABLE = 2_500
# A share of this many rows has a standard error under one point.
_AGREEMENT_ROWS = 5_000


def _numbers(
    values: np.ndarray, number_format: str, low: float, high: float
) -> list[dict[str, Any]]:
    """Clear layers of text: white on strong cells, the theme's own colour on the others."""
    values = np.nan_to_num(values)
    is_strong, size = np.abs(values) > low + 0.55 * (high - low), 12 if len(values) < 11 else 10
    texts = np.array(
        [[format(value, number_format) if value else "" for value in row] for row in values]
    )
    clear = {"colorscale": [[0, "rgba(0,0,0,0)"], [1, "rgba(0,0,0,0)"]], "showscale": False}
    layer = {
        "type": "heatmap",
        "z": values,
        "texttemplate": "%{text}",
        "hoverinfo": "skip",
        **clear,
    }
    return [
        layer
        | {"text": np.where(mask, texts, "").tolist(), "textfont": {"color": shade, "size": size}}
        for mask, shade in ((is_strong, "white"), (~is_strong, INK))
    ]


def heat_map(
    values: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    *,
    number_format: str,
    limits: tuple[float, float] | None = None,
    titles: tuple[str, str] = ("", ""),
    height: int = 360,
    clickable: bool = False,
) -> go.Figure:
    """With `clickable`, a cell's selection reports its column as x and its row as y."""
    low, high = limits or (0, float(np.nanmax(values, initial=1e-9)))
    is_written = max(values.shape) <= _MOST_WRITTEN
    row_names, column_names = [literal(name) for name in rows], [literal(name) for name in columns]

    def hover(row: int, column: int) -> str:
        value = format(values[row, column], number_format)
        return f"{titles[0]} {row_names[row]}<br>{titles[1]} {column_names[column]}<br>{value}"

    heat: dict[str, Any] = {
        "type": "heatmap",
        "z": values,
        "zmin": low,
        "zmax": high,
        "colorscale": DIVERGING if low < 0 else SEQUENTIAL,
        "showscale": not is_written,
        "colorbar": {"thickness": 10, "tickformat": ".0%" if "%" in number_format else "~g"},
        "xgap": 2 * is_written,
        "ygap": 2 * is_written,
        "hoverinfo": "skip",
    }
    # Empty cells need a marker too, or a click there goes to the nearest full one.
    is_small = values.size <= _MOST_CLICKABLE
    filled = np.argwhere(is_small | (np.nan_to_num(values) != 0))[:_MOST_CLICKABLE]
    # A heat map cannot be selected, so markers on top carry the hover and the click.
    cells = {
        "type": "scatter",
        "x": filled[:, 1].tolist(),
        "y": filled[:, 0].tolist(),
        "mode": "markers",
        "hovertext": [hover(*cell) for cell in filled],
        "hoverinfo": "text",
        "marker": {"symbol": "square", "size": 0.7 * height / len(rows), "color": "rgba(0,0,0,0)"},
        "selected": {"marker": {"color": "rgba(230,159,0,0.7)"}},
    }
    if not clickable:
        hovers = [[hover(r, c) for c in range(len(columns))] for r in range(len(rows))]
        heat |= {"hoverinfo": "text", "hovertext": hovers}
    traces = [heat, cells] if clickable else [heat]
    if is_written:
        traces[1:1] = _numbers(values, number_format, max(low, 0), high)
    ticks = max(10, height // 12)
    return figure(
        traces,
        height,
        xaxis=turned_axis(columns, 14, ticks, title=titles[1], range=[-0.5, len(columns) - 0.5]),
        yaxis=named_axis(rows, 40, ticks, title=titles[0], range=[len(rows) - 0.5, -0.5]),
        showlegend=False,
        hovermode="closest",
        hoverdistance=20 if is_small else 2,
        margin={"l": 8, "r": 8, "t": 8, "b": 8},
    )


def as_shares(confusion: np.ndarray) -> np.ndarray:
    return np.asarray(confusion / np.maximum(1, confusion.sum(axis=1, keepdims=True)))


def confusion_figure(
    values: np.ndarray, classes: Sequence[str], top: float | None = None, height: int = 380
) -> go.Figure:
    """Counts, shares, or a difference of either. `top` puts several matrices on one scale."""
    top = top or float(np.abs(values).max()) or 1
    is_difference = bool((values < 0).any())
    return heat_map(
        values,
        classes,
        classes,
        number_format=("+" if is_difference else "") + (".0%" if values.dtype.kind == "f" else "d"),
        limits=(-top * is_difference, top),
        titles=("Truth", "Predicted"),
        height=height if len(classes) <= 20 else 620,
        clickable=True,
    )


def agreement_figure(names: Sequence[str], predicted: np.ndarray) -> go.Figure:
    """How often two members predict the same class, for labels of shape (members, rows)."""
    predicted = at_most(predicted.T, _AGREEMENT_ROWS).T
    agreement = np.array([(predicted == own).mean(axis=1) for own in predicted])
    numbers = [str(position + 1) for position in range(len(names))]
    return heat_map(
        agreement,
        [f"{number}. {name}" for number, name in zip(numbers, names, strict=True)],
        numbers,
        number_format=".0%",
        limits=(min(0.9, float(agreement.min())), 1),
        height=max(300, 60 + 14 * len(names)),
    )
