"""What a review's log holds.

`rows` are places in the target. A row that the target no longer has is numbered past its end.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

# Why a row was asked about.
RANDOM, TEACH, AUDIT, CHECK, PICKED = "random", "teach", "audit", "check", "picked"
# A row that is likely to be of the class to find, and one that someone else has answered already.
LIKELY, AGAIN = "likely", "again"
# An answer that may be a slip, asked for once more.
CONFIRM = "confirm"
# Not a reason: rows of any question that were handed to one person.
HANDED = "handed"
# Nor this: rows that came with a label, and that the user says were picked at random.
GIVEN = "given"
# What was answered. A blank is a row that came back in a sheet with nothing beside it.
LABEL, SKIP, BLANK, CLEAR, UNDO = "label", "skip", "blank", "clear", "undo"
# A label after a second look. It settles its row, and may correct the data's own label.
RECHECK = "recheck"

Places = Sequence[int] | np.ndarray


@dataclass(frozen=True, eq=False)
class Question:
    """Rows that were asked about. Random ones were drawn from `pool`, each with this `chance`."""

    why: str
    rows: Places = ()
    pool: Places = ()
    chance: float | None = None
    # For the first round of teaching: how the scored rows were predicted until then.
    was_right: Places = ()
    was_wrong: Places = ()
    # The person that they were handed to.
    by: str = ""
    # Of answers to confirm: how many in `pool` would be among them by now, had they been slips.
    # These are the ones whose label has at most the probability `chance`.
    covered: float = 0


@dataclass(frozen=True, eq=False)
class Answer:
    """One `kind` of answer for some rows; for a label, `labels` has each row's class."""

    kind: str
    rows: Places
    labels: Sequence[str] = ()
    by: str = ""
    # False for labels that the user added unasked. They spend no budget, and are never scored.
    in_review: bool = True
    time: float = 0
    # The share of the finished file that the model then expected to be right.
    expected: float | None = None
    # By place in `labels`, for a class that was split or has gone: today's classes inside it.
    outdated: Mapping[int, Collection[str]] = field(default_factory=dict)
    # All that one key, one grid or one sheet gave has one id. An undo names the one that it ends.
    action: str = ""
    undoes: str = ""


@dataclass(frozen=True, eq=False)
class Audit:
    """Frozen predictions, surest first, and the draw that tests them. See `bound`."""

    rows: np.ndarray
    predictions: np.ndarray
    confidences: np.ndarray
    is_drawn: np.ndarray
    most_caught: int
    most_missed: int
    risk: float
    goal: float
    attempt: int
    # The ensemble that made the predictions, and how unlike the labelled rows it found each row.
    signature: str = ""
    unfamiliar: np.ndarray | None = None
    # If it is about one class's recall: that class. An error is then a row of it.
    find: str = ""
    # Why it vouches for nothing under today's classes, if it does not.
    fall: str = ""
    # Whether its goal waits for the likeliest slips to be asked again. Earlier releases' did not.
    confirms: bool = False


Entry = Question | Answer | Audit
