"""A row as it is asked about, and answering many rows at once."""

import html

import numpy as np
import streamlit as st

from da_core import InputError, Questions, Target
from da_core.report.gallery import gallery_html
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


def explain_idleness(questions: Questions) -> None:
    if not questions.ids and questions.status in ("spent", "waiting"):
        st.info(
            questions.reason or "Nothing is being asked. Choose a goal, or more labels to give."
        )


def _mark_ticked(target: Target, keys: dict[str, str]) -> None:
    if (label := st.session_state["grid class"]) is None:
        raise InputError("Choose the class that the ticked rows are of.")
    target.reviewing.mark([i for i, key in keys.items() if st.session_state.get(key)], label)


def grid(target: Target, questions: Questions) -> None:
    explain_idleness(questions)
    if not (ids := list(questions.ids[:_GRID_ROWS])):
        return
    rows, keys = (
        target.rows.of_ids(ids),
        {i: f"in grid {target.reviewing.answered} {i}" for i in ids},
    )
    width = 120 if target.rows.pictures(rows[:1]) else 320
    with st.form("grid", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.selectbox(
                "Tick the rows that are", target.task.classes, None, key="grid class", width=260
            )
            st.form_submit_button(
                "Save the ticked ones",
                on_click=doing(target, _mark_ticked, target, keys),
                type="primary",
            )
        with st.container(horizontal=True):
            for row_id, row in zip(ids, rows, strict=True):
                with st.container(border=True, width=width, gap=None):
                    st.html(content_html(target, row, 88, 8))
                    st.checkbox(literal(row_id), key=keys[row_id])
