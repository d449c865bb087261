"""The top of every page: where the user is, and the one next step."""

import streamlit as st

from da_core.report.answer import Stage, stage_of
from pages.ui.shared import session
from pages.ui.shared.widgets import link

_WAY = ("Data", "Labels", "Proof", "File")
# For each stage: how much of the way is done, and the page and words of the next step.
_NEXT: dict[Stage, tuple[int, str, str]] = {
    "data": (0, "data", "load data"),
    "train": (1, "train", "train models"),
    "first labels": (1, "review", "label some rows"),
    "training": (1, "train", "watch the training"),
    "retrain": (1, "train", "retrain on your labels"),
    "review": (2, "review", "get a guarantee"),
    "done": (3, "export", "get the file"),
}


def heading(title: str, question: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        st.title(title, anchor=False, width="content")
        st.caption(question)
        done, page, words = _NEXT[stage_of(session.current_study())]
        steps = [f":green[✓ {name}]" for name in _WAY[:done]]
        steps += [f"**{_WAY[done]}**", *(f":gray[{name}]" for name in _WAY[done + 1 :])]
        st.markdown(" › ".join(steps), width="content")
        if page != title.lower():
            link(page, f"Next: {words}")
