"""A set of rows, as the user knows them: their pictures and their own columns."""

import numpy as np
import pandas as pd
import streamlit as st

from da_core import Target, Task
from da_core.report.gallery import gallery_html
from da_core.report.words import counted
from pages.ui.shared import session
from pages.ui.shared.widgets import literal, table

_DIALOG = "rows in a dialog"
_MOST_PICTURES, _MOST_ROWS, _COLUMNS = 60, 1_000, 30


def _caption(task: Task, row: int, taken_as: str) -> str:
    label = task.classes[task.labels[row]] if row < len(task.labels) else ""
    return taken_as or f"{task.domain_names[task.domains[row]]}: {label}".removesuffix(": ")


def show_rows(
    target: Target,
    rows: np.ndarray,
    what: str,
    taken_as: list[str] | None = None,
    more: pd.DataFrame | None = None,
) -> None:
    task = target.task
    listed_rows = np.unique(np.linspace(0, len(rows) - 1, _MOST_ROWS).astype(int))[: len(rows)]
    shown = rows[listed_rows]
    st.markdown(f"**{counted(len(rows), 'row')}** {what}")
    if not len(rows):
        return
    if len(shown) < len(rows):
        st.caption(f"The table shows an even sample of {len(shown):,}.")
    domains = [task.domain_names[domain] for domain in task.domains[shown]]
    spread = np.unique(np.linspace(0, len(rows) - 1, _MOST_PICTURES).astype(int))
    pictures, texts = target.rows.pictures(rows[spread]), target.rows.texts(rows[spread])
    if (pictures is not None or texts) and len(spread) < len(rows):
        st.caption(f"These are an even sample of {len(spread)}.")
    captions = [
        _caption(task, rows[place], taken_as[place] if taken_as else "") for place in spread
    ]
    if pictures is not None:
        side = 76 if target.dataset.schema.pictures else 48
        if target.dataset.schema.pictures:
            captions = [
                f"{own} {task.ids[rows[i]].rpartition('/')[2]}"
                for own, i in zip(captions, spread, strict=True)
            ]
        with st.container(height=230 if len(spread) > 12 else "content", border=False):
            st.html(gallery_html(pictures, captions, side))
    labels = [task.classes[task.labels[row]] if row < len(task.labels) else "" for row in shown]
    facts = pd.DataFrame({"Domain": domains, "Id": task.ids[shown], "Label": labels})
    if taken_as:
        facts["Taken as"] = [taken_as[place] for place in listed_rows]
    if more is not None:
        more = more.rename(columns=lambda name: f"{name} (member)" if name in facts else name)
        facts = facts.join(more.iloc[listed_rows].reset_index(drop=True))
    if pictures is None or target.dataset.schema.pictures and target.dataset.schema.inputs[1:]:
        facts = target.rows.with_columns(facts, shown, _COLUMNS)
    if texts:
        with st.container(height=260, gap=None):
            for place, caption in enumerate(captions):
                st.caption(literal(caption))
                st.text("\n".join(cells[place][:600] for cells in texts.values()))
    table(facts, 6)


def open_dialog(rows: np.ndarray, what: str) -> None:
    """It stays open over reruns, such as when a member arrives, until it is dismissed."""
    st.session_state[session.own_key(_DIALOG)] = rows, what, session.current_study().task


def has_dialog() -> bool:
    return session.own_key(_DIALOG) in st.session_state


def show_dialog() -> None:
    key = session.own_key(_DIALOG)

    @st.dialog("Rows", width="medium", on_dismiss=lambda: st.session_state.pop(key, None))
    def dialog(target: Target, rows: np.ndarray, what: str) -> None:
        show_rows(target, rows, what)

    if key in st.session_state:
        (rows, what, task), target = st.session_state[key], session.current_study().target
        # New labels renumber the rows.
        if task.target == target.name and np.array_equal(task.ids, target.task.ids):
            dialog(target, rows, what)
