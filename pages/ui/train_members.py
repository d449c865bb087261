"""The members so far: their leaderboard, their failures, renaming and deleting."""

import streamlit as st

from da_core.evaluation.scorecard import estimate_caveat
from da_core.report.tables import all_models, readable_leaderboard
from da_core.study import jobs
from da_core.study.folder import MAX_NAME
from da_core.study.results import Results
from da_core.study.study import Study
from pages.ui import session
from pages.ui.widgets import action, delete_button, link, literal, show_notes, table

ESTIMATE_HELP = "On the labelled target rows, each predicted by models not trained on it."
TEST_HELP = "On the rows to predict whose truth is known. It is never used to train or to choose."


def _dismiss(results: Results) -> None:
    with results.editing() as state:
        state.failures.clear()


def leaderboard(study: Study, results: Results) -> None:
    for message in study.damaged:
        st.warning(literal(message))
    for name, reason in study.failures.items():
        st.warning(f"**{literal(name)}** was not trained. {literal(reason)}")
    if study.failures:
        st.button("Dismiss", on_click=action(_dismiss, results))
    if not (members := study.members):
        if not jobs.status(results.folder).running:
            st.info("No member yet. Press **Train auto** to begin.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Leaderboard", False, width="stretch")
        link("compare", "Compare them")
        link("ensemble", "Combine them")
        link("export", "Export predictions")
    columns = {"Estimated accuracy": ESTIMATE_HELP, "Test accuracy": TEST_HELP}
    config = {name: st.column_config.TextColumn(help=text) for name, text in columns.items()}
    table(readable_leaderboard(all_models(study)), 16, column_config=config)
    show_notes(
        [*filter(None, [estimate_caveat(study.task)]), *(n for m in members for n in m.notes)]
    )


def manage(results: Results) -> None:
    members, study = results.members(), session.current_study()
    if not members:
        st.caption("Members that you train can be renamed and deleted here.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = st.selectbox("Member", members, format_func=lambda key: members[key].name)
        field = f"name {key} {members[key].name}"
        st.text_input("New name", members[key].name, MAX_NAME, key=field)
        st.button(
            "Rename", on_click=action(lambda: study.rename_member(key, st.session_state[field]))
        )
        delete_button(members[key].name, action(study.delete_member, key))
