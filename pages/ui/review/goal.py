"""Where the review stands, and what can be claimed so far."""

import streamlit as st

from da_core import Accuracy, Aim, Questions, Recall, RecallGuarantee, Shares, Target
from da_core.plots.progress import finds_figure, progress_figure
from da_core.report.answer import accuracy_text
from da_core.report.words import counted
from pages.ui.review import aims
from pages.ui.review.acting import ask_about_new_class, doing
from pages.ui.shared import job
from pages.ui.shared.findings import random_rows_button, show_fall
from pages.ui.shared.shares import show_shares
from pages.ui.shared.widgets import chart, link, literal


def _training(target: Target, questions: Questions) -> None:
    status = target.job.status
    if not status.running:
        if status.error:
            job.panel(target)
        with st.container(horizontal=True, vertical_alignment="center"):
            start = job.starter(target, lambda: target.trainer().review_plan())
            st.button("Train the models", type="primary", on_click=start)
            st.caption("The next rows are chosen by models that have learned from your answers.")
    elif not questions.ids:
        st.info("The models are training; the next rows follow.")


def _audit(target: Target) -> None:
    review = target.reviewing
    is_first = not review.needs_new_audit(review.aim)
    with st.container(border=True):
        st.markdown(
            f"**{'The audit' if is_first else 'A new audit'} comes next.** It freezes the "
            "predictions as they are now, and asks about a random sample of them. Expect "
            f"**{review.expected_work() or 'more answers'}** to the goal."
        )
        st.button("Start the audit", type="primary", on_click=doing(target, review.start_audit))
        st.caption(
            "Choose the ensemble first, if you want another. A second audit takes more answers."
            if is_first
            else "The claim above and its file stay as they are."
        )


def _goal(aim: Aim) -> str:
    match aim:
        case Shares():
            return f"Goal: shares to **±{100 * aim.margin:g} points**."
        case Recall():
            return f"Goal: **{100 * aim.goal:g}%** of {literal(aim.find)}."
        case Accuracy(goal=float(goal)):
            return f"Goal: **{100 * goal:g}%** right."
    return ""


def _so_far(target: Target) -> str:
    review = target.reviewing
    aim, guarantee = review.aim, review.guarantee
    parts = [_goal(aim)]
    if isinstance(guarantee, RecallGuarantee):
        read = f"{guarantee.labelled:,} read, of {guarantee.rows:,}"
        parts.append(f"**{guarantee.found:,} found** in {read}.")
    elif not aim.budget:
        parts.append(f"{counted(guarantee.labelled, 'label')} so far.")
    if aim.budget:
        parts.append(f"**{review.answered:,} of {aim.budget:,}** labels given.")
    if (work := review.expected_work()) and work.high:
        parts.append(f"It takes {work}.")
    if guarantee.is_proved and not isinstance(aim, Shares):
        parts.append(
            f"Proved so far: {literal(guarantee.headline[0].lower() + guarantee.headline[1:])}."
        )
    return " ".join(parts)


def header(target: Target) -> Questions:
    review = target.reviewing
    aim, questions = review.aim, review.questions()
    ask_about_new_class()
    with st.container():
        show_fall(target)
    if not aim.is_set and not questions.ids:
        if (ensemble := target.ticks.ensemble) is not None:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(accuracy_text(ensemble, "**"), width="content")
                if ensemble.needs_random_rows:
                    random_rows_button(target)
        aims.choices(target)
        return questions
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        if questions.status == "met":
            st.success(f"**The goal is met.** {literal(review.claim)}")
            link("export", "Get the finished file")
        else:
            st.markdown(_so_far(target), width="stretch")
        change = st.popover("Change the goal", key="change goal", on_change="rerun")
    if change.open:
        with change:
            aims.choices(target)
    with st.container():
        if questions.status == "training":
            _training(target, questions)
        elif questions.status == "audit":
            _audit(target)
        elif questions.status == "waiting":
            st.button("Take over their rows", on_click=doing(target, review.take_over))
    return questions


def progress(target: Target, _: Questions) -> None:
    review = target.reviewing
    if isinstance(review.aim, Shares):
        show_shares(target)
        return
    if (search := review.search) is not None:
        work = review.expected_work()
        chart(finds_figure(search.hits, review.guarantee.rows, work and work.likely), "finds")
        st.markdown(literal(review.guarantee.details))
        return
    if not (history := review.history):
        st.info("Your first answers to a trained model start this chart.")
        return
    chart(progress_figure(history, review.aim.options()["goal"]), "progress")
    for text in filter(None, [review.guarantee.details, review.comparison()]):
        st.markdown(text)
    st.caption(
        "The guaranteed share jumps once the audit is answered. Until then, only your own labels "
        "count."
    )
