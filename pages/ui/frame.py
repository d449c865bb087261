"""What surrounds every page: the sidebar, and errors as plain messages."""

from contextlib import suppress
from typing import Any

import streamlit as st

from da_core.errors import ShiftLabError
from da_core.files import ASSETS
from da_core.study.folder import MAX_NAME, checked_name
from da_core.text import counted
from pages.ui import access, job, session
from pages.ui.server import explain
from pages.ui.widgets import action, literal, show_messages, synced

# The theme has no setting for these margins, and a laptop's screen needs the room.
_STYLE = """<style>
.stMainBlockContainer { padding: 2.4rem 2.5rem 3rem }
.stAppHeader { height: 2.3rem; min-height: 2.3rem }
</style>"""


def _create() -> None:
    session.switch_to(session.library().create(st.session_state["new study"] or "Untitled"))
    st.session_state["new study"] = ""


def _import(key: str) -> None:
    if (file := st.session_state[key]) is not None:
        st.session_state["imports"] = st.session_state.get("imports", 0) + 1
        session.switch_to(session.library().add(file))


def _rename(key: str) -> None:
    session.current_study()._folder.update(name=checked_name(st.session_state[key]))


def _manage_studies(current: str, name: str) -> None:
    new, this, imported, delete = st.tabs(["New", "Rename", "Import", "Delete"], width=340)
    with new, st.form("create study", border=False):
        st.text_input("Name of a new study", key="new study", max_chars=MAX_NAME)
        st.form_submit_button("Create", icon=":material/add:", on_click=action(_create))
    with this:
        key = synced("study name", name)
        st.text_input(
            "This study's name", key=key, max_chars=MAX_NAME, on_change=action(_rename, key)
        )
        if not access.is_shared():
            st.caption("Its folder, for `--study`:")
            st.code(str(session.library().path / current), None, wrap_lines=True)
    key = f"import {st.session_state.get('imports', 0)}"
    imported.file_uploader("An exported study", "zip", key=key, on_change=action(_import, key))
    with delete:
        is_sure = st.checkbox(
            f"Delete {literal(name)} and all its members", key=f"delete {current}"
        )
        remove = action(session.library().delete, current)
        st.button("Delete study", icon=":material/delete:", disabled=not is_sure, on_click=remove)


def _sidebar() -> None:
    current, names = session.study_id(), session.library().names()
    titles = list(names.values())
    repeats = {i: titles[:place].count(name) for place, (i, name) in enumerate(names.items())}
    shown = {i: f"({n + 1}) {names[i]}" if n else names[i] for i, n in repeats.items()}
    st.selectbox(
        "Study",
        shown,
        format_func=shown.__getitem__,
        key=synced("study", current),
        on_change=lambda: session.switch_to(st.session_state["study"]),
    )
    menu = st.popover("Manage studies", width="stretch", key=f"menu {current}", on_change="rerun")
    if menu.open:
        with menu:
            _manage_studies(current, names[current])
    study = session.current_study()
    if session.has_data(study):
        task = study.task
        facts = counted(len(task.sources), "source"), counted(len(study.members), "member")
        st.markdown(f"Target: **{literal(task.target)}**  \n:gray[{' · '.join(facts)}]")
        job.sidebar_status(study)


def show(page: Any) -> None:
    title = "ShiftLab" if page.title == "ShiftLab" else f"{page.title} · ShiftLab"
    st.set_page_config(title, str(ASSETS / "icon.svg"), "wide", initial_sidebar_state=232)
    st.logo(str(ASSETS / "logo.svg"), size="large", icon_image=str(ASSETS / "icon.svg"))
    st.html(_STYLE)
    show_messages()
    # The page meets the same trouble as the sidebar, and has the room to explain it.
    with suppress(ShiftLabError), st.sidebar:
        _sidebar()
    try:
        page.run()
    except ShiftLabError as error:
        explain(error)
