"""The map of all rows: the sources as soft land, the target as dots on it, and named groups."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from da_core.explain.projection import Projection, class_moves
from da_core.explain.sample import Sample
from da_core.plots import landmarks
from da_core.plots.landmarks import Frame, Landmark, Names
from da_core.plots.style import GREY, INK, colour, domain_colours, figure, literal, literals, symbol

_MOST_IN_LEGEND, _MOST_OUTLINED, _LINE = 24, 5, 60


@dataclass(frozen=True)
class Colouring:
    """Each of the sample's rows in one of the named parts, or in none for -1."""

    parts: np.ndarray
    names: Sequence[str]
    is_ordered: bool = False
    rest: str = "other rows"


@dataclass(frozen=True)
class MapOptions:
    """Masks and `texts` have an entry for each of the sample's rows."""

    axes: Sequence[int] = (0, 1)
    # The positions of those to show; empty means all.
    domains: Sequence[int] = ()
    classes: Sequence[int] = ()
    show_moves: bool = False
    height: int = 470
    # In place of the domains.
    colouring: Colouring | None = None
    selected: np.ndarray | None = None
    most_points: int | None = None
    texts: Sequence[str] = ()
    landmarks: Sequence[Landmark] = ()
    # By place in the sample, the address of a thumbnail to stand there.
    pictures: Mapping[int, str] = field(default_factory=dict)


def _points(coordinates: np.ndarray, **trace: Any) -> dict[str, Any]:
    kind = "scatter3d" if coordinates.shape[1] == 3 else "scatter"
    places = dict(zip("xyz", coordinates.T.tolist(), strict=False))
    return {"type": kind, "mode": "markers", **places} | trace


def _wrapped(text: str) -> str:
    lines = [text[start : start + _LINE] for start in range(0, min(len(text), 3 * _LINE), _LINE)]
    return "".join(f"<br>{literal(line)}" for line in lines)


def _moves(sample: Sample, coordinates: np.ndarray, options: MapOptions) -> list[dict[str, Any]]:
    return [
        _points(
            ends,
            mode="lines+markers+text",
            line={"color": colour(label), "width": 3 if len(options.axes) == 2 else 8},
            marker={"color": colour(label), "size": [5, 13], "line": {"color": GREY, "width": 1}},
            text=["", f"<b>{literals(sample.task.classes, 16)[label]}</b>"],
            textposition="top center",
            textfont={"color": INK if len(options.axes) == 2 else GREY, "size": 14},
            hoverinfo="skip",
            showlegend=False,
        )
        for label, ends in class_moves(sample, coordinates).items()
        if not options.classes or label in options.classes
    ]


def shown_rows(sample: Sample, options: MapOptions) -> np.ndarray:
    """A mask of the sample: the rows that pass the filters."""
    is_shown = np.isin(sample.task.domains, options.domains or sample.task.domains)
    return np.asarray(is_shown & np.isin(sample.classes, options.classes or sample.classes))


def drawn_points(sample: Sample, options: MapOptions) -> np.ndarray:
    """Those of them that get a dot. Contours stand for the others, so the target gets most."""
    is_drawn, random = shown_rows(sample, options), np.random.default_rng(0)
    if options.most_points is None or is_drawn.sum() <= options.most_points:
        return is_drawn
    in_target, room = sample.task.domains == len(sample.task.sources), options.most_points
    for side, part in ((in_target, 0.65), (~in_target, 1)):
        rows = random.permutation(np.flatnonzero(is_drawn & side))
        if options.selected is not None:  # up to half of the dots are the selection's
            is_first = options.selected[rows] & (options.selected[rows].cumsum() < part * room / 2)
            rows = rows[np.argsort(~is_first, kind="stable")]
        is_drawn[rows[(kept := min(len(rows), int(part * room))) :]] = False
        room -= kept
    return is_drawn


def _dots(
    sample: Sample, coordinates: np.ndarray, is_drawn: np.ndarray, options: MapOptions
) -> list[dict[str, Any]]:
    task, is_flat = sample.task, len(options.axes) == 2
    in_target = task.domains == len(task.sources)
    domains = [
        *literals(task.domain_names, 30)[:-1],
        f"<b>{literals(task.domain_names, 30)[-1]}</b> (target)",
    ]
    classes = literals([*task.classes, "unlabelled"], 30)
    parts, names, shades = task.domains, domains, domain_colours(len(task.sources))
    if (own := options.colouring) is not None:
        parts, names = own.parts + 1, [own.rest, *literals(own.names, 30)]
        steps = np.linspace(0.05, 0.9, len(own.names)).tolist()
        ordered = sample_colorscale("Viridis", steps) if own.is_ordered else None
        shades = [GREY, *(ordered or map(colour, range(len(steps))))]
    texts = np.array(options.texts or [""] * len(parts), object)
    traces = []
    is_lit = np.ones(len(parts), bool) if options.selected is None else options.selected
    in_legend = set[int]()
    for (part, name), is_bright in itertools.product(enumerate(names), (True, False)):
        if not (mask := is_drawn & (parts == part) & (is_lit == is_bright)).any():
            continue
        facts = zip(
            task.domains[mask], sample.classes[mask], task.ids[mask], texts[mask], strict=True
        )
        opacity = 0.15 if options.show_moves else 0.85 if in_target[mask].any() else 0.55
        marker = {
            "color": shades[part],
            "symbol": symbol(max(0, part - 1) if own else 0),
            "size": (6 if in_target[mask].any() else 4) / (1 if is_flat else 2),
            "opacity": opacity if is_bright else 0.12,
            "line": {"width": 0},
        }
        hover = [
            f"{domains[d]} · {classes[c]} · id {literal(i)}{_wrapped(t)}" for d, c, i, t in facts
        ]
        trace = _points(
            coordinates[mask], name=name, marker=marker, hovertext=hover, hoverinfo="text"
        )
        trace["customdata"] = sample.rows[mask].tolist()
        traces.append(trace | {"legendgroup": str(part), "showlegend": part not in in_legend})
        in_legend.add(part)
    return traces


def _contours(
    sample: Sample, coordinates: np.ndarray, frame: Frame, options: MapOptions
) -> list[dict[str, Any]]:
    """Many sources, and any under other colours, are one grey land."""
    task, is_shown = sample.task, shown_rows(sample, options)
    count = len(task.sources)
    lands = [(task.domains == d, shade) for d, shade in enumerate(domain_colours(count))]
    if options.colouring is not None or count > _MOST_OUTLINED:
        lands = [(task.domains < count, GREY), *lands[-1:] * (options.colouring is None)]
    found = (landmarks.contour(coordinates[mask & is_shown], frame, shade) for mask, shade in lands)
    return list(filter(None, found))


def map_figure(sample: Sample, projection: Projection, options: MapOptions) -> go.Figure:
    """A dot's customdata is its row in the whole task. A landmark's is -1, -2 and so on."""
    coordinates, is_flat = projection.coordinates[:, list(options.axes)], len(options.axes) == 2
    frame = Frame.around(flat := coordinates[:, :2])
    names = Names(options.landmarks if is_flat else (), flat, frame)
    traces = _dots(
        sample, coordinates, drawn_points(sample, options) & ~names.covers(flat), options
    )
    shows_legend = sum(trace["showlegend"] for trace in traces) <= _MOST_IN_LEGEND
    traces += _moves(sample, coordinates, options) if options.show_moves else []
    shares = projection.explained
    axes: dict[str, dict[str, Any]] = {
        f"{letter}axis": {
            "title": {
                "text": ""
                if shares is None
                else f"PC {axis + 1} ({shares[axis]:.0%} of the variance)",
                "font": {"size": 11},
                **({"standoff": 4} if is_flat else {}),
            },
            "showticklabels": False,
            "ticks": "",
            "zeroline": False,
            "showgrid": not is_flat,
        }
        for letter, axis in zip("xyz", options.axes, strict=False)
    }
    if not is_flat:
        return figure(traces, options.height, showlegend=shows_legend, scene=axes)
    axes["xaxis"]["range"], axes["yaxis"]["range"] = frame.ranges
    is_covered = names.covers(flat, 2.2)
    pictures = {row: url for row, url in options.pictures.items() if not is_covered[row]}
    return figure(
        [*_contours(sample, coordinates, frame, options), *traces, *names.traces],
        options.height,
        showlegend=shows_legend,
        annotations=names.annotations,
        images=landmarks.thumbnails(pictures, coordinates, frame),
        dragmode="lasso",
        hoverdistance=12,
        # Margins that already hold the titles and legend spare plotly a second drawing.
        margin={"l": 24, "r": 4, "t": 32, "b": 24},
        **axes,
    )
