from pages.ui import compare_views, member_insides, session
from pages.ui.widgets import heading, show_tabs

heading("Compare", "Which model is better, and where?")
study, results = session.study_with_data()
session.trained_members(results)
comparison = compare_views.header(study, results)

views = {
    "Leaderboard": compare_views.leaderboard,
    "Confusion matrices": compare_views.confusion,
    "By class": compare_views.by_class,
    "Inside a member": member_insides.show,
}
show_tabs("compare tab", views, comparison)
