"""Where the review stands, and what can be claimed so far."""

from functools import partial

import streamlit as st

from da_core import Accuracy, Aim, Questions, Recall, RecallGuarantee, Shares, Target
from da_core.plots.progress import finds_figure, progress_figure
from da_core.report.answer import accuracy_text
from da_core.report.downloads import finished_file
from da_core.report.drafts import describe_drafts
from da_core.report.words import counted
from pages.ui.review import aims, answered, sheets
from pages.ui.review.acting import doing
from pages.ui.shared import hands, job
from pages.ui.shared.findings import random_rows_button
from pages.ui.shared.shares import show_shares
from pages.ui.shared.widgets import chart, download_button, literal, primary


def _training(target: Target, has_rows: bool) -> None:
    status = target.job.status
    if not status.running:
        if status.error:
            job.panel(target)
        with st.container(horizontal=True, vertical_alignment="center"):
            start = job.starter(target, lambda: target.trainer().review_plan())
            st.button("Train the models", type=primary("train"), on_click=start)
            st.caption("The next rows are chosen by models that have learned from your answers.")
    elif not has_rows:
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
        st.button(
            "Start the audit", type=primary("audit"), on_click=doing(target, review.start_audit)
        )
        st.caption(
            "Choose the ensemble first, if you want another. A second audit takes more answers."
            if is_first
            else "The claim so far and its file stay as they are."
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


def so_far(target: Target) -> None:
    review = target.reviewing
    aim, guarantee, work = review.aim, review.guarantee, review.expected_work()
    lines = [_goal(aim)]
    if isinstance(guarantee, RecallGuarantee):
        read = f"{guarantee.labelled:,} read, of {guarantee.rows:,}"
        lines.append(f"**{guarantee.found:,} found** in {read}.")
    elif not aim.budget:
        lines.append(f"{counted(guarantee.labelled, 'label')} so far.")
    if aim.budget:
        lines.append(f"**{review.answered:,} of {aim.budget:,}** labels given.")
    if work and work.high:
        lines.append(f"It takes {work}.")
    st.markdown("  \n".join(filter(None, lines)))
    if whole := aim.budget or (work and review.answered + work.likely):
        st.progress(min(1.0, review.answered / whole))
    if not isinstance(aim, Shares):
        headline = guarantee.headline[0].lower() + guarantee.headline[1:]
        st.markdown(
            f"Proved so far: {literal(headline) if guarantee.is_proved else 'nothing yet'}."
        )


def _result(target: Target) -> None:
    review = target.reviewing
    if isinstance(review.aim, Shares):
        st.success("**The goal is met.**")
        show_shares(target)
        return
    st.success(f"**The goal is met.** {literal(review.claim)}")
    _file_button(target)


def _file_button(target: Target) -> None:
    name = f"{target.name}-labelled.csv"
    download_button("Finished file", partial(finished_file, target), name, type=primary("file"))


def _use_the_answers(target: Target) -> None:
    """With no more to ask, the models learn from the answers, and then the file is ready."""
    if (ensemble := target.ticks.ensemble) is None or target.job.status.running:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if ensemble.out_of_date and not target.reviewing.proved:
            job.retrain_button(target, "after the review")
            st.caption("The predictions have not yet learned from your answers.")
        else:
            _file_button(target)


def _take_over(target: Target) -> None:
    hands.take_over(target)
    target.reviewing.take_over()


def next_step(target: Target, questions: Questions, has_rows: bool) -> None:
    """What stands in the row's place when there is none to ask about."""
    if questions.status == "met":
        _result(target)
    elif questions.status == "training":
        _training(target, has_rows)
    elif questions.status == "audit":
        _audit(target)
    elif questions.status == "spent":
        st.info(questions.reason or "Your labels are all given. Choose a goal, or more labels.")
        for line in describe_drafts(target.drafts):
            st.markdown(literal(line))
        _use_the_answers(target)
    elif not has_rows:
        st.info(Questions("waiting").reason)
        st.button("Take over their rows", on_click=doing(target, _take_over, target))


def choose(target: Target) -> None:
    """The page before there is a goal."""
    aims.choices(target, {"To add or check labels": _without_goal})
    if (ensemble := target.ticks.ensemble) is not None:
        st.divider()
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(accuracy_text(ensemble, "**"), width="content")
            if ensemble.needs_random_rows:
                random_rows_button(target)


def _without_goal(target: Target) -> None:
    sheets.uploader(target)
    answered.show(target)


def progress(target: Target) -> None:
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
        "The proved share jumps once the audit is answered. Until then, only your own labels count."
    )
