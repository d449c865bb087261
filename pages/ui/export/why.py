"""Why this answer?"""

import streamlit as st

from da_core.plots.curves import reliance_figure
from da_core.predict.predictor import voters_of
from da_core.report.tables import describe_reliance
from pages.ui.export.views import Export
from pages.ui.shared import rows, session
from pages.ui.shared.widgets import chart, literal

_OFFERED_ROWS = 200


def show(export: Export) -> None:
    study, model = export.study, export.model
    left, right = st.columns(2, gap="large")
    with right:
        doubtful = export.predictions().nsmallest(_OFFERED_ROWS, "confidence").id.tolist()
        row_id = st.selectbox(
            "A row, least confident first; or type an id",
            study.rows.with_own_id(doubtful),
            accept_new_options=True,
        )
        if row_id and not study.rows.with_own_id([row_id]):
            st.info(f"The target has no row with the id {literal(row_id)}.")
        elif row_id:
            row = study.rows.of_ids([row_id])
            waiting = row[0] - len(study.task.labels)
            what = (
                f"predicted as **{literal(study.task.classes[model.predicted[waiting]])}**"
                if waiting >= 0
                else "with a label"
            )
            rows.show_rows(study, row, what)
            rows.show_rows(
                study, study.rows.nearest_labelled(row[0]), "with labels are the most like it"
            )
    with left:
        if not all(member.has_model for member in voters_of(model)):
            st.info("Your own models are not stored, so what they rely on cannot be measured.")
            return
        key, signature = session.own_key("reliance"), [study.revision, export.choice]
        if st.session_state.get(key, [None])[0] != signature:
            with st.spinner("Shuffling each column"):
                st.session_state[key] = signature, study.reliance(model)
        st.markdown(literal(describe_reliance(st.session_state[key][1])))
        chart(reliance_figure(st.session_state[key][1]), "reliance")
