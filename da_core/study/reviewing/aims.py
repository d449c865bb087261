"""From the options `goal`, `find`, `margin`, `budget` and `ask_twice` to an aim."""

from collections.abc import Mapping, Sequence
from typing import Any

from da_core.readers.table import name_key
from da_core.review.accuracy import Accuracy
from da_core.review.aim import Aim
from da_core.review.counting import Shares
from da_core.review.proof import DEFAULT_GOAL
from da_core.review.recall import Recall
from da_core.support.errors import InputError
from da_core.support.text import listed


def changed_aim(aim: Aim, changes: Mapping[str, Any]) -> Aim:
    """With these options changed, and the others remembered. One job replaces another."""
    if changes.get("margin") is not None and (changes.get("find") or "goal" in changes):
        other = "⟦find⟧" if changes.get("find") else "⟦goal⟧"
        raise InputError(f"{other} and ⟦margin⟧ are two jobs. Do one, and then the other.")
    shared = {name: changes.get(name, getattr(aim, name)) for name in ("budget", "ask_twice")}
    has_new_goal = any(changes.get(name) for name in ("goal", "find", "margin"))
    if has_new_goal and not any(aim.options().values()):  # the budget was the whole of the last job
        shared["budget"] = changes.get("budget")
    if changes.get("margin") is not None:
        return Shares(changes["margin"], **shared)
    now = aim.options() | dict(changes)
    if now["find"] not in (None, ""):
        return Recall(
            str(now["find"]), DEFAULT_GOAL if now["goal"] is None else now["goal"], **shared
        )
    if now["goal"] is None and now["margin"] is not None:
        return Shares(now["margin"], **shared)
    if now["goal"] is None and shared["budget"] is None:
        return Aim(**shared)
    return Accuracy(now["goal"], **shared)


def aim_to_review(aim: Aim, changes: Mapping[str, Any]) -> Aim:
    """The same for a call of `review`, which aims at the usual goal if nothing else is said."""
    changes = {name: own for name, own in changes.items() if own is not None}
    changed = changed_aim(aim, changes)
    return changed if changed.is_set else changed_aim(aim, changes | {"goal": DEFAULT_GOAL})


def among(aim: Aim, classes: Sequence[str]) -> Aim:
    """With the class that it names spelt as in `classes`."""
    names = {}
    for text in aim.classes:
        alike = [name for name in classes if name_key(name) == name_key(text)]
        if text not in classes and len(alike) != 1:
            raise InputError(
                f"'{text}' is not a class (⟦find⟧). Choose from {listed(classes, 20)}."
            )
        names[text] = text if text in classes else alike[0]
    return aim.renaming(names)
