"""The running job, in the sidebar and on the Train page."""

import itertools
from collections.abc import Callable
from typing import Any

import streamlit as st

from da_core.errors import ShiftLabError
from da_core.plots.scores import curve_figure
from da_core.study.study import JobStatus, Study
from da_core.text import counted
from pages.ui.shared.widgets import action, chart, literal, tell

# Each poll redraws in the browser, which on a laptop takes its time from the training.
_BUSY_SECONDS, _PROGRESS_SECONDS, _IDLE_SECONDS = 0.5, 1.0, 3.0


def _time_left(status: JobStatus) -> str:
    seconds = status.seconds_left
    if seconds is None:
        return f"{counted(len(status.waiting), 'member')} to go"
    return (
        f"about {seconds / 60:.0f} min left"
        if seconds > 120
        else f"about {max(1, seconds):.0f} s left"
    )


def _stopped(status: JobStatus) -> str:
    return "Training was cancelled" if status.cancelled else "Training was interrupted"


def _snapshot(study: Study) -> object:
    """What a full rerun would show differently."""
    return study.revision, study.job.status.running


def _start(start: Callable[..., int], *arguments: Any) -> None:
    if not start(*arguments):
        tell("Those members are already trained, so nothing was redone.")


def starter(start: Callable[..., int], *arguments: Any) -> Callable[[], None]:
    """A callback that queues work, or says that there is none."""
    return action(_start, start, *arguments)


def retrain_button(study: Study, place: str) -> None:
    start = starter(lambda: study.job.start_retraining())
    st.button(
        "Retrain", f"retrain {place}", on_click=start, type="primary", icon=":material/refresh:"
    )


def sidebar_status(study: Study) -> None:
    """Also reruns the page when the worker, another tab or the command line changes the study."""
    seen, was_running = _snapshot(study), study.job.status.running

    calls = itertools.count()

    @st.fragment(run_every=_BUSY_SECONDS if was_running else _IDLE_SECONDS)
    def watch() -> None:
        is_poll = next(calls) > 0
        try:
            status = study.job.status
            has_changed = is_poll and _snapshot(study) != seen
        except ShiftLabError:
            status, has_changed = JobStatus(), is_poll
        if has_changed:
            st.rerun()
        if status.running:
            st.progress(status.fraction, f"Training: {_time_left(status)}")
        else:
            st.caption(_stopped(status) if status.unfinished else "No job is running")

    watch()


@st.fragment(run_every=_PROGRESS_SECONDS)
def _progress(study: Study) -> None:
    status = study.job.status
    left, right = st.columns([3, 2], gap="medium")
    with left:
        now = literal(status.waiting[0]) if status.waiting else "The ensemble"
        st.progress(status.fraction, f"**{now}**  \n{status.message} · {_time_left(status)}")
        if queued := status.waiting[1:]:
            more = f", and {len(queued) - 3} more" if len(queued) > 3 else ""
            st.caption(f"Next: {'; '.join(map(literal, queued[:3]))}{more}")
    if len(status.curve):
        with right:
            chart(curve_figure(status.curve, status.curve_name, 140), "live curve")


def panel(study: Study) -> None:
    status = study.job.status
    if status.running:
        with st.container(border=True, horizontal=True, height=175):
            with st.container():
                _progress(study)
            st.button("Cancel", icon=":material/stop:", on_click=action(study.job.cancel))
    elif status.unfinished:
        left = counted(len(status.waiting), "member")
        reason = literal(status.error or "Finished members are kept.")
        st.warning(f"{_stopped(status)} with {left} to go. {reason}")
        with st.container(horizontal=True):
            st.button("Resume", type="primary", on_click=action(study.job.resume))
            st.button("Discard the queue", on_click=action(study.job.discard))
