"""The Ensemble page's controls for the rule and the prior."""

from collections.abc import Mapping
from functools import partial

import pandas as pd
import streamlit as st

from da_core import Study
from da_core.report.choices import RULES
from pages.ui.shared.controls import bound
from pages.ui.shared.terms import measure_box
from pages.ui.shared.widgets import action

_SHARES = {"off": "None", "even": "Even", "estimated": "Estimated", "given": "As I give them"}


def _set_shares(study: Study, mode: str) -> None:
    shares = {"off": None, "given": dict.fromkeys(study.task.classes, 1.0)}.get(mode, mode)
    study.target.ticks.change(shares=shares)


def _edit_shares(study: Study, shares: Mapping[str, float], key: str) -> None:
    edited, classes = dict(shares), study.task.classes
    for row, change in st.session_state[key]["edited_rows"].items():
        edited[classes[int(row)]] = float(change.get("Share") or 0)
    # A new key makes the grid show what the study holds, also if this edit is refused.
    st.session_state["share edits"] = st.session_state.get("share edits", 0) + 1
    study.target.ticks.change(shares=edited)


def rule_controls(study: Study) -> None:
    blend = (ticks := study.target.ticks).blend
    mode = "given" if isinstance(blend.shares, Mapping) else blend.shares or "off"
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        decide_by = bound("measure", blend.metric, lambda name: ticks.change(metric=name))
        help = "What the ensemble and its members decide by, so it can change their labels."
        measure_box(decide_by, blend.metric, help, 130)
        st.selectbox(
            "Voting rule",
            RULES,
            list(RULES).index(blend.rule),
            format_func=lambda rule: RULES[rule][0],
            **bound("rule", blend.rule, lambda rule: ticks.change(rule=rule)),
            help=RULES[blend.rule][1],
            width=200,
        )
        st.selectbox(
            "Expected shares",
            _SHARES,
            list(_SHARES).index(mode),
            format_func=_SHARES.__getitem__,
            **bound("shares", mode, partial(_set_shares, study)),
            help="Pushes the predictions towards these shares. It helps if they are right, and can "
            "cost several points if they are not.",
            width=135,
        )
        st.toggle(
            "Calibrate",
            blend.calibrate,
            **bound("calibrate", blend.calibrate, lambda on: ticks.change(calibrate=on)),
            help="Rescales the confidence so that 0.8 is right about 80% of the time.",
        )
    if (rule := ticks.by_hand.rule) != blend.rule:
        st.caption(
            f"Your first tick changes the rule to “{RULES[rule][0]}”, so that every tick counts."
        )
    if (shares := ticks.given_shares) is not None:
        key, classes = f"shares {st.session_state.get('share edits', 0)}", study.task.classes
        with st.expander("Shares, in any unit", expanded=True):
            st.data_editor(
                pd.DataFrame({"Class": classes, "Share": [shares[c] for c in classes]}),
                hide_index=True,
                disabled=["Class"],
                height=180 if len(classes) > 4 else "content",
                key=key,
                on_change=action(_edit_shares, study, shares, key),
            )
