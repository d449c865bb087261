from pages.ui.review import asking, goal, labels, second_look
from pages.ui.review.deck.dealing import one_row
from pages.ui.shared import job, session
from pages.ui.shared.findings import FALL, show_findings
from pages.ui.shared.heading import heading
from pages.ui.shared.widgets import show_tabs

heading("Review", "How do I get to a file that I can vouch for?")
target = session.study_with_data().target
questions = goal.header(target)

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
show_tabs("review tab", tabs, target, questions)
# Below the row, so that a warning does not move its buttons from under the pointer.
findings = [*target.labels.findings, *target.reviewing.findings]
show_findings(own for own in findings if own.is_warning and own.kind != FALL)
job.stand_by(target)
