"""The running job, in the sidebar and on the Train page."""

import itertools
from pathlib import Path

import streamlit as st

from da_core.errors import ShiftLabError
from da_core.plots.scores import curve_figure
from da_core.study import jobs
from da_core.study.folder import StudyFolder
from da_core.study.study import Study
from da_core.text import counted
from pages.ui import session
from pages.ui.widgets import action, chart, literal

# Each poll redraws in the browser, which on a laptop takes its time from the training.
_BUSY_SECONDS, _PROGRESS_SECONDS, _IDLE_SECONDS = 0.5, 1.0, 3.0


def _time_left(status: jobs.JobStatus) -> str:
    seconds = status.seconds_left
    if seconds is None:
        return f"{counted(len(status.waiting), 'member')} to go"
    return (
        f"about {seconds / 60:.0f} min left"
        if seconds > 120
        else f"about {max(1, seconds):.0f} s left"
    )


def _snapshot(path: Path) -> object:
    """What a full rerun would show differently."""
    study = Study.open(path)
    results = session.results_of(study)
    running = jobs.status(results.folder).running
    return results.key, list(results.members()), results.state(), running


def sidebar_status(study: Study) -> None:
    """Also reruns the page when the worker, another tab or the command line changes the study."""
    folder = session.results_of(study).folder
    seen, was_running = _snapshot(study.path), jobs.status(folder).running

    calls = itertools.count()

    @st.fragment(run_every=_BUSY_SECONDS if was_running else _IDLE_SECONDS)
    def watch() -> None:
        is_poll = next(calls) > 0
        try:
            status = jobs.status(folder)
            has_changed = is_poll and _snapshot(study.path) != seen
        except ShiftLabError:
            status, has_changed = jobs.JobStatus(), is_poll
        if has_changed:
            st.rerun()
        if status.running:
            st.progress(status.fraction, f"Training: {_time_left(status)}")
        else:
            st.caption("Training was interrupted" if status.unfinished else "No job is running")

    watch()


@st.fragment(run_every=_PROGRESS_SECONDS)
def _progress(folder: StudyFolder) -> None:
    status = jobs.status(folder)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        now = literal(status.waiting[0]) if status.waiting else "The ensemble"
        st.progress(status.fraction, f"**{now}**  \n{status.message} · {_time_left(status)}")
        if queued := status.waiting[1:]:
            more = f", and {len(queued) - 3} more" * (len(queued) > 3)
            st.caption(f"Next: {'; '.join(map(literal, queued[:3]))}{more}")
    if len(status.curve):
        with right:
            chart(curve_figure(status.curve, status.curve_name, 140), "live curve")


def panel(folder: StudyFolder) -> None:
    status = jobs.status(folder)
    cancel = action(jobs.cancel, folder)
    if status.running:
        with st.container(border=True, horizontal=True, height=175):
            with st.container():
                _progress(folder)
            st.button("Cancel", icon=":material/stop:", on_click=cancel)
    elif status.unfinished:
        left = counted(len(status.waiting), "member")
        reason = literal(status.error or "Finished members are kept.")
        st.warning(f"Training was interrupted with {left} to go. {reason}")
        with st.container(horizontal=True):
            st.button("Resume", type="primary", on_click=action(jobs.resume, folder))
            st.button("Discard the queue", on_click=cancel)
