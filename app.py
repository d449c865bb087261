"""ShiftLab's navigation. Start it with `shiftlab` or `streamlit run app.py`."""

import streamlit as st
from streamlit import runtime

from pages.ui.shared import access, downloads, server


def start() -> None:
    st.switch_page("pages/data.py")


def main() -> None:
    # Slow to import, so the server does that in the background.
    from pages.ui.shared import frame
    from pages.ui.shared.heading import PAGES

    # Before the navigation, as the sidebar keeps the width that it is first drawn with.
    st.set_page_config(layout="wide", initial_sidebar_state=232)
    # No icons: Streamlit would fetch a page's icon from the web, as its favicon.
    pages = [st.Page(f"pages/{name}.py", title=name.title(), url_path=name) for name in PAGES]
    # The default page has no path of its own, so a hidden one takes that role and /data works.
    home = st.Page(start, title="ShiftLab", default=True, visibility="hidden")
    frame.show(st.navigation([*pages, home], expanded=True))


app = st.App(
    main,
    lifespan=server.warm_up,
    routes=downloads.ROUTES,
    middleware=access.MIDDLEWARE,
    on_script_error=server.explain,
)

if __name__ == "__main__" and runtime.exists():  # under AppTest
    main()
