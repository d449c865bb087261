"""A review as it is kept: the goal and the open questions, and the frozen audit."""

from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from da_core.support.storage import (
    Stamp,
    explaining_read,
    read_json,
    read_section,
    stamp_of,
    write_json,
    write_sections,
)

_START_OVER = "Delete it to start the review again; your labels are kept."


@dataclass
class ReviewState:
    goal: float | None = None
    budget: int | None = None
    # The rows of the step in progress, how they were chosen, and all rows that were skipped.
    asked: list[str] = field(default_factory=list)
    step: str = ""
    skipped: list[str] = field(default_factory=list)
    # The answers given here, in order.
    answered: list[str] = field(default_factory=list)
    rounds: int = 0
    # When the last step that calls for retraining ended.
    retrain_after: float = 0
    # Whether each scored row was predicted right before the teaching, by id.
    before: dict[str, bool] = field(default_factory=dict)
    # Labels, the share that is guaranteed, and the share that is expected.
    history: list[list[float]] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Frozen:
    """The audited predictions, surest first, for the target rows at `positions`."""

    positions: np.ndarray
    predictions: np.ndarray
    confidences: np.ndarray
    is_drawn: np.ndarray
    most_caught: int
    most_missed: int
    risk: float
    goal: float
    attempt: int
    # The ensemble and its members, which change if it is re-ticked or retrained.
    signature: str


def read_review(folder: Path) -> ReviewState:
    with explaining_read(folder / "review.json", _START_OVER):
        return ReviewState(**read_json(folder / "review.json", {}))


def write_review(folder: Path, state: ReviewState) -> None:
    write_json(folder / "review.json", asdict(state))


@lru_cache(maxsize=2)
def _frozen(path: Path, stamp: Stamp) -> Frozen | None:
    with explaining_read(path, _START_OVER):
        return None if stamp is None else Frozen(**read_section(path, "audit"))


def read_frozen(folder: Path) -> Frozen | None:
    return _frozen(folder / "audit.npz", stamp_of(folder / "audit.npz"))


def write_frozen(folder: Path, frozen: Frozen) -> None:
    write_sections(folder / "audit.npz", audit=vars(frozen))
