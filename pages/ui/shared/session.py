"""Which study and target this tab has open. Everything worth keeping lives in the study."""

import threading
from contextlib import suppress

import streamlit as st

from da_core import Library, Study, StudyError, Target
from da_core.report.words import MAX_NAME, guest_name
from pages.ui.shared import access, hands
from pages.ui.shared.widgets import stop_with

_STUDY, _TARGET, _PERSON = "open study", "shown target", "person"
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
    return str(
        st.session_state.setdefault(_PERSON, st.query_params.get("by", "").strip()[:MAX_NAME])
    )


def reviewer() -> str:
    """Each browser is a reviewer of its own, named or not."""
    return person() or guest_name(access.browser())


def set_person(name: str) -> None:
    st.session_state[_PERSON] = name
    st.query_params.pop("by", None)


def show_in_url(**values: str) -> None:
    """So that a reload comes back to them."""
    for key, value in values.items():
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


def ask_to_label(target: Target, ids: list[str]) -> None:
    """Go to the labelling, with these rows."""
    target.reviewing.ask_about(target.rows.with_own_id(ids[:: max(1, len(ids) // 10)][:10]))
    go_to_questions(target)


def go_to_questions(target: Target) -> None:
    """The user has asked for other rows than those that were last on show."""
    hands.put_down(target)
    choose_target(target.name)
    st.switch_page("pages/review.py")


def choose_target(name: str) -> None:
    """For this tab alone: the study is not changed."""
    st.session_state[own_key(_TARGET)] = name


def follow(study: Study) -> None:
    """Show the target that a change to `study` has led to."""
    choose_target(study.target.name)


def current_study() -> Study:
    """As it stands for this tab's target: at first the URL's, or else the study's current one."""
    study = library().open(study_id(), by=reviewer(), allowed_encoders=access.allowed_encoders())
    if not (targets := study.targets):
        return study
    if (
        name := st.session_state.get(own_key(_TARGET), st.query_params.get("target"))
    ) not in targets:
        name = study.target.name
    choose_target(name)
    return study.for_target(name)


def study_with_data() -> Study:
    study = current_study()
    if not study.targets:
        stop_with("This study has no data yet.", "data", "Load data")
    return study


def study_with_members() -> Study:
    study = study_with_data()
    if not study.members:
        stop_with("Nothing is trained for this setup yet.", "train", "Train models")
    return study
