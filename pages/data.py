import streamlit as st

from pages.ui.data import setup, upload
from pages.ui.shared import job, session
from pages.ui.shared.heading import heading
from pages.ui.shared.widgets import action

heading("Data", "What do I have, and which domain needs labels?")
study = session.current_study()
if st.session_state.pop(upload.GOES_ON, False):
    setup.label_them(study)
left, right = st.columns([3, 2], gap="large")
with right:
    has_files = upload.chooser()

if has_files:
    with left:
        reading = upload.staged_controls(study)
    upload.staged_details(reading)
elif study.targets:
    with left:
        setup.controls(study)
    setup.details(study)
    setup.other_setups(study)
    job.stand_by(study.target)
else:
    left.info("This study has no data yet. Upload your files, or load the demo.")
    left.button("Load the demo", on_click=action(upload.load_the_demo))
