"""The Shift page's map of all rows."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from da_core.encoders.catalog import COLUMNS, Space
from da_core.methods.catalog import METRIC
from da_core.methods.member import Member
from da_core.plots.scatter import Colouring, MapOptions, drawn_points, map_figure
from da_core.shift.columns import binned
from da_core.shift.sample import Sample
from da_core.study.study import Study
from pages.ui.shared import rows, session
from pages.ui.shared.controls import bound, pick
from pages.ui.shared.widgets import chart, choice
from pages.ui.shift import hover
from pages.ui.shift.columns import column_titles

_NOTHING, _CLEARED = "Nothing", "selections cleared"
# A browser with no GPU draws about five points a millisecond.
_QUICK_POINTS = 1_200


def _shape_input(study: Study) -> None:
    shape = "x".join(map(str, study.rows.picture_shape or ()))
    st.text_input(
        "Picture shape, if rows are images",
        shape,
        placeholder="28x28 or 32x32x3",
        **bound(session.own_key("picture shape"), shape, study.rows.set_picture_shape),
    )


def _options(study: Study, view: str, by_class: bool, most_axes: int) -> MapOptions:
    task, kept = study.task, dict[str, Any](persist_state="session")

    def positions(label: str, names: tuple[str, ...]) -> list[int]:
        picked = st.multiselect(
            label, names, placeholder="All", key=f"{label} {study.setup_id}", **kept
        )
        return [names.index(name) for name in picked]

    domains = positions("Domains to show", task.domain_names)
    classes = positions("Classes to show", task.classes)
    axes = list(range(3 if view == "PCA 3D" else 2))
    if view != "t-SNE":
        with st.container(horizontal=True):
            for place in range(len(axes)):
                numbers, key = range(1, most_axes + 1), f"axis {place} {study.setup_id}"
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
    if study.ticks.ensemble is not None:
        choices += ["Prediction", "Confidence", "Unfamiliar"]
    return {name: name for name in choices} | {
        f"column {n}": title for n, title in column_titles(study).items()
    }


def _colouring(study: Study, sample: Sample, choice: str) -> Colouring | None:
    if choice in ("Domain", "Class"):
        return None
    if choice.startswith("column "):
        values = study.shift.values(choice.removeprefix("column "))
        levels = binned(values, 6)
        return Colouring(
            levels.codes.astype(int), list(levels.categories), values.dtype.kind == "f"
        )
    ensemble, groups = study.ensemble, np.full(len(sample.rows), -1)
    waiting = sample.rows[len(sample.task.labels) :] - len(study.task.labels)
    if choice == "Prediction":
        groups[len(sample.task.labels) :] = ensemble.predicted[waiting]
        return Colouring(groups, study.task.classes)
    if choice == "Confidence":
        values, edges = ensemble.probabilities.max(axis=1), [0.5, 0.7, 0.9]
        names = ["under 50%", "50 to 70%", "70 to 90%", "over 90%"]
    else:
        values, edges = study.unfamiliar().to_numpy(), [0.5]
        names = ["familiar", "unfamiliar"]
    groups[len(sample.task.labels) :] = np.searchsorted(edges, values[waiting])
    return Colouring(groups, names, choice == "Confidence")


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


def _spaces(study: Study) -> dict[str, tuple[Space, str | Member]]:
    """By title: a space, and how its rows are scaled or which member projects them."""
    spaces: dict[str, tuple[Space, str | Member]] = {}
    for title, space in study.spaces.items():
        if space == COLUMNS:
            spaces |= {"Preprocessed": (space, "preprocessed"), "Raw": (space, "raw")}
        else:
            spaces[title] = space, "preprocessed"
    return spaces | {
        f"Learned: {m.name}": (m.space, m) for m in study.members if m.family == METRIC
    }


def show(study: Study) -> None:
    spaces = _spaces(study)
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
            study.shift_in(space).projection(how, view == "t-SNE") for space, how in chosen
        ]
    sample = study.shift_in(chosen[0][0]).sample
    with more:
        options = _options(
            study, view, colour == "Class", min(p.coordinates.shape[1] for p in projections)
        )
    columns = st.columns([5, 2] if len(names) == 1 else 2)
    # A changed figure forgets its selection, so it is kept here and drawn in with each new colour.
    kept = f"selected {study.setup_id} {len(study.task.labels)}"
    drawn = st.session_state.get(f"{kept} drawn", (None, []))
    if drawn[0] != (colour, view) or not st.session_state.get(kept):
        drawn = st.session_state[f"{kept} drawn"] = (colour, view), st.session_state.get(kept, [])
    texts = [
        " · ".join(cells) for cells in zip(*study.rows.texts(sample.rows).values(), strict=True)
    ]
    colouring = _colouring(study, sample, colour)
    options = replace(options, colouring=colouring, selected=drawn[1], texts=texts)
    for place, (name, projection) in enumerate(zip(names, projections, strict=True)):
        with columns[place]:
            if len(names) > 1:
                st.text(name)
            figure = map_figure(sample, projection, study.dataset.names, options)
            modes = ("lasso", "box", "points")
            key = f"map {place} {study.setup_id} {st.session_state.get(_CLEARED, 0)}"
            chart(figure, key, on_select=partial(_select, key, kept), selection_mode=modes)
    if (drawn_rows := int(drawn_points(sample, options).sum())) < sample.total:
        st.caption(f"{drawn_rows:,} of the {sample.total:,} rows are drawn. Filter has more.")
    with columns[1] if len(names) == 1 else st.container():
        if selected := st.session_state.get(kept):
            rows.show_rows(study, np.array(selected), "selected")
            st.button("Clear the selection", on_click=partial(_clear, kept), type="tertiary")
        else:
            st.caption(
                "Drag to turn the cloud. Points can be selected in the flat views."
                if view == "PCA 3D"
                else "Draw a loop around some points to see their rows. Double-click to clear it."
            )
    hover.show_pictures(study, sample.rows[drawn_points(sample, options)])
