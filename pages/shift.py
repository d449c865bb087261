import streamlit as st

from pages.ui.shared import session
from pages.ui.shared.widgets import heading, show_tabs
from pages.ui.shift import measures, rows_map

heading("Shift", "How do my domains differ?")
study = session.study_with_data()
st.markdown(measures.answer(study))

views = {
    "Map": rows_map.show,
    "Distances": measures.distances,
    "Classes and features": measures.classes_and_features,
    "Which sources help": measures.sources,
}
show_tabs("shift tab", views, study)
