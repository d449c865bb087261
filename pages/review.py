from pages.ui.review import asking, goal, labels
from pages.ui.shared import job, session
from pages.ui.shared.widgets import heading, show_tabs

heading("Review", "How do I get to a file that I can vouch for?", ("export", "get the file"))
study = session.study_with_data()
questions = goal.header(study)

tabs = {
    "One at a time": asking.one_row,
    "Many at once": asking.grid,
    "In a sheet": labels.sheet,
    "Your labels": labels.given,
    "Skipped": labels.skipped,
    "Progress": goal.progress,
}
show_tabs("review tab", tabs, study, questions)
job.stand_by(study)
