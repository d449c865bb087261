import streamlit as st

from pages.ui import session, shift_map, shift_measures
from pages.ui.widgets import heading, show_tabs

heading("Shift", "How do my domains differ?")
_, results = session.study_with_data()
st.markdown(shift_measures.answer(results))

views = {
    "Map": shift_map.show,
    "Distances": shift_measures.distances,
    "Classes and features": shift_measures.classes_and_features,
    "Which sources help": shift_measures.sources,
}
show_tabs("shift tab", views, results)
