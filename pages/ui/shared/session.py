"""Which study this tab has open. Everything worth keeping lives in the study."""

import threading
from contextlib import suppress

import streamlit as st

from da_core.study.library import Library
from da_core.study.study import Study
from da_core.support.errors import StudyError
from pages.ui.shared import access
from pages.ui.shared.widgets import stop_with

_STUDY = "open study"
_first_visit = threading.Lock()


def library() -> Library:
    return Library.of(access.visitor())


def study_id() -> str:
    """The URL's study at first. A tab keeps to it, even if it is deleted elsewhere."""
    if _STUDY not in st.session_state:
        with _first_visit:
            st.session_state[_STUDY] = st.query_params.get("study") or library().last_opened()
    return str(st.session_state[_STUDY])


def show_in_url() -> None:
    if st.query_params.get("study") != study_id():
        st.query_params["study"] = study_id()


def switch_to(new_id: str) -> None:
    st.session_state[_STUDY] = new_id
    st.query_params.clear()
    with suppress(StudyError):  # a read-only library can still be browsed
        library().remember(new_id)


def own_key(name: str) -> str:
    """A key for what must not follow the user into another study."""
    return f"{name} of {study_id()}"


def ask_to_label(study: Study, ids: list[str]) -> None:
    """Go to the labelling, with these rows."""
    study.reviewing.ask_about(study.rows.with_own_id(ids[:: max(1, len(ids) // 6)][:6]))
    st.switch_page("pages/review.py")


def current_study() -> Study:
    study = library().open(study_id())
    study.allowed_encoders = access.allowed_encoders()
    return study


def study_with_data() -> Study:
    study = current_study()
    if not study.has_data:
        stop_with("This study has no data yet.", "data", "Load data")
    return study


def study_with_members() -> Study:
    study = study_with_data()
    if not study.members:
        stop_with("Nothing is trained for this setup yet.", "train", "Train models")
    return study
