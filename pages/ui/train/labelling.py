"""Labelling the rows that teach the most. Each answer is saved at once."""

from typing import Any

import numpy as np
import streamlit as st

from da_core.report.gallery import gallery_html
from da_core.study.study import Study
from da_core.text import counted
from pages.ui.shared import job, session
from pages.ui.shared.widgets import action, choice, csv_button, literal, synced, table, tell

_ROWS, _SHEET_ROWS = 6, 100


def _answer(study: Study, row_id: str, key: str) -> None:
    # Escape empties the box too, so only the button clears a label.
    if label := st.session_state[key]:
        study.add_labels({row_id: label}, new_classes=[label])


def _show_rows(study: Study, ids: list[str]) -> None:
    found, given = study.rows.of_ids(ids), study.added_labels
    pictures, cells = study.rows.pictures(found), study.rows.columns(found, 8)
    for place, row_id in enumerate(ids):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            if pictures is not None:
                st.html(
                    gallery_html(
                        [pictures[place]], [""], 96 if study.dataset.schema.pictures else 40
                    ),
                    width="content",
                )
                st.text(f"Id {row_id}", width="stretch")
            elif texts := study.rows.texts(found[place : place + 1]):
                st.text("\n".join(cells[0] for cells in texts.values()), width="stretch")
            else:
                values = [f"{name} {value}" for name, value in cells.iloc[place].dropna().items()]
                st.caption(literal(" · ".join([f"Id {row_id}", *values])), width="stretch")
            key = synced(f"label {study.setup_id} {row_id}", given.get(row_id))
            st.selectbox(
                f"Label of {literal(row_id)}",
                study.task.classes,
                None,
                key=key,
                on_change=action(_answer, study, row_id, key),
                placeholder="Choose, or type a new class",
                accept_new_options=True,
                label_visibility="collapsed",
                width=230,
            )
            clear = action(study.remove_labels, [row_id])
            st.button(
                "Clear",
                f"clear {key}",
                on_click=clear,
                type="tertiary",
                disabled=row_id not in given,
            )


def _suggested(study: Study) -> None:
    if study.ticks.ensemble is None:
        st.info("This needs an ensemble to find the doubtful rows. Train or tick some members.")
        return
    # The list stays while it is being filled in.
    key = f"rows to label {study.setup_id}"
    if key not in st.session_state:
        st.session_state[key] = study.rows_to_label(_ROWS).id.tolist()
    _show_rows(study, study.rows.with_own_id(st.session_state[key]))
    st.button("Next rows", on_click=lambda: st.session_state.pop(key, None))


def _given(study: Study) -> None:
    labels = study.labels.table()
    if labels.empty:
        st.info("The labels that you give are listed here, to change or clear.")
        return
    used, aside = labels[labels.in_use][::-1], labels[~labels.in_use]
    if len(used):
        names = dict(zip(used.id, used.label, strict=True))
        wanted = st.multiselect(
            "Find by id",
            list(names),
            placeholder=f"The latest {min(_ROWS, len(used))} are shown",
            label_visibility="collapsed",
        )
        _show_rows(study, wanted or list(names)[:_ROWS])
    if len(aside):
        st.markdown(f"**{counted(len(aside), 'label')} kept aside**, matching no row of this data")
        table(aside[["id", "label"]], 4)
        again: dict[str, Any] = dict(zip(aside.id, aside.label, strict=True))
        with st.container(horizontal=True):
            use = action(study.add_labels, again, new_classes=list(np.unique(aside.label)))
            st.button("The ids are right: use them", on_click=use)
            st.button("Discard them", on_click=action(study.labels.discard_aside))
    csv_button("Download your labels", labels.copy, f"{study.task.target}-labels", type="tertiary")


def _import(study: Study, key: str, new_class: str) -> None:
    if st.session_state[key] is not None:
        before = study.added_labels
        typed = st.session_state[new_class].split(",")
        after = study.add_labels(
            st.session_state[key], new_classes=[n.strip() for n in typed]
        ).added_labels
        tell(f"{counted(len(after.items() - before.items()), 'label')} added or changed.")


def show(study: Study) -> None:
    left, right = st.columns([3, 2], gap="large")
    with right:
        view = choice(
            "Show", ("Suggested rows", "Your labels"), "labels view", label_visibility="collapsed"
        )
        st.caption(
            f"**{counted(len(study.added_labels), 'label')}** saved. The suggested rows are in "
            "doubt and resemble many others in doubt. They are not a random sample, so their "
            "labels train the models but are left out of the estimated accuracy."
        )
        if study.needs_retraining:
            job.retrain_button(study, "after labelling")
        if study.ticks.ensemble is not None:
            label = f"Download {_SHEET_ROWS} rows to label elsewhere"
            csv_button(label, lambda: study.rows_to_label(_SHEET_ROWS), "rows-to-label")
        key, new_class = session.own_key("imported labels"), session.own_key("new class")
        take = action(_import, study, key, new_class)
        st.file_uploader("Import labels (columns `id` and `label`)", key=key, on_change=take)
        if st.session_state.get(key) is not None or st.session_state.get(new_class):
            st.text_input("New class", key=new_class, on_change=take, placeholder="To confirm one")
        else:
            st.session_state[new_class] = ""
    with left:
        (_suggested if view == "Suggested rows" else _given)(study)
