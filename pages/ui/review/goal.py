"""Choosing the goal, and what can be claimed so far."""

import streamlit as st

from da_core.plots.progress import progress_figure
from da_core.study.reviewing.reviewing import Questions
from da_core.study.study import Study
from da_core.support.text import counted
from pages.ui.review.acting import ask_about_new_class, doing
from pages.ui.shared import job
from pages.ui.shared.widgets import chart, link

_GOALS = (0.8, 0.9, 0.95, 0.99)


def _own_aim(study: Study) -> None:
    goal = st.session_state["own goal"]
    study.reviewing.set_aim(goal=goal and goal / 100, budget=st.session_state["own budget"])


def _choices(study: Study, place: str) -> None:
    review = study.reviewing
    for column, goal in zip(st.columns(len(_GOALS), border=True), _GOALS, strict=True):
        column.button(
            f"At least {goal:.0%} right",
            f"{place} {goal}",
            on_click=doing(study, review.set_aim, goal=goal, budget=None),
            width="stretch",
        )
        work = review.expected_work(goal)
        if work is None:
            column.caption("The work shows once a model is trained.")
        else:
            again = ", with a new audit" if review.needs_new_audit(goal) else ""
            column.caption(
                f"About {counted(work, 'more answer')}{again}" if work else "Already met"
            )
    with (
        st.form(f"{place} own aim", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        st.number_input("Or another goal, in %", 1.0, 100.0, None, 0.5, "%g", "own goal", width=220)
        st.number_input(
            "Or the most labels that you will give", 1, value=None, key="own budget", width=280
        )
        st.form_submit_button("Start", on_click=doing(study, _own_aim, study))


def _training(study: Study, questions: Questions) -> None:
    status = study.job.status
    if not status.running:
        if status.error:
            job.panel(study)
        with st.container(horizontal=True, vertical_alignment="center"):
            start = job.starter(study, lambda: study.trainer().review_plan())
            st.button("Train the models", type="primary", on_click=start)
            st.caption("The next rows are chosen by models that have learned from your answers.")
    elif not questions.ids:
        st.info("The models are training; the next rows follow.")


def _audit(study: Study, goal: float) -> None:
    review = study.reviewing
    is_first = not review.needs_new_audit(goal)
    with st.container(border=True):
        st.markdown(
            f"**{'The audit' if is_first else 'A new audit'} comes next.** It freezes the "
            "predictions as they are now, and asks about a random sample of them. Expect about "
            f"**{counted(review.expected_work(goal) or 0, 'more answer')}** to the goal."
        )
        st.button("Start the audit", type="primary", on_click=doing(study, review.start_audit))
        st.caption(
            "Choose the ensemble first, if you want another. A second audit takes more answers."
            if is_first
            else "The claim above and its file stay as they are."
        )


def header(study: Study) -> Questions:
    review = study.reviewing
    aim, questions, guarantee = review.aim, review.questions(), review.guarantee
    ask_about_new_class()
    if (aim.goal, aim.budget) == (None, None) and not questions.ids:
        st.markdown(
            "Say how good the finished file must be. ShiftLab then asks for the labels that get "
            "you there soonest."
        )
        _choices(study, "first")
        return questions
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        if questions.status == "met":
            st.success(f"**The goal is met.** {guarantee.claim}")
            link("export", "Get the finished file")
        else:
            parts = [f"Goal: **{100 * aim.goal:g}%** right."] if aim.goal else []
            if aim.budget:
                parts.append(f"**{review.answered:,} of {aim.budget:,}** labels given.")
            so_far = (
                f"{counted(guarantee.labelled, 'label')} so far. The audit gives the guarantee."
            )
            parts.append(guarantee.claim if guarantee.is_proved else so_far)
            st.markdown(" ".join(parts), width="stretch")
        change = st.popover("Change the goal", key="change goal", on_change="rerun")
    if change.open:
        with change:
            _choices(study, "later")
    with st.container():
        if questions.status == "training":
            _training(study, questions)
        elif questions.status == "audit" and aim.goal:
            _audit(study, aim.goal)
    return questions


def progress(study: Study, _: Questions) -> None:
    review = study.reviewing
    goal, history = review.aim.goal, review.history
    if not history:
        st.info("Your first answers to a trained model start this chart.")
        return
    chart(progress_figure(history, goal), "progress")
    if goal is not None and (work := review.expected_work(goal)):
        st.markdown(f"About **{counted(work, 'more answer')}** to the goal.")
    for text in filter(None, [review.guarantee.details, review.comparison()]):
        st.markdown(text)
    st.caption(
        "The guaranteed share jumps once the audit is answered. Until then, only your own labels "
        "count."
    )
