"""What the browser needs to ask about a row: its content and its keys, and no hint."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from da_core import Questions, Target
from pages.ui.review.content import content_html

MOST_KEYS = 10
_BRIEF, _FEW_COLUMNS = 240, 4
Card = dict[str, Any]


class Choice(NamedTuple):
    """A class's button."""

    label: str
    text: str
    key: str


def _keyed(names: Sequence[str]) -> list[Choice]:
    return [Choice(name, name, str((place + 1) % 10)) for place, name in enumerate(names)]


def usual_choices(target: Target) -> list[Choice]:
    """A few classes keep their keys from row to row. Many have none."""
    if len(target.dataset.tallied) > MOST_KEYS:
        return []
    names = target.labels.classes[:MOST_KEYS]
    digits = {name for name in names if len(name) == 1 and name.isdigit()}
    if not digits or not digits >= {*target.dataset.tallied}:
        return _keyed(names)
    return [Choice(n, f"Class {n}", n) if n in digits else Choice(n, n, "") for n in names]


def _short_list(target: Target, row: int) -> list[Choice]:
    """Of many classes, the likelier ones, in no telling order."""
    ensemble, place = target.ticks.ensemble, row - len(target.task.labels)
    if len(target.dataset.tallied) <= MOST_KEYS or ensemble is None or place < 0:
        return []
    likely = np.argsort(-target.task.tally(ensemble.probabilities[place]), kind="stable")[
        :MOST_KEYS
    ]
    return _keyed([target.task.tallied[label] for label in sorted(likely)])


def is_brief(target: Target) -> bool:
    """Whether the rows are a sentence or two and little else, which can be shown in large type."""
    schema, content = target.dataset.schema, target.dataset.domain(target.name).content
    if not schema.texts or schema.pictures or len(target.dataset.column_names) > _FEW_COLUMNS:
        return False
    lengths = [np.quantile([*map(len, content[name][:200])], 0.95) for name in schema.texts]
    return bool(sum(lengths) < _BRIEF)


def _large(target: Target, row: int) -> str:
    return content_html(target, row, 280, size="1.8em" if is_brief(target) else "1.25em")


def _card(target: Target, row: int, about: str, html: str) -> Card:
    """An answer names its row as `row` does, which no later change to the study can blur."""
    task = target.task
    name = [target.setup_id, task.domain_names[task.domains[row]], int(task.positions[row])]
    return {"row": name, "about": f"Id {task.ids[row]} · {about}".rstrip(" ·"), "html": html}


def question(target: Target, row_id: str, questions: Questions, is_small: bool) -> Card:
    row = int(target.rows.of_ids([row_id])[0])
    if is_small:
        return _card(target, row, "", content_html(target, row, 104, 8))
    reason = questions.reason if row_id in questions.ids else ""
    card = _card(target, row, reason, _large(target, row))
    return card | {"choices": _short_list(target, row)}


def second_look(target: Target, row: int, about: str) -> Card:
    return _card(target, row, about, _large(target, row))
