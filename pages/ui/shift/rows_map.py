"""The Shift page's map of all rows."""

from typing import Any

import numpy as np
import streamlit as st

from da_core.encoders.catalog import COLUMNS, Space
from da_core.methods.catalog import METRIC
from da_core.methods.member import Member
from da_core.plots.scatter import MapOptions, map_figure
from da_core.study.study import Study
from pages.ui.shared import rows, session
from pages.ui.shared.widgets import action, chart, choice, synced

_NOTHING = "Nothing"


def _shape_input(study: Study) -> None:
    key = synced(
        session.own_key("picture shape"), "x".join(map(str, study.rows.picture_shape or ()))
    )
    st.text_input(
        "Picture shape, if rows are images",
        key=key,
        placeholder="28x28 or 32x32x3",
        on_change=action(lambda: study.rows.set_picture_shape(st.session_state[key])),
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
    if study.dataset.schema.columns:
        _shape_input(study)
    return MapOptions(axes, by_class, domains, classes, marked, st.session_state["moves"])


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
        by_class = choice("Colour by", ("Domain", "Class"), "map colour") == "Class"
        learned = "Train a metric-learning member to see the space that it learned."
        first = st.selectbox("Space", spaces, help=learned, width=160)
        second = st.selectbox("Beside it", [_NOTHING, *spaces], width=160)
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
        options = _options(study, view, by_class, min(p.coordinates.shape[1] for p in projections))
    columns = st.columns([5, 2] if len(names) == 1 else 2)
    selected: list[int] = []
    for place, (name, projection) in enumerate(zip(names, projections, strict=True)):
        with columns[place]:
            if len(names) > 1:
                st.text(name)
            figure = map_figure(sample, projection, study.dataset.names, options)
            modes = ("lasso", "box", "points")
            event = chart(
                figure, f"map {place} {study.setup_id}", on_select="rerun", selection_mode=modes
            )
            points = event.selection.points
            selected += [int(np.ravel(p["customdata"])[0]) for p in points if "customdata" in p]
    if len(sample.rows) < sample.total:
        st.caption(f"A sample of {len(sample.rows):,} of the {sample.total:,} rows is shown.")
    with columns[1] if len(names) == 1 else st.container():
        if selected:
            rows.show_rows(study, np.unique(selected), "selected")
        else:
            st.caption(
                "Drag to turn the cloud. Points can be selected in the flat views."
                if view == "PCA 3D"
                else "Draw a loop around some points to see their rows. Double-click to clear it."
            )
