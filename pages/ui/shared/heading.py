"""The top of every page: its question, and the one next step."""

import streamlit as st

from da_core import Study
from pages.ui.shared import session
from pages.ui.shared.widgets import primary

# In the order of the work, each with the words that lead to it.
PAGES = {
    "data": "load data",
    "shift": "see the shift",
    "train": "train models",
    "compare": "compare the models",
    "ensemble": "pick an ensemble",
    "review": "review some rows",
    "export": "get the file",
}


def _after(page: str, study: Study) -> str | None:
    """The following page, unless its work is done, or something must be done before it."""
    if not study.targets:
        return None if page == "data" else "data"
    following = [*PAGES, None][list(PAGES).index(page) + 1]
    if following == "train" and study.members:
        return "compare"
    if page == "data" or study.members or study.target.reviewing.can_finish:
        return following
    first = "review" if study.target.planner().why_untrainable else "train"
    return None if first == page else first


def heading(title: str, question: str, has_own_action: bool = True) -> None:
    """On a page that is only for looking, the next step is the primary button."""
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        st.title(title, anchor=False, width="content")
        st.caption(question)
        if (page := _after(title.lower(), session.current_study())) is not None:
            label = f"Next: {PAGES[page]}"
            kind = "tertiary" if has_own_action else primary(label)
            if st.button(label, type=kind, icon=":material/arrow_forward:", icon_position="right"):
                st.switch_page(f"pages/{page}.py")
