"""The Ensemble page's readouts."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import streamlit as st

from da_core import Ensemble, Member, Study
from da_core.plots.matrices import agreement_figure
from da_core.plots.scores import class_share_figure
from da_core.report import tables
from da_core.report.answer import main_figure
from da_core.report.choices import RULES
from da_core.report.words import MAX_NAME, checked_name, floored_percent, percent
from pages.ui.shared import rows, session
from pages.ui.shared.confusion import clickable_confusion, scored_on_test
from pages.ui.shared.controls import pick
from pages.ui.shared.findings import random_rows_button, show_findings, show_how, show_notes
from pages.ui.shared.terms import TEST_HELP
from pages.ui.shared.widgets import action, chart, csv_button, delete_button, literal, table, tell


def answer(study: Study, ensemble: Ensemble) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        text = "The ticked models vote on each row; a tick retrains nothing."
        # A whole summary would slow each tick.
        claims = [literal(own.claim) for own in study.target.reviewing.proved]
        st.markdown(" ".join([*claims[:1], text]))
        show_how(ensemble)
        if ensemble.needs_random_rows and not claims:
            random_rows_button(study.target, "secondary")


def readouts(study: Study, ensemble: Ensemble, members: Mapping[str, Member]) -> None:
    measure, plain = ensemble.measure, dict[str, Any](delta_color="off", delta_arrow="off")
    with st.container(horizontal=True, border=True):
        if (guarantee := study.guarantee(ensemble)).is_proved:
            share = floored_percent(guarantee.lower_bound)
            st.metric("Guaranteed accuracy", f"≥ {share}", "with 95% confidence", **plain)
        else:
            title, value, interval = main_figure(ensemble)
            title += ", unaudited" if study.target.reviewing.proved else ""
            is_rough = value is not None and ensemble.estimate is None
            st.metric(title, f"{value:.0%}" if is_rough else percent(value), interval, **plain)
        if (score := ensemble.test_score) is not None:
            others = [tables.score_of(member, True, measure) for member in members.values()]
            change = round(100 * (score - np.fmax.reduce(others)), 1) + 0
            colour: Any = "normal" if change else "off"
            delta = f"{change:+.1f} vs best member"
            st.metric(
                f"Test {measure.title}",
                percent(score),
                delta,
                colour,
                help=TEST_HELP,
                delta_arrow="off",
            )
        against = ensemble.share_divergence
        delta = f"{ensemble.divergence / 2:,.0f} rows off an even split"
        delta = delta if against is None else f"{against / 2:,.0f} rows off your shares"
        st.metric(
            tables.DIVERGENCE,
            f"{ensemble.divergence:,.0f}",
            delta,
            help=tables.DIVERGENCE_HELP,
            **plain,
        )


def class_shares(study: Study, ensemble: Ensemble) -> None:
    chart(class_share_figure(study.task, ensemble.predicted, ensemble.shares), "shares chart")


def confusion(study: Study, ensemble: Ensemble) -> None:
    outcome = tables.outcome_of(ensemble, scored_on_test(study.target))
    if outcome is None:
        st.info("This needs labelled target rows to score on. Label two or more of each class.")
    else:
        clickable_confusion(study.target, [outcome], outcome.confusion, None, "matrix")


def agreement(study: Study, ensemble: Ensemble) -> None:
    members = ensemble.members if len(ensemble.members) > 1 else study.members
    st.caption(
        "How often two members predict the same class. Good ones that differ gain most together."
    )
    predicted = np.array([member.predicted for member in members])
    chart(agreement_figure([member.name for member in members], predicted), "agreement")


def disagreement(study: Study, ensemble: Ensemble) -> None:
    members = ensemble.members if len(ensemble.members) > 1 else study.members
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
        if name in taken:
            st.session_state[session.own_key("replace")] = name
            return
    st.session_state.pop(session.own_key("replace"), None)
    study.save_ensemble(study.ensemble, name)
    tell(f"Replaced '{name}'." if name in taken else f"Saved as '{name}'.")


def save_and_download(study: Study) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with (
            st.form("save ensemble", clear_on_submit=True, border=False),
            st.container(horizontal=True, vertical_alignment="bottom"),
        ):
            hint = "Name this ensemble"
            st.text_input(
                hint, "", MAX_NAME, "ensemble name", placeholder=hint, label_visibility="collapsed"
            )
            st.form_submit_button(
                "Save", icon=":material/bookmark_add:", on_click=action(_save, study)
            )
        name = f"{study.task.target}-current-ensemble-predictions"
        csv_button("Predictions CSV", study.predictions, name, type="primary")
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
