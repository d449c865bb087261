"""What the browser needs to ask about a row: its content, its neighbours and its keys."""

import html
from typing import Any, NamedTuple

import numpy as np

from da_core import Target
from pages.ui.review.asking import content_html, probabilities_of

_MOST_KEYS, _SIMILAR_ROWS = 10, 4


class Choice(NamedTuple):
    """A class's button."""

    label: str
    text: str
    key: str
    style: str


def _choices(target: Target, probabilities: np.ndarray | None) -> list[Choice]:
    classes, names = target.task.classes, target.labels.classes
    likeliest = None if probabilities is None else classes[probabilities.argmax()]
    # A few classes keep their keys, however many the user adds.
    if probabilities is not None and len(target.dataset.classes) > _MOST_KEYS:
        names = [classes[label] for label in np.argsort(-probabilities, kind="stable")]
    digits = {name for name in classes if len(name) == 1 and name.isdigit()}
    are_digits = bool(digits) and digits >= {*target.dataset.classes}
    choices = []
    for place, name in enumerate(names[:_MOST_KEYS]):
        text, key = name, str((place + 1) % 10)
        if are_digits:
            text, key = (f"Class {name}", name) if name in digits else (name, "")
        choices.append(Choice(name, text, key, "likeliest" if name == likeliest else ""))
    return choices


def _similar_html(target: Target, row: int) -> str:
    task = target.task
    similar = "".join(
        f"<div><b>{html.escape(task.classes[task.labels[own]])}</b>"
        f"{content_html(target, own, 96, 6, '.9em')}</div>"
        for own in target.rows.nearest_labelled(row, _SIMILAR_ROWS)
    )
    caption = '<p class="caption">Similar rows that have a label</p>'
    return f'<div class="similar">{caption}{similar}</div>'


def card_of(target: Target, row_id: str, hides_prediction: bool) -> dict[str, Any]:
    """The browser shows `html` as it is, so all of the user's text in it is escaped."""
    rows = target.rows.of_ids([row_id])
    probabilities = None if hides_prediction else probabilities_of(target, rows)
    own = f'<div class="row">{content_html(target, rows[0], 280, size="1.25em")}</div>'
    return {
        "id": row_id,
        "html": own if hides_prediction else own + _similar_html(target, rows[0]),
        "choices": _choices(target, None if probabilities is None else probabilities[0]),
    }
