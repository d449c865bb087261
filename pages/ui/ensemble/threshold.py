"""For two classes: the curves, and where to cut."""

import streamlit as st

from da_core import Ensemble, Study
from da_core.plots.curves import threshold_figure
from da_core.report.tables import outcome_of, threshold_table
from da_core.report.words import counted
from pages.ui.shared.confusion import scored_on_test
from pages.ui.shared.controls import bound
from pages.ui.shared.widgets import action, chart, literal


def _set_from(study: Study) -> None:
    value = st.session_state["wanted value"]
    if st.session_state["wanted"] == "Cost of a miss":
        study.target.ticks.set_cost(value)
    else:
        study.target.ticks.change(recall=value)


def _clicked(study: Study, key: str) -> None:
    points = st.session_state[key].selection.points
    if points and "customdata" in points[0]:
        study.target.ticks.change(threshold=float(points[0]["customdata"]))


def show(study: Study, ensemble: Ensemble) -> None:
    classes = ensemble.task.classes
    positive = ensemble.measure.positive or 0
    threshold = ensemble.threshold or 0.0
    called = int((ensemble.predicted == positive).sum())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Class to find",
            classes,
            positive,
            width=140,
            **bound(
                "positive",
                classes[positive],
                lambda name: study.target.ticks.change(positive=name, threshold=None),
            ),
        )
        st.slider(
            f"Threshold: {counted(called, 'row')} predicted as {literal(classes[positive])}",
            0.0,
            1.0,
            round(threshold, 2),
            step=0.01,
            **bound(
                "threshold",
                round(threshold, 2),
                lambda cut: study.target.ticks.change(threshold=cut),
            ),
        )
        is_free = (ensemble.blend.threshold, ensemble.blend.recall) == (None, None)
        st.button(
            "Automatic",
            on_click=action(study.target.ticks.change, threshold=None),
            disabled=is_free,
            help="The best cut for the chosen metric.",
        )
    with (
        st.form("threshold from", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        help = (
            "The share of that class to find, such as 0.9; or how many false alarms one miss is "
            "worth."
        )
        st.selectbox("Or set it from", ("Wanted recall", "Cost of a miss"), key="wanted", help=help)
        st.number_input("Value", 0.0, value=0.9, step=0.05, key="wanted value")
        st.form_submit_button("Set", on_click=action(_set_from, study))
    if ensemble.blend.recall is not None:
        st.caption(f"The threshold follows your wanted recall of {ensemble.blend.recall:g}.")
    outcome = outcome_of(ensemble, scored_on_test(study.target))
    if outcome is None:
        st.caption("With no labels to score on, the curves are what the probabilities expect.")
    points = threshold_table(ensemble, outcome)
    if len(reached := points[points.threshold >= threshold]):
        basis = "expected" if outcome is None else f"on {counted(len(outcome.labels), 'known row')}"
        now = reached.iloc[-1]
        st.markdown(
            f"At {threshold:.2g}, it finds **{now.recall:.0%}** of that class (recall), and "
            f"**{now.precision:.0%}** of what it finds is right (precision), {basis}."
        )
    for column, (x, y) in zip(
        st.columns(2), (("false_alarms", "recall"), ("recall", "precision")), strict=True
    ):
        with column:
            chart(
                threshold_figure(points, x, y, threshold),
                x,
                on_select=action(_clicked, study, x),
                selection_mode="points",
            )
