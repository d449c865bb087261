"""The Compare page's leaderboard, confusion matrices and scores by class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import streamlit as st

from da_core.evaluation import metrics
from da_core.evaluation.measures import Measure
from da_core.evaluation.scorecard import Outcome, Scorecard, estimate_caveat
from da_core.methods.catalog import BASELINES
from da_core.methods.member import Member
from da_core.plots.matrices import agreement_figure, as_shares
from da_core.plots.scores import leaderboard_figure, recall_figure
from da_core.report import tables
from da_core.study.study import Study
from da_core.support.text import counted, percent
from pages.ui.shared.confusion import clickable_confusion, scored_on_test
from pages.ui.shared.controls import bound, remember
from pages.ui.shared.findings import answer_text, show_state, without_staleness
from pages.ui.shared.terms import measure_choice
from pages.ui.shared.widgets import chart, choice, literal, table


@dataclass(frozen=True)
class Comparison:
    """Models by name, best first."""

    study: Study
    models: dict[str, Scorecard]
    on_test: bool

    def outcomes(self, names: Sequence[str]) -> dict[str, Outcome]:
        found = {name: tables.outcome_of(self.models[name], self.on_test) for name in names}
        return {name: outcome for name, outcome in found.items() if outcome is not None}


def _lead_over_baselines(
    ranked: list[Scorecard], best: Outcome, gain: float, on_test: bool, measure: Measure
) -> str:
    baselines = [m for m in ranked if isinstance(m, Member) and m.family == BASELINES]
    if np.isnan(gain) or (baseline := tables.outcome_of(baselines[0], on_test)) is None:
        return "."
    if not round(100 * gain, 1):
        return ", level with the best model that does not adapt."
    tried = len(ranked) - len(baselines) - 1
    verdict = (
        "a real gain"
        if tables.is_real_gain(best, baseline, tried, measure)
        else "which could be chance"
    )
    if tried > 1:
        verdict += f" for the best of {tried}"
    return f", {100 * gain:+.1f} points over the best model that does not adapt, {verdict}."


def header(study: Study) -> Comparison:
    # The controls keep their own width, and the answer wraps beside them.
    with st.container(horizontal=True, vertical_alignment="bottom"):
        left = st.container(width="stretch", gap="xsmall")
        if (ensemble := study.ticks.ensemble) is not None:
            left.markdown(answer_text(study, ensemble))
        measure_choice(study)
        on_test = scored_on_test(study)
    models = tables.all_models(study)
    board = tables.leaderboard(models, on_test, study.measure)
    ranked = [models[position] for position in board.index]
    if (outcome := tables.outcome_of(ranked[0], on_test)) is None:
        left.info(estimate_caveat(study.task) or "")
    else:
        measure, gain, hurting = study.measure, board.gain.iloc[0], int((board.gain < 0).sum())
        rows = "test rows" if on_test else "held-out labels"
        text = f"On the {rows}, **{literal(ranked[0].name)}** leads in {measure.title}"
        text += _lead_over_baselines(ranked, outcome, gain, on_test, measure)
        if hurting:
            text += f" Below that baseline: {counted(hurting, 'model')}."
        left.markdown(text)
    show_state(study)
    return Comparison(study, {model.name: model for model in ranked}, on_test)


def leaderboard(view: Comparison) -> None:
    models = list(view.models.values())
    if view.outcomes(list(view.models)):
        chart(
            leaderboard_figure(
                tables.leaderboard(models, view.on_test, view.study.measure), view.on_test
            ),
            "board",
        )
    elif len(models) > 1:
        st.caption("Without scores, here is how often the models agree.")
        chart(agreement_figure(list(view.models), np.array([m.predicted for m in models])), "agree")
    board = tables.readable_leaderboard(models, view.on_test, view.study.measure)
    table(without_staleness(view.study, board), 20)
    runs = st.expander(
        "Each model with what it does, and each way to vote (the paper's submission table)",
        key="submission",
        on_change="rerun",
    )
    if runs.open:
        ensemble = view.study.ticks.ensemble or view.study.combine(suggest=True)
        with runs:
            table(tables.submission_table(view.study.members, ensemble), 24)


def _picked(view: Comparison) -> dict[str, Outcome]:
    if not (names := list(view.outcomes(list(view.models)))):
        st.info("This needs labelled target rows to score on. Label two or more of each class.")
        st.stop()
    baselines = [
        n for n in names if isinstance(m := view.models[n], Member) and m.family == BASELINES
    ]
    key = f"compared {view.study.setup_id}"
    default = list(dict.fromkeys([names[0], *baselines, *names]))[:2]
    kept = [name for name in st.session_state.setdefault(key, default) if name in names]
    picked = st.multiselect(
        "Models to compare (up to four)",
        sorted(names),
        kept,
        max_selections=4,
        **bound(key, kept, remember(key)),
    )
    if not picked:
        st.info("Choose two to four models.")
        st.stop()
    return view.outcomes(picked)


def _verdict(outcomes: Mapping[str, Outcome], measure: Measure) -> None:
    if len(outcomes) > 1:
        first, second = list(outcomes.values())[:2]
        help = "A paired test on the first two models: McNemar's for accuracy, or else by swapping."
        st.markdown(tables.verdict(first, second, measure), help=help)


def confusion(view: Comparison) -> None:
    left, right = st.columns([5, 3], vertical_alignment="bottom")
    with left:
        outcomes = _picked(view)
    with right.container(horizontal=True, vertical_alignment="center"):
        in_shares = (
            choice("Cells", ("Counts", "Shares"), "cells", label_visibility="collapsed") == "Shares"
        )
        is_difference = len(outcomes) > 1 and st.toggle(
            "Difference", help="The first less the second."
        )
    _verdict(outcomes, measure := view.study.measure)
    matrices = {
        n: as_shares(o.confusion) if in_shares else o.confusion for n, o in outcomes.items()
    }
    panels = {f"{n}: {percent(o.score(measure))}": ([o], matrices[n]) for n, o in outcomes.items()}
    top: float | None = max(float(matrix.max()) for matrix in matrices.values())
    if is_difference:
        one, other = list(outcomes)[:2]
        pair = [outcomes[one], outcomes[other]]
        panels, top = {f"{one} less {other}": (pair, matrices[one] - matrices[other])}, None
    for position, (title, (own, values)) in enumerate(panels.items()):
        if position % 2 == 0:
            columns = st.columns(2, gap="medium")
        with columns[position % 2]:
            st.text(title)
            clickable_confusion(view.study, own, values, top, f"matrix {position}")
    st.caption("Click a cell to see its rows.")


def by_class(view: Comparison) -> None:
    outcomes = _picked(view)
    _verdict(outcomes, view.study.measure)
    table(tables.class_scores(outcomes))
    recalls = {name: metrics.recall_by_class(o.confusion) for name, o in outcomes.items()}
    chart(recall_figure(view.study.task.classes, recalls), "recall")
