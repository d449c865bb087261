"""The tab for what was answered: all labels, the skips, likely mistakes and disputes."""

from functools import partial

import streamlit as st

from da_core import Target
from da_core.report.words import counted, describe_agreement
from pages.ui.review import sheets
from pages.ui.review.acting import answering, undo_button
from pages.ui.review.content import content_html
from pages.ui.review.deck import cards, dealing
from pages.ui.shared import hands
from pages.ui.shared.controls import bound
from pages.ui.shared.findings import show_findings
from pages.ui.shared.widgets import action, choice, csv_button, literal, primary, table

_SHOWN, _CARDS = 6, 3


def _change(target: Target, row_id: str, text: str | None) -> None:
    if text:  # Escape empties the box too, so only the button clears a label
        answering(target, lambda new: target.labels.add({row_id: text}, new))()


def _editable(target: Target, ids: list[str]) -> None:
    for row_id, row in zip(ids, target.rows.of_ids(ids), strict=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(row_id, width=110)
            st.html(content_html(target, row, 56, 8))
            label, classes = target.added_labels[row_id], list(target.task.classes)
            st.selectbox(
                f"Label of {literal(row_id)}",
                classes,
                classes.index(label) if label in classes else None,
                **bound(
                    f"label {target.setup_id} {row_id}", label, partial(_change, target, row_id)
                ),
                accept_new_options=True,
                label_visibility="collapsed",
                width=230,
            )
            st.button(
                "Clear",
                f"clear {row_id}",
                on_click=action(target.labels.remove, [row_id]),
                type="tertiary",
            )


def _matching(target: Target, ids: list[str], typed: str) -> list[str]:
    """The row with this id, or else those whose id, class or text has all the typed words."""
    if not (words := typed.casefold().replace("_", " ").split()) or typed.strip() in ids:
        return [typed.strip()] if words else ids
    labels, texts = target.added_labels, target.rows.texts(target.rows.of_ids(ids)).values()
    lines = (" ".join([i, labels[i], *own]).casefold() for i, *own in zip(ids, *texts, strict=True))
    return [i for i, line in zip(ids, lines, strict=True) if all(word in line for word in words)]


def _given(target: Target) -> None:
    labels = target.labels.table()
    show_findings(finding for finding in target.labels.findings if not finding.is_warning)
    if labels.empty:
        st.info("The labels that you give are listed here, to change or clear.")
        undo_button(target)
        return
    used, aside = labels.id[labels.in_use].tolist()[::-1], labels[~labels.in_use]
    with st.container(horizontal=True, vertical_alignment="center"):
        hint = "Search by id, class or text"
        typed = st.text_input(hint, placeholder=hint, label_visibility="collapsed", width=320)
        csv_button("Download the labels", labels.copy, f"{target.name}-labels")
        undo_button(target)
    found = _matching(target, used, typed)
    st.caption(counted(len(found), "label") + ("; the latest are shown." * (len(found) > _SHOWN)))
    _editable(target, found[:_SHOWN])
    if len(aside):
        st.markdown(f"**{counted(len(aside), 'label')} kept aside**, matching no row of this data")
        table(aside[["id", "label"]], 4)
        with st.container(horizontal=True):
            again = dict(zip(aside.id, aside.label, strict=True))
            st.button(
                "The ids are right: use them",
                on_click=action(target.labels.add, again, list(again.values())),
            )
            st.button("Discard them", on_click=action(target.labels.discard_aside))


def _ask_again(target: Target, ids: list[str]) -> None:
    target.reviewing.ask_about(ids)
    hands.put_down(target)
    st.session_state["review tab"] = "Answer"


def _skipped(target: Target) -> None:
    if not (ids := target.reviewing.skipped):
        st.info("The rows that you skip are listed here, to answer later.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{counted(len(ids), 'row')}** skipped", width="content")
        st.button(
            "Ask me again", type=primary("ask again"), on_click=action(_ask_again, target, ids)
        )
        sheets.buttons(target, ids, "skipped")
    table(target.rows.table(target.rows.of_ids(ids), 12).drop(columns=["domain", "label"]))


def _recheck(target: Target) -> None:
    if not target.task.can_be_learned:
        st.info("The labels that are likeliest to be wrong are shown here, once there are some.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            "These labels are the likeliest to be wrong. Each is hidden, so answer afresh. Stop "
            "when many in a row stay as they were."
        )
        csv_button("The first 100 as a sheet", target.labels.to_recheck, "recheck", type="tertiary")
    with (inbox := dealing.inbox_of(target)).lock:
        taken, suspects = list(inbox.taken), target.labels.suspects()[:_CARDS]
        dealt = [
            cards.second_look(target, int(row), f"Of {own.domain}, labelled by {own.by}.")
            for row, own in suspects.iterrows()
        ]
    dealing.deck(target, "recheck", dealt, taken)


def _disputes(target: Target) -> None:
    with (inbox := dealing.inbox_of(target)).lock:
        taken, agreement, dealt = list(inbox.taken), target.reviewing.agreement, []
        for place, opinions in list(agreement.disputes.items())[:_CARDS]:
            said = "; ".join(f"{by or 'someone'} said {own}" for by, own in opinions.items())
            dealt.append(
                cards.second_look(target, int(target.rows.of_places([place])[0]), f"{said}.")
            )
    with st.container(horizontal=True, vertical_alignment="center"):
        how = (
            "Choose the right class, and that settles the row. Until then, its last answer stands."
        )
        about = describe_agreement(agreement) or "No row has two people's answers."
        st.caption(f"{about} {how}" if dealt else about)
        if dealt:
            csv_button("All as a sheet", target.labels.disputes, "in-dispute", type="tertiary")
    dealing.deck(target, "disputes", dealt, taken)


def show(target: Target) -> None:
    views = {"Labels": _given, "Skipped": _skipped, "Recheck": _recheck, "Disputes": _disputes}
    views[choice("Show", list(views), "what was answered", label_visibility="collapsed")](target)
