"""Labels that go out and come back in a sheet."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from da_core import Questions, Target
from da_core.report.downloads import sheet_file
from da_core.report.words import counted
from pages.ui.review.acting import Attempt, answering, undo_button
from pages.ui.shared import hands, session
from pages.ui.shared.widgets import download_button, tell


def _uploader_key() -> str:
    """It changes with each sheet, which empties the uploader."""
    return session.own_key(f"sheet {st.session_state.get('sheets taken', 0)}")


def _import(target: Target, key: str) -> Attempt:
    files = list[Any]()

    def attempt(confirmed: Sequence[str]) -> None:
        if not confirmed:
            files[:] = st.session_state.get(key) or ()
            st.session_state["sheets taken"] = st.session_state.get("sheets taken", 0) + 1
        if files:
            reading = target.reviewing.answer(files, confirmed)
            for finding in (
                own for own in reading.findings if own.kind != "new-class" or not reading.unknown
            ):
                tell(finding.message)
            hands.put_down(target)
            tell(f"{counted(reading.changes, 'label')} added or changed.")
            if reading.unknown:
                raise reading.unknown[0]

    return attempt


def buttons(target: Target, ids: list[str], name: str) -> None:
    for title, suffix in (("CSV", "csv"), ("Excel", "xlsx")):
        download_button(
            f"{title} sheet",
            partial(sheet_file, target, ids, suffix),
            f"{target.name}-{name}.{suffix}",
        )


def uploader(target: Target) -> None:
    st.file_uploader(
        "Filled-in sheets, or any table with `id` and `label`",
        accept_multiple_files=True,
        key=_uploader_key(),
        on_change=answering(target, _import(target, _uploader_key())),
    )


def show(target: Target, questions: Questions) -> None:
    if ids := list(questions.ids):
        st.markdown(f"**{counted(len(ids), 'row')}** to label elsewhere. {questions.reason}")
        st.caption(
            "Fill in the label column for as many as you like. Type ? to skip a row; one left "
            "blank is asked again. Keep the column row_key. The Excel file shows pictures too."
        )
        with st.container(horizontal=True):
            buttons(target, ids, "to-label")
    uploader(target)
    undo_button(target)
