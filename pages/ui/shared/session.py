"""Which study this tab has open. Everything worth keeping lives in the study."""

import threading
from contextlib import suppress

import streamlit as st

from da_core.study.library import Library
from da_core.study.study import Study
from da_core.support.errors import StudyError
from da_core.support.text import MAX_NAME
from pages.ui.shared import access
from pages.ui.shared.widgets import stop_with

_STUDY, _PERSON = "open study", "person"
_first_visit = threading.Lock()


def library() -> Library:
    return Library.of(access.visitor())


def study_id() -> str:
    """The URL's study at first. A tab keeps to it, even if it is deleted elsewhere."""
    if _STUDY not in st.session_state:
        with _first_visit:
            st.session_state[_STUDY] = st.query_params.get("study") or library().last_opened()
    return str(st.session_state[_STUDY])


def person() -> str:
    """The name that this tab answers under, or ''. The URL keeps it over a reload."""
    return str(st.session_state.setdefault(_PERSON, st.query_params.get("by", "")[:MAX_NAME]))


def set_person(name: str) -> None:
    st.session_state[_PERSON] = name
    st.query_params.pop("by", None)


def show_in_url() -> None:
    for key, value in (("study", study_id()), ("by", person())):
        if st.query_params.get(key, "") != value:
            st.query_params[key] = value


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
    study.allowed_encoders, study.by = access.allowed_encoders(), person()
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
