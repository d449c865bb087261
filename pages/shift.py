from pages.ui.shared import session
from pages.ui.shared.findings import ABOUT_SHIFT, show_warnings
from pages.ui.shared.heading import heading
from pages.ui.shared.widgets import show_tabs
from pages.ui.shift import columns, groups, measures, rows_map

heading("Shift", "How does my target differ?", has_own_action=False)
study = session.study_with_data()
groups.show_answer(study.target)

views = {"Map": rows_map.show, "By column": columns.by_column}
if study.task.sources:
    views |= {"Classes": columns.classes, "Sources": measures.sources}
show_tabs("shift tab", views, study)
show_warnings(study, study.target.findings(None), ABOUT_SHIFT)
groups.redraw_when_found(study.target)
