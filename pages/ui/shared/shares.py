"""Each class's share of the target."""

import streamlit as st

from da_core.report.tables import share_table
from da_core.review.shares import ASSUMPTION, describe_shares
from da_core.study.study import Study
from pages.ui.shared.widgets import csv_button, link, table


def show_shares(study: Study) -> None:
    if (shares := study.reviewing.shares) is None:
        st.info(f"{describe_shares(None)} Counting the predictions would mislead.")
        link("review", "Label some random rows")
        return
    st.caption(f"Of all the target's rows, corrected by the random labels. {ASSUMPTION}")
    table(share_table(shares), width=520)
    csv_button("Shares CSV", share_table(shares).copy, f"{study.task.target}-class-shares")
