"""The Compare page's leaderboard, confusion matrices and scores by class."""

from collections.abc import Mapping

import numpy as np
import streamlit as st

from da_core import Outcome, Study
from da_core.plots.matrices import agreement_figure, as_shares
from da_core.plots.scores import leaderboard_figure, recall_figure
from da_core.report import tables
from da_core.report.answer import name_of
from da_core.report.choices import Measure
from da_core.report.codes import code_table
from da_core.report.comparison import Comparison
from da_core.report.words import counted, estimate_caveat, percent
from pages.ui.compare import drafts
from pages.ui.shared.confusion import clickable_confusion, scored_on_test
from pages.ui.shared.controls import bound, remember
from pages.ui.shared.findings import answer_text, show_state, without_staleness
from pages.ui.shared.terms import explain_measure, shown_measure
from pages.ui.shared.widgets import chart, choice, literal, table


def header(study: Study) -> Comparison:
    left, right = st.columns([3, 2], gap="small", vertical_alignment="bottom")
    left = left.container(gap="xsmall")
    if (ensemble := study.target.ticks.ensemble) is not None:
        name = literal(name_of(study, ensemble))
        left.markdown(f"Current ensemble: **{name}**. {answer_text(study, ensemble)}")
    with right.container(
        horizontal=True, horizontal_alignment="right", vertical_alignment="bottom"
    ):
        view = Comparison(study, shown_measure(study.target), scored_on_test(study.target))
    if (best := view.board.name.iloc[0]) not in view.outcomes:
        left.info(estimate_caveat(study.task) or "")
    else:
        rows = "known truth" if view.on_test else "labelled rows"
        text = f"On the {rows}, **{literal(best)}** leads in {view.measure.title}"
        text += view.lead_over_baselines()
        if hurting := int((view.board.gain < 0).sum()):
            text += f" Below that baseline: {counted(hurting, 'model')}."
        left.markdown(text)
    explain_measure(study.target, view.measure)
    show_state(study)
    return view


def leaderboard(view: Comparison) -> None:
    if view.study.task.drafts:
        st.subheader("Drafts", False)
        drafts.show(view)
        st.subheader("All models", False)
    models = list(view.models.values())
    if view.outcomes:
        chart(leaderboard_figure(view.board, view.on_test), "board")
    elif len(models) > 1:
        st.caption("Without scores, here is how often the models agree.")
        chart(agreement_figure(list(view.models), np.array([m.predicted for m in models])), "agree")
    board = tables.readable_leaderboard(models, view.on_test, view.measure)
    table(without_staleness(view.study, board), 20)
    runs = st.expander(
        "Each model with what it does, and each way to vote (the paper's submission table)",
        key="submission",
        on_change="rerun",
    )
    if runs.open:
        ensemble = view.study.target.ticks.ensemble or view.study.combine(suggest=True)
        with runs:
            table(tables.submission_table(view.study.members, ensemble), 24)


def _picked(view: Comparison) -> dict[str, Outcome]:
    if not (names := list(view.outcomes)):
        st.info("This needs labelled target rows to score on. Label two or more of each class.")
        st.stop()
    baselines = [name for name in view.baselines if name in names]
    key = f"compared {view.study.target.setup_id}"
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
    return {name: view.outcomes[name] for name in picked}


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
    _verdict(outcomes, measure := view.measure)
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
            clickable_confusion(view.study.target, own, values, top, f"matrix {position}")
    st.caption("Click a cell to see its rows.")


def by_class(view: Comparison) -> None:
    outcomes = _picked(view)
    _verdict(outcomes, view.measure)
    table(tables.class_scores(outcomes))
    chart(recall_figure(view.study.task.classes, view.recalls(outcomes)), "recall")


def by_code(view: Comparison) -> None:
    outcomes = _picked(view)
    _verdict(outcomes, view.measure)
    for number, (name, own) in enumerate(outcomes.items(), 1):
        st.text(f"{number}. {name}: {percent(own.accuracy.value)} of the rows are exactly right")
    wide = {"Code": st.column_config.TextColumn(width=260)}
    table(code_table(view.study.task, outcomes), 20, column_config=wide)
