"""Labels that go out and come back in a sheet, and all that were given."""

from functools import partial

import streamlit as st

from da_core.study.review import Questions
from da_core.study.study import Study
from da_core.support.text import counted
from da_core.writers.tables import table_bytes
from pages.ui.review.asking import content_html
from pages.ui.shared import session
from pages.ui.shared.widgets import action, csv_button, literal, synced, table, table_button, tell

_SHOWN = 6


def _import(study: Study, key: str, new_class: str) -> None:
    if st.session_state[key] is not None:
        before, typed = study.added_labels, st.session_state.get(new_class, "").split(",")
        study.reviewing.answer(
            st.session_state[key], [name.strip() for name in typed if name.strip()]
        )
        tell(
            f"{counted(len(study.added_labels.items() - before.items()), 'label')} added or "
            "changed."
        )


def _sheet_file(study: Study, ids: list[str], suffix: str) -> bytes:
    return table_bytes(study.sheet(ids), suffix, study.rows.pictures(study.rows.of_ids(ids)))


def sheet(study: Study, questions: Questions) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        ids = list(questions.ids)
        st.markdown(f"**{counted(len(ids), 'row')}** to label elsewhere. {questions.reason}")
        st.caption(
            "Fill in the label column for as many as you like; a row left blank is skipped. The "
            "Excel file shows pictures too."
        )
        with st.container(horizontal=True):
            for title, suffix in (("CSV", "csv"), ("Excel", "xlsx")):
                table_button(
                    f"{title} sheet",
                    partial(_sheet_file, study, ids, suffix),
                    f"{study.task.target}-to-label.{suffix}",
                    disabled=not ids,
                )
    with right:
        key, new_class = session.own_key("imported labels"), session.own_key("new class")
        take = action(_import, study, key, new_class)
        st.file_uploader(
            "The filled-in sheet, or any table with `id` and `label`", key=key, on_change=take
        )
        if st.session_state.get(key) is not None:
            st.text_input(
                "New class",
                key=new_class,
                on_change=take,
                placeholder="To confirm one that looks misspelt",
            )


def _change(study: Study, row_id: str, key: str) -> None:
    # Escape empties the box too, so only the button clears a label.
    if label := st.session_state[key]:
        study.add_labels({row_id: label}, new_classes=[label])


def _editable(study: Study, ids: list[str]) -> None:
    for row_id, row in zip(ids, study.rows.of_ids(ids), strict=True):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.text(row_id, width=110)
            st.html(content_html(study, row, 56, 8))
            label, classes = study.added_labels[row_id], list(study.task.classes)
            key = synced(f"label {study.setup_id} {row_id}", label)
            st.selectbox(
                f"Label of {literal(row_id)}",
                classes,
                classes.index(label) if label in classes else None,
                key=key,
                on_change=action(_change, study, row_id, key),
                accept_new_options=True,
                label_visibility="collapsed",
                width=230,
            )
            st.button(
                "Clear",
                f"clear {key}",
                on_click=action(study.remove_labels, [row_id]),
                type="tertiary",
            )


def given(study: Study, _: Questions) -> None:
    labels = study.labels.table()
    if labels.empty:
        st.info("The labels that you give are listed here, to change or clear.")
        return
    used, aside = labels.id[labels.in_use].tolist()[::-1], labels[~labels.in_use]
    with st.container(horizontal=True):
        hint = f"{counted(len(used), 'label')}; the latest are shown. Find others by id."
        wanted = st.multiselect("Find by id", used, placeholder=hint, label_visibility="collapsed")
        csv_button("Download your labels", labels.copy, f"{study.task.target}-labels")
    _editable(study, wanted or used[:_SHOWN])
    if len(aside):
        st.markdown(f"**{counted(len(aside), 'label')} kept aside**, matching no row of this data")
        table(aside[["id", "label"]], 4)
        with st.container(horizontal=True):
            again = dict(zip(aside.id, aside.label, strict=True))
            st.button(
                "The ids are right: use them",
                on_click=action(study.add_labels, again, new_classes=list(again.values())),
            )
            st.button("Discard them", on_click=action(study.labels.discard_aside))
