"""Labelling the rows that teach the most, then training again."""

from typing import Any

import pandas as pd
import streamlit as st

from da_core.ensemble.combine import Blend, combine
from da_core.ensemble.labelling import MOST_ROWS
from da_core.study import jobs
from da_core.study.labelling import rows_to_label
from da_core.study.recipes import DEFAULT_RECIPE, plan_recipe
from da_core.study.results import Results
from da_core.text import counted
from pages.ui import rows, session
from pages.ui.widgets import action, csv_button, tell


@st.cache_resource(max_entries=4, show_spinner="Finding the most useful rows")
def _queue(
    key: str, blend: str, count: int, _results: Results, _blend: Blend
) -> pd.DataFrame | None:
    ensemble = combine(_blend, _results.members())
    return None if ensemble is None else rows_to_label(ensemble, count)


def _add_and_train(before: Results, labels: Any) -> None:
    trained = before.members()
    after = session.results_of(session.current_study().add_labels(labels))
    if trained:
        jobs.submit(after, [member.request for member in trained.values()])
    else:
        requests, blend = plan_recipe(DEFAULT_RECIPE, after.task)
        jobs.submit(after, requests, (DEFAULT_RECIPE, blend))
    tell(f"Training again with {counted(len(after.setup.added_labels), 'added label')}.")


def _import(results: Results, key: str) -> None:
    if st.session_state[key] is not None:
        _add_and_train(results, st.session_state[key])


def _editor(results: Results, queue: pd.DataFrame) -> None:
    task, shown = results.task, queue
    config: dict[str, Any] = {
        "id": "Id",
        "prediction": "Prediction",
        "confidence": st.column_config.NumberColumn("Confidence", format="%.2f"),
        "label": st.column_config.SelectboxColumn("Your label", options=task.classes),
    }
    if (shape := rows.picture_shape(results)) is not None:
        urls = rows.picture_urls(task.unlabelled[queue.index], shape, 64)
        shown = queue.assign(picture=urls)[["picture", *queue.columns]]
        config["picture"] = st.column_config.ImageColumn("Picture")
    else:
        features = rows.feature_table(results, queue.index + len(task.labels))
        shown = queue.join(features.set_axis(queue.index))
    # The draft outlives the editor, which starts afresh when its rows or the open tab change.
    draft: dict[str, str | None] = st.session_state.setdefault(f"draft labels {results.key}", {})
    key = f"labels {results.key} {hash(tuple(queue.id))}"
    if key not in st.session_state:
        st.session_state["first labels"] = [draft.get(row_id) for row_id in queue.id]
    edited = st.data_editor(
        shown.assign(label=pd.Series(st.session_state["first labels"], queue.index, object)),
        hide_index=True,
        placeholder="Click to choose",
        column_config=config,
        disabled=[name for name in shown.columns if name != "label"],
        key=key,
    )
    draft.update(zip(edited.id, edited.label, strict=True))
    labels = {row_id: label for row_id, label in draft.items() if isinstance(label, str)}
    st.button(
        f"Add {counted(len(labels), 'label')} and train again",
        type="primary",
        disabled=not labels,
        on_click=action(_add_and_train, results, labels),
    )


def show(results: Results) -> None:
    left, right = st.columns([3, 2], gap="large")
    with right:
        st.caption(
            "These rows are in doubt and resemble many others in doubt. They are not a random "
            "sample, so their labels train the models but are left out of the estimated accuracy."
        )
        count = st.number_input("Rows to label", 1, MOST_ROWS, 10)
        blend = results.blend()
        ready = repr([blend, [key for key in blend.members if key in results.members()]])
        queue = _queue(results.key, ready, count, results, blend)
        if queue is not None:
            csv_button("Download them to label elsewhere", queue.copy, "rows-to-label")
        key = f"imported labels {results.key}"
        label = "Import labels (columns `id` and `label`) and train again"
        st.file_uploader(label, key=key, on_change=action(_import, results, key))
        if results.setup.added_labels:
            st.caption(f"{counted(len(results.setup.added_labels), 'label')} added so far.")
    with left:
        if queue is None:
            st.info("This needs an ensemble to find the doubtful rows. Train or tick some members.")
        else:
            _editor(results, queue)
