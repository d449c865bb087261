from pages.ui.review import asking, goal, labels, second_look
from pages.ui.review.deck.dealing import one_row
from pages.ui.shared import job, session
from pages.ui.shared.findings import show_findings
from pages.ui.shared.heading import heading
from pages.ui.shared.widgets import show_tabs

heading("Review", "How do I get to a file that I can vouch for?")
study = session.study_with_data()
questions = goal.header(study)

tabs = {
    "One at a time": one_row,
    "Many at once": asking.grid,
    "In a sheet": labels.sheet,
    "Your labels": labels.given,
    "Skipped": labels.skipped,
    "Recheck": second_look.recheck,
    "People": second_look.people,
    "Progress": goal.progress,
}
show_tabs("review tab", tabs, study, questions)
# Below the row, so that a warning does not move its buttons from under the pointer.
show_findings(f for f in [*study.labels.findings, *study.reviewing.findings] if f.is_warning)
job.stand_by(study)
