"""Words and choices that several pages share."""

from dataclasses import replace
from typing import Any

import streamlit as st

from da_core import Target
from da_core.report.choices import MEASURES, Measure
from pages.ui.shared import session
from pages.ui.shared.controls import bound, remember

ESTIMATE_HELP = "On the labelled target rows, each predicted by models not trained on it."
TEST_HELP = "On the rows to predict whose truth is known. It is never used to train or to choose."


def measure_box(arguments: dict[str, Any], name: str, help: str, width: int) -> None:
    st.selectbox(
        "Metric",
        MEASURES,
        list(MEASURES).index(name),
        format_func=lambda own: MEASURES[own][0].upper() + MEASURES[own][1:],
        help=f"{help} Where a class is rare, accuracy misleads: balanced accuracy and F1 give that "
        "class its due.",
        width=width,
        **arguments,
    )


def shown_measure(target: Target) -> Measure:
    """The one that this browser tab sorts and scores by: at first, the one that decides."""
    key = session.own_key("shown measure")
    name = st.session_state.get(key, target.measure.name)
    help = "It only sorts and scores what is shown here. No label and no file changes."
    measure_box(bound(key, name, remember(key)), name, help, 170)
    return replace(target.measure, name=name)


def explain_measure(target: Target, shown: Measure) -> None:
    if shown != target.measure:
        st.caption(
            f"These are the labels that Export writes, scored by {shown.title}. To have the models "
            f"decide by {shown.title}, choose it on the Ensemble page."
        )
