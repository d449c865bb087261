"""Each class's share of the target."""

import streamlit as st

from da_core import Target
from da_core.report.tables import share_table
from da_core.report.words import ASSUMPTION, describe_shares
from pages.ui.shared.widgets import csv_button, link, table


def show_shares(target: Target) -> None:
    if (shares := target.standing().shares) is None:
        st.info(f"{describe_shares(None, target.name)} Counting the predictions would mislead.")
        link("review", "Label some random rows")
        return
    st.caption(f"Of all the target's rows, corrected by the random labels. {ASSUMPTION}")
    table(share_table(shares), width=520)
    csv_button("Shares CSV", share_table(shares).copy, f"{target.name}-class-shares")
