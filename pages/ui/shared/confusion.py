"""Confusion matrices whose cells open their rows."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

from da_core import Outcome, Target
from da_core.plots.matrices import confusion_figure
from da_core.report.codes import code_table
from pages.ui.shared import rows
from pages.ui.shared.widgets import chart, choice, literal, table


def scored_on_test(target: Target) -> bool:
    if not target.has_truth or target.task.n_folds < 2:
        return target.has_truth
    options = "Labelled rows", "Known truth"
    return choice("Scored on", options, "scored on", label_visibility="collapsed") == options[1]


def clickable_confusion(
    target: Target, outcomes: Sequence[Outcome], values: np.ndarray, top: float | None, key: str
) -> None:
    """A click shows the cell's rows; for two outcomes, the rows that only one of them has there."""
    if target.task.has_codes:
        table(code_table(target.task, {"": outcomes[0]}))
        return
    classes, clicks = target.task.classes, st.session_state.get("cell clicks", 0)
    figure = confusion_figure(values, classes, top, 370)
    event = chart(figure, f"{key} {clicks}", on_select="rerun", selection_mode="points")
    if event.selection.points:
        predicted, label = (int(event.selection.points[0][axis]) for axis in "xy")
        found = [o.rows[(o.labels == label) & (o.predicted == predicted)] for o in outcomes]
        what = f"of class {literal(classes[label])} predicted as {literal(classes[predicted])}"
        if len(found) > 1:
            first, second = np.setdiff1d(*found), np.setdiff1d(*found[::-1])
            what += (
                f" by one model only: {len(first):,} by the first and {len(second):,} by the "
                f"second, so the cell shows {len(first) - len(second):+,}."
            )
            found = [np.concatenate([first, second])]
        # A new key clears the selection, so the dialog opens once for each click.
        st.session_state["cell clicks"] = clicks + 1
        rows.open_dialog(found[0], what)
        st.rerun()
