"""Labels that go out and come back in a sheet, and all that were given."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from da_core import Questions, Target
from da_core.report.downloads import sheet_file
from da_core.report.words import counted
from pages.ui.review.acting import Attempt, answering
from pages.ui.review.asking import content_html
from pages.ui.shared import session
from pages.ui.shared.controls import bound
from pages.ui.shared.findings import show_findings
from pages.ui.shared.widgets import action, csv_button, literal, table, table_button, tell

_SHOWN = 6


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
            before = target.added_labels
            reading = target.reviewing.answer(files, confirmed)
            for finding in (
                own for own in reading.findings if own.kind != "new-class" or not reading.unknown
            ):
                tell(finding.message)
            changed = target.added_labels.items() - before.items()
            tell(f"{counted(len(changed), 'label')} added or changed.")
            if reading.unknown:
                raise reading.unknown[0]

    return attempt


def _sheet_buttons(target: Target, ids: list[str], name: str) -> None:
    for title, suffix in (("CSV", "csv"), ("Excel", "xlsx")):
        table_button(
            f"{title} sheet",
            partial(sheet_file, target, ids, suffix),
            f"{target.name}-{name}.{suffix}",
            disabled=not ids,
        )


def sheet(target: Target, questions: Questions) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        ids = list(questions.ids)
        st.markdown(f"**{counted(len(ids), 'row')}** to label elsewhere. {questions.reason}")
        st.caption(
            "Fill in the label column for as many as you like. Type ? to skip a row; one left "
            "blank is asked again. Keep the column row_key. The Excel file shows pictures too."
        )
        with st.container(horizontal=True):
            _sheet_buttons(target, ids, "to-label")
    right.file_uploader(
        "Filled-in sheets, or any table with `id` and `label`",
        accept_multiple_files=True,
        key=_uploader_key(),
        on_change=answering(target, _import(target, _uploader_key())),
    )


def skipped(target: Target, _: Questions) -> None:
    review = target.reviewing
    if not (ids := review.skipped):
        st.info("The rows that you skip are listed here, to answer later.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{counted(len(ids), 'row')}** skipped", width="content")
        st.button("Ask me again", type="primary", on_click=action(_ask_again, target, ids))
        _sheet_buttons(target, ids, "skipped")
    table(target.rows.table(target.rows.of_ids(ids), 12).drop(columns=["domain", "label"]))


def _ask_again(target: Target, ids: list[str]) -> None:
    target.reviewing.ask_about(ids)
    st.session_state["review tab"] = "One at a time"


def _change(target: Target, row_id: str, text: str | None) -> None:
    if text:  # Escape empties the box too, so only the button clears a label
        answering(target, lambda new: target.labels.add({row_id: text}, new))()


def _editable(target: Target, ids: list[str]) -> None:
    for row_id, row in zip(ids, target.rows.of_ids(ids), strict=True):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.text(row_id, width=110)
            st.html(content_html(target, row, 56, 8))
            label, classes = target.added_labels[row_id], list(target.task.classes)
            st.selectbox(
                f"Label of {literal(row_id)}",
                classes,
                classes.index(label) if label in classes else None,
                **bound(
                    f"label {target.setup_id} {row_id}", label, partial(_change, target, row_id)
                ),
                accept_new_options=True,
                label_visibility="collapsed",
                width=230,
            )
            st.button(
                "Clear",
                f"clear {row_id}",
                on_click=action(target.labels.remove, [row_id]),
                type="tertiary",
            )


def given(target: Target, _: Questions) -> None:
    labels = target.labels.table()
    show_findings(finding for finding in target.labels.findings if not finding.is_warning)
    if labels.empty:
        st.info("The labels that you give are listed here, to change or clear.")
        return
    used, aside = labels.id[labels.in_use].tolist()[::-1], labels[~labels.in_use]
    with st.container(horizontal=True):
        hint = f"{counted(len(used), 'label')}; the latest are shown. Find others by id."
        wanted = st.multiselect("Find by id", used, placeholder=hint, label_visibility="collapsed")
        csv_button("Download your labels", labels.copy, f"{target.name}-labels")
    _editable(target, wanted or used[:_SHOWN])
    if len(aside):
        st.markdown(f"**{counted(len(aside), 'label')} kept aside**, matching no row of this data")
        table(aside[["id", "label"]], 4)
        with st.container(horizontal=True):
            again = dict(zip(aside.id, aside.label, strict=True))
            st.button(
                "The ids are right: use them",
                on_click=action(target.labels.add, again, list(again.values())),
            )
            st.button("Discard them", on_click=action(target.labels.discard_aside))
