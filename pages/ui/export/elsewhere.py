"""What else can be taken away: the model, the study, or code that makes the same file."""

import streamlit as st

from da_core import NotApplicableError
from da_core.report.downloads import model_file, study_file
from da_core.report.snippet import python_snippet
from pages.ui.export import rows
from pages.ui.export.download import Export
from pages.ui.shared import session
from pages.ui.shared.widgets import download_button, literal


def show(export: Export) -> None:
    study, (left, right) = export.study, st.columns(2, border=True)
    below = st.container()
    with left:
        st.markdown("**To deploy:** just what `shiftlab predict` needs.")
        exact = st.checkbox("The exact model, even if it holds training rows")
        key, signature = (
            session.own_key("model file"),
            [study.target.revision, export.choice, exact],
        )
        try:
            if st.session_state.get(key, [None])[0] != signature:
                with st.spinner("Making the model file"):
                    st.session_state[key] = signature, *model_file(study, export.model, exact)
        except NotApplicableError as error:
            st.info(literal(error))
        else:
            _, content, contents = st.session_state[key]
            download_button("Model only", lambda: content, f"{study.task.target}-model.zip")
            st.caption(contents)
            with below:
                rows.new_rows(export)
    with right:
        st.markdown("**To go on elsewhere:** the study, with its members and your labels.")
        with st.container(horizontal=True):
            name = f"{study.name}.zip"
            download_button("Current data and setup", lambda: study_file(study, True), name)
            download_button("Whole study", lambda: study_file(study), name)
        whole, current = study.export_contents(), study.export_contents(current_only=True)
        st.caption(current)
        if whole != current:
            st.caption("The whole study holds the same of every earlier data set too.")
    st.markdown("**To make the same file again,** run this in the folder that holds your data.")
    download = "predictions" if export.content.endswith("predictions") else export.suffix
    st.code(python_snippet(study, export.model, download, export.content != "plain-predictions"))
