"""Findings as they appear on a page: warnings first, each with its rows and its remedy."""

from collections.abc import Iterable

import pandas as pd
import streamlit as st

from da_core.report.tables import describe_expectation
from da_core.study.study import Model, Study
from da_core.support.findings import Finding
from da_core.support.text import counted
from pages.ui.shared import job, rows, session
from pages.ui.shared.widgets import action, literal, tell

_ABOUT_STATE = (
    "out-of-date",
    "incomplete-ensemble",
    "damaged",
    "labels-aside",
    "unaudited",
    "no-recall",
    "commonest-class",
    "skipped-sample",
    "outdated-sample",
    "no-estimate",
)
_MENDED_BY_TRAINING = ("out-of-date", "incomplete-ensemble")
ABOUT_SHIFT = ("conflicting-source", "other-unit", "constant-column", "unfamiliar-rows", "outlier")
ABOUT_ESTIMATE = (
    *("leak", "unfair-sample", "near-duplicates", "unfamiliar-rows", "conflicting-source"),
    *("no-better-than-majority", "unscored-class"),
)
EXPECTED_HELP = (
    "This is the figure to quote, until a review gives a guarantee. It blends the estimate from "
    "your labels with the model's own confidence, which together miss by less than either."
)


def show_notes(notes: Iterable[str]) -> None:
    if lines := [f"- {literal(note)}" for note in dict.fromkeys(notes)]:
        st.caption("\n".join(lines))


def _fix(study: Study, finding: Finding) -> None:
    study.fix(finding)
    tell("Done. Members trained before this are kept with their setup; train again to use it.")


def _remedies(study: Study, finding: Finding, key: str) -> None:
    if len(finding.rows):
        st.button(
            "Rows",
            f"rows of {key}",
            on_click=lambda: rows.open_dialog(study.rows.of_finding(finding), "of this finding"),
            type="tertiary",
            icon=":material/table_rows:",
        )
    if finding.fix is None:
        return
    if finding.fix.option != "label":
        st.button(literal(finding.fix.title), f"fix {key}", on_click=action(_fix, study, finding))
    elif st.button(finding.fix.title, f"fix {key}"):
        session.ask_to_label(study, list(finding.ids))


def show_findings(findings: Iterable[Finding], study: Study | None = None) -> None:
    findings = list(dict.fromkeys(findings))
    stale = next((finding for finding in findings if finding.kind in _MENDED_BY_TRAINING), None)
    for finding in (finding for finding in findings if finding.is_warning):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            text = finding.message[0].upper() + finding.message[1:]
            st.warning(literal(text), icon=":material/warning:")
            if study is not None:
                _remedies(study, finding, str(hash(finding)))
                if finding is stale and not study.job.status.running and study.needs_retraining:
                    job.retrain_button(study, "beside a finding")
    show_notes(finding.message for finding in findings if not finding.is_warning)


def show_warnings(study: Study, findings: Iterable[Finding], kinds: tuple[str, ...]) -> None:
    """Several fold away, so that the page's answer stays in view."""
    chosen = [finding for finding in findings if finding.is_warning and finding.kind in kinds]
    with (
        st.expander(f":orange[{counted(len(chosen), 'warning')}]", icon=":material/warning:")
        if chosen[1:]
        else st.container()
    ):
        show_findings(chosen, study)


def show_state(study: Study, model: Model | None = None) -> None:
    """What keeps a model, by default the current ensemble, from being whole, current or trusted."""
    model = model or study.ticks.ensemble
    with st.container():
        show_findings([f for f in study.state_findings(model) if f.kind in _ABOUT_STATE], study)
    if model is not None:
        show_warnings(study, study.findings_for(model), ABOUT_ESTIMATE)


def holds_guarantee(study: Study) -> bool:
    """Whether the current ensemble is the audited one, whose members need no retraining."""
    ensemble = study.ticks.ensemble
    return ensemble is not None and study.guarantee(ensemble).audit is not None


def without_staleness(study: Study, board: pd.DataFrame) -> pd.DataFrame:
    is_stale = "State" in board and board.State.isin(["out of date", "–"]).all()
    return board.drop(columns="State") if is_stale and holds_guarantee(study) else board


def expectation_text(model: Model) -> str:
    return describe_expectation(model, "**")
