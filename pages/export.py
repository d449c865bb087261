from pages.ui.export import download, elsewhere, rows, why
from pages.ui.shared import session
from pages.ui.shared.findings import show_fall
from pages.ui.shared.heading import heading
from pages.ui.shared.shares import show_shares
from pages.ui.shared.widgets import show_tabs

heading("Export", "What do I take away?")
study = session.study_with_data()
show_fall(study.target)
export = download.show(study if study.target.reviewing.can_finish else session.study_with_members())

if study.members:
    tabs = {
        "Least sure rows": rows.least_sure,
        "Class shares": lambda export: show_shares(export.study.target),
        "Why this answer": why.show,
        "Model, study or code": elsewhere.show,
    }
    show_tabs("export tab", tabs, export)
