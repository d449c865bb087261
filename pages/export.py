from pages.ui import export_views, session
from pages.ui.widgets import heading, show_tabs

heading("Export", "What do I take away?")
study, results = session.study_with_data()
session.trained_members(results)
export = export_views.header(study, results)

views = {
    "Least confident rows": export_views.least_confident,
    "Accuracy by confidence": export_views.confidence,
    "Label a new file": export_views.new_rows,
    "Reproduce it": export_views.reproduce,
}
show_tabs("export tab", views, export)
