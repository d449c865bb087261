"""The Shift page's columns and classes: which have shifted, and how each looks in every domain."""

import numpy as np
import pandas as pd
import streamlit as st

from da_core import Study
from da_core.plots.columns import shares_figure
from da_core.plots.matrices import heat_map
from da_core.plots.scores import bar_figure
from da_core.plots.style import ACCENT, WARM
from pages.ui.shared import session
from pages.ui.shared.controls import pick
from pages.ui.shared.widgets import chart

_SHOWN = 14


def column_titles(study: Study) -> dict[str, str]:
    """By name, the most shifted first."""
    titles = study.dataset.schema.titles
    return {
        n: f"column {titles[n]}" if titles[n].isdecimal() else titles[n]
        for n in study.target.shift().by_column.index
    }


def _predicted(study: Study) -> np.ndarray | None:
    ensemble = study.target.ticks.ensemble
    return None if ensemble is None else ensemble.predicted


def _places(study: Study) -> list[int]:
    return [study.dataset.names.index(name) for name in study.task.domain_names]


def _words(study: Study) -> None:
    st.subheader("Words that set the target apart", False)
    st.caption("The share of its rows that have the word, less the share of the sources' rows.")
    words = study.target.shift().words
    top = pd.concat(
        [words[words["shift"] > 0][: _SHOWN // 2], words[words["shift"] < 0][-_SHOWN // 2 :]]
    )
    gaps = (top.target - top.sources).sort_values(ascending=False)
    colours = [ACCENT if gap > 0 else WARM for gap in gaps]
    chart(
        bar_figure(gaps.index.tolist(), gaps.to_numpy(), "More in the target", "+.0%", colours),
        "words",
    )


def _distribution(study: Study, titles: dict[str, str], key: str) -> None:
    with st.container(horizontal=True):
        column = pick("Column", titles, key)
        label = st.selectbox("Class", study.task.classes, None, placeholder="All")
    predicted, place = _predicted(study), None if label is None else study.task.classes.index(label)
    shares = study.target.shift().distribution(column, place, predicted)
    chart(shares_figure(shares, _places(study), titles[column]), "distribution")
    if label is not None:
        st.caption(
            "The target's rows go by their labels"
            + ("." if predicted is None else ", or else by their predictions.")
        )


def columns(study: Study) -> None:
    if study.dataset.schema.texts:
        _words(study)
    if not (titles := column_titles(study)):
        if not study.dataset.schema.texts:
            st.info("The data has pictures alone. Select some on the map to see how they differ.")
        return
    left, right = st.columns([2, 3], gap="large")
    top, key = study.target.shift().by_column[:_SHOWN], session.own_key("shown column")

    def choose() -> None:
        if points := st.session_state["columns"].selection.points:
            st.session_state[key] = top.index[points[0]["point_index"]]

    with left:
        st.subheader("Most shifted columns", False)
        st.caption("The gap between the target's mean and the sources'. Click a bar.")
        figure = bar_figure(
            [titles[name] for name in top.index], top.to_numpy(), "Standard deviations", ".1f"
        )
        chart(figure, "columns", on_select=choose, selection_mode="points")
    with right:
        _distribution(study, titles, key)


def classes(study: Study) -> None:
    task, predicted = study.task, _predicted(study)
    basis = "The target goes by its labels" + (
        "." if predicted is None else " and the predictions."
    )
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("Class shares", False)
        shares, places = study.target.shift().class_shares(predicted), _places(study)
        if predicted is None and study.target.setup.labels_per_class is not None:
            basis = "The target is left out until it has predictions: its labels were kept evenly."
            shares, places = shares.iloc[:, :-1], places[:-1]
        st.caption(basis)
        chart(shares_figure(shares, places, "", 380, task.target in shares), "class shares")
    with right:
        st.subheader("Shift by class", False)
        by_class = study.target.shift().by_class(predicted)
        if np.isnan(by_class).all():
            st.info("This needs target labels or predictions. Train a model first.")
            return
        st.caption("From each source's class mean to the target's, in units of the class's spread.")
        height = max(380, min(800, 12 * len(task.classes)))
        chart(
            heat_map(by_class, task.classes, task.sources, number_format=".2f", height=height),
            "class shift",
        )
