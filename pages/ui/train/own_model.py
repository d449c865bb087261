"""Bringing in the predictions of a model that ran elsewhere."""

import streamlit as st

from da_core import InputError, Target
from da_core.report.words import MAX_NAME
from pages.ui.shared.files import Chooser
from pages.ui.shared.widgets import action, primary, tell

_FILE = Chooser("own predictions")
_ANSWERS = {
    "No, or each was predicted by a model that had not": False,
    "Yes, or I am not sure": True,
}


def _add(target: Target) -> None:
    if len(files := _FILE.chosen()[0]) != 1:
        raise InputError("Choose one file of predictions.")
    name, answer = (st.session_state.get(_FILE.key(part)) for part in ("name", "saw"))
    member = target.models.add_predictions(
        files[0], (name or "").strip() or None, _ANSWERS.get(answer or ""), replaces=False
    )
    _FILE.clear()
    tell(f"'{member.name}' is now a member. Tick it on the Ensemble page to let it vote.")


def show(target: Target) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        _FILE.show("Predictions of a model from elsewhere, such as a fine-tuned network")
        st.caption(
            "A table with the target's `id`, and a `label` or a column of probabilities for each "
            "class. Include the labelled rows, so that it can be scored. In Python, "
            "`add_estimator` takes any scikit-learn classifier."
        )
    with right:
        st.radio(
            "Was it trained on, tuned on or shown the labelled target rows?",
            list(_ANSWERS),
            None,
            key=_FILE.key("saw"),
            help="If it was, those rows cannot score it, nor an ensemble that it votes in.",
            persist_state="session",
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.text_input(
                "Name",
                key=_FILE.key("name"),
                max_chars=MAX_NAME,
                placeholder="The file's",
                persist_state="session",
            )
            st.button("Add as a member", type=primary("add"), on_click=action(_add, target))
