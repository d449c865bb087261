import streamlit as st

from pages.ui import job, labelling, session, train_forms, train_members
from pages.ui.widgets import heading, show_tabs

heading("Train", "What should it learn, and how is it going?")
study, results = session.study_with_data()

views = {
    "Recipes": train_forms.recipes,
    "Your own choice": train_forms.own_choice,
    "Label more rows": labelling.show,
    "Rename or delete": train_members.manage,
}
show_tabs("train tab", views, results)
with st.container():
    job.panel(results.folder)
train_members.leaderboard(study, results)
