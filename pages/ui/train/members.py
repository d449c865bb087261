"""The members so far: their leaderboard, their failures, renaming and deleting."""

from functools import partial

import streamlit as st

from da_core import Study, Target
from da_core.report.downloads import finished_file
from da_core.report.tables import readable_leaderboard, with_commonest
from da_core.report.words import (
    MAX_NAME,
    counted,
    estimate_caveat,
    listed,
    score_title,
    truth_title,
)
from pages.ui.shared.controls import pick
from pages.ui.shared.findings import (
    answer_text,
    random_rows_button,
    show_how,
    show_notes,
    show_state,
    without_staleness,
)
from pages.ui.shared.terms import ESTIMATE_HELP, TEST_HELP, explain_measure, shown_measure
from pages.ui.shared.widgets import (
    action,
    delete_button,
    download_button,
    literal,
    primary,
    table,
)


def answer(study: Study) -> None:
    if study.target.job.status.running:
        return
    rows = f"**{counted(len(study.task.unlabelled), 'row')}** of **{literal(study.task.target)}**"
    if (ensemble := study.target.ticks.ensemble) is None and (
        why := study.target.planner().why_untrainable
    ):
        st.markdown(f"No model can label the {rows} yet. {literal(why)}")
    elif ensemble is None:
        st.markdown(f"No model labels the {rows} yet. Start with the recommended mix.")
    else:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"{rows} have a prediction. {answer_text(study, ensemble)}", width="content"
            )
            make, name = partial(finished_file, study.target), f"{study.task.target}-labelled.csv"
            download_button("Finished file", make, name, type=primary("file"))
            if ensemble.needs_random_rows and not study.guarantee().is_proved:
                random_rows_button(study.target)
            show_how(ensemble)
        if idle := len(study.members) - len(ensemble.members):
            st.caption(
                f"The ensemble leaves out {counted(idle, 'member')}. A member votes only once you "
                "tick it on the Ensemble page."
            )
    show_state(study)


def leaderboard(study: Study) -> None:
    # With no target label, it is only to be expected that some methods cannot run.
    say = st.warning if len(study.task.labelled_target_rows) else st.caption
    for name, reason in study.failures.items():
        say(f"**{literal(name)}** was not trained. {literal(reason)}")
    if study.failures:
        st.button("Dismiss", on_click=action(study.target.models.dismiss_failures))
    if not (members := study.members):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("Leaderboard", False, width="stretch")
        measure = shown_measure(study.target)
    explain_measure(study.target, measure)
    columns = {
        score_title(study.task, measure.title): ESTIMATE_HELP,
        truth_title(measure.title): TEST_HELP,
        "Gain": "Points over the best baseline, which is a model that does not adapt.",
    }
    config = {name: st.column_config.TextColumn(help=text) for name, text in columns.items()}
    board = readable_leaderboard(with_commonest(members), measure=measure)
    table(without_staleness(study, board), 16, column_config=config)
    show_notes(
        [*filter(None, [estimate_caveat(study.task)]), *(n for m in members for n in m.notes)]
    )


def manage(target: Target) -> None:
    members = {member.key: member for member in target.models.members}
    if not members:
        st.caption("Members that you train can be renamed and deleted here.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = pick("Member", {key: member.name for key, member in members.items()}, "managed")
        field = f"name {key} {members[key].name}"
        st.text_input("New name", members[key].name, MAX_NAME, key=field)
        st.button(
            "Rename", on_click=action(lambda: target.models.rename(key, st.session_state[field]))
        )
        affected = target.models.ensembles_with(key)
        effect = f"The saved ensemble {listed(affected)} will lack it." if affected else ""
        delete_button(members[key].name, action(target.models.delete, key), effect)
