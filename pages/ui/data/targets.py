"""The targets side by side, and adding the next one."""

import streamlit as st

from da_core import InputError, Study
from da_core.report.downloads import all_finished
from da_core.report.targets import target_chart, target_table
from da_core.report.words import listed, next_step
from pages.ui.shared import job, session
from pages.ui.shared.files import Chooser
from pages.ui.shared.findings import random_rows_button, show_findings
from pages.ui.shared.widgets import action, chart, csv_button, literal, primary, table, tell

_FILES = Chooser("next file")
_SAID = "findings of the last file"


def _overview(study: Study) -> None:
    standings = study.standings()
    targets = [own for own in standings if own.name in study.targets]
    last = study.for_target(targets[-1].name).target
    if standings[1:]:
        chart(target_chart(standings), "accuracy by target")
    table(target_table(standings[::-1]), 6)
    with st.container(horizontal=True, vertical_alignment="center"):
        if study.target.job.status.running:
            st.info("The models are training.")
            return
        st.info(literal((advice := next_step(standings)).text), icon=":material/lightbulb:")
        if standings[-1].is_out_of_date and not last.planner().why_untrainable:
            st.button("Retrain", on_click=job.starter(last, last.trainer().review_plan))
        elif advice.random_rows:
            random_rows_button(last, count=advice.random_rows)
    if targets[1:] and all(own.expected or own.guarantee for own in targets):
        names = [own.name for own in targets]
        csv_button(
            "One finished file for all targets",
            lambda: all_finished(study, names),
            f"{study.name}-labelled",
            type="tertiary",
        )


def _add(study: Study) -> None:
    if not (files := _FILES.chosen()[0]):
        raise InputError("Choose a file first.")
    added = study.add(files, train=False)
    _FILES.clear()
    st.session_state[session.own_key(_SAID)] = added.findings
    session.follow(study)
    for own in study.current_targets if added.targets else ():
        if not own.ticks.are_chosen and not own.planner().why_untrainable:
            job.starter(own, own.trainer().review_plan)()
    if added.targets:
        tell(f"Added {listed(added.targets, 3)}.")


def _add_file(study: Study) -> None:
    show_findings(st.session_state.get(session.own_key(_SAID), ()))
    with st.container(border=True, width=720):
        help = "It needs the study's columns. Labels are optional. Earlier files and claims stay."
        _FILES.show("**Add the next file**", help)
        st.button("Add and label it", type=primary("add"), on_click=action(_add, study))


def show(study: Study) -> None:
    _overview(study)
    _add_file(study)
