"""The Shift page's breakdown by a column, and its classes in every domain."""

import numpy as np
import streamlit as st

from da_core import Study
from da_core.plots.columns import breakdown_figure, shares_figure
from da_core.plots.matrices import heat_map
from da_core.plots.style import domain_colours
from da_core.report.groups import breakdown_columns, describe_differences, group_table
from pages.ui.shared import session
from pages.ui.shared.widgets import chart, csv_button, literal
from pages.ui.shift import groups

_MOST_DRAWN = 40


def by_column(study: Study) -> None:
    target, titles = study.target, study.dataset.schema.titles
    shifted = [titles[name] for name in target.shift().by_column.index]
    names = list(dict.fromkeys([*shifted, *breakdown_columns(study.dataset)]))
    columns = st.multiselect(
        "Break the rows down by one or two columns. The most shifted come first.",
        names,
        names[:1],
        max_selections=2,
        key=session.own_key(f"per {target.setup_id}"),
        persist_state="session",
        width=560,
    )
    if not columns:
        return
    explanation = target.explanation()
    found = explanation.per(columns)
    st.markdown(literal(describe_differences(found)))
    if len(found) <= _MOST_DRAWN:
        chart(breakdown_figure(found), "breakdown")
    key = session.own_key("chosen value")
    chosen = next((own for own in found if own.name == st.session_state.get(key)), found[0])
    left, right = st.columns([1, 2], gap="large")
    with left:
        groups.show_list(found, chosen, lambda own: st.session_state.update({key: own.name}), key)
        csv_button(
            "All figures", lambda: group_table(found), f"{target.name}-groups", type="tertiary"
        )
    with right:
        groups.show_group(target, explanation, chosen)


def classes(study: Study) -> None:
    task, ensemble = study.task, study.target.ticks.ensemble
    predicted = None if ensemble is None else ensemble.predicted
    basis = "The target goes by its labels" + (
        "." if predicted is None else " and the predictions."
    )
    left, right = (st.container(), None) if task.has_codes else st.columns(2, gap="large")
    with left:
        st.subheader("Class shares", False)
        shares = study.target.shift().class_shares(predicted)
        if predicted is None and study.target.setup.labels_per_class is not None:
            basis = "The target is left out until it has predictions: its labels were kept evenly."
            shares = shares.iloc[:, :-1]
        st.caption(basis)
        chart(shares_figure(shares, domain_colours(len(task.sources))), "class shares")
    if right is None:
        return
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
