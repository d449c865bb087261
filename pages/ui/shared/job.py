"""The running job, in the sidebar and on the Train page."""

import itertools
import time
from collections.abc import Callable, Mapping

import streamlit as st

from da_core import ShiftLabError, Target
from da_core.plots.scores import curve_figure
from da_core.report.choices import Plan
from da_core.report.words import counted, time_left
from pages.ui.shared import access, server, session
from pages.ui.shared.widgets import action, chart, literal, primary, tell

_WAITING, _SEEN = "plan that waits for a download", "study as it was drawn"
# Each poll redraws in the browser, which on a laptop takes its time from the training.
_BUSY_SECONDS, _PROGRESS_SECONDS, _IDLE_SECONDS = 0.7, 1.0, 3.0
# Drawing the whole page for each new member would take longer than training it.
_REDRAW_SECONDS = 4.0


def _time_left(seconds: float | None, steps: list[str]) -> str:
    return f"{counted(len(steps), 'step')} to go" if seconds is None else time_left(seconds)


def _stopped(is_cancelled: bool) -> str:
    return "Training was cancelled" if is_cancelled else "Training was interrupted"


def _snapshot(target: Target) -> object:
    """What a full rerun would show differently."""
    return target.revision, target.job.status.running


def mark_as_drawn(target: Target) -> None:
    """The page is about to show the study as it is now, so only a later change needs a rerun."""
    st.session_state[_SEEN] = _snapshot(target)


def has_question() -> bool:
    return session.own_key(_WAITING) in st.session_state


def _outcome(target: Target, plan: Plan) -> str:
    """What became of the ensemble of a plan that had nothing to train."""
    if plan.blend is None:
        return ""
    if target.ticks.blend == plan.blend:
        return f"Their ensemble, '{plan.name}', is the current one."
    return f"Your own ensemble stays the current one, and theirs is saved as '{plan.name}'."


def _start(target: Target, make_plan: Callable[[], Plan], download: bool = False) -> None:
    plan = make_plan()
    st.session_state.pop(session.own_key(_WAITING), None)
    if not download and (sizes := target.job.downloads(plan)):
        st.session_state[session.own_key(_WAITING)] = target, plan, sizes
    elif not target.job.start(plan, download):
        tell(f"Those members are already trained, so nothing was redone. {_outcome(target, plan)}")


def starter(target: Target, make_plan: Callable[[], Plan]) -> Callable[[], None]:
    """A callback that queues work, says that there is none, or asks about a download first."""
    return action(_start, target, make_plan)


def stand_by(target: Target) -> None:
    """Where training is one click away. On a shared server, visitors would each hold a process."""
    if server.is_serving.is_set() and not access.is_shared() and not target.job.status.running:
        target.job.stand_by()


def download_question(sizes: Mapping[str, str]) -> None:
    models = " and ".join(f"**{literal(name)}** ({size})" for name, size in sizes.items())
    st.info(f"This needs {models}, fetched once from huggingface.co. None of your data is sent.")


def ask_before_downloading() -> None:
    key = session.own_key(_WAITING)
    with st.container(horizontal=True, vertical_alignment="center"):
        if key in st.session_state:
            target, plan, sizes = st.session_state[key]
            download_question(sizes)
            st.button(
                "Download",
                type=primary("fetch"),
                on_click=action(_start, target, lambda: plan, True),
            )
            st.button("Not now", on_click=lambda: st.session_state.pop(key, None))


def retrain_button(target: Target, place: str) -> None:
    start = starter(target, lambda: target.job.retraining())
    st.button(
        "Retrain",
        f"retrain {place}",
        on_click=start,
        type=primary(f"retrain {place}"),
        icon=":material/refresh:",
    )


def sidebar_status(target: Target) -> None:
    """Also reruns the page when the worker, another tab or the command line changes the study."""
    mark_as_drawn(target)
    was_running, calls, drawn = target.job.status.running, itertools.count(), time.monotonic()

    @st.fragment(run_every=_BUSY_SECONDS if was_running else _IDLE_SECONDS)
    def watch() -> None:
        is_poll = next(calls) > 0
        try:
            status = target.job.status
            can_wait = was_running and status.running and time.monotonic() < drawn + _REDRAW_SECONDS
            has_changed = is_poll and not can_wait and _snapshot(target) != st.session_state[_SEEN]
        except ShiftLabError:
            if is_poll:
                st.rerun()
            return
        if has_changed:
            st.rerun()
        if status.running:
            st.progress(
                status.fraction, f"Training: {_time_left(status.seconds_left, status.waiting)}"
            )
        else:
            st.caption(_stopped(status.cancelled) if status.unfinished else "No job is running")

    watch()


@st.fragment(run_every=_PROGRESS_SECONDS)
def _progress(target: Target) -> None:
    status = target.job.status
    left, right = st.columns([3, 2], gap="medium")
    with left:
        now = literal(status.waiting[0]) if status.waiting else "The ensemble"
        st.progress(status.fraction, f"**{now}**  \n{literal(status.message)}")
        if queued := status.waiting[1:]:
            more = f", and {len(queued) - 3} more" if len(queued) > 3 else ""
            in_all = _time_left(status.seconds_left, status.waiting)
            st.caption(f"In all, {in_all}. Next: {'; '.join(map(literal, queued[:3]))}{more}")
    if len(status.curve):
        with right:
            chart(curve_figure(status.curve, status.curve_name, 140), "live curve")


def panel(target: Target) -> None:
    status = target.job.status
    if status.running:
        with st.container(border=True, horizontal=True, height=175):
            with st.container():
                _progress(target)
            st.button("Cancel", icon=":material/stop:", on_click=action(target.job.cancel))
    elif status.unfinished:
        left = counted(len(status.waiting), "step")
        reason = literal(status.error or "Finished members are kept.")
        st.warning(f"{_stopped(status.cancelled)} with {left} to go. {reason}")
        with st.container(horizontal=True):
            st.button("Resume", type=primary("resume"), on_click=action(target.job.resume))
            st.button("Discard the queue", on_click=action(target.job.discard))
