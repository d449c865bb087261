"""The tab for answering: the row first, and beside it where the review stands."""

from dataclasses import replace
from functools import partial

import streamlit as st

from da_core import Target
from da_core.report.words import checked_name
from pages.ui.review import aims, goal, sheets
from pages.ui.review.acting import go_on
from pages.ui.review.deck import cards, dealing
from pages.ui.shared import hands, session
from pages.ui.shared.controls import bound
from pages.ui.shared.widgets import choice, literal

# For each way, the rows on screen, and those to go on with while answers are being saved.
_WAYS = {"One row": (1, 2), "Grid": (12, 0), "Sheet": (0, 0)}


def _sign_in(target: Target, name: str) -> None:
    hands.put_down(target)
    session.set_person(name.strip() and checked_name(name.strip()))
    go_on(replace(target, by=session.reviewer()))


def _ask_twice(target: Target, percent: int) -> None:
    target.reviewing.set_aim(replace(target.reviewing.aim, ask_twice=percent / 100))


def _people(target: Target) -> None:
    name, twice = session.person(), round(100 * target.reviewing.aim.ask_twice)
    st.caption("Each browser is a reviewer of its own, and is asked about different rows.")
    st.text_input("Your name", name, **bound("your name", name, partial(_sign_in, target)))
    st.number_input(
        "Share to ask twice, in %",
        0,
        100,
        twice,
        5,
        help="So many of the answered rows also go to a second reviewer.",
        **bound("ask twice", twice, partial(_ask_twice, target)),
    )


def _beside(target: Target) -> str:
    """Returns the way of answering."""
    goal.so_far(target)
    way = choice("Answer in", list(_WAYS), "way to answer", label_visibility="collapsed")
    aim = replace(target.reviewing.aim, ask_twice=0)  # a new goal closes the box
    title = "Change the goal" if aim.is_set else "Choose a goal"
    change = st.popover(title, key=f"change {aim}", on_change="rerun", type="tertiary")
    if change.open:
        with change:
            aims.choices(target)
    with st.popover(f"You are {literal(target.by)}", type="tertiary"):
        _people(target)
    return way


def show(target: Target) -> None:
    main, side = st.columns([3, 1], gap="medium")
    with side:
        way = _beside(target)
    with main:
        inbox = dealing.inbox_of(target)
        with inbox.lock:  # so that no row is dealt whose answer counts as taken
            taken, questions = list(inbox.taken), target.reviewing.questions()
            ids = hands.deal(target, questions.ids, *_WAYS[way])
        first = st.container()
        if way == "Sheet":
            sheets.show(target, questions)
        else:
            dealt = [cards.question(target, row_id, questions, way == "Grid") for row_id in ids]
            dealing.deck(target, "grid" if way == "Grid" else "row", dealt, taken, _WAYS[way][0])
        has_rows = bool(questions.ids if way == "Sheet" else ids)
        # With a row on show, nothing may come above it.
        with st.container() if has_rows else first:
            goal.next_step(target, questions, has_rows)
