"""The server's side of deck.js: it deals the next rows, and takes each answer once."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import streamlit as st

from da_core import Questions, Target
from pages.ui.review.acting import answering, doing
from pages.ui.review.asking import explain_idleness
from pages.ui.review.deck.cards import card_of
from pages.ui.shared import session

# The row on show, and enough to go on with while two answers are being saved.
_CARDS = 3
_FILES = {
    kind: Path(__file__).with_name(f"deck.{kind}").read_text(encoding="utf-8")
    for kind in ("html", "css", "js")
}
_deck = st.components.v2.component("deck", isolate_styles=False, **_FILES)


@dataclass
class _Hand:
    """What one browser tab holds of one setup."""

    # The number of its last answer that was dealt with.
    taken: int = 0
    # By id. They hold for as long as `made_for` does.
    cards: dict[str, dict[str, Any]] = field(default_factory=dict)
    made_for: object = None
    # A run that a quick key has overtaken may still be saving.
    lock: threading.Lock = field(default_factory=threading.Lock)


def _taker(target: Target, hand: _Hand, key: str) -> Callable[[], None]:
    review = target.reviewing  # as it is drawn, so that it can tell which answers came since

    def save(answer: dict[str, Any]) -> None:
        if answer.get("undo"):
            doing(target, review.undo)()
            return
        ids, text = [answer["id"]], answer["label"]
        answering(
            target, lambda new: review.mark(ids, text and target.labels.class_of(text, new))
        )()

    def take() -> None:
        answers = st.session_state[key]["answers"]
        with hand.lock:
            for answer in answers:
                if answer["number"] > hand.taken:
                    save(answer)
                    hand.taken = answer["number"]

    return take


def _deal(target: Target, hand: _Hand, questions: Questions) -> list[dict[str, Any]]:
    """Cards that the browser has stay first and as they are, as it may be showing one."""
    made_for = questions.status, questions.step, list(target.labels.classes)
    held = hand.cards if hand.made_for == made_for else {}
    asked = {*questions.ids}
    ids = [*(own for own in held if own in asked), *questions.ids[:_CARDS]]
    cards = {
        own: held.get(own) or card_of(target, own) for own in list(dict.fromkeys(ids))[:_CARDS]
    }
    hand.cards, hand.made_for = cards, made_for
    return list(cards.values())


def _about(target: Target, questions: Questions, row_id: str, place: int) -> str:
    left = f"{len(questions.ids) - place:,} left in this step."
    if questions.status == "training":
        left = "The models are retraining meanwhile." if target.job.status.running else ""
    who = f"For {target.by} · " if target.by else ""
    return f"{who}Id {row_id} · {questions.reason} {left}"


def one_row(target: Target, _: Questions) -> None:
    # Streamlit keeps two underscores in a row for itself.
    name = session.own_key(f"deck of {target.setup_id}").replace("_", "%5F")
    hand, review = st.session_state.setdefault(f"hand in {name}", _Hand()), target.reviewing
    take = _taker(target, hand, name)
    with hand.lock:  # so that no row is dealt whose answer counts as taken
        taken, questions = hand.taken, review.questions()
    with st.container():
        explain_idleness(questions)
    cards = [
        card | {"about": _about(target, questions, card["id"], place)}
        for place, card in enumerate(_deal(target, hand, questions))
    ]
    data = {"name": name, "taken": taken, "cards": cards, "classes": list(target.task.classes)}
    _deck(
        key=name,
        data=data | {"can_undo": review.can_undo},
        on_answers_change=take,
    )
