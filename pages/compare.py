from pages.ui.compare import insides, views
from pages.ui.shared import session
from pages.ui.shared.heading import heading
from pages.ui.shared.widgets import show_tabs

heading("Compare", "Which model is better, and where?", has_own_action=False)
comparison = views.header(session.study_with_members())

by_class = {"Confusion matrices": views.confusion, "By class": views.by_class}
tabs = {
    "Leaderboard": views.leaderboard,
    **({"By code": views.by_code} if comparison.study.task.has_codes else by_class),
    "Inside a member": insides.show,
}
show_tabs("compare tab", tabs, comparison)
