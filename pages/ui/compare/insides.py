"""What one member chose and learned."""

import numpy as np
import pandas as pd
import streamlit as st

from da_core import Study
from da_core.plots.matrices import heat_map
from da_core.plots.scores import bar_figure, curve_figure
from da_core.plots.style import colour
from da_core.report import history
from da_core.report.choices import BASELINES, method_info
from da_core.report.comparison import Comparison
from pages.ui.shared import rows
from pages.ui.shared.controls import pick
from pages.ui.shared.findings import show_notes
from pages.ui.shared.widgets import chart, literal, table


def _combinations(scores: pd.DataFrame, measure: str, heading: str, axis: str) -> None:
    if measure in scores:
        st.subheader(heading, False)
        top = scores.nlargest(16, measure)
        chart(bar_figure(top.sources.tolist(), top[measure].to_numpy(), axis), measure)


def _boosting_weights(study: Study, weights: np.ndarray) -> None:
    st.subheader("Weight by domain after boosting", False)
    task = study.task
    shares = np.bincount(task.domains[: len(weights)], weights, len(task.domain_names))
    colours = [colour(study.dataset.names.index(name)) for name in task.domain_names]
    chart(bar_figure(task.domain_names, shares, "Share of all weight", ".0%", colours), "boosting")


def show(view: Comparison) -> None:
    study, members = view.study, {member.key: member for member in view.study.members}
    ranked = sorted(members, key=lambda key: members[key].family == BASELINES)
    member = members[pick("Member", {key: members[key].name for key in ranked}, "inside")]
    recorded = member.history
    st.caption(f"{method_info(member.method).description} It took {member.seconds:.1f} s.")
    if "choice" in recorded:
        st.markdown(f"It chose: **{literal(recorded['choice'])}**")
    show_notes(member.notes)
    scores = history.combination_scores(recorded)
    left, right = st.columns(2, gap="large")
    with left:
        if "class_search" in recorded:
            st.subheader("The sources that each class chose", False)
            task = study.task
            chosen = history.class_sources(recorded, task.sources)
            height = max(360, min(800, 12 * len(task.classes)))
            figure = heat_map(
                chosen, member.trained.classes, task.sources, number_format=".0f", height=height
            )
            chart(figure, "class sources")
        if scores is not None:
            _combinations(scores, "score", "Score by source combination", "Held-out accuracy")
    with right:
        if scores is not None:
            _combinations(scores, "weight", "Weight by source combination", "Share of the model")
        if len(recorded.get("curve", ())):
            chart(curve_figure(recorded["curve"], recorded["curve_name"]), "curve")
        if "row_weights" in recorded:
            _boosting_weights(study, recorded["row_weights"])
        if (searched := history.search_results(recorded)) is not None:
            st.subheader("Settings tried", False)
            table(searched)
    for column, name, what in (
        (left, "added_rows", "added from the target"),
        (right, "removed_rows", "removed from the sources"),
    ):
        # New labels renumber the rows that it recorded.
        if len(recorded.get(name, ())) and not member.out_of_date:
            with column:
                taken_as = [study.task.classes[label] for label in recorded[name][:, 1]]
                rows.show_rows(study.target, recorded[name][:, 0], f"that MLDA {what}", taken_as)
    if not recorded:
        st.info("This member has fixed settings, so there is nothing more to see. Pick another.")
