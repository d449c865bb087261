"""The Shift page's map, and what is selected on it."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from da_core import Explanation, Group, Study, Target, Task
from da_core.plots.scatter import MapOptions, drawn_points, map_figure, shown_rows
from da_core.report import maps
from pages.ui.shared import session
from pages.ui.shared.controls import bound, pick
from pages.ui.shared.in_place import in_place
from pages.ui.shared.widgets import chart, choice, quick_chart
from pages.ui.shift import groups, pointer

# A browser with no GPU draws about five points a millisecond.
_QUICK_POINTS, _HEIGHT = 600, 470
_KEPT: dict[str, Any] = {"persist_state": "session"}


@dataclass(frozen=True, eq=False)
class _Selection:
    """A group by its title, the rows that hold some text, or rows by their `_places`."""

    title: str = ""
    text: str = ""
    places: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    is_by_label: bool = False


def _places(task: Task) -> np.ndarray:
    """A number for each row that stays the same when labels come."""
    return np.asarray(task.positions.astype(np.int64) * len(task.domain_names) + task.domains)


def _selection(target: Target) -> _Selection:
    return st.session_state.get(session.own_key(f"selected {target.setup_id}"), _Selection())


def _select(target: Target, **what: Any) -> None:
    st.session_state[session.own_key(f"selected {target.setup_id}")] = _Selection(**what)


def _chosen(target: Target, explanation: Explanation, found: list[Group]) -> Group | None:
    selection = _selection(target)
    if selection.text:
        name = f"rows with '{selection.text}'"
        return explanation.selected(target.rows.matching(selection.text), name)
    if len(rows := np.flatnonzero(np.isin(_places(target.task), selection.places))):
        return explanation.selected(rows, is_by_label=selection.is_by_label)
    return next((group for group in found if groups.title_of(group) == selection.title), None)


def _on_select(target: Target, key: str, places: np.ndarray, coordinates: np.ndarray) -> None:
    """A loop takes every row of the map in it, with a dot or without. `places` are those rows'."""
    event = st.session_state[key].selection
    clicked = [int(np.ravel(p["customdata"])[0]) for p in event.points if "customdata" in p]
    loops = [np.column_stack([loop["x"], loop["y"]]) for loop in event.lasso]
    loops += [
        np.column_stack([np.repeat(b["x"], 2), np.array(b["y"])[[0, 1, 1, 0]]]) for b in event.box
    ]
    if loops:
        inside = places[maps.rows_in_loop(coordinates[:, :2], loops[-1])]
        _select(target, places=inside, is_by_label=st.session_state["map colour"] == "Error")
    elif rows := [row for row in clicked if row >= 0]:
        _select(target, places=_places(target.task)[rows])


def _colour_for_moves() -> None:
    if st.session_state["moves"]:  # the lines have the classes' colours
        st.session_state["map colour"] = "Class"


def _options(target: Target, view: str, most_axes: int) -> MapOptions:
    def positions(label: str, names: tuple[str, ...]) -> list[int]:
        key = f"{label} {target.setup_id}"
        return [
            *map(names.index, st.multiselect(label, names, placeholder="All", key=key, **_KEPT))
        ]

    domains = positions("Domains to show", target.task.domain_names)
    classes = positions("Classes to show", target.task.classes)
    axes = list(range(3 if view == "PCA 3D" else 2))
    with st.container(horizontal=True):
        for place in range(len(axes) if view != "t-SNE" else 0):
            label, key = f"Component on {'xyz'[place]}", f"axis {place} {target.setup_id}"
            axes[place] = st.selectbox(label, range(1, most_axes + 1), place, key=key, **_KEPT) - 1
    moves = st.toggle(
        "Class moves",
        key="moves",
        help="A line from each class's mean in the sources to its mean in the target (large dot).",
        on_change=_colour_for_moves,
        **_KEPT,
    )
    is_dense = st.toggle("A dot for every row, which is slower", key="more points", **_KEPT)
    if target.dataset.schema.columns:
        shape = "x".join(map(str, target.rows.picture_shape or ()))
        change = bound(session.own_key("picture shape"), shape, target.rows.set_picture_shape)
        st.text_input("Picture shape, if rows are images", shape, placeholder="28x28", **change)
    return MapOptions(
        axes, domains, classes, moves, _HEIGHT, most_points=None if is_dense else _QUICK_POINTS
    )


def _controls(target: Target) -> tuple[dict[str, Any], MapOptions]:
    """The projections by title, and how to draw them."""
    text, hidden = _selection(target).text, dict[str, Any](label_visibility="collapsed")
    with st.container(horizontal=True, vertical_alignment="center"):
        search = bound(session.own_key("search"), text, lambda new: _select(target, text=new))
        st.text_input(
            "Search the rows",
            text,
            placeholder="Search the rows",
            icon=":material/search:",
            **search,
            **hidden,
        )
        titles = {key: f"Colour: {title}" for key, title in maps.colour_choices(target).items()}
        colour = pick("Colour by", titles, "map colour", width=200, **hidden)
        view = choice("View", ("PCA", "PCA 3D", "t-SNE"), "map view", **hidden)
        is_paired = bool(target.task.sources) and st.toggle(
            "After adaptation", key="adapted", **_KEPT
        )
        more = st.popover("More", icon=":material/tune:")
    spaces = maps.map_spaces(target)
    with more:
        chosen = {"Before": spaces[st.selectbox("Space", spaces)]}
        if is_paired:
            adapted = maps.adapted_spaces(target, chosen["Before"][0])
            title = st.selectbox(
                "After adaptation",
                adapted,
                help="Train a metric-learning member to see the space that it learned.",
            )
            chosen[f"After: {title}"] = adapted[title]
    with st.spinner("Placing the rows"):
        projections = {
            title: target.shift(space).projection(how, view == "t-SNE")
            for title, (space, how) in chosen.items()
        }
    with more:
        options = _options(target, view, min(p.coordinates.shape[1] for p in projections.values()))
    shift = target.shift()
    texts = shift.texts(shift.sample.rows) if target.dataset.schema.texts else ()
    colouring = maps.map_colouring(target, shift.sample, colour)
    return projections, replace(options, colouring=colouring, texts=texts)


def _draw_maps(target: Target, found: list[Group], chosen: Group | None) -> None:
    (projections, options), sample = _controls(target), target.shift().sample
    is_shown = shown_rows(sample, options)
    is_lit = None if chosen is None else chosen.mask[sample.rows]
    is_pictured = sample.task.domains == len(sample.task.sources) if is_lit is None else is_lit
    marks = maps.landmarks_of(found, sample, chosen)
    for column, (title, projection) in zip(
        st.columns(len(projections)), projections.items(), strict=True
    ):
        coordinates = projection.coordinates[:, list(options.axes)]
        own = replace(
            options,
            selected=is_lit,
            landmarks=marks if len(projections) == 1 else (),
            pictures=maps.map_pictures(target, sample, coordinates[:, :2], is_pictured & is_shown),
        )
        key, places = f"map {title} {target.setup_id}", _places(sample.task)[is_shown]
        on_select = partial(_on_select, target, key, places, coordinates[is_shown])
        with column:
            if len(projections) > 1:
                st.text(title)
            figure = map_figure(sample, projection, own)
            draw = quick_chart if len(options.axes) == 2 else chart
            draw(figure, key, on_select=on_select, selection_mode=("lasso", "box", "points"))
    pointer.follow(target, sample.rows[drawn_points(sample, options)])


def _draw(study: Study) -> None:
    target, sample = study.target, study.target.shift().sample
    explanation = target.explanation()
    found = groups.found_groups(explanation) or []
    chosen = _chosen(target, explanation, found)
    _draw_maps(target, found, chosen)
    left, right = st.columns([1, 2], gap="large")
    with left:
        groups.show_list(
            found, chosen, lambda own: _select(target, title=groups.title_of(own)), "groups"
        )
        if chosen is not None:
            st.button("Clear the selection", on_click=partial(_select, target), type="tertiary")
    with right if found or chosen else left:
        if chosen is not None:
            groups.show_group(target, explanation, chosen)
        else:
            groups.show_take_back(target)
            st.caption(
                "Click a group, or draw a loop on the map, to see its rows and label them. The "
                "lines enclose 90, 60 and 30% of a domain's rows, and the dots are a sample."
            )
        if len(sample.rows) < sample.total:
            st.caption(
                f"The map, and so a loop, holds {len(sample.rows):,} of the {sample.total:,} rows. "
                "A group or a search has all of its rows."
            )
    groups.redraw_when_found(target)


def show(study: Study) -> None:
    in_place(_draw, study)
