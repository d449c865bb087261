"""From the answers so far and the model's predictions to the next rows to ask about."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from da_core.review.claims import Guarantee
from da_core.review.ledger import Ledger
from da_core.review.records import (
    CHECK,
    CONFIRM,
    PICKED,
    RANDOM,
    Places,
    Question,
)
from da_core.review.sample import is_current
from da_core.review.shares import Share
from da_core.review.slips import Slips

if TYPE_CHECKING:
    from da_core.review.aim import Aim

# Enough for an estimate, and for weighing the members.
SCORED_ROWS, _MOST_RANDOM_SHARE = 30, 0.06
# Each round makes the user wait for retraining, which a handful of labels would not repay.
LEAST_ROUND = 10


@dataclass(frozen=True, eq=False)
class Forecast:
    """A model's predictions for the open `rows`."""

    rows: np.ndarray
    predictions: np.ndarray
    confidences: np.ndarray
    # A mask of the target's rows whose labels it could learn from, and has not yet.
    is_unseen: np.ndarray
    # So many of the rows whose labels would teach it the most, best first.
    most_useful: Callable[[int], np.ndarray]
    # The scored rows, by how it predicted them.
    right: Places = ()
    wrong: Places = ()
    # How many of the random rows it got wrong, if it can be scored.
    random_errors: int | None = None


@dataclass(frozen=True, eq=False)
class Turn:
    """What comes next.

    `status` is 'asking' (about `rows`, for the reason `step`), 'met', 'spent' (the budget, or
    all rows but skipped ones), or what must be done first: 'training' or 'audit'. `question` is
    to be logged once the rows are handed out, unless it is None.
    """

    status: str
    step: str = ""
    rows: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    question: Question | None = None


def first_random_rows(to_label: int) -> int:
    """How many a review starts with. A small target gets fewer."""
    return min(SCORED_ROWS, max(LEAST_ROUND, int(_MOST_RANDOM_SHARE * to_label)))


def asking(question: Question) -> Turn:
    return Turn("asking", question.why, np.asarray(question.rows, int), question)


@dataclass(frozen=True, eq=False)
class Review:
    """One moment of a review. `forecast` is None while there is no model.

    `can_ask` masks the rows that the user can be asked about, and `seed` fixes every draw.
    """

    ledger: Ledger
    aim: "Aim"
    forecast: Forecast | None
    can_ask: np.ndarray
    seed: int = 0
    is_training: bool = False
    # False while there is nothing to train a model on.
    can_train: bool = True
    # For each row, a score that rises with its chance to be of this class; None until there is a
    # row of that class to learn from, and one of another.
    likelihoods: Callable[[str], np.ndarray | None] = lambda _: None
    shares: Callable[[], list[Share] | None] = lambda: None
    # The target's name, for the claim.
    target: str = ""
    # How many labels are known to be of random rows.
    random_labels: int = 0
    # The classes, and each answered row's probabilities by models that did not see its answer.
    second_opinion: Callable[[], tuple[np.ndarray, list[str]]] | None = None

    @cached_property
    def guarantee(self) -> Guarantee:
        """The best of the kind that is aimed at."""
        return self.aim.guarantee(self.ledger)

    @cached_property
    def slips(self) -> Slips:
        return Slips(self.ledger)

    @property
    def has_doubts(self) -> bool:
        """Whether some answers are yet to be confirmed."""
        audit = self.guarantee.audit
        if self.second_opinion is None or (audit is not None and not audit.confirms):
            return False
        return bool(self.can_ask[self.ledger.unconfirmed].any() or self.slips.due_after(0))

    def confirming(self) -> Turn | None:
        """The answers that are likeliest to be slips, if some are due."""
        if self.second_opinion is None or not self.has_doubts:
            return None
        rows = np.array(self.ledger.unconfirmed, int)
        if len(rows := rows[self.can_ask[rows]]):
            return Turn("asking", CONFIRM, rows)
        return asking(self.slips.question(*self.second_opinion()))

    def askable(self, rows: Places, since: int = -1) -> np.ndarray:
        waiting = self.ledger.waiting(rows, since)
        return np.asarray(waiting[self.can_ask[waiting]])

    def least_sure_first(self, rows: np.ndarray) -> np.ndarray:
        if self.forecast is None:
            return rows
        order = self.forecast.rows[np.argsort(self.forecast.confidences, kind="stable")]
        return np.asarray(order[np.isin(order, rows)])

    @property
    def room(self) -> int | None:
        """What is left of the budget, if there is one."""
        budget = self.aim.budget
        return None if budget is None else max(0, budget - self.ledger.spent)

    def asked(self, *reasons: str) -> dict[int, Question]:
        """The questions for these reasons that are about this target's rows, by turn."""
        return {
            turn: question
            for turn, question in self.ledger.questions.items()
            if question.why in reasons and min(question.rows, default=0) < self.ledger.size
        }

    def unfinished(self, *reasons: str) -> Turn | None:
        """The open rows of the last question for these reasons."""
        for turn, question in list(self.asked(*reasons).items())[-1:]:
            is_outdated = question.why == RANDOM and not is_current(self.ledger, question)
            if not is_outdated and len(rows := self.askable(question.rows, turn)):
                return Turn("asking", question.why, rows)
        return None

    def draw(self, count: int) -> Turn | None:
        """A question about so many random rows, if any are left."""
        pool = np.flatnonzero(self.ledger.is_open)
        random = np.random.default_rng([self.seed, len(self.asked(RANDOM))])
        rows = self.askable(random.permutation(pool))[:count]
        return asking(Question(RANDOM, rows, pool, len(rows) / len(pool))) if len(rows) else None

    @property
    def must_train(self) -> bool:
        # Labels given while it trained were not asked for, and call for no further wait.
        asked = [row for row in self.ledger.labels if row in self.ledger.asked]
        forecast = self.forecast
        return forecast is None or self.is_training or bool(forecast.is_unseen[asked].any())

    def next_turn(self) -> Turn:
        """The open rows of the step in progress, or else of the next one."""
        if picked := self.unfinished(PICKED):
            return picked
        if self.aim.is_met(self):
            return Turn("met")
        if self.room == 0:
            return Turn("spent")
        turn = self.aim.plan(self)
        if turn.status == "asking" and not len(turn.rows):
            return Turn("spent", CHECK)
        return Turn(turn.status, turn.step, turn.rows[: self.room], turn.question)
