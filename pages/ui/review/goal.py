"""Choosing the goal, and what can be claimed so far."""

import streamlit as st

from da_core.plots.progress import progress_figure
from da_core.study.review import Questions
from da_core.study.study import Study
from da_core.support.text import counted
from pages.ui.shared import job
from pages.ui.shared.findings import show_findings
from pages.ui.shared.widgets import action, chart, link

_GOALS = (0.8, 0.9, 0.95, 0.99)


def _own_aim(study: Study) -> None:
    goal = st.session_state["own goal"]
    study.reviewing.aim(goal and goal / 100, st.session_state["own budget"])


def _choices(study: Study, place: str) -> None:
    review = study.reviewing
    for column, goal in zip(st.columns(len(_GOALS), border=True), _GOALS, strict=True):
        column.button(
            f"At least {goal:.0%} right",
            f"{place} {goal}",
            on_click=action(review.aim, goal),
            width="stretch",
        )
        work = review.expected_work(goal)
        if work is None:
            column.caption("The work shows once a model is trained.")
        else:
            column.caption(f"About {counted(work, 'more answer')}" if work else "Already met")
    with (
        st.form(f"{place} own aim", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        st.number_input("Or another goal, in %", 1.0, 100.0, None, 0.5, "%g", "own goal", width=220)
        st.number_input(
            "Or the most labels that you will give", 1, value=None, key="own budget", width=280
        )
        st.form_submit_button("Start", on_click=action(_own_aim, study))


def _train(study: Study) -> Questions:
    """Start what the next step waits for, and find something to ask meanwhile."""
    status = study.job.status
    if not status.running and not status.unfinished:
        plan = study.review_plan()
        if study.members and not study.job.downloads(plan):
            study.job.start(plan)
            st.rerun()
        st.button(
            "Train the models", type="primary", on_click=job.starter(study, study.review_plan)
        )
    elif not status.running:
        job.panel(study)
    return study.reviewing.meanwhile()


def header(study: Study) -> Questions:
    review = study.reviewing
    state, questions = review.state, review.questions()
    if (state.goal, state.budget) == (None, None) and not questions.ids:
        st.markdown(
            "Say how good the finished file must be. ShiftLab then asks for the labels that get "
            "you there soonest."
        )
        _choices(study, "first")
        return questions
    guarantee = review.guarantee
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        if questions.status == "met":
            st.success(f"**The goal is met.** {guarantee.claim}")
            link("export", "Get the finished file")
        else:
            aim = f"Goal: **{100 * state.goal:g}%** right. " if state.goal else ""
            aim += (
                f"**{len(state.answered):,} of {state.budget:,}** labels given. "
                if state.budget
                else ""
            )
            so_far = (
                f"{counted(guarantee.labelled, 'label')} so far. The guarantee comes with the "
                "audit."
            )
            st.markdown(
                aim + (so_far if guarantee.audit is None else guarantee.claim), width="stretch"
            )
        change = st.popover("Change the goal", key="change goal", on_change="rerun")
    if change.open:
        with change:
            _choices(study, "later")
    with st.container():
        show_findings(guarantee.findings, study)
        return _train(study) if questions.status == "training" else questions


def progress(study: Study, _: Questions) -> None:
    review = study.reviewing
    state = review.state
    if not state.history:
        st.info("Your first answers start this chart.")
        return
    chart(progress_figure(state.history, state.goal), "progress")
    if state.goal is not None and (work := review.expected_work(state.goal)):
        st.markdown(f"About **{counted(work, 'more answer')}** to the goal.")
    for text in filter(None, [review.guarantee.details, review.comparison()]):
        st.markdown(text)
    st.caption(
        "The guaranteed share jumps once the audit is answered. Until then, only your own labels "
        "count."
    )
