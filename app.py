"""ShiftLab's navigation. Start it with `shiftlab` or `streamlit run app.py`."""

import streamlit as st
from streamlit import runtime

from pages.ui import access, frame

PAGES = {
    "data": ":material/database:",
    "shift": ":material/scatter_plot:",
    "train": ":material/play_circle:",
    "compare": ":material/leaderboard:",
    "ensemble": ":material/how_to_vote:",
    "export": ":material/download:",
}


def start() -> None:
    st.switch_page("pages/data.py")


def main() -> None:
    pages = [
        st.Page(f"pages/{name}.py", title=name.title(), icon=icon, url_path=name)
        for name, icon in PAGES.items()
    ]
    # The default page has no path of its own, so a hidden one takes that role and /data works.
    home = st.Page(start, title="ShiftLab", default=True, visibility="hidden")
    frame.show(st.navigation([home, *pages]))


app = st.App(main, middleware=access.MIDDLEWARE)

if __name__ == "__main__" and runtime.exists():  # under AppTest
    main()
