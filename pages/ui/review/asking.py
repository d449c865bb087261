"""A row as it is asked about, and answering many alike rows at once."""

import html
from collections.abc import Callable

import numpy as np
import streamlit as st

from da_core import Questions, Target
from da_core.report.gallery import gallery_html
from da_core.report.words import counted
from pages.ui.review.acting import doing
from pages.ui.shared.widgets import literal

_GRID_ROWS, _MOST_COLUMNS = 18, 120
_PARAGRAPH, _TITLE_LENGTH = "white-space:pre-wrap;margin:0 0 .5em;max-width:52em", 300


def _shown(cell: str | float) -> str:
    if isinstance(cell, str):
        return cell or "–"
    return "–" if np.isnan(cell) else f"{cell:.8g}"


def _cells_html(target: Target, row: int, most: int) -> str:
    """Texts in full, then the other columns by name."""
    schema = target.dataset.schema
    texts = [cells[0] for cells in target.rows.texts(np.array([row])).values()]
    parts, longest = [], max(map(len, texts), default=0)
    for place, text in enumerate(texts):
        style = "font-size:.85em;line-height:1.6" if len(text) > _TITLE_LENGTH else ""
        if place == 0 and len(texts) > 1 and len(text) <= _TITLE_LENGTH < longest:
            style = "font-weight:600"
        parts.append(f'<p style="{_PARAGRAPH};{style}">{html.escape(text)}</p>')
    if target.rows.picture_shape is None:
        shown = {schema.titles[name] for name in (*schema.texts, *schema.pictures)}
        cells = target.rows.columns(np.array([row]), most).iloc[0]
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
    target: Target, row: int, side: int, most: int = _MOST_COLUMNS, size: str = "1em"
) -> str:
    pictures = target.rows.pictures(np.array([row]))
    picture = "" if pictures is None else gallery_html(pictures, [""], side)
    return f'<div style="font-size:{size}">{picture}{_cells_html(target, row, most)}</div>'


def probabilities_of(target: Target, rows: np.ndarray) -> np.ndarray | None:
    ensemble = target.ticks.ensemble
    return None if ensemble is None else ensemble.probabilities[rows - len(ensemble.task.labels)]


def explain_idleness(questions: Questions) -> None:
    if not questions.ids and questions.status in ("spent", "waiting"):
        st.info(
            questions.reason or "Nothing is being asked. Choose a goal, or more labels to give."
        )


def _confirm(mark: Callable[[list[str], str], None], label: str, ids: list[str]) -> None:
    mark([i for i in ids if st.session_state[f"in grid {i}"]], label)


def grid(target: Target, questions: Questions) -> None:
    explain_idleness(questions)
    if not questions.ids:
        return
    rows = target.rows.of_ids(list(questions.ids))
    if questions.hides_prediction or (probabilities := probabilities_of(target, rows)) is None:
        st.info(
            "The rows of this step are answered without their predictions, so one at a time or "
            "in a sheet."
        )
        return
    predicted, classes = probabilities.argmax(axis=1), target.task.classes
    counts = np.bincount(predicted, minlength=len(classes))
    label = int(counts.argmax())
    chosen = np.flatnonzero(predicted == label)
    chosen = chosen[np.argsort(-probabilities[chosen, label], kind="stable")][:_GRID_ROWS]
    ids = [questions.ids[place] for place in chosen.tolist()]
    width = 120 if target.rows.pictures(rows[:1]) else 320
    with st.form("grid", border=False):
        with st.container(horizontal=True, vertical_alignment="center"):
            confirm = doing(target, _confirm, target.reviewing.mark, classes[label], ids)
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
                    st.html(content_html(target, row, 88, 8))
                    st.checkbox(literal(classes[label]), True, f"in grid {row_id}")
