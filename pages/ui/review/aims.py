"""Asking what the user needs, with the controls of that job alone."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np
import streamlit as st

from da_core import Accuracy, Aim, Recall, Shares, Target
from pages.ui.review.acting import doing
from pages.ui.shared.widgets import choice, primary

_GOALS, _USUAL = (0.8, 0.9, 0.95, 0.99), 0.95


def _start_type(target: Target) -> Literal["primary", "secondary"]:
    """Once there is a goal, changing it is not the page's main step."""
    return "secondary" if target.reviewing.aim.is_set else primary("start")


def _start(target: Target, aim: Aim) -> None:
    target.reviewing.set_aim(replace(aim, ask_twice=target.reviewing.aim.ask_twice))


def _right(target: Target) -> None:
    review = target.reviewing
    st.caption(
        "ShiftLab asks for the labels that prove it soonest. Each range holds 8 times in 10, and "
        "is updated as you answer. A few rows are asked twice."
    )
    for column, goal in zip(st.columns(len(_GOALS), border=True), _GOALS, strict=True):
        start = doing(target, _start, target, aim := Accuracy(goal))
        column.button(
            f"At least {goal:.0%} right",
            on_click=start,
            width="stretch",
            type=_start_type(target) if goal == _USUAL else "secondary",
        )
        if (work := review.expected_work(aim)) is None:
            column.caption(
                "Your slips rule it out."
                if target.models.members
                else "Train a model to see how many answers it takes."
            )
        else:
            again = ", with a new audit" if review.needs_new_audit(aim) else ""
            column.caption(f"{work}{again}" if work.high else "Already met")

    def start_own() -> None:
        percent, budget = st.session_state["own goal"], st.session_state["own budget"]
        goal = None if percent is None else percent / 100
        if goal or budget:
            _start(target, Accuracy(goal, budget=budget))

    with (
        st.form("own aim", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        st.number_input("Or another goal, in %", 1.0, 100.0, None, 0.5, "%g", "own goal", width=220)
        st.number_input(
            "Or the most labels that you will give", 1, value=None, key="own budget", width=280
        )
        st.form_submit_button("Start", on_click=doing(target, start_own))


def _find(target: Target) -> None:
    st.caption("You read the likeliest rows first. A random audit then proves how few are left.")
    task, classes = target.task, list(target.task.tallied)
    counts = task.tally(np.bincount(task.labels, minlength=len(task.classes)))
    rarest = min(reversed(range(len(classes))), key=counts.__getitem__)
    first = next(
        (classes.index(own) for own in target.reviewing.aim.classes if own in classes), rarest
    )

    def start() -> None:
        _start(
            target, Recall(st.session_state["class to find"], st.session_state["recall goal"] / 100)
        )

    with st.form("find", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox("The class to find", classes, first, key="class to find", width=260)
        st.number_input("At least, in %", 1.0, 100.0, 90.0, 1.0, "%g", "recall goal", width=160)
        st.form_submit_button(
            "Start finding", on_click=doing(target, start), type=_start_type(target)
        )


def _count(target: Target) -> None:
    st.caption("You label random rows, which correct the model's count.")

    def start() -> None:
        _start(target, Shares(st.session_state["own margin"] / 100))

    with st.form("count", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.number_input("The margin, in points", 0.1, 49.0, 3.0, 0.5, "%g", "own margin", width=200)
        st.form_submit_button(
            "Start counting", on_click=doing(target, start), type=_start_type(target)
        )


def _measure(target: Target) -> None:
    st.caption("You label random rows, unaware of what the drafts say. 100 give about ±8 points.")

    def start() -> None:
        review, count = target.reviewing, st.session_state["rows to measure"]
        _start(target, Accuracy(None, budget=review.answered + count))
        review.ask_random_rows(count)

    with (
        st.form("measure", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        most = max(1, len(target.task.unlabelled))
        st.number_input("Rows to label", 1, most, min(100, most), key="rows to measure", width=200)
        st.form_submit_button(
            "Start measuring", on_click=doing(target, start), type=_start_type(target)
        )


_JOBS = {
    "Proved labels": (Accuracy, _right),
    "Nearly all rows of one class": (Recall, _find),
    "Each class's share": (Shares, _count),
}


def choices(target: Target, others: Mapping[str, Callable[[Target], None]] | None = None) -> None:
    """`others` are more things to need, each with what shows it."""
    titles = {kind: title for title, (kind, _) in _JOBS.items()}
    st.session_state.setdefault("job", titles.get(type(target.reviewing.aim)))
    views = {title: view for title, (_, view) in _JOBS.items()}
    views |= {"How good the drafts are": _measure} if target.task.drafts else {}
    views |= others or {}
    views[choice("**What do you need?**", list(views), "job")](target)
