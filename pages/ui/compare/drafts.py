"""The Compare page's view of the drafts."""

import streamlit as st

from da_core.report.comparison import Comparison
from da_core.report.drafts import UNMEASURED, best_first, describe_lead, draft_table
from pages.ui.shared.confusion import clickable_confusion
from pages.ui.shared.findings import random_rows_button
from pages.ui.shared.widgets import table


def show(view: Comparison) -> None:
    target = view.study.target
    scores = best_first(target.drafts)
    outcomes = {own.name: own.outcome for own in scores if own.outcome is not None}
    if not outcomes:
        st.info(UNMEASURED)
        random_rows_button(target)
    table(draft_table(scores))
    if lead := describe_lead(scores):
        st.caption(lead)
    top = max((float(own.confusion.max()) for own in outcomes.values()), default=None)
    for position, (name, outcome) in enumerate(outcomes.items()):
        if position % 2 == 0:
            columns = st.columns(2, gap="medium")
        with columns[position % 2]:
            st.text(name)
            clickable_confusion(target, [outcome], outcome.confusion, top, f"draft {position}")
