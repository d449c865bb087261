"""A set of rows, as the user knows them: their pictures and their own columns."""

import base64
import html

import numpy as np
import pandas as pd
import streamlit as st

from da_core.report.data import side_by_side
from da_core.study.study import Study
from da_core.text import counted
from pages.ui.shared.widgets import table

_MOST_PICTURES, _MOST_ROWS, _COLUMNS = 60, 1_000, 30


def picture_urls(pictures: list[bytes]) -> list[str]:
    return [f"data:image/png;base64,{base64.b64encode(picture).decode()}" for picture in pictures]


def gallery_html(pictures: list[bytes], captions: list[str], side: int) -> str:
    figures = "".join(
        f'<figure style="margin:0;width:{side}px;font-size:11px;text-align:center;overflow:hidden">'
        f'<img src="{url}" alt="" style="width:{side}px;display:block;border-radius:3px;'
        f'image-rendering:pixelated">{html.escape(caption)}</figure>'
        for url, caption in zip(picture_urls(pictures), captions, strict=True)
    )
    return f'<div style="display:flex;flex-wrap:wrap;gap:4px">{figures}</div>'


def show_rows(study: Study, rows: np.ndarray, what: str, taken_as: list[str] | None = None) -> None:
    task, shown = study.task, rows[:_MOST_ROWS]
    st.markdown(f"**{counted(len(rows), 'row')}** {what}")
    domains = [task.domain_names[domain] for domain in task.domains[shown]]
    spread = np.unique(np.linspace(0, len(rows) - 1, _MOST_PICTURES).astype(int))
    if (pictures := study.rows.pictures(rows[spread])) is not None:
        captions = [
            taken_as[i] if taken_as else task.domain_names[task.domains[rows[i]]] for i in spread
        ]
        st.html(gallery_html(pictures, captions, 48))
    labels = [task.classes[task.labels[row]] if row < len(task.labels) else "" for row in shown]
    facts = pd.DataFrame({"Domain": domains, "Id": task.ids[shown], "Label": labels})
    if taken_as:
        facts["Taken as"] = taken_as[:_MOST_ROWS]
    if pictures is None:
        facts = side_by_side(facts, study.rows.columns(shown, _COLUMNS))
    table(facts, 6)
