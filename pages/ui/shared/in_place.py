"""Redrawing a page without its frame, which makes a click a fifth faster."""

import itertools
from collections.abc import Callable

import streamlit as st

from da_core import ShiftLabError, Study
from da_core.report.words import front_end
from pages.ui.shared import job, rows, session
from pages.ui.shared.server import explain
from pages.ui.shared.widgets import has_messages


def _frame_of(study: Study) -> object:
    """What the heading and the sidebar say of it."""
    target = study.target
    return target.setup_id, target.stage, len(study.members), target.job.status.running


def in_place(draw: Callable[[Study], None], study: Study) -> None:
    """A click in what `draw` draws reruns that alone, unless the frame has news to show."""
    frame, calls = _frame_of(study), itertools.count()

    def redraw() -> None:
        front_end.set("page")
        job.mark_as_drawn((now := session.current_study()).target)
        if has_messages() or rows.has_dialog() or job.has_question() or _frame_of(now) != frame:
            st.rerun()
        draw(now)

    @st.fragment
    def part() -> None:
        try:
            if next(calls):
                redraw()
            else:
                draw(study)
        except ShiftLabError as error:
            explain(error)

    part()
