"""What surrounds every page: the sidebar, and errors as plain messages."""

from contextlib import suppress
from typing import Any

import streamlit as st

from da_core import ShiftLabError, Study
from da_core.plots.style import INK
from da_core.report.downloads import study_file
from da_core.report.hosting import ASSETS
from da_core.report.words import MAX_NAME, counted, front_end
from pages.ui.shared import access, job, rows, session
from pages.ui.shared.controls import bound, pick
from pages.ui.shared.server import explain
from pages.ui.shared.widgets import action, begin_page, download_button, literal

# The theme has no setting for these margins, and a laptop's screen needs the room. Without a GPU,
# animations take a core from the training.
_STYLE = """<style>
.stMainBlockContainer { padding: 2.4rem 2.5rem 3rem }
@media (max-width: 640px) { .stMainBlockContainer { padding-inline: 1rem } }
.stAppHeader { height: 2.3rem; min-height: 2.3rem }
[data-testid=InputInstructions], [data-testid=stStatusWidgetRunningIcon] { display: none }
[data-testid=stProgress] * { transition: none !important }
.js-plotly-plot text[style*="INK"] { fill: currentColor !important }
</style>""".replace("INK", INK)


def _create() -> None:
    name, library = st.session_state["new study"].strip(), session.library()
    current = library.names().get(session.study_id())
    # The second click of a double one finds the empty study that the first has made.
    if current is None or session.current_study().targets or name not in ("", current):
        session.switch_to(library.create(name or "Untitled"))
    st.session_state["new study"] = ""


def _import_key() -> str:
    """It changes with each import, which empties the uploader."""
    return f"import {st.session_state.get('imports', 0)}"


def _import() -> None:
    if (file := st.session_state.get(_import_key())) is not None:
        st.session_state["imports"] = st.session_state.get("imports", 0) + 1
        session.switch_to(session.library().add(file))


def _delete(study_id: str) -> None:
    session.library().delete(study_id)
    session.switch_to(session.library().last_opened())


def _manage_studies(current: str, name: str | None, title: str) -> None:
    """`title` tells the study from others of its `name`."""
    new, this, imported, delete = st.tabs(["New", "This study", "Import", "Delete"], width=340)
    with new, st.form("create study", border=False):
        st.text_input("Name of a new study", key="new study", max_chars=MAX_NAME)
        st.form_submit_button("Create", icon=":material/add:", on_click=action(_create))
    imported.file_uploader("An exported study", "zip", key=_import_key(), on_change=action(_import))
    if name is None:
        return
    path = session.library().path / current
    with this:
        rename = bound(session.own_key("name"), name, lambda new: Study.open(path).rename(new))
        st.text_input("This study's name", name, max_chars=MAX_NAME, **rename)
        if not access.is_shared():
            st.caption("Its folder, for `--study`:")
            st.code(str(path), None, wrap_lines=True)
        download_button(
            "Export it as one file",
            lambda: study_file(Study.open(path)),
            f"{name}.zip",
            help="It holds every raw row that the study has had. Export has smaller files.",
        )
    with delete:
        is_sure = st.checkbox(
            f"Delete {literal(title)} and all its members", key=f"delete {current}"
        )
        remove = action(_delete, current)
        st.button("Delete study", icon=":material/delete:", disabled=not is_sure, on_click=remove)


def _sidebar() -> None:
    current = session.study_id()
    names = session.library().names()
    titles = session.library().titles()
    session.show_in_url(study=current, by=session.person())
    if current not in titles:
        titles = {current: "(deleted)"} | titles
    pick("Study", titles, "study", current, session.switch_to)
    menu = st.popover("Manage studies", width="stretch", key=f"menu {current}", on_change="rerun")
    if menu.open:
        with menu:
            _manage_studies(current, names.get(current), titles[current])
    study = session.current_study()
    if not (targets := study.targets):
        return
    target = study.target
    if targets[1:]:
        session.show_in_url(target=target.name)
        titles = {name: name for name in targets}
        pick("Target", titles, session.own_key("target"), target.name, session.choose_target)
    else:
        st.markdown(f"Target: **{literal(target.name)}**")
    st.caption(
        f"{counted(len(target.task.sources), 'source')} · {counted(len(study.members), 'member')}"
    )
    job.sidebar_status(target)


def show(page: Any) -> None:
    title = "ShiftLab" if page.title == "ShiftLab" else f"{page.title} · ShiftLab"
    st.set_page_config(title, str(ASSETS / "icon.svg"))
    st.logo(str(ASSETS / "logo.svg"), size="large", icon_image=str(ASSETS / "icon.svg"))
    st.html(_STYLE)
    front_end.set("page")
    begin_page()
    # The page meets the same trouble as the sidebar, and has the room to explain it.
    with suppress(ShiftLabError), st.sidebar:
        _sidebar()
    try:
        job.ask_before_downloading()
        with st.container():
            rows.show_dialog()
        page.run()
    except ShiftLabError as error:
        explain(error)
