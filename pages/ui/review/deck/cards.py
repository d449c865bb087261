"""What the browser needs to ask about a row: its content and its keys, and no hint."""

from typing import Any, NamedTuple

import numpy as np

from da_core import Target
from pages.ui.review.asking import content_html

_MOST_KEYS = 10


class Choice(NamedTuple):
    """A class's button."""

    label: str
    text: str
    key: str


def _choices(target: Target, row: int) -> list[Choice]:
    classes, names = target.task.classes, target.labels.classes
    # A few classes keep their keys. Of many, a short list is offered, in no telling order.
    ensemble, place = target.ticks.ensemble, row - len(target.task.labels)
    if len(target.dataset.classes) > _MOST_KEYS and ensemble is not None and place >= 0:
        likely = np.argsort(-ensemble.probabilities[place], kind="stable")[:_MOST_KEYS]
        names = [classes[label] for label in sorted(likely)]
    digits = {name for name in classes if len(name) == 1 and name.isdigit()}
    are_digits = bool(digits) and digits >= {*target.dataset.classes}
    choices = []
    for place, name in enumerate(names[:_MOST_KEYS]):
        text, key = name, str((place + 1) % 10)
        if are_digits:
            text, key = (f"Class {name}", name) if name in digits else (name, "")
        choices.append(Choice(name, text, key))
    return choices


def card_of(target: Target, row_id: str) -> dict[str, Any]:
    """The browser shows `html` as it is, so all of the user's text in it is escaped."""
    row = int(target.rows.of_ids([row_id])[0])
    own = f'<div class="row">{content_html(target, row, 280, size="1.25em")}</div>'
    return {"id": row_id, "html": own, "choices": _choices(target, row)}
