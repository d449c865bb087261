"""The Ensemble page's readouts."""

import itertools
from typing import Any

import numpy as np
import streamlit as st

from da_core import Ensemble, Study
from da_core.plots.matrices import agreement_figure
from da_core.plots.scores import class_share_figure
from da_core.report import tables
from da_core.report.answer import main_figure
from da_core.report.choices import RECIPES, RULES
from da_core.report.words import MAX_NAME, checked_name, floored_percent, percent
from pages.ui.shared import rows, session
from pages.ui.shared.confusion import clickable_confusion, scored_on_test
from pages.ui.shared.controls import pick
from pages.ui.shared.findings import show_findings, show_how, show_notes
from pages.ui.shared.terms import TEST_HELP
from pages.ui.shared.widgets import (
    action,
    chart,
    csv_button,
    delete_button,
    literal,
    primary,
    table,
    tell,
)


def _moves(study: Study, ensemble: Ensemble, figures: list[float | None]) -> list[float | None]:
    """How far the last change of the ensemble that this tab has seen moved each figure."""
    key = session.own_key(f"figures of {study.target.setup_id}")
    blend, last, moves = st.session_state.get(key, (ensemble.blend, figures, [None] * len(figures)))
    if blend.metric != ensemble.blend.metric or (blend == ensemble.blend and last != figures):
        moves = [None] * len(figures)
    elif blend != ensemble.blend:
        pairs = zip(last, figures, strict=True)
        moves = [None if old is None or new is None else new - old for old, new in pairs]
    st.session_state[key] = ensemble.blend, figures, moves
    return list(moves)


def _readout(title: str, value: str, note: str, move: float | None, unit: str, **more: Any) -> None:
    """`move` is in `unit`s, which are points or nothing."""
    delta = None if move is None else f"{round(move, 1) + 0:+g} {unit}".strip()
    more = more | {"delta_color": "off", "delta_arrow": "off"} if not round(move or 0, 1) else more
    with st.container(gap=None, width=178):
        st.metric(title, value, delta, **more)
        st.caption(note)


def readouts(study: Study, ensemble: Ensemble) -> None:
    title, value, note = main_figure(ensemble)
    shares, truth = ensemble.share_divergence, ensemble.test_score
    divergence = ensemble.divergence if shares is None else shares
    points = [None if own is None else 100 * own for own in (value, truth)]
    moves = _moves(study, ensemble, [*points, divergence])
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, key="figures"):  # pinned in view on a phone
            if (guarantee := study.guarantee(ensemble)).is_proved:
                share = f"≥ {floored_percent(guarantee.lower_bound)}"
                _readout("Proved accuracy", share, "with 95% confidence", None, "")
            else:
                is_rough = value is not None and ensemble.estimate is None
                _readout(
                    title, f"{value:.0%}" if is_rough else percent(value), note, moves[0], "points"
                )
            against = "from even class shares" if shares is None else "from the shares you expect"
            how = {"help": tables.DIVERGENCE_HELP, "delta_color": "inverse"}
            _readout("Divergence", f"{divergence:,.0f}", against, moves[2], "", **how)
            if truth is not None:
                note = f"{ensemble.measure.title}, on hidden labels"
                _readout("Known truth", percent(truth), note, moves[1], "points", help=TEST_HELP)
        if study.target.reviewing.proved and not guarantee.is_proved:
            st.caption("You have since labelled the hardest rows, so the rest likely do better.")
        with st.container(horizontal=True, vertical_alignment="center"):
            show_how(ensemble)
            if any(move is not None for move in moves):
                st.caption("The arrows show your last change.")


def classes(study: Study, ensemble: Ensemble) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        chart(class_share_figure(study.task, ensemble.predicted, ensemble.shares), "shares chart")
    with right:
        if (outcome := tables.outcome_of(ensemble, scored_on_test(study.target))) is None:
            st.info("A confusion matrix needs labelled target rows: two or more of each class.")
        else:
            clickable_confusion(study.target, [outcome], outcome.confusion, None, "matrix")


def agreement(study: Study, ensemble: Ensemble) -> None:
    members = ensemble.members if len(ensemble.members) > 1 else study.members
    st.caption(
        "How often two members predict the same class. Good ones that differ gain most together."
    )
    predicted = np.array([member.predicted for member in members])
    chart(agreement_figure([member.name for member in members], predicted), "agreement")
    votes = tables.disputed_votes(ensemble, members)
    what = "on which the members disagree, the most disputed first"
    rows.show_rows(
        study.target, votes.index.to_numpy(), what, votes.iloc[:, 0].tolist(), votes.iloc[:, 1:]
    )


def _save(study: Study, name: str | None = None) -> None:
    """Without `name`, the typed one is used, and the user is asked before it replaces another."""
    taken = study.ensembles
    if name is None:
        free = next(name for n in itertools.count(1) if (name := f"Ensemble {n}") not in taken)
        name = checked_name(st.session_state["ensemble name"].strip() or free)
        if name in taken and name not in RECIPES:
            st.session_state[session.own_key("replace")] = name
            return
    st.session_state.pop(session.own_key("replace"), None)
    study.save_ensemble(study.ensemble, name)
    tell(f"Replaced '{name}'." if name in taken else f"Saved as '{name}'.")


def save_and_download(study: Study) -> None:
    with (
        st.form("save ensemble", clear_on_submit=True, border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        hint = "Name this ensemble"
        st.text_input(
            hint, "", MAX_NAME, "ensemble name", placeholder=hint, label_visibility="collapsed"
        )
        st.form_submit_button("Save", icon=":material/bookmark_add:", on_click=action(_save, study))
    name = f"{study.task.target}-current-ensemble-predictions"
    csv_button("Predictions CSV", study.predictions, name, type=primary("predictions"))
    question = session.own_key("replace")
    with st.container(horizontal=True, vertical_alignment="center"):
        if taken := st.session_state.get(question):
            st.markdown(f"An ensemble is already saved as **{literal(taken)}**.", width="content")
            st.button("Replace it", on_click=action(_save, study, taken))
            st.button("Keep it", on_click=lambda: st.session_state.pop(question, None))


def saved(study: Study, _: Ensemble | None = None) -> None:
    if not (ensembles := study.ensembles):
        st.info("Name the current ensemble and save it, to compare it with others here.")
        return
    board = tables.readable_leaderboard(list(ensembles.values()), measure=study.target.measure)
    board["Members"] = [len(ensembles[name].members) for name in board.Model]
    table(
        board.rename(columns=lambda name: name.removesuffix(" accuracy").replace("Model", "Name")),
        6,
    )
    show_notes(
        f"{name}: {RULES[own.rule][0].lower()}, by {own.measure.title}. "
        f"{tables.describe_threshold(own)}"
        for name, own in ensembles.items()
    )
    st.caption(
        f"Most even over the classes (lowest divergence): {literal(study.lowest_divergence().name)}"
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = ensembles[
            pick(
                "Saved ensemble",
                {name: name for name in ensembles},
                "saved ensemble",
                label_visibility="collapsed",
            )
        ]
        load = action(study.target.ticks.change, **vars(chosen.blend))
        st.button("Tick its members", on_click=load)
        csv_button(
            "CSV",
            lambda: study.predictions(chosen),
            f"{study.task.target}-{chosen.name}-predictions",
        )
        delete_button(chosen.name, action(study.delete_ensemble, chosen.name))
    show_findings(chosen.findings)
