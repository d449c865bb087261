"""Small building blocks, and the rules that keep users' text as text."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.errors import StreamlitAPIException

from da_core import ShiftLabError
from da_core.plots.style import ACCENT, GREY, INK, PLATE, faded
from da_core.report.downloads import csv_bytes
from da_core.report.tables import DIVERGENCE_HELP
from da_core.report.words import front_end
from pages.ui.shared import downloads

_MARKUP = re.compile(r"[*$<>\[\]~`\\|&#@]|\b_|_\b|--|www\.|:\S")
_LIST_MARK = re.compile(r"[-+=]+|\d+[.)]")
_MESSAGES, _SHOWS_ERROR, _PRIMARY = "messages", "an error is on show", "primary button"
CHART_CONFIG = {
    "displaylogo": False,
    "modeBarButtonsToRemove": ["autoScale2d", "zoomIn2d", "zoomOut2d"],
}


def literal(text: object) -> str:
    """Markdown that shows `text` as typed. Backslashes miss `->` and `www.`; code spans do not."""
    words = str(text).split()
    for position, word in enumerate(words):
        if position and word in ("<", ">"):  # as in a rule
            continue
        if _MARKUP.search(word) or (position == 0 and _LIST_MARK.fullmatch(word)):
            fence = "`" * (1 + word.count("`"))
            words[position] = f"{fence} {word} {fence}"
    return " ".join(words)


def show_tabs(key: str, views: Mapping[str, Callable[..., None]], *arguments: Any) -> None:
    """Only the open tab's view is computed."""
    containers = st.tabs(list(views), key=key, on_change="rerun")
    position = next((i for i, container in enumerate(containers) if container.open), 0)
    with containers[position]:
        list(views.values())[position](*arguments)


def choice(label: str, options: Sequence[str], key: str, **more: Any) -> str:
    if st.session_state.get(key) not in options:
        st.session_state[key] = options[0]
    picked = st.segmented_control(
        label, options, key=key, required=True, persist_state="session", **more
    )
    return picked or options[0]


def primary(name: str) -> Literal["primary", "secondary"]:
    """A button's type. Of those that ask for it on a page, the first is the primary one."""
    return "primary" if st.session_state.setdefault(_PRIMARY, name) == name else "secondary"


def begin_page() -> None:
    st.session_state.pop(_PRIMARY, None)
    _show_messages()


def tell(message: str, is_error: bool = False) -> None:
    """Show a message at the top of the next run."""
    st.session_state.setdefault(_MESSAGES, []).append((message, is_error))


def has_messages() -> bool:
    """Also where the last error is still to be taken away."""
    return _MESSAGES in st.session_state or st.session_state.get(_SHOWS_ERROR, False)


def _show_messages() -> None:
    messages = st.session_state.pop(_MESSAGES, [])
    st.session_state[_SHOWS_ERROR] = any(is_error for _, is_error in messages)
    with st.container():  # always there, so the page below keeps its place and its state
        for message, is_error in messages:
            (st.error if is_error else st.toast)(literal(message))


def action(function: Callable[..., object], *args: Any, **kwargs: Any) -> Callable[[], None]:
    """A widget callback whose refusal becomes a message.

    Its arguments are those of the last run. So that a value typed just before the click counts,
    the function must read widgets from the session state.
    """

    def run() -> None:
        front_end.set("page")
        try:
            function(*args, **kwargs)
        except ShiftLabError as error:
            tell(str(error), is_error=True)

    return run


def chart(figure: go.Figure, key: str, **more: Any) -> Any:
    return st.plotly_chart(figure, key=key, config=CHART_CONFIG, **more)


def quick_chart(figure: go.Figure, key: str, **more: Any) -> Any:
    """For a flat chart with no grid. It gets a look of its own, which suits both themes.

    Streamlit copies a chart that it has drawn, and plotly then draws it all again if it has a
    template or no revision. The traces must also be free of binary arrays and selected points.
    """
    clear, font = faded(GREY, 0), {"color": INK, "family": "Source Sans, sans-serif"}
    figure.layout.template = None
    figure.update_layout(
        datarevision=1,
        font=font,
        paper_bgcolor=clear,
        plot_bgcolor=clear,
        hoverlabel={"bgcolor": PLATE, "font": font | {"color": "white"}},
        modebar={"bgcolor": clear, "color": GREY, "activecolor": ACCENT},
    )
    return chart(figure, key, theme=None, **more)


def table(frame: pd.DataFrame, most_rows: int = 12, row_height: int = 28, **more: Any) -> None:
    height = row_height * min(len(frame), most_rows) + 36
    if "Model" in frame:  # its width is fixed when the table first appears, before long names come
        more["column_config"] = {
            "Model": st.column_config.Column(width=340),
            **more.get("column_config", {}),
        }
    if "Divergence" in frame:
        plain = st.column_config.Column(help=DIVERGENCE_HELP)
        more["column_config"] = {"Divergence": plain, **more.get("column_config", {})}
    st.dataframe(frame, hide_index=True, row_height=row_height, height=height, **more)


def csv_button(label: str, make: Callable[[], pd.DataFrame], name: str, **more: Any) -> None:
    download_button(label, lambda: csv_bytes(make()), f"{name}.csv", **more)


def download_button(label: str, make: Callable[[], bytes], name: str, **more: Any) -> None:
    stem, _, suffix = name.rpartition(".")
    safe = re.sub(r"\W+", "-", stem).strip("-")[:80] or "shiftlab"
    address = downloads.offer(label, f"{safe}.{suffix}", make)
    st.link_button(label, address, icon=":material/download:", **more)


def delete_button(name: str, delete: Callable[[], None], effect: str = "") -> None:
    """Asks first, so that a double click cannot take the next item too."""
    with st.popover("Delete", icon=":material/delete:", key=f"delete {name}"):
        if effect:
            st.markdown(literal(effect))
        st.button(f"Yes, delete {literal(name)}", key=f"confirm {name}", on_click=delete)


def link(page: str, label: str) -> None:
    with suppress(StreamlitAPIException):  # a page run on its own has no neighbours
        st.page_link(f"pages/{page}.py", label=label, icon=":material/arrow_forward:")


def stop_with(message: str, page: str, label: str) -> None:
    st.info(message)
    link(page, label)
    st.stop()
