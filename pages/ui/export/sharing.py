"""The model or the whole study as one file, each with what it gives away."""

import streamlit as st

from da_core import NotApplicableError
from da_core.report.downloads import model_file, study_file
from pages.ui.export.views import Export, file_name
from pages.ui.shared.widgets import download_button, literal


def show(export: Export) -> None:
    study, (left, right) = export.study, st.columns(2, border=True)
    with left:
        st.markdown("**To deploy:** just what `shiftlab predict` needs.")
        try:
            contents = study.target.models.predictor(export.model).contents
        except NotApplicableError as error:
            st.info(literal(error))
        else:
            name = f"{study.task.target}-{file_name(export.choice, export.model, study)}-model.zip"
            download_button(
                "Model only", lambda: model_file(study, export.model), name, "application/zip"
            )
            st.caption(contents)
    with right:
        st.markdown("**To go on elsewhere:** the study, with its members and your labels.")
        with st.container(horizontal=True):
            name = f"{study.name}.zip"
            download_button(
                "Current data and setup", lambda: study_file(study, True), name, "application/zip"
            )
            download_button("Whole study", lambda: study_file(study), name, "application/zip")
        whole, current = study.export_contents(), study.export_contents(current_only=True)
        st.caption(current)
        if whole != current:
            st.caption("The whole study holds the same of every earlier data set too.")
