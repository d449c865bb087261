"""What follows every answer, and the question before a new class."""

from collections.abc import Callable, Sequence

import streamlit as st

from da_core import NewClassError, Target
from pages.ui.shared import hands, session
from pages.ui.shared.widgets import action, literal

_PENDING = "answer that waits for a new class"

# It is given the new classes that are confirmed so far.
Attempt = Callable[[Sequence[str]], object]


def go_on(target: Target) -> None:
    """Fix the next rows, or start the training that they wait for. Viewing a page does neither."""
    status = target.job.status
    is_free = not (status.running or status.unfinished)  # what was cancelled stays so
    if target.reviewing.hand_out().status == "training" and is_free and target.models.members:
        plan = target.trainer().review_plan()
        if not target.job.downloads(plan):
            target.job.start(plan)


def _try(target: Target, attempt: Attempt, confirmed: Sequence[str]) -> None:
    st.session_state.pop(session.own_key(_PENDING), None)
    try:
        attempt(confirmed)
    except NewClassError as error:
        st.session_state[session.own_key(_PENDING)] = target, attempt, confirmed, error
    go_on(target)


def answering(target: Target, attempt: Attempt) -> Callable[[], None]:
    """A callback that makes the attempt, and asks first if it would add a class."""
    return action(_try, target, attempt, [])


def doing(
    target: Target, step: Callable[..., object], *args: object, **named: object
) -> Callable[[], None]:
    """A callback for a step of the review that cannot add a class."""
    return answering(target, lambda _: step(*args, **named))


def undo_button(target: Target) -> None:
    """Its label names the action, so the second click of a double one finds no such button."""
    review = target.reviewing

    def undo() -> None:
        review.undo()
        hands.put_down(target)

    if last := review.last_action:
        icon = ":material/undo:"
        st.button(f"Undo {literal(last)}", on_click=doing(target, undo), type="tertiary", icon=icon)


def ask_about_new_class() -> None:
    if (key := session.own_key(_PENDING)) not in st.session_state:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        target, attempt, confirmed, error = st.session_state[key]
        st.warning(f"{literal(str(error).partition(' Correct it')[0])} It is not saved yet.")
        st.button(
            f"Add the class {literal(error.name)}",
            on_click=action(_try, target, attempt, [*confirmed, error.name]),
        )
        st.button("It was a slip", on_click=lambda: st.session_state.pop(key, None))
