"""Which study this tab has open. Everything worth keeping lives in the study."""

import threading
from contextlib import suppress

import streamlit as st

from da_core.errors import StudyError
from da_core.methods.member import Member
from da_core.study.library import Library
from da_core.study.results import Results
from da_core.study.study import Study
from pages.ui import access
from pages.ui.widgets import stop_with

_STUDY = "open study"
_first_visit = threading.Lock()


def library() -> Library:
    return Library.of(access.visitor())


def study_id() -> str:
    if st.session_state.get(_STUDY) not in library().names():
        with _first_visit:
            st.session_state[_STUDY] = library().last_opened()
    return str(st.session_state[_STUDY])


def switch_to(new_id: str) -> None:
    st.session_state[_STUDY] = new_id
    with suppress(StudyError):  # a read-only library can still be browsed
        library().remember(new_id)


def current_study() -> Study:
    return Study.open(library().path / study_id())


def has_data(study: Study) -> bool:
    return study._setup_key is not None


def results_of(study: Study) -> Results:
    return study._results


def study_with_data() -> tuple[Study, Results]:
    study = current_study()
    if not has_data(study):
        stop_with("This study has no data yet.", "data", "Load data")
    return study, results_of(study)


def trained_members(results: Results) -> dict[str, Member]:
    members = results.members()
    if not members:
        stop_with("Nothing is trained for this setup yet.", "train", "Train models")
    return members
