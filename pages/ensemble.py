import streamlit as st

from da_core.ensemble.combine import combine
from pages.ui import ensemble_ticks, ensemble_views, session
from pages.ui.widgets import heading, show_tabs

heading("Ensemble", "What should I combine?")
study, results = session.study_with_data()
members = session.trained_members(results)
ensemble = combine(results.blend(), members)

left, right = st.columns([2, 3], gap="medium")
with right:
    with st.container():
        if ensemble is None:
            st.info("No member is ticked. Tick some, or press **Suggest**.")
        else:
            ensemble_views.readouts(ensemble, members)
    ensemble_ticks.rule_controls(results)
with left:
    ensemble_ticks.checkboxes(results, members, ensemble)

views = {
    "Predicted shares": ensemble_views.class_shares,
    "Confusion matrix": ensemble_views.confusion,
    "Agreement": ensemble_views.agreement,
    "Saved ensembles": ensemble_views.saved,
}
if ensemble is not None:
    with right:
        ensemble_views.save_and_download(study, ensemble)
        show_tabs("ensemble tab", views, study, ensemble)
