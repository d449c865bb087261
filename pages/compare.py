from pages.ui import compare_views, member_insides, session
from pages.ui.widgets import heading, tabs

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
name, tab = tabs("compare tab", *views)
with tab:
    views[name](comparison)
