"""The server's side of deck.js: it hands over the next rows, and takes each action once."""

import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from da_core import InputError, Target
from da_core.report.words import NO_CODE
from pages.ui.review.acting import go_on
from pages.ui.review.deck.cards import MOST_KEYS, Card, is_brief, usual_choices
from pages.ui.shared import hands, session
from pages.ui.shared.widgets import action


def _source(*names: str) -> str:
    return "".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)


_deck = st.components.v2.component(
    "deck",
    html=_source("deck.html"),
    css=_source("deck.css"),
    js=_source("search.js", "outbox.js", "deck.js"),
    isolate_styles=False,
)
# What the browser sends: an `id`, and `undo`, or else `rows` and their `label` (None skips).
Action = dict[str, Any]


@dataclass
class Inbox:
    """The ids of the last actions of one browser tab that were dealt with."""

    taken: deque[str] = field(default_factory=lambda: deque(maxlen=100))
    # A run that a quick key has overtaken may still be saving.
    lock: threading.Lock = field(default_factory=threading.Lock)


def inbox_of(target: Target) -> Inbox:
    inbox: Inbox = st.session_state.setdefault(session.own_key(f"inbox {target.id}"), Inbox())
    return inbox


def _ids(target: Target, rows: Sequence[Any]) -> list[str]:
    return [str(target.dataset.domain(domain).ids[place]) for _, domain, place in rows]


def _save(target: Target, sent: Action) -> None:
    if sent.get("undo"):
        hands.put_down(target)
        target.reviewing.undo(sent["id"])
        return
    setup_id, domain, place = sent["rows"][0]
    if not setup_id.isalnum():
        raise InputError("An answer names no data of this study. Reload the page.")
    read, text = replace(target, setup_id=setup_id), sent["label"]
    label = text and read.labels.class_of(text, [text])  # the page has asked about a new class
    if sent["isSecondLook"]:
        read.labels.recheck(domain, place, label or text, sent["id"])
        return
    read.reviewing.mark(_ids(read, sent["rows"]), label, sent["id"])
    hands.show(target, _ids(target, [row for row in sent["showing"] if row[0] == target.setup_id]))


def _take(target: Target, inbox: Inbox, key: str) -> None:
    actions: list[Action] = st.session_state[key]["actions"]
    with inbox.lock:
        # They are taken in order, so none before one that the study has is new.
        is_old = [
            own["id"] in inbox.taken or target.reviewing.has_taken(own["id"]) for own in actions
        ]
        for place, sent in enumerate(actions):
            if not any(is_old[place:]):
                action(_save, target, sent)()
            if sent["id"] not in inbox.taken:
                inbox.taken.append(sent["id"])
    go_on(target)


def deck(target: Target, kind: str, cards: list[Card], taken: list[str], size: int = 1) -> None:
    """`cards` must have been dealt after the actions in `taken`. It shows `size` at a time."""
    # Streamlit keeps two underscores in a row for itself.
    key = session.own_key(f"{kind} {target.id} by {target.by}").replace("_", "%5F")
    data = {
        "outbox": session.own_key(f"shiftlab answers of {target.by} for {target.id}"),
        "kind": kind,
        "size": size,
        "taken": taken,
        "cards": cards,
        "classes": list(target.task.tallied),
        "noCode": NO_CODE if target.task.has_codes else None,
        "choices": usual_choices(target),
        "hasMany": len(target.task.tallied) > MOST_KEYS,
        "isBrief": is_brief(target),
        "last": target.reviewing.last_action,
    }
    _deck(
        key=key, data=data, on_actions_change=action(partial(_take, target, inbox_of(target), key))
    )
