"""Asking what the user needs, with the controls of that job alone."""

from typing import Any

import streamlit as st

from da_core.study.study import Study
from da_core.support.text import counted
from pages.ui.review.acting import doing
from pages.ui.shared.widgets import choice

_GOALS = 0.8, 0.9, 0.95, 0.99


def _start(study: Study, **aim: Any) -> None:
    study.reviewing.set_aim(**{"goal": None, "budget": None, "find": "", "margin": None} | aim)


def _typed_share(key: str) -> float | None:
    percent = st.session_state[key]
    return None if percent is None else percent / 100


def _right(study: Study) -> None:
    review = study.reviewing
    st.caption(
        "ShiftLab asks for the labels that prove it soonest. It takes fewer than shown if the "
        "models learn much from them."
    )
    for column, goal in zip(st.columns(len(_GOALS), border=True), _GOALS, strict=True):
        start = doing(study, _start, study, goal=goal)
        column.button(f"At least {goal:.0%} right", on_click=start, width="stretch")
        if review.aim.find:
            continue
        if (work := review.expected_work(goal)) is None:
            column.caption("The work shows once a model is trained.")
        else:
            again = ", with a new audit" if review.needs_new_audit(goal) else ""
            column.caption(
                f"About {counted(work, 'more answer')}{again}" if work else "Already met"
            )

    def start_own() -> None:
        _start(study, goal=_typed_share("own goal"), budget=st.session_state["own budget"])

    with (
        st.form("own aim", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        st.number_input("Or another goal, in %", 1.0, 100.0, None, 0.5, "%g", "own goal", width=220)
        st.number_input(
            "Or the most labels that you will give", 1, value=None, key="own budget", width=280
        )
        st.form_submit_button("Start", on_click=doing(study, start_own))


def _find(study: Study) -> None:
    st.caption("You read the likeliest rows first. A random audit then proves how few are left.")
    classes, labels = list(study.task.classes), study.task.labels.tolist()
    rarest = min(reversed(range(len(classes))), key=labels.count)
    if (find := study.reviewing.aim.find) in classes:
        rarest = classes.index(find)

    def start() -> None:
        _start(study, find=st.session_state["class to find"], goal=_typed_share("recall goal"))

    with st.form("find", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox("The class to find", classes, rarest, key="class to find", width=260)
        st.number_input("At least, in %", 1.0, 100.0, 90.0, 1.0, "%g", "recall goal", width=160)
        st.form_submit_button("Start finding", on_click=doing(study, start), type="primary")


def _count(study: Study) -> None:
    st.caption("You label random rows, which correct the model's count.")

    def start() -> None:
        _start(study, margin=_typed_share("own margin"))

    with st.form("count", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.number_input("The margin, in points", 0.1, 49.0, 3.0, 0.5, "%g", "own margin", width=200)
        st.form_submit_button("Start counting", on_click=doing(study, start), type="primary")


_JOBS = {
    "Labels that I can vouch for": _right,
    "Nearly all rows of one class": _find,
    "Each class's share": _count,
}


def choices(study: Study) -> None:
    aim = study.reviewing.aim
    st.session_state.setdefault("job", list(_JOBS)[2 if aim.margin else bool(aim.find)])
    _JOBS[choice("**What do you need?**", list(_JOBS), "job")](study)
