"""Answering: one row at a time by keyboard, or many alike rows at once."""

import html

import numpy as np
import streamlit as st

from da_core.report.gallery import gallery_html
from da_core.study.review import Questions
from da_core.study.study import Study
from da_core.support.text import counted
from pages.ui.shared.widgets import action, literal

_MOST_KEYS, _SIMILAR_ROWS, _GRID_ROWS, _MOST_COLUMNS = 10, 4, 18, 120


def _shown(cell: str | float) -> str:
    if isinstance(cell, str):
        return cell or "–"
    return "–" if np.isnan(cell) else f"{cell:.8g}"


def _cells_html(study: Study, row: int, most: int) -> str:
    """Texts in full, then the other columns by name."""
    schema = study.dataset.schema
    texts = [cells[0] for cells in study.rows.texts(np.array([row])).values()]
    parts = [
        f'<p style="white-space:pre-wrap;margin:0 0 .5em">{html.escape(text)}</p>' for text in texts
    ]
    if study.rows.picture_shape is None:
        shown = {schema.titles[name] for name in (*schema.texts, *schema.pictures)}
        cells = study.rows.columns(np.array([row]), most).iloc[0]
        pairs = "".join(
            '<div style="break-inside:avoid;overflow-wrap:anywhere">'
            f'<span style="opacity:.6">{html.escape(name)}</span> '
            f"<b>{html.escape(_shown(value))}</b></div>"
            for name, value in cells.items()
            if name not in shown
        )
        parts.append(f'<div style="columns:12em;font-size:.9em">{pairs}</div>')
    return "".join(parts)


def content_html(
    study: Study, row: int, side: int, most: int = _MOST_COLUMNS, size: str = "1em"
) -> str:
    pictures = study.rows.pictures(np.array([row]))
    picture = "" if pictures is None else gallery_html(pictures, [""], side)
    return f'<div style="font-size:{size}">{picture}{_cells_html(study, row, most)}</div>'


def _probabilities(study: Study, rows: np.ndarray) -> np.ndarray | None:
    ensemble = study.ticks.ensemble
    return None if ensemble is None else ensemble.probabilities[rows - len(ensemble.task.labels)]


def _is_idle(questions: Questions) -> bool:
    if not questions.ids and questions.status != "met":
        st.info(
            "The models are training; the next rows follow."
            if questions.status == "training"
            else "Nothing is being asked. Choose a goal, or more labels to give."
        )
    return not questions.ids


def _searched(study: Study, row_id: str, key: str) -> None:
    if label := st.session_state[key]:
        study.reviewing.answer({row_id: label}, [label])


def _class_keys(study: Study, row_id: str, probabilities: np.ndarray | None) -> None:
    classes = study.task.classes
    order = np.arange(len(classes))
    if probabilities is not None and len(classes) > _MOST_KEYS:  # few classes keep their keys
        order = np.argsort(-probabilities, kind="stable")
    are_digits = all(len(name) == 1 and name.isdigit() for name in classes)
    with st.container(horizontal=True):
        for place, label in enumerate(order[:_MOST_KEYS]):
            is_likeliest = probabilities is not None and label == probabilities.argmax()
            st.button(
                f"Class {classes[label]}" if are_digits else literal(classes[label]),
                f"answer {row_id} {label}",
                on_click=action(study.reviewing.answer, {row_id: classes[label]}),
                type="primary" if is_likeliest else "secondary",
                shortcut=classes[label] if are_digits else str((place + 1) % 10),
            )


def one_row(study: Study, questions: Questions) -> None:
    review = study.reviewing
    if _is_idle(questions):
        if review.state.answered:
            st.button(
                "Undo the last answer", on_click=action(review.undo), shortcut="u", type="tertiary"
            )
        return
    row_id, rows = questions.ids[0], study.rows.of_ids(list(questions.ids[:1]))
    probabilities = None if questions.hides_prediction else _probabilities(study, rows)
    left = (
        "The models are retraining meanwhile."
        if questions.status == "training"
        else f"{len(questions.ids):,} left in this step."
    )
    st.caption(f"Id {literal(row_id)} · {questions.reason} {left}")
    _class_keys(study, row_id, None if probabilities is None else probabilities[0])
    with st.container(horizontal=True, vertical_alignment="center"):
        key = f"searched {row_id}"
        st.selectbox(
            "Search the classes",
            study.task.classes,
            None,
            key=key,
            on_change=action(_searched, study, row_id, key),
            placeholder="Search, or type a new class",
            accept_new_options=True,
            label_visibility="collapsed",
            width=260,
        )
        st.button(
            "Skip",
            f"skip {row_id}",
            on_click=action(review.skip, [row_id]),
            shortcut="s",
            type="tertiary",
        )
        st.button(
            "Undo", f"undo {row_id}", on_click=action(review.undo), shortcut="u", type="tertiary"
        )
    this, similar = st.columns([3, 2], gap="large")
    this.container(border=True).html(content_html(study, rows[0], 280, size="1.25em"))
    if not questions.hides_prediction:
        task = study.task
        cards = [
            f"<div><b>{html.escape(task.classes[task.labels[row]])}</b>"
            f"{content_html(study, row, 96, 6, '.9em')}</div>"
            for row in study.rows.nearest_labelled(rows[0], _SIMILAR_ROWS)
        ]
        similar.caption("Similar rows that have a label")
        similar.html(f'<div style="display:flex;flex-wrap:wrap;gap:12px">{"".join(cards)}</div>')


def _confirm(study: Study, label: str, ids: list[str]) -> None:
    study.reviewing.answer({i: label for i in ids if st.session_state[f"in grid {i}"]})


def grid(study: Study, questions: Questions) -> None:
    if _is_idle(questions):
        return
    rows = study.rows.of_ids(list(questions.ids))
    if questions.hides_prediction or (probabilities := _probabilities(study, rows)) is None:
        st.info(
            "The rows of this step are answered without their predictions, so one at a time or "
            "in a sheet."
        )
        return
    predicted, classes = probabilities.argmax(axis=1), study.task.classes
    counts = np.bincount(predicted, minlength=len(classes))
    label = int(counts.argmax())
    chosen = np.flatnonzero(predicted == label)
    chosen = chosen[np.argsort(-probabilities[chosen, label], kind="stable")][:_GRID_ROWS]
    ids = [questions.ids[place] for place in chosen.tolist()]
    width = 120 if study.rows.pictures(rows[:1]) else 320
    with st.form("grid", border=False):
        with st.container(horizontal=True, vertical_alignment="center"):
            confirm = action(_confirm, study, classes[label], ids)
            st.form_submit_button(
                f"The ticked ones are {literal(classes[label])}", on_click=confirm, type="primary"
            )
            st.caption(
                f"{counted(len(ids), 'row')} with that prediction. Untick any that is something "
                "else: the guarantee takes your word."
            )
        with st.container(horizontal=True):
            for row_id, row in zip(ids, rows[chosen], strict=True):
                with st.container(border=True, width=width, gap=None):
                    st.html(content_html(study, row, 88, 8))
                    st.checkbox(literal(classes[label]), True, f"in grid {row_id}")
