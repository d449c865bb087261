"""Hooks into the server itself."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st

from da_core import ShiftLabError
from da_core.report.hosting import preload

# Set in a real server, as against a test of one page.
is_serving = threading.Event()


@asynccontextmanager
async def warm_up(_: object) -> AsyncIterator[None]:
    """Load the libraries while the browser is still loading its own."""
    threading.Thread(target=preload, args=["pages.ui.shared.frame"], daemon=True).start()
    is_serving.set()
    yield


def explain(error: Exception) -> bool:
    """Show any error as a plain message. Streamlit logs the tracebacks of unexpected ones."""
    from pages.ui.shared.widgets import literal

    unexpected = "Something unexpected went wrong. The study is unharmed; the terminal has details."
    st.error(literal(error) if isinstance(error, ShiftLabError) else unexpected)
    return True
