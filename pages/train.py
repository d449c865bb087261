import streamlit as st

from pages.ui.shared import job, session
from pages.ui.shared.heading import heading
from pages.ui.shared.widgets import show_tabs
from pages.ui.train import forms, members, own_model

heading("Train", "What should it learn, and how is it going?")
study = session.study_with_data()

with st.container():
    members.answer(study)
    job.panel(study.target)
views = {
    "Recipes": forms.recipes,
    "Your own choice": forms.own_choice,
    "Your own model": own_model.show,
    "Rename or delete": members.manage,
}
show_tabs("train tab", views, study.target)
members.leaderboard(study)
job.stand_by(study.target)
