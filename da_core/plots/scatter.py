"""The map of all rows."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from da_core.plots.style import GREY, INK, colour, figure, literal, symbol
from da_core.shift.projection import Projection, class_moves
from da_core.shift.sample import Sample

_MOST_IN_LEGEND = 24


@dataclass(frozen=True)
class Colouring:
    """Each of the sample's rows in one of the named groups, or in none for -1."""

    groups: np.ndarray
    names: Sequence[str]
    is_ordered: bool = False


@dataclass(frozen=True)
class MapOptions:
    """`domains` and `classes` are the positions to show; empty means all."""

    axes: Sequence[int] = (0, 1)
    by_class: bool = False
    domains: Sequence[int] = ()
    classes: Sequence[int] = ()
    mark_labelled: bool = True
    show_moves: bool = False
    height: int = 470
    # In place of the domains or the classes.
    colouring: Colouring | None = None
    # Rows of the whole task to set off from the others.
    selected: Sequence[int] = ()
    most_points: int | None = None
    # What each of the sample's rows says, for the hover.
    texts: Sequence[str] = ()


def _points(coordinates: np.ndarray, **trace: Any) -> dict[str, Any]:
    kind = "scatter3d" if coordinates.shape[1] == 3 else "scatter"
    return {
        "type": kind,
        "mode": "markers",
        **dict(zip("xyz", coordinates.T, strict=False)),
    } | trace


def _wrapped(text: str) -> str:
    lines = textwrap.wrap(text[:400], 60, max_lines=3, placeholder=" …") if text else ()
    return "".join(f"<br>{literal(line)}" for line in lines)


def _moves(sample: Sample, coordinates: np.ndarray, options: MapOptions) -> list[dict[str, Any]]:
    return [
        _points(
            ends,
            mode="lines+markers+text",
            line={"color": colour(label), "width": 3 if len(options.axes) == 2 else 8},
            marker={"color": colour(label), "size": [5, 13], "line": {"color": GREY, "width": 1}},
            text=["", f"<b>{literal(sample.task.classes[label], 16)}</b>"],
            textposition="top center",
            textfont={"color": INK if len(options.axes) == 2 else GREY, "size": 14},
            hoverinfo="skip",
            showlegend=False,
        )
        for label, ends in class_moves(sample, coordinates).items()
        if not options.classes or label in options.classes
    ]


def drawn_points(sample: Sample, options: MapOptions) -> np.ndarray:
    """A mask of the sample. Thinning spares the labelled target rows and the small domains."""
    task = sample.task
    shown = np.isin(task.domains, options.domains or task.domains)
    shown &= np.isin(sample.classes, options.classes or sample.classes)
    if options.most_points is None or shown.sum() <= options.most_points:
        return shown
    domains = np.unique(task.domains[shown])
    for domain in domains:
        own = np.setdiff1d(
            np.flatnonzero(shown & (task.domains == domain)), task.labelled_target_rows
        )
        spare = np.random.default_rng(0).permutation(own)[options.most_points // len(domains) :]
        shown[spare] = False
    return shown


def map_figure(
    sample: Sample, projection: Projection, all_domains: Sequence[str], options: MapOptions
) -> go.Figure:
    """Each point's customdata is its row in the whole task. Colours follow `all_domains`."""
    task, coordinates = sample.task, projection.coordinates[:, list(options.axes)]
    shown = drawn_points(sample, options)
    class_names = [literal(name, 30) for name in (*task.classes, "unlabelled")]
    domain_names = [literal(name, 30) for name in task.sources]
    domain_names.append(f"{literal(task.target, 30)} (target)")
    if options.by_class:
        groups, names, places = sample.classes, class_names, list(range(len(class_names)))
    else:
        groups, names = task.domains, domain_names
        places = [all_domains.index(name) for name in task.domain_names]
    shades = [colour(place) for place in places]
    shades[-1] = GREY if options.by_class else shades[-1]
    if (own := options.colouring) is not None:
        groups = own.groups % (len(own.names) + 1)
        names = [*(literal(n, 30) for n in own.names), "other rows"]
        places = list(range(len(names)))
        steps = np.linspace(0, 0.9, len(own.names)).tolist()
        shades = [
            *(sample_colorscale("Viridis", steps) if own.is_ordered else map(colour, places[:-1])),
            GREY,
        ]
    size, is_flat = (5, True) if len(options.axes) == 2 else (2.5, False)

    texts = np.array(options.texts or [""] * len(shown), object)

    def trace(mask: np.ndarray, name: str, marker: dict[str, Any]) -> dict[str, Any]:
        facts = zip(
            task.domains[mask], sample.classes[mask], task.ids[mask], texts[mask], strict=True
        )
        selected = np.flatnonzero(np.isin(sample.rows[mask], options.selected)).tolist()
        return _points(
            coordinates[mask],
            **({"selectedpoints": selected} if is_flat and len(options.selected) else {}),
            name=name,
            marker=marker,
            **({"unselected": {"marker": {"opacity": 0.2}}} if is_flat else {}),
            customdata=sample.rows[mask].tolist(),
            hovertext=[
                f"{domain_names[d]} · {class_names[c]} · id {literal(i)}{_wrapped(text)}"
                for d, c, i, text in facts
            ],
            hoverinfo="text",
        )

    opacity = 0.15 if options.show_moves else 0.65
    traces = []
    # Unlabelled rows go underneath the classes, but the target goes on top of the sources.
    for group in np.roll(np.arange(len(names)), int(options.by_class or own is not None)):
        if (mask := shown & (groups == group)).any():
            marker: dict[str, Any] = {"color": shades[group], "symbol": symbol(places[group])}
            traces.append(trace(mask, names[group], marker | {"size": size, "opacity": opacity}))
    is_labelled = shown & np.isin(np.arange(len(shown)), task.labelled_target_rows)
    if options.mark_labelled and not options.show_moves and is_labelled.any():
        marker = {"color": [shades[group] for group in groups[is_labelled]], "symbol": "diamond"}
        outline = {"size": 2 * size, "line": {"color": "#333", "width": 1.5}}
        traces.append(trace(is_labelled, "labelled target rows", marker | outline))
    if options.show_moves:
        traces += _moves(sample, coordinates, options)

    explained = projection.explained
    axes = {
        f"{letter}axis": {
            "title": f"t-SNE {axis + 1}"
            if explained is None
            else f"PC {axis + 1} ({explained[axis]:.1%}{' of the variance' if is_flat else ''})",
            "showticklabels": False,
            "zeroline": False,
            "showgrid": not is_flat,
        }
        for letter, axis in zip("xyz", options.axes, strict=False)
    }
    # Margins that already hold the titles and legend spare plotly a second drawing of every point.
    flat = {"dragmode": "lasso", "margin": {"l": 44, "r": 8, "t": 48, "b": 44}}
    layout: dict[str, Any] = axes | flat if is_flat else {"scene": axes}
    return figure(traces, options.height, showlegend=len(names) <= _MOST_IN_LEGEND, **layout)
