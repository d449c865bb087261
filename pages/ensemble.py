import streamlit as st

from da_core import Study
from pages.ui.ensemble import members, rule, threshold, views
from pages.ui.shared import session
from pages.ui.shared.findings import show_state
from pages.ui.shared.heading import heading
from pages.ui.shared.in_place import in_place
from pages.ui.shared.widgets import literal, show_tabs


def draw(study: Study) -> None:
    trained, ensemble = {own.key: own for own in study.members}, study.target.ticks.ensemble
    with st.container():
        for guarantee in study.target.reviewing.proved[:1]:
            st.markdown(literal(guarantee.claim))
        show_state(study, ensemble)
    left, right = st.columns([6, 5], gap="large")
    with right:
        with st.container():
            if ensemble is None:
                st.info("No member is ticked. Tick some, or press **Suggest**.")
            else:
                views.readouts(study, ensemble)
        rule.rule_controls(study)
        if ensemble is not None:
            views.save_and_download(study)
    with left:
        members.show(study, trained, ensemble)
    if ensemble is None:
        views.saved(study)
        return
    tabs = {"Classes": views.classes, "Agreement": views.agreement, "Saved ensembles": views.saved}
    if len(study.task.classes) == 2:
        tabs = {"Threshold": threshold.show} | tabs
    show_tabs("ensemble tab", tabs, study, ensemble)


heading("Ensemble", "Which members should vote? A tick retrains nothing.")
in_place(draw, session.study_with_members())
