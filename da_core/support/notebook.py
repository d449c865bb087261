"""Summaries and a progress bar for notebooks. IPython is used only if it is already running."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from html import escape
from typing import Any

# Called with the fraction done and a message.
Reporter = Callable[[float, str], object]
# Work that is over sooner needs no bar, and a bar that is redrawn more often slows the notebook.
_REDRAW_SECONDS = 0.3


def summary_html(title: str, facts: Mapping[str, str], messages: Iterable[str]) -> str:
    cell = 'style="text-align:left"'
    rows = "".join(
        f"<tr><th {cell}>{escape(name)}</th><td {cell}>{escape(value)}</td></tr>"
        for name, value in facts.items()
    )
    notes = "".join(f"<p>{escape(message)}</p>" for message in messages)
    # The classes keep MathJax from reading a pair of dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(title)}</b>'
        f"<table>{rows}</table>{notes}</div>"
    )


def _is_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


@contextmanager
def notebook_progress(given: Reporter | None) -> Iterator[Reporter]:
    """The caller's own reporter; or else a bar in a notebook, and nothing anywhere else."""
    if given is not None or not _is_notebook():
        yield given or (lambda *_: None)
        return
    bar: Any = None
    drawn = time.monotonic()

    def show(fraction: float, message: str) -> None:
        nonlocal bar, drawn
        if time.monotonic() - drawn < _REDRAW_SECONDS:
            return
        drawn = time.monotonic()
        content = {"text/html": f'<progress value="{fraction:.3f}"></progress> {escape(message)}'}
        if bar is None:
            bar = sys.modules["IPython"].display.display(content, raw=True, display_id=True)
        else:
            bar.update(content, raw=True)

    try:
        yield show
    finally:
        if bar is not None:
            bar.update({"text/html": ""}, raw=True)
