"""Why this answer?"""

import streamlit as st

from da_core import Ensemble, InputError, Study
from da_core.plots.curves import reliance_figure
from da_core.report.tables import describe_reliance
from pages.ui.export.download import Export, Model
from pages.ui.shared import rows, session
from pages.ui.shared.widgets import chart, literal

_OFFERED_ROWS = 200


def _one_row(study: Study, model: Model, row_id: str) -> None:
    target, task = study.target, study.task
    try:
        row = target.rows.of_ids([row_id.strip()])
    except InputError as error:
        st.info(literal(error))
        return
    what = "with a label"
    if (waiting := row[0] - len(task.labels)) >= 0:
        what = f"predicted as **{literal(task.classes[model.predicted[waiting]])}**"
    rows.show_rows(target, row, what)
    rows.show_rows(target, target.rows.nearest_labelled(row[0]), "with labels are the most like it")


def show(export: Export) -> None:
    study, model = export.study, export.model
    left, right = st.columns(2, gap="large")
    with right:
        doubtful = study.target.least_confident(_OFFERED_ROWS, model).id.tolist()
        names = " or ".join(["id", *map(literal, study.target.rows.key_names)])
        label = f"A row, least confident first; or type its {names}"
        offered = study.target.rows.with_own_id(doubtful)
        if row_id := st.selectbox(label, offered, accept_new_options=True):
            _one_row(study, model, row_id)
    with left:
        voters = model.members if isinstance(model, Ensemble) else [model]
        if not all(member.has_model for member in voters):
            st.info("Your own models are not stored, so what they rely on cannot be measured.")
            return
        key, signature = session.own_key("reliance"), [study.target.revision, export.choice]
        if st.session_state.get(key, [None])[0] != signature:
            with st.spinner("Shuffling each column"):
                st.session_state[key] = signature, study.reliance(model)
        st.markdown(literal(describe_reliance(st.session_state[key][1])))
        chart(reliance_figure(st.session_state[key][1]), "reliance")
