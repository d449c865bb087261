"""Each class's share of the target."""

import streamlit as st

from da_core import Target
from da_core.plots.progress import shares_figure
from da_core.report.tables import share_table
from da_core.report.words import ASSUMPTION, describe_shares
from pages.ui.shared.widgets import chart, csv_button, link, table

_MOST_BARS = 15


def show_shares(target: Target) -> None:
    if (shares := target.standing().shares) is None:
        st.info(f"{describe_shares(None, target.name)} Counting the predictions would mislead.")
        link("review", "Label some random rows")
        return
    st.caption(f"Of all the target's rows, corrected by the random labels. {ASSUMPTION}")
    numbers = share_table(shares)
    left, right = st.columns([2, 3], gap="medium")
    with left:
        chart(shares_figure(numbers[:_MOST_BARS]), "shares")
        if len(numbers) > _MOST_BARS:
            st.caption(
                f"The chart has {_MOST_BARS} of the {len(numbers)} classes. The table has all."
            )
    with right:
        columns = {
            name: st.column_config.NumberColumn(title, format="percent", step=0.001)
            for name, title in (("share", "Share"), ("low", "At least"), ("high", "At most"))
        }
        table(numbers, column_config={"class": "Class", **columns})
        csv_button("Shares CSV", numbers.copy, f"{target.name}-class-shares")
