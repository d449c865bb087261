"""Words and choices that several pages share."""

import streamlit as st

from da_core.task.preprocessing import describe_steps, parse_steps
from da_core.evaluation.measures import MEASURES
from da_core.study.study import Study
from pages.ui.shared.controls import bound

PREPROCESSING = (
    *("auto", "none", "standardise", "standardise-per-domain", "unit", "sqrt,unit"),
    *("sqrt,standardise,unit", "sqrt,standardise-per-domain,unit", "auto,centre-per-domain"),
)
ESTIMATE_HELP = "On the labelled target rows, each predicted by models not trained on it."
TEST_HELP = "On the rows to predict whose truth is known. It is never used to train or to choose."


def describe_preprocessing(steps: str) -> str:
    return describe_steps(parse_steps(steps)).capitalize()


def measure_choice(study: Study, width: int = 170) -> None:
    st.selectbox(
        "Measure",
        MEASURES,
        list(MEASURES).index(study.measure.name),
        format_func=lambda name: MEASURES[name][0].upper() + MEASURES[name][1:],
        **bound("measure", study.measure.name, lambda name: study.ticks.change(metric=name)),
        help="What the leaderboard, the ticks and the ensemble's decisions go by. Where a class is "
        "rare, accuracy misleads: balanced accuracy and F1 give that class its due.",
        width=width,
    )
