"""The top of every page: where the user is, and the one next step."""

import streamlit as st

from pages.ui.shared import session
from pages.ui.shared.widgets import link

_WAY = ("Data", "Labels", "Proof", "File")
# For each stage: how much of the way is done, and the page and words of the next step.
_NEXT: dict[str, tuple[int, str, str]] = {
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
        study = session.current_study()
        done, page, words = _NEXT[study.target.stage if study.targets else "data"]
        steps = [f":green[✓ {name}]" for name in _WAY[:done]]
        steps += [f"**{_WAY[done]}**", *(f":gray[{name}]" for name in _WAY[done + 1 :])]
        st.markdown(" › ".join(steps), width="content")
        if page != title.lower():
            link(page, f"Next: {words}")
