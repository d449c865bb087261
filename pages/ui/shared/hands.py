"""Which rows each reviewer's browser has, so that no two are shown the same one.

Looking at a page changes no study, so this lives in the server's memory alone.
"""

import itertools
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from da_core import Target

# After this, a reviewer counts as gone, and others may get their rows.
_HELD_SECONDS = 3 * 60


@dataclass
class _Hand:
    """The ids of the rows on screen, and of all that the browser has."""

    shown: list[str] = field(default_factory=list)
    dealt: list[str] = field(default_factory=list)
    until: float = 0


_lock = threading.Lock()
# By target, and then by reviewer.
_hands = defaultdict[object, dict[str, _Hand]](dict)


def _table(target: Target) -> dict[str, _Hand]:
    hands = _hands[target.path]
    for name in [name for name, hand in hands.items() if hand.until < time.monotonic()]:
        del hands[name]
    return hands


def deal(target: Target, asked: Sequence[str], on_screen: int, spare: int) -> list[str]:
    """The rows on screen stay while they have no label, even if they are no longer `asked`."""
    labelled, wanted = target.added_labels, {*asked}
    with _lock:
        hands = _table(target)
        hand = hands.pop(target.by, _Hand())
        taken = {row for other in hands.values() for row in other.dealt}
        rows = [row for row in hand.shown if row in wanted or (wanted and row not in labelled)]
        rows += [row for row in hand.dealt if row in wanted and row not in taken]
        rows += itertools.islice((row for row in asked if row not in taken), on_screen + spare)
        rows = list(dict.fromkeys(rows))[: on_screen + spare]
        hands[target.by] = _Hand(rows[:on_screen], rows, time.monotonic() + _HELD_SECONDS)
    return rows


def show(target: Target, ids: Sequence[str]) -> None:
    """The browser has gone on to these rows."""
    with _lock:
        if hand := _table(target).get(target.by):
            hand.shown = list(ids)


def put_down(target: Target) -> None:
    with _lock:
        _table(target).pop(target.by, None)


def take_over(target: Target) -> None:
    with _lock:
        _table(target).clear()
