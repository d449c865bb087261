"""The aim of a file in which at least some share of the rows is right."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from da_core.review.loop import (
    LEAST_ROUND,
    Forecast,
    Review,
    Turn,
    asking,
    first_random_rows,
)
from da_core.review.planning import Design, Evidence, Work, plan_audit, unanswered_audit, work_left
from da_core.review.proof import DEFAULT_GOAL, Frozen, Proof, check_goal, is_much_less
from da_core.review.records import CHECK, TEACH, Audit, Question
from da_core.support.errors import InputError

_MOST_ROUNDS = 3
# A round teaches with this part of the rows that would have to be checked anyway.
_ROUND_PART, _MOST_ROUND_SHARE = 0.35, 0.1
# At best, all the teaching leaves this part of the model's errors; and luck this part of the work.
_AFTER_TEACHING, _WITH_LUCK = 0.25, 0.9


def _random_rows_wanted(review: Review) -> int:
    return max(0, first_random_rows(review.ledger.to_label) - review.random_labels)


@dataclass(frozen=True)
class Accuracy(Proof):
    """Prove that the share `goal` of the rows is right. With None, spend `budget` on teaching."""

    goal: float | None = DEFAULT_GOAL

    def __post_init__(self) -> None:
        super().__post_init__()
        check_goal(self.goal)
        if self.goal is None and self.budget is None:
            raise InputError("Give a ⟦goal⟧ or a ⟦budget⟧.")

    @property
    def share(self) -> float:
        return 1 if self.goal is None else self.goal

    def options(self) -> dict[str, Any]:
        return super().options() | {"goal": self.goal}

    def _design(self, review: Review, forecast: Forecast) -> Design:
        falling = np.sort(forecast.confidences)[::-1]
        return plan_audit(falling, self._allowed(review), self._risk(review))

    def _teaching(self, review: Review, forecast: Forecast) -> Turn | None:
        rounds, size = review.asked(TEACH), max(LEAST_ROUND, (self.budget or 0) // _MOST_ROUNDS)
        if self.goal is not None:
            to_check = self._design(review, forecast).checked
            size = int(min(_ROUND_PART * to_check, _MOST_ROUND_SHARE * review.ledger.to_label))
            last_audit = max(self._audits(review), default=-1)
            if size < LEAST_ROUND or sum(turn > last_audit for turn in rounds) >= _MOST_ROUNDS:
                return None
        unaskable = len(forecast.rows) - len(review.askable(forecast.rows))
        if not len(rows := review.askable(forecast.most_useful(size + unaskable))[:size]):
            return None
        if rounds:
            return asking(Question(TEACH, rows))
        return asking(Question(TEACH, rows, was_right=forecast.right, was_wrong=forecast.wrong))

    def _before_the_audit(self, review: Review) -> Turn:
        forecast = review.forecast
        if turn := review.unfinished(TEACH) or review.draw(_random_rows_wanted(review)):
            return turn
        if forecast is None and not review.can_train:
            return review.draw(LEAST_ROUND) or Turn("spent", CHECK)
        if forecast is None or review.must_train:
            return Turn("training")
        return self._teaching(review, forecast) or Turn("spent" if self.goal is None else "audit")

    def is_ruled_out(self, review: Review) -> bool:
        return self.goal is not None and super().is_ruled_out(review)

    def audit_to_continue(self, review: Review) -> int | None:
        return None if self.goal is None else super().audit_to_continue(review)

    def meanwhile(self, review: Review) -> np.ndarray:
        """The least sure rows, which would most likely be asked anyway."""
        if review.forecast is None:
            return np.zeros(0, int)
        rows = review.askable(review.least_sure_first(review.forecast.rows))
        return rows[:LEAST_ROUND][: review.room]

    def _is_new_audit_better(self, review: Review, audit: Audit, work: int) -> bool:
        if review.forecast is None:  # new data, for which nothing is trained yet
            return len(self._under(review, audit).unaudited) > 0 or audit.goal < self.share
        return is_much_less(self._design(review, review.forecast).work, work)

    def _extremes(
        self, review: Review, evidence: Evidence, confidences: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The random rows from before the audit are evidence too."""
        rows = (
            review.random_labels
            if review.forecast and review.forecast.random_errors is not None
            else 0
        )
        wrong = (review.forecast and review.forecast.random_errors) or 0
        expected = rows * float(1 - confidences.mean())
        both = Evidence(evidence.rows + rows, evidence.wrong + wrong, evidence.expected + expected)
        return both.extremes(confidences)

    def _work_afresh(self, review: Review) -> Work | None:
        if review.forecast is None or self.goal is None or not len(review.forecast.rows):
            return None
        falling, allowed = np.sort(review.forecast.confidences)[::-1], self._allowed(review)
        design = self._design(review, review.forecast)
        bound = unanswered_audit(len(falling), design, allowed)
        best, worst = self._extremes(review, Evidence(0, 0, 0), falling)
        if not any(mark.why == TEACH for mark in review.ledger.labels.values()):
            best = 1 - _AFTER_TEACHING * (1 - best)
        # A model that has learned from the next answers gets an audit that suits it.
        least = _WITH_LUCK * plan_audit(best, allowed, self._risk(review)).work
        most = work_left(bound, worst, allowed, np.zeros(len(falling), bool))
        first, rows = _random_rows_wanted(review), int(review.ledger.is_open.sum())
        return Work(*(min(round(own) + first, rows) for own in (least, design.work, most)))

    def _frozen(self, review: Review) -> Frozen:
        forecast = review.forecast
        assert forecast is not None
        order = np.argsort(-forecast.confidences, kind="stable")
        return Frozen(
            forecast.rows[order],
            forecast.predictions[order],
            forecast.confidences[order],
            self._allowed(review),
            self._design(review, forecast),
        )
