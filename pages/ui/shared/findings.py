"""Findings as they appear on a page: warnings first, each with its remedy."""

from collections.abc import Iterable

import streamlit as st

from da_core.findings import Finding
from da_core.study.study import Study
from pages.ui.shared import job
from pages.ui.shared.widgets import literal

_ABOUT_MODELS = ("out-of-date", "incomplete-ensemble", "damaged", "labels-aside")


def show_notes(notes: Iterable[str]) -> None:
    if lines := [f"- {literal(note)}" for note in dict.fromkeys(notes)]:
        st.caption("\n".join(lines))


def show_findings(findings: Iterable[Finding], study: Study | None = None) -> None:
    findings = list(dict.fromkeys(findings))
    warnings = [finding for finding in findings if finding.is_warning]
    can_retrain = study is not None and not study.job.status.running and study.needs_retraining
    for finding in warnings:
        with st.container(horizontal=True, vertical_alignment="center"):
            text = finding.message[0].upper() + finding.message[1:]
            st.warning(literal(text), icon=":material/warning:")
            if study and can_retrain and finding.kind in ("out-of-date", "incomplete-ensemble"):
                job.retrain_button(study, "beside a finding")
                can_retrain = False
    show_notes(finding.message for finding in findings if not finding.is_warning)


def show_state(study: Study, findings: Iterable[Finding] | None = None) -> None:
    """What keeps the models from being whole and current."""
    found = study.findings if findings is None else findings
    show_findings([finding for finding in found if finding.kind in _ABOUT_MODELS], study)
