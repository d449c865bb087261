"""Changing what a review aims at."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from da_core.readers.table import name_key
from da_core.review.records import Aim
from da_core.support.errors import InputError
from da_core.support.text import listed

DEFAULT_GOAL = 0.95


def _class_named(text: object, classes: Sequence[str]) -> str:
    alike = [name for name in classes if name_key(name) == name_key(str(text))]
    if str(text) not in classes and len(alike) != 1:
        raise InputError(f"'{text}' is not a class (⟦find⟧). Choose from {listed(classes, 20)}.")
    return str(text) if str(text) in classes else alike[0]


def _check(changes: Mapping[str, Any]) -> None:
    goal, budget, margin, twice = map(changes.get, ("goal", "budget", "margin", "ask_twice"))
    if goal is not None and not 0 < goal <= 1:
        raise InputError(f"The goal (⟦goal⟧) is a share from 0 to 1, such as 0.95, not {goal}.")
    if budget is not None and budget < 1:
        raise InputError(f"The budget of labels (⟦budget⟧) must be 1 or more, not {budget}.")
    if margin is not None and not 0 < margin < 0.5:
        raise InputError(f"⟦margin⟧ is a share above 0 and below 0.5, such as 0.03, not {margin}.")
    if twice is not None and not 0 <= twice <= 1:
        raise InputError(f"⟦ask_twice⟧ is a share from 0 to 1, such as 0.1, not {twice}.")
    if margin is not None and (changes.get("find") or goal is not None):
        other = "⟦find⟧" if changes.get("find") else "⟦goal⟧"
        raise InputError(f"{other} and ⟦margin⟧ are two jobs. Do one, and then the other.")


def changed_aim(aim: Aim, changes: Mapping[str, Any], classes: Sequence[str]) -> Aim:
    """With these fields checked and changed. None takes one away, and one job replaces another."""
    _check(changes)
    aim = replace(aim, **changes)
    if changes.get("margin") is not None:
        return replace(aim, goal=None, find="")
    if changes.get("find", "") != "":
        aim = replace(aim, find=_class_named(aim.find, classes), goal=aim.goal or DEFAULT_GOAL)
    return aim if aim.goal is None else replace(aim, margin=None)
