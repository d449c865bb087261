from pages.ui.export import sharing, views, why
from pages.ui.shared import session
from pages.ui.shared.heading import heading
from pages.ui.shared.shares import show_shares
from pages.ui.shared.widgets import show_tabs

heading("Export", "What do I take away?")
views.claim(session.study_with_data())
export = views.header(session.study_with_members())

tabs = {
    "Least confident rows": views.least_confident,
    "Class shares": lambda export: show_shares(export.study.target),
    "Accuracy by confidence": views.confidence,
    "Why this answer": why.show,
    "Label a new file": views.new_rows,
    "Model or study as a file": sharing.show,
    "Reproduce it": views.reproduce,
}
show_tabs("export tab", tabs, export)
