import streamlit as st

from da_core.data.demo import load_demo
from pages.ui import data_setup, data_upload, session
from pages.ui.widgets import action, heading

heading("Data", "What do I have, and which domain needs labels?")
left, right = st.columns([3, 2], gap="large")
with right:
    files, signature = data_upload.chooser()
study = session.current_study()

if files:
    with left:
        reading = data_upload.staged_controls(files, signature)
    data_upload.staged_details(reading)
elif session.has_data(study):
    results = session.results_of(study)
    with left:
        data_setup.controls(study, results)
    data_setup.details(results)
    data_setup.earlier_setups(results)
else:
    left.info("This study has no data yet. Upload your files, or load the demo.")
    left.button("Load the demo", on_click=action(lambda: study.load(load_demo())))
