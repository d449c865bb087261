import streamlit as st

from da_core import Study
from pages.ui.ensemble import threshold, ticks, views
from pages.ui.shared import session
from pages.ui.shared.findings import show_state
from pages.ui.shared.heading import heading
from pages.ui.shared.in_place import in_place
from pages.ui.shared.widgets import show_tabs


def draw(study: Study) -> None:
    members, ensemble = (
        {member.key: member for member in study.members},
        study.target.ticks.ensemble,
    )
    with st.container():
        if ensemble is not None:
            views.answer(study, ensemble)
        show_state(study, ensemble)

    left, right = st.columns([4, 7], gap="medium")
    with right:
        with st.container():
            if ensemble is None:
                st.info("No member is ticked. Tick some, or press **Suggest**.")
            else:
                views.readouts(study, ensemble, members)
        ticks.rule_controls(study)
    with left:
        ticks.checkboxes(study, members, ensemble)

    tabs = {
        "Predicted shares": views.class_shares,
        "Confusion matrix": views.confusion,
        "Agreement": views.agreement,
        "Disputed rows": views.disagreement,
        "Saved ensembles": views.saved,
    }
    if len(study.task.classes) == 2:
        tabs = {"Threshold": threshold.show} | tabs
    with right:
        if ensemble is None:
            views.saved(study)
        else:
            views.save_and_download(study)
            show_tabs("ensemble tab", tabs, study, ensemble)


heading("Ensemble", "What should I combine?")
in_place(draw, session.study_with_members())
