"""Answering: one row at a time by keyboard, or many alike rows at once."""

import html
from collections.abc import Sequence

import numpy as np
import streamlit as st

from da_core.report.gallery import gallery_html
from da_core.study.reviewing.reviewing import Questions, Reviewing
from da_core.study.study import Study
from da_core.support.text import counted
from pages.ui.review.acting import Attempt, answering, doing
from pages.ui.shared.widgets import literal

_MOST_KEYS, _SIMILAR_ROWS, _GRID_ROWS, _MOST_COLUMNS = 10, 4, 18, 120
_PARAGRAPH, _TITLE_LENGTH = "white-space:pre-wrap;margin:0 0 .5em;max-width:52em", 300


def _shown(cell: str | float) -> str:
    if isinstance(cell, str):
        return cell or "–"
    return "–" if np.isnan(cell) else f"{cell:.8g}"


def _cells_html(study: Study, row: int, most: int) -> str:
    """Texts in full, then the other columns by name."""
    schema = study.dataset.schema
    texts = [cells[0] for cells in study.rows.texts(np.array([row])).values()]
    parts, longest = [], max(map(len, texts), default=0)
    for place, text in enumerate(texts):
        style = "font-size:.85em;line-height:1.6" if len(text) > _TITLE_LENGTH else ""
        if place == 0 and len(texts) > 1 and len(text) <= _TITLE_LENGTH < longest:
            style = "font-weight:600"
        parts.append(f'<p style="{_PARAGRAPH};{style}">{html.escape(text)}</p>')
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
    if not questions.ids and questions.status in ("spent", "waiting"):
        st.info(
            questions.reason or "Nothing is being asked. Choose a goal, or more labels to give."
        )
    return not questions.ids


def _searched(study: Study, row_id: str, key: str) -> Attempt:
    review, typed = study.reviewing, list[str]()

    def attempt(confirmed: Sequence[str]) -> None:
        if not confirmed:  # by the time that a class is confirmed, the box is empty again
            typed[:], st.session_state[key] = filter(None, [st.session_state[key]]), None
        for text in typed:
            review.mark([row_id], study.labels.class_of(text, confirmed))

    return attempt


def _class_keys(study: Study, row_id: str, probabilities: np.ndarray | None) -> None:
    classes, review = study.task.classes, study.reviewing
    order = [classes.index(name) for name in study.labels.classes]
    # A few classes keep their keys, however many the user adds.
    if probabilities is not None and len(study.dataset.classes) > _MOST_KEYS:
        order = np.argsort(-probabilities, kind="stable").tolist()
    digits = {name for name in classes if len(name) == 1 and name.isdigit()}
    are_digits = bool(digits) and digits >= {*study.dataset.classes}
    with st.container(horizontal=True):
        for place, label in enumerate(order[:_MOST_KEYS]):
            own_digit = classes[label] if classes[label] in digits else None
            is_likeliest = probabilities is not None and label == probabilities.argmax()
            st.button(
                f"Class {classes[label]}"
                if are_digits and classes[label] in digits
                else literal(classes[label]),
                f"answer {row_id} {classes[label]}",
                on_click=doing(study, review.mark, [row_id], classes[label]),
                type="primary" if is_likeliest else "secondary",
                shortcut=own_digit if are_digits else str((place + 1) % 10),
            )


def one_row(study: Study, questions: Questions) -> None:
    review = study.reviewing
    if _is_idle(questions):
        if review.can_undo:
            st.button(
                "Undo the last answer",
                on_click=doing(study, review.undo, once=True),
                shortcut="u",
                type="tertiary",
            )
        return
    row_id, rows = questions.ids[0], study.rows.of_ids(list(questions.ids[:1]))
    probabilities = None if questions.hides_prediction else _probabilities(study, rows)
    left = f"{len(questions.ids):,} left in this step."
    if questions.status == "training":
        left = "The models are retraining meanwhile." if study.job.status.running else ""
    who = f"For {literal(study.by)} · " if study.by else ""
    st.caption(f"{who}Id {literal(row_id)} · {questions.reason} {left}")
    _class_keys(study, row_id, None if probabilities is None else probabilities[0])
    with st.container(horizontal=True, vertical_alignment="center"):
        key = f"searched {row_id}"
        st.selectbox(
            "Search the classes",
            study.task.classes,
            None,
            key=key,
            on_change=answering(study, _searched(study, row_id, key)),
            placeholder="Search, or type a new class",
            accept_new_options=True,
            label_visibility="collapsed",
            width=260,
        )
        st.button(
            "Skip",
            f"skip {row_id}",
            on_click=doing(study, review.mark, [row_id], None),
            shortcut="s",
            type="tertiary",
        )
        st.button(
            "Undo",
            f"undo {row_id}",
            on_click=doing(study, review.undo, once=True),
            shortcut="u",
            type="tertiary",
        )
    this, similar = st.columns([9, 1] if questions.hides_prediction else [3, 2], gap="large")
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


def _confirm(review: Reviewing, label: str, ids: list[str]) -> None:
    review.mark([i for i in ids if st.session_state[f"in grid {i}"]], label)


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
            confirm = doing(study, _confirm, study.reviewing, classes[label], ids)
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
