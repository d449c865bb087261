import streamlit as st

from da_core import Study
from pages.ui.data import setup, targets, upload
from pages.ui.shared import job, session
from pages.ui.shared.heading import heading
from pages.ui.shared.widgets import action, primary, show_tabs


def files(study: Study) -> None:
    left, right = st.columns([3, 2], gap="large")
    with right:
        has_files = upload.chooser()
    if has_files:
        upload.staged(study, left)
    elif study.targets:
        with left:
            setup.controls(study)
        setup.details(study)
        setup.other_setups(study)
    else:
        left.info("This study has no data yet. Upload your files, or load the demo.")
        left.button("Load the demo", type=primary("demo"), on_click=action(upload.load_the_demo))


heading("Data", "What do I have, and which rows need labels?")
study = session.current_study()
if st.session_state.pop(upload.GOES_ON, False):
    setup.label_them(study)
if study.targets:
    show_tabs("data tab", {"Files and setup": files, "Targets": targets.show}, study)
    job.stand_by(study.target)
else:
    files(study)
