"""Checking the labellers: the likeliest mistakes, and what people disagree on."""

from dataclasses import replace
from functools import partial

import streamlit as st

from da_core import Questions, Target
from da_core.report.words import checked_name, describe_agreement
from pages.ui.review.acting import go_on
from pages.ui.review.asking import content_html
from pages.ui.shared import session
from pages.ui.shared.controls import bound
from pages.ui.shared.widgets import action, csv_button, literal, tell

_SHOWN_DISPUTES, _MOST_BUTTONS = 5, 10


def recheck(target: Target, _: Questions) -> None:
    if not target.task.can_be_learned or (suspects := target.labels.suspects()).empty:
        st.info("The labels that are likeliest to be wrong are shown here, once there are some.")
        return
    row, first = suspects.index[0], suspects.iloc[0]
    name, classes = f"{first.domain} {target.task.positions[row]}", target.task.classes
    st.caption(
        f"Id {literal(first.id)} of {literal(first.domain)}, labelled by {literal(first.by)}. "
        "Its label is hidden: answer it afresh. Stop when many in a row stay as they were."
    )

    def decide(label: str) -> None:
        target.labels.recheck(row, label)
        tell(
            f"Id {first.id} "
            + ("stays" if label == first.label else f"was {first.label}, and is now")
            + f" {label}."
        )

    with st.container(horizontal=True, vertical_alignment="center"):
        for label in classes if len(classes) <= _MOST_BUTTONS else ():
            st.button(literal(label), f"recheck {name} {label}", on_click=action(decide, label))
        if len(classes) > _MOST_BUTTONS:
            st.selectbox(
                "Its class",
                classes,
                None,
                key=(box := f"recheck {name}"),
                on_change=action(lambda: decide(st.session_state[box])),
                placeholder="Its class",
                label_visibility="collapsed",
                width=260,
            )
        csv_button(
            "The first 100 as a sheet", target.labels.to_recheck, "to-recheck", type="tertiary"
        )
    st.container(border=True, width=820).html(content_html(target, row, 280, size="1.1em"))


def _sign_in(target: Target, name: str) -> None:
    session.set_person(by := name.strip() and checked_name(name.strip()))
    go_on(replace(target, by=by))


def _ask_twice(target: Target, percent: int) -> None:
    target.reviewing.set_aim(replace(target.reviewing.aim, ask_twice=percent / 100))


def people(target: Target, _: Questions) -> None:
    review = target.reviewing
    with st.container(horizontal=True, vertical_alignment="bottom"):
        sign_in = bound("your name", target.by, partial(_sign_in, target))
        st.text_input("Your name", target.by, width=240, **sign_in)
        twice = round(100 * review.aim.ask_twice)
        st.number_input(
            "Share to ask twice, in %",
            0,
            100,
            twice,
            5,
            **bound("ask twice", twice, partial(_ask_twice, target)),
            width=200,
        )
        st.caption("Everyone who gives a name is asked about different rows.")
    agreement = review.agreement
    st.markdown(describe_agreement(agreement))
    for place, opinions in list(agreement.disputes.items())[:_SHOWN_DISPUTES]:
        row = int(target.rows.of_places([place])[0])
        with st.container(border=True):
            st.html(content_html(target, row, 96, 12))
            with st.container(horizontal=True):
                for label in dict.fromkeys(opinions.values()):
                    who = ", ".join(by or "no name" for by, own in opinions.items() if own == label)
                    settle = action(target.labels.recheck, row, label)
                    st.button(
                        literal(f"{label} ({who})"), f"settle {place} {label}", on_click=settle
                    )
    if agreement.disputes:
        csv_button("All rows in dispute, as a sheet", target.labels.disputes, "in-dispute")
