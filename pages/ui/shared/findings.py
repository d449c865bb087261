"""Findings as they appear on a page: warnings first, each with its rows and its remedy."""

from collections.abc import Iterable

import pandas as pd
import streamlit as st

from da_core import Ensemble, Finding, Member, Study, Target
from da_core.report.answer import HOW, headline, other_figures
from da_core.report.words import SCORED_ROWS, counted, describe_rest, in_brief
from pages.ui.shared import job, rows, session
from pages.ui.shared.widgets import action, literal, primary, tell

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
    "empty-rows",
)
FALL = "claim-fell"
_MENDED_BY_TRAINING = ("out-of-date", "incomplete-ensemble")
ABOUT_SHIFT = ("conflicting-source", "other-unit", "constant-column", "outlier")
ABOUT_ESTIMATE = (
    *("leak", "unfair-sample", "near-duplicates", "unfamiliar-rows", "conflicting-source"),
    *("no-better-than-majority", "unscored-class", "drift"),
)


def show_notes(notes: Iterable[str]) -> None:
    if lines := [f"- {literal(note)}" for note in dict.fromkeys(notes)]:
        st.caption("\n".join(lines))


def _fix(study: Study, finding: Finding) -> None:
    session.follow(study.fix(finding))
    tell("Done. Members trained before this are kept with their setup; train again to use it.")


def _remedies(study: Study, finding: Finding, key: str) -> None:
    if len(finding.rows):
        st.button(
            "Rows",
            f"rows of {key}",
            on_click=lambda: rows.open_dialog(
                study.target.rows.of_finding(finding), "of this finding"
            ),
            type="tertiary",
            icon=":material/table_rows:",
        )
    if finding.fix is None:
        return
    if finding.fix.option != "label":
        st.button(literal(finding.fix.title), f"fix {key}", on_click=action(_fix, study, finding))
    elif st.button(finding.fix.title, f"fix {key}"):
        session.ask_to_label(study.target, list(finding.ids))


def _show_warning(finding: Finding, study: Study | None, offers_retraining: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        text = finding.message[0].upper() + finding.message[1:]
        st.warning(literal(text), icon=":material/warning:")
        if study is not None:
            _remedies(study, finding, str(hash(finding)))
            if offers_retraining and not study.target.job.status.running and study.needs_retraining:
                job.retrain_button(study.target, "beside a finding")


def show_findings(findings: Iterable[Finding], study: Study | None = None, most: int = 3) -> None:
    """The `most` costliest warnings and as many notes. The others fold away."""
    findings = in_brief(findings)
    stale = next((finding for finding in findings if finding.kind in _MENDED_BY_TRAINING), None)
    warnings = [finding for finding in findings if finding.is_warning]
    notes = [finding.message for finding in findings if not finding.is_warning]
    for finding in warnings[:most]:
        _show_warning(finding, study, finding is stale)
    show_notes(notes[:most])
    if title := describe_rest(findings, most):
        with st.expander(title, type="compact"):
            for finding in warnings[most:]:
                _show_warning(finding, study, finding is stale)
            show_notes(notes[most:])


def show_warnings(study: Study, findings: Iterable[Finding], kinds: tuple[str, ...]) -> None:
    """Only the costliest is open, so that the page's answer stays in view."""
    with st.container():
        show_findings([own for own in findings if own.is_warning and own.kind in kinds], study, 1)


def show_state(study: Study, model: Member | Ensemble | None = None) -> None:
    """What keeps a model, by default the current ensemble, from being whole, current or trusted."""
    model = model or study.target.ticks.ensemble
    findings = [own for own in study.target.state_findings(model) if own.kind in _ABOUT_STATE]
    if model is not None:
        findings += [
            f for f in study.target.findings(model) if f.is_warning and f.kind in ABOUT_ESTIMATE
        ]
    with st.container():
        show_findings(findings, study)


def show_fall(target: Target) -> None:
    """Why an earlier claim no longer stands."""
    show_findings(own for own in target.reviewing.guarantee.findings if own.kind == FALL)


def holds_guarantee(study: Study) -> bool:
    """Whether a claim stands or an audit is under way, so that no member needs retraining."""
    ensemble = study.target.ticks.ensemble
    is_audited = ensemble is not None and study.guarantee(ensemble).audit is not None
    return is_audited or bool(study.target.reviewing.proved)


def without_staleness(study: Study, board: pd.DataFrame) -> pd.DataFrame:
    is_stale = "State" in board and board.State.isin(["out of date", "–"]).all()
    return board.drop(columns="State") if is_stale and holds_guarantee(study) else board


def answer_text(study: Study, model: Member | Ensemble) -> str:
    """The one figure: the claim that stands, or else the accuracy to expect of `model`."""
    text = headline(summary := study.summary(), model, "**")
    return text if summary.guarantee is None else literal(text)


def random_rows_button(target: Target, count: int = SCORED_ROWS) -> None:
    """The next step while the accuracy is a guess, or too rough."""
    count = min(count, len(target.task.unlabelled))
    if st.button(
        f"Answer {counted(count, 'random row')}",
        type=primary("random rows"),
        icon=":material/casino:",
    ):
        target.reviewing.ask_random_rows(count)
        session.go_to_questions(target)


def show_how(model: Member | Ensemble) -> None:
    with st.popover(HOW, type="tertiary"):
        st.markdown("\n".join(f"- {literal(line)}" for line in other_figures(model)))
