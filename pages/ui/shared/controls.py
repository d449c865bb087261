"""Controls that show what the study holds, and change it only when the user says so.

A browser sends the values of all its controls with every click, and Streamlit takes any that
differs from its own for a change. So a browser that lags would undo whatever was set in the
meantime, by a button or in another tab. Here a value that changed elsewhere gets a new control, and
each control's reports are compared with what that very control last showed.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from pages.ui.shared.widgets import action


@dataclass
class _Control:
    number: int
    shown: Any


def _report(control: _Control, key: str, change: Callable[[Any], object]) -> None:
    if (reported := st.session_state[key]) != control.shown:
        control.shown = reported
        change(reported)


def bound(name: str, value: Any, change: Callable[[Any], object]) -> dict[str, Any]:
    """The arguments for a control whose default is `value`. `change` gets the user's new one."""
    control = st.session_state.setdefault(f"control {name}", _Control(0, value))
    if control.shown != value or st.session_state.get(f"{name} #{control.number}", value) != value:
        control = st.session_state[f"control {name}"] = _Control(control.number + 1, value)
    key = f"{name} #{control.number}"
    return {"key": key, "on_change": action(_report, control, key, change)}


def remember(name: str) -> Callable[[Any], None]:
    """A `change` for a choice that is this tab's alone, and is kept under `name`."""
    return partial(st.session_state.__setitem__, name)


def pick(
    label: str,
    titles: Mapping[str, str],
    name: str,
    chosen: str | None = None,
    change: Callable[[str], object] | None = None,
    **more: Any,
) -> str:
    """A choice among keys whose titles may change. With no `change`, it is remembered here."""
    options, wanted = list(titles), chosen if change else st.session_state.get(name)
    place = options.index(wanted) if wanted is not None and wanted in titles else 0
    st.session_state[name] = options[place]  # so that it stays when the options change order
    box = f"{name} {hash(tuple(titles.items()))}"  # the browser reports a title, not a key
    arguments = bound(box, options[place], change or remember(name))
    st.selectbox(label, options, place, titles.__getitem__, **arguments, **more)
    return options[place]
