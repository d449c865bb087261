import streamlit as st

from pages.ui.review import answered, answering, goal
from pages.ui.review.acting import ask_about_new_class
from pages.ui.shared import job, session
from pages.ui.shared.findings import FALL, show_fall, show_findings
from pages.ui.shared.heading import heading
from pages.ui.shared.widgets import show_tabs

heading("Review", "How do I prove that the labels are right?")
target = session.study_with_data().target
with st.container():
    ask_about_new_class()
    show_fall(target)

if target.reviewing.aim.is_set or target.reviewing.questions().ids:
    tabs = {"Answer": answering.show, "Answered": answered.show, "Progress": goal.progress}
    show_tabs("review tab", tabs, target)
else:
    goal.choose(target)
# Below the row, so that a warning does not move its buttons from under the pointer.
findings = [*target.labels.findings, *target.reviewing.findings]
show_findings(own for own in findings if own.is_warning and own.kind != FALL)
job.stand_by(target)
