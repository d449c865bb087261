"""What a review's log holds.

`rows` are places in the target. A row that the target no longer has is numbered past its end.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

# Why a row was asked about.
RANDOM, TEACH, AUDIT, CHECK, PICKED = "random", "teach", "audit", "check", "picked"
# What was answered. A blank is a row that came back in a sheet with nothing beside it.
LABEL, SKIP, BLANK, CLEAR, UNDO = "label", "skip", "blank", "clear", "undo"
# One person's answer in another tool. The data has the label that the votes came to.
VOTE = "vote"

Places = Sequence[int] | np.ndarray


@dataclass(frozen=True)
class Aim:
    """The share of rows that must be right, the most labels to give, or both."""

    goal: float | None = None
    budget: int | None = None


@dataclass(frozen=True, eq=False)
class Question:
    """Rows that were asked about. Random ones were drawn from `pool`, each with this `chance`."""

    why: str
    rows: Places
    pool: Places = ()
    chance: float | None = None
    # For the first round of teaching: how the scored rows were predicted until then.
    was_right: Places = ()
    was_wrong: Places = ()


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
    # Classes of the data that it was given to, which today's data lacks.
    gone_classes: Collection[str] = ()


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


Entry = Aim | Question | Answer | Audit
