import streamlit as st

from pages.ui.shared import session
from pages.ui.shared.findings import ABOUT_SHIFT, show_warnings
from pages.ui.shared.heading import heading
from pages.ui.shared.widgets import show_tabs
from pages.ui.shift import columns, measures, rows_map

heading("Shift", "How do my domains differ?")
study = session.study_with_data()
if study.task.sources:
    st.markdown(measures.answer(study))
else:
    st.markdown("There is one domain, so there is no shift to measure. The map shows its rows.")
show_warnings(study, study.target.findings(None), ABOUT_SHIFT)

views = {
    "Map": rows_map.show,
    "Distances": measures.distances,
    "Columns": columns.columns,
    "Classes": columns.classes,
    "Which sources help": measures.sources,
}
show_tabs("shift tab", views if study.task.sources else {"Map": rows_map.show}, study)
