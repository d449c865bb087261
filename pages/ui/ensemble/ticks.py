"""The Ensemble page's controls: a checkbox a member, the rule and the prior."""

from collections.abc import Mapping
from functools import partial

import pandas as pd
import streamlit as st

from da_core import Ensemble, Member, Study
from da_core.report.choices import FAMILIES, RULES
from da_core.report.words import counted, percent
from pages.ui.shared.controls import bound
from pages.ui.shared.findings import holds_guarantee
from pages.ui.shared.terms import measure_box
from pages.ui.shared.widgets import action, literal

_SHARES = {"off": "No prior", "even": "Even", "estimated": "Estimated", "given": "As I give them"}


def _badges(changed_rows: int, expected: float | None, rows: int) -> str:
    """`rows` are those to predict. A tick can gain or lose only those that it changes."""
    if not changed_rows:
        return ":gray-badge[no change]"
    most = changed_rows / rows
    points = round(100 * max(-most, min(most, expected or 0)), 1)
    gain = f" :{'blue' if points > 0 else 'orange'}-badge[{points:+.1f}]" if points else ""
    return f":gray-badge[{counted(changed_rows, 'row')}]{gain}"


def checkboxes(study: Study, members: Mapping[str, Member], ensemble: Ensemble | None) -> None:
    ticked = [member.key for member in ensemble.members] if ensemble else []
    measure, setup_id = study.target.measure, study.target.setup_id
    with st.container(horizontal=True, vertical_alignment="center"):
        for label, keys, suggest in (
            ("Suggest", members, True),
            ("All", members, False),
            ("None", (), False),
        ):
            st.button(
                label,
                on_click=action(study.target.ticks.change, members=list(keys), suggest=suggest),
            )
        st.caption(
            f"{len(ticked)} of {len(members)} ticked",
            help="Beside each member: its estimated score; how many predictions would change if "
            "you changed that tick; and the points that this is expected to gain or lose, giving "
            "near misses on the labelled rows part credit.",
        )
    is_audited = holds_guarantee(study)
    effects = study.target.ticks.effects(ensemble) if ensemble else {}
    with st.container(height=540, gap="xxsmall"):
        for family in FAMILIES:
            own = [member for member in members.values() if member.family == family]
            if own:
                st.markdown(f"**{family}**")
            for member in own:
                label = literal(member.name)
                if member.estimate is not None:
                    label += f" :gray[{percent(member.estimate.score(measure))}]"
                if member.out_of_date and not is_audited:
                    label += " :gray[· out of date]"
                if (effect := effects.get(member.key)) is not None:
                    badges = _badges(effect.changed_rows, effect.expected, len(member.predicted))
                    label += f" {badges}"
                is_ticked = member.key in ticked
                tick = partial(study.target.ticks.set, member.key)
                st.checkbox(label, is_ticked, **bound(f"{setup_id} {member.key}", is_ticked, tick))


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
            width=195,
        )
        st.selectbox(
            "Class shares",
            _SHARES,
            list(_SHARES).index(mode),
            format_func=_SHARES.__getitem__,
            **bound("shares", mode, partial(_set_shares, study)),
            help="Pushes the predictions towards these shares. It helps if they are right, and can "
            "cost several points if they are not.",
            width=115,
        )
        st.toggle(
            "Calibrate",
            blend.calibrate,
            **bound("calibrate", blend.calibrate, lambda on: ticks.change(calibrate=on)),
            help="Rescales the confidence so that 0.8 is right about 80% of the time.",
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
