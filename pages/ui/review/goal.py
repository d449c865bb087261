"""Where the review stands, and what can be claimed so far."""

import streamlit as st

from da_core.plots.progress import finds_figure, progress_figure
from da_core.review.shares import describe_shares
from da_core.study.reviewing.reviewing import Questions
from da_core.study.study import Study
from da_core.support.text import counted
from pages.ui.review import aims
from pages.ui.review.acting import ask_about_new_class, doing
from pages.ui.shared import job
from pages.ui.shared.shares import show_shares
from pages.ui.shared.widgets import chart, link, literal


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


def _so_far(study: Study) -> str:
    review = study.reviewing
    aim, guarantee = review.aim, review.guarantee
    budget = f"**{review.answered:,} of {aim.budget:,}** labels given." if aim.budget else ""
    if aim.margin or aim.find:
        work = review.expected_work()
        left = f"About {counted(work, 'more answer')}." if work else ""
        if aim.margin:
            given = counted(guarantee.labelled, "label")
            return (
                f"Goal: shares to **±{100 * aim.margin:g} points**. {budget or given + '.'} {left}"
            )
        return (
            f"Goal: **{100 * (aim.goal or 0):g}%** of {literal(aim.find)}. **{guarantee.found:,} "
            f"found** in {guarantee.labelled:,} read, of {guarantee.rows:,}. {budget} {left}"
        )
    parts = [f"Goal: **{100 * aim.goal:g}%** right." if aim.goal else "", budget]
    if guarantee.is_proved:
        return " ".join([*parts, guarantee.claim])
    if not budget:
        parts.append(f"{counted(guarantee.labelled, 'label')} so far.")
    return " ".join([*parts, "The audit gives the guarantee." if aim.goal else ""])


def header(study: Study) -> Questions:
    review = study.reviewing
    aim, questions = review.aim, review.questions()
    ask_about_new_class()
    if not aim.is_set and not questions.ids:
        aims.choices(study)
        return questions
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        if questions.status == "met":
            claim = describe_shares(review.shares) if aim.margin else review.guarantee.claim
            st.success(f"**The goal is met.** {literal(claim)}")
            link("export", "Get the finished file")
        else:
            st.markdown(_so_far(study), width="stretch")
        change = st.popover("Change the goal", key="change goal", on_change="rerun")
    if change.open:
        with change:
            aims.choices(study)
    with st.container():
        if questions.status == "training":
            _training(study, questions)
        elif questions.status == "audit" and aim.goal:
            _audit(study, aim.goal)
        elif questions.status == "waiting":
            st.button("Take over their rows", on_click=doing(study, review.take_over))
    return questions


def progress(study: Study, _: Questions) -> None:
    review = study.reviewing
    if review.aim.margin:
        show_shares(study)
        return
    if (search := review.search) is not None:
        chart(finds_figure(search.hits, review.guarantee.rows, review.expected_work()), "finds")
        st.markdown(literal(review.guarantee.details))
        return
    if not (history := review.history):
        st.info("Your first answers to a trained model start this chart.")
        return
    chart(progress_figure(history, review.aim.goal), "progress")
    if work := review.expected_work():
        st.markdown(f"About **{counted(work, 'more answer')}** to the goal.")
    for text in filter(None, [review.guarantee.details, review.comparison()]):
        st.markdown(text)
    st.caption(
        "The guaranteed share jumps once the audit is answered. Until then, only your own labels "
        "count."
    )
