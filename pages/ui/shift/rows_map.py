"""The Shift page's map of all rows."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from da_core import Study
from da_core.plots.scatter import MapOptions, drawn_points, map_figure
from da_core.report.maps import map_colouring, map_spaces
from pages.ui.shared import rows, session
from pages.ui.shared.controls import bound, pick
from pages.ui.shared.widgets import chart, choice
from pages.ui.shift import hover
from pages.ui.shift.columns import column_titles

_NOTHING, _CLEARED = "Nothing", "selections cleared"
# A browser with no GPU draws about five points a millisecond.
_QUICK_POINTS = 1_200


def _shape_input(study: Study) -> None:
    shape = "x".join(map(str, study.target.rows.picture_shape or ()))
    st.text_input(
        "Picture shape, if rows are images",
        shape,
        placeholder="28x28 or 32x32x3",
        **bound(session.own_key("picture shape"), shape, study.target.rows.set_picture_shape),
    )


def _options(study: Study, view: str, by_class: bool, most_axes: int) -> MapOptions:
    task, kept = study.task, dict[str, Any](persist_state="session")

    def positions(label: str, names: tuple[str, ...]) -> list[int]:
        picked = st.multiselect(
            label, names, placeholder="All", key=f"{label} {study.target.setup_id}", **kept
        )
        return [names.index(name) for name in picked]

    domains = positions("Domains to show", task.domain_names)
    classes = positions("Classes to show", task.classes)
    axes = list(range(3 if view == "PCA 3D" else 2))
    if view != "t-SNE":
        with st.container(horizontal=True):
            for place in range(len(axes)):
                numbers, key = range(1, most_axes + 1), f"axis {place} {study.target.setup_id}"
                label = f"Component on {'xyz'[place]}"
                axes[place] = st.selectbox(label, numbers, place, key=key, **kept) - 1
    marked = st.toggle("Mark the labelled target rows", True, key="mark labelled", **kept)
    is_dense = st.toggle("Draw more rows, more slowly", key="more points", **kept)
    if study.dataset.schema.columns:
        _shape_input(study)
    most, moves = None if is_dense else _QUICK_POINTS, st.session_state["moves"]
    return MapOptions(axes, by_class, domains, classes, marked, moves, most_points=most)


def _colour_choices(study: Study) -> dict[str, str]:
    choices = ["Domain", "Class"]
    if study.target.ticks.ensemble is not None:
        choices += ["Prediction", "Confidence", "Unfamiliar"]
    return {name: name for name in choices} | {
        f"column {n}": title for n, title in column_titles(study).items()
    }


def _select(chart_key: str, kept: str) -> None:
    points = st.session_state[chart_key].selection.points
    st.session_state[kept] = sorted(
        {int(np.ravel(p["customdata"])[0]) for p in points if "customdata" in p}
    )


def _clear(kept: str) -> None:
    """Only a new key takes the drawn loop away."""
    st.session_state.pop(kept, None)
    st.session_state[_CLEARED] = st.session_state.get(_CLEARED, 0) + 1


def _colour_for_moves() -> None:
    if st.session_state["moves"]:  # the lines have the classes' colours
        st.session_state["map colour"] = "Class"


def show(study: Study) -> None:
    spaces = map_spaces(study)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view = choice("View", ("PCA", "PCA 3D", "t-SNE"), "map view")
        unfamiliar = "Unfamiliar rows lie far from every labelled row, and may be of a new class."
        colour = pick("Colour by", _colour_choices(study), "map colour", width=150, help=unfamiliar)
        learned = "Train a metric-learning member to see the space that it learned."
        first = st.selectbox("Space", spaces, help=learned, width=150)
        second = st.selectbox("Beside it", [_NOTHING, *spaces], width=120)
        moves = (
            "A line from each class's mean in the sources to its mean in the target (large dot)."
        )
        st.toggle(
            "Class moves",
            key="moves",
            help=moves,
            on_change=_colour_for_moves,
            persist_state="session",
        )
        more = st.popover("Filter", icon=":material/tune:")

    names = [first] if second == _NOTHING else [first, second]
    with st.spinner("Placing the rows"):
        chosen = [spaces[name] for name in names]
        projections = [
            study.target.shift(space).projection(how, view == "t-SNE") for space, how in chosen
        ]
    sample = study.target.shift(chosen[0][0]).sample
    with more:
        options = _options(
            study, view, colour == "Class", min(p.coordinates.shape[1] for p in projections)
        )
    columns = st.columns([5, 2] if len(names) == 1 else 2)
    # A changed figure forgets its selection, so it is kept here and drawn in with each new colour.
    kept = f"selected {study.target.setup_id} {len(study.task.labels)}"
    drawn = st.session_state.get(f"{kept} drawn", (None, []))
    if drawn[0] != (colour, view) or not st.session_state.get(kept):
        drawn = st.session_state[f"{kept} drawn"] = (colour, view), st.session_state.get(kept, [])
    texts = [
        " · ".join(cells)
        for cells in zip(*study.target.rows.texts(sample.rows).values(), strict=True)
    ]
    colouring = map_colouring(study, sample, colour)
    options = replace(options, colouring=colouring, selected=drawn[1], texts=texts)
    for place, (name, projection) in enumerate(zip(names, projections, strict=True)):
        with columns[place]:
            if len(names) > 1:
                st.text(name)
            figure = map_figure(sample, projection, study.dataset.names, options)
            modes = ("lasso", "box", "points")
            key = f"map {place} {study.target.setup_id} {st.session_state.get(_CLEARED, 0)}"
            chart(figure, key, on_select=partial(_select, key, kept), selection_mode=modes)
    if (drawn_rows := int(drawn_points(sample, options).sum())) < sample.total:
        st.caption(f"{drawn_rows:,} of the {sample.total:,} rows are drawn. Filter has more.")
    with columns[1] if len(names) == 1 else st.container():
        if selected := st.session_state.get(kept):
            rows.show_rows(study.target, np.array(selected), "selected")
            st.button("Clear the selection", on_click=partial(_clear, kept), type="tertiary")
        else:
            st.caption(
                "Drag to turn the cloud. Points can be selected in the flat views."
                if view == "PCA 3D"
                else "Draw a loop around some points to see their rows. Double-click to clear it."
            )
    hover.show_pictures(study.target, sample.rows[drawn_points(sample, options)])
