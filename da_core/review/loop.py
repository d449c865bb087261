"""From the answers so far and the model's predictions to the next rows to ask about."""

import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from da_core.review.bound import risk_of
from da_core.review.claims import Guarantee, best_guarantee
from da_core.review.ledger import Ledger
from da_core.review.planning import Design, plan_audit, work_left
from da_core.review.records import (
    AUDIT,
    CHECK,
    LIKELY,
    PICKED,
    RANDOM,
    TEACH,
    Audit,
    Places,
    Question,
)
from da_core.review.sample import is_current, sample_of
from da_core.review.search import Search
from da_core.review.shares import Share, labels_for_margin

# Enough for an estimate, and for weighing the members.
_SCORED_ROWS, _MOST_RANDOM_SHARE = 30, 0.06
# Each round makes the user wait for retraining, which a handful of labels would not repay.
_MOST_ROUNDS, _LEAST_ROUND = 3, 10
# A round teaches with this part of the rows that would have to be checked anyway.
_ROUND_PART, _MOST_ROUND_SHARE = 0.35, 0.1
# Another audit must promise to spare this part of the work, as it also spends risk.
_LEAST_SAVING = 0.2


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


def _asking(question: Question) -> Turn:
    return Turn("asking", question.why, np.asarray(question.rows, int), question)


@dataclass(frozen=True, eq=False)
class Review:
    """One moment of a review. `forecast` is None while there is no model.

    `can_ask` masks the rows that the user can be asked about, and `seed` fixes every draw.
    """

    ledger: Ledger
    forecast: Forecast | None
    can_ask: np.ndarray
    seed: int = 0
    is_training: bool = False
    # False while there is nothing to train a model on.
    can_train: bool = True
    # For each row, a score that rises with its chance to be of the class to find; None until
    # there is a row of that class to learn from, and one of another.
    likelihoods: Callable[[], np.ndarray | None] = lambda: None
    shares: Callable[[], list[Share] | None] = lambda: None

    @cached_property
    def guarantee(self) -> Guarantee:
        """The best of the kind that is aimed at."""
        return best_guarantee(self.ledger, self.ledger.aim.find)

    @cached_property
    def audits(self) -> dict[int, Audit]:
        """By turn, those of that kind."""
        return self.ledger.audits_for(self.ledger.aim.find)

    @property
    def _attempt(self) -> int:
        return self.ledger.attempts(self.ledger.aim.find) + 1

    def search(self, goal: float) -> Search:
        return Search(self.ledger, self.ledger.aim.find, goal)

    def _allowed(self, goal: float) -> int:
        return self.guarantee.allowed(goal)

    def _askable(self, rows: Places, since: int = -1) -> np.ndarray:
        waiting = self.ledger.waiting(rows, since)
        return np.asarray(waiting[self.can_ask[waiting]])

    def _design(self, forecast: Forecast, goal: float) -> Design:
        falling = np.sort(forecast.confidences)[::-1]
        return plan_audit(falling, self._allowed(goal), risk_of(self._attempt))

    def _is_skipped(self, turn: int) -> np.ndarray:
        """In the frozen order of the audit at `turn`: the rows that it will get no answer for."""
        rows = self.ledger.audits[turn].rows
        return ~np.isin(rows, self._askable(rows, turn))

    def _work_left(self, turn: int, goal: float, with_skipped: bool = False) -> int:
        audit = self.ledger.audits[turn]
        guarantee = Guarantee(self.ledger, audit)
        assert guarantee.bound is not None
        is_skipped = self._is_skipped(turn) & (not with_skipped)
        spare = self._allowed(goal) - len(guarantee.unaudited)
        # Rows that came later count as wrong, so answering them is the surest gain.
        newer = min(len(guarantee.unaudited), max(0, audit.most_missed - spare))
        return newer + work_left(guarantee.bound, audit.confidences, spare + newer, is_skipped)

    def audit_to_continue(self, goal: float) -> int | None:
        """The turn of the audit that leads to `goal` soonest, unless a new one is worth it."""
        work = {turn: self._work_left(turn, goal) for turn in reversed(self.audits)}
        if (best := min(work, key=work.__getitem__, default=None)) is None:
            return None
        # One audit for these rows and this goal is all that there is to be had.
        is_served = any(
            audit.goal >= goal and not len(Guarantee(self.ledger, audit).unaudited)
            for audit in self.audits.values()
        )
        if is_served or work[best] <= _LEAST_ROUND:
            return best
        if self.ledger.aim.find:
            afresh = self.search(goal).design(risk_of(self._attempt)).work
            is_cheaper = self._allowed(goal) > 0 and afresh < (1 - _LEAST_SAVING) * work[best]
            return None if is_cheaper else best
        if self.forecast is None:  # new data, for which nothing is trained yet
            has_grown = len(Guarantee(self.ledger, self.ledger.audits[best]).unaudited) > 0
            return None if has_grown or self.ledger.audits[best].goal < goal else best
        afresh = self._design(self.forecast, goal).work
        return None if afresh < (1 - _LEAST_SAVING) * work[best] else best

    def expected_work(self, goal: float) -> int | None:
        """About how many more answers `goal` takes, before any gain from teaching.

        None if that cannot be told without a model.
        """
        if self.guarantee.meets(goal):
            return 0
        if (turn := self.audit_to_continue(goal)) is not None:
            return self._work_left(turn, goal)
        if self.ledger.aim.find:
            return self.search(goal).expected_work(risk_of(self._attempt))
        if self.forecast is None:
            return None
        audited = round(self._design(self.forecast, goal).work)
        return min(audited + self._random_rows_wanted(), int(self.ledger.is_open.sum()))

    def work_for_margin(self, margin: float) -> int | None:
        """About how many more random labels `margin` takes. None until there are some."""
        if (shares := self.shares()) is None:
            return None
        ledger = self.ledger
        drawn = max(_LEAST_ROUND, len(sample_of(ledger).rows) + ledger.size - ledger.to_label)
        return labels_for_margin(shares, drawn, drawn + int(ledger.is_open.sum()), margin)

    def cost_of_skips(self, goal: float) -> int:
        """About how many answers on the way to `goal` the skipped rows could spare."""
        if self.guarantee.meets(goal) or (turn := self.audit_to_continue(goal)) is None:
            return 0
        return max(0, self._work_left(turn, goal) - self._work_left(turn, goal, True))

    def _auditing(self, turn: int, goal: float) -> Turn:
        audit = self.ledger.audits[turn]
        if len(drawn := self._askable(audit.rows[audit.is_drawn], turn)):
            return Turn("asking", AUDIT, drawn)
        guarantee, allowed = Guarantee(self.ledger, audit), self._allowed(goal)
        assert guarantee.bound is not None
        newer = self._askable(self._least_sure_first(guarantee.unaudited), turn)
        newer = newer[: guarantee.most_errors - allowed]
        spare = allowed - len(guarantee.unaudited) + len(newer)
        least_sure = audit.rows[guarantee.bound.rows_to_check(spare, self._is_skipped(turn))]
        rows = np.concatenate([newer, least_sure])
        is_logged = all(self.ledger.asked.get(row) == CHECK for row in rows.tolist())
        return Turn("asking", CHECK, rows) if is_logged else _asking(Question(CHECK, rows))

    def _least_sure_first(self, rows: np.ndarray) -> np.ndarray:
        if self.forecast is None:
            return rows
        order = self.forecast.rows[np.argsort(self.forecast.confidences, kind="stable")]
        return np.asarray(order[np.isin(order, rows)])

    def meanwhile(self) -> np.ndarray:
        """While the models train: the least sure rows, which would most likely be asked anyway."""
        if self.forecast is None or self.ledger.aim.margin:
            return np.zeros(0, int)
        rows = self._askable(self._least_sure_first(self.forecast.rows))
        return rows[:_LEAST_ROUND][: self._room]

    @property
    def _room(self) -> int | None:
        """What is left of the budget, if there is one."""
        budget = self.ledger.aim.budget
        return None if budget is None else max(0, budget - len(self.ledger.answered))

    def _asked(self, *reasons: str) -> dict[int, Question]:
        """The questions for these reasons that are about this target's rows, by turn."""
        return {
            turn: question
            for turn, question in self.ledger.questions.items()
            if question.why in reasons and min(question.rows, default=0) < self.ledger.size
        }

    def _unfinished(self, *reasons: str) -> Turn | None:
        for turn, question in list(self._asked(*reasons).items())[-1:]:
            is_outdated = question.why == RANDOM and not is_current(self.ledger, question)
            if not is_outdated and len(rows := self._askable(question.rows, turn)):
                return Turn("asking", question.why, rows)
        return None

    def _random_rows_wanted(self) -> int:
        ledger = self.ledger
        most = min(_SCORED_ROWS, max(_LEAST_ROUND, int(_MOST_RANDOM_SHARE * ledger.to_label)))
        return max(0, most - (ledger.size - ledger.to_label) - len(sample_of(ledger).rows))

    def _draw(self, count: int) -> Turn | None:
        pool = np.flatnonzero(self.ledger.is_open)
        random = np.random.default_rng([self.seed, len(self._asked(RANDOM))])
        rows = self._askable(random.permutation(pool))[:count]
        return _asking(Question(RANDOM, rows, pool, len(rows) / len(pool))) if len(rows) else None

    def _teaching(self, forecast: Forecast) -> Turn | None:
        aim, rounds = self.ledger.aim, self._asked(TEACH)
        size = max(_LEAST_ROUND, (aim.budget or 0) // _MOST_ROUNDS)
        if aim.goal is not None:
            to_check = self._design(forecast, aim.goal).checked
            size = int(min(_ROUND_PART * to_check, _MOST_ROUND_SHARE * self.ledger.to_label))
            last_audit = max(self.audits, default=-1)
            if size < _LEAST_ROUND or sum(turn > last_audit for turn in rounds) >= _MOST_ROUNDS:
                return None
        unaskable = len(forecast.rows) - len(self._askable(forecast.rows))
        if not len(rows := self._askable(forecast.most_useful(size + unaskable))[:size]):
            return None
        if rounds:
            return _asking(Question(TEACH, rows))
        return _asking(Question(TEACH, rows, was_right=forecast.right, was_wrong=forecast.wrong))

    @cached_property
    def _likeliest_first(self) -> np.ndarray | None:
        if (scores := self.likelihoods()) is None:
            return None
        rows = np.flatnonzero(self.ledger.is_open)
        return np.asarray(rows[np.argsort(-scores[rows], kind="stable")])

    def _searching(self, goal: float) -> Turn:
        if turn := self._unfinished(RANDOM, LIKELY):
            return turn
        search = self.search(goal)
        if self._likeliest_first is None:
            return self._draw(search.batch) or Turn("spent", CHECK)
        if search.is_time_to_audit:
            return Turn("audit")
        return _asking(Question(LIKELY, self._askable(self._likeliest_first)[: search.batch]))

    @property
    def _must_train(self) -> bool:
        # Labels given while it trained were not asked for, and call for no further wait.
        asked = [row for row in self.ledger.labels if row in self.ledger.asked]
        forecast = self.forecast
        return forecast is None or self.is_training or bool(forecast.is_unseen[asked].any())

    def _counting(self, margin: float) -> Turn:
        if turn := self._unfinished(RANDOM):
            return turn
        work = self.work_for_margin(margin)
        if work is not None and self.can_train and self._must_train:
            return Turn("training")
        # Half at a time, as the model may learn enough from them to spare the rest.
        count = _SCORED_ROWS if work is None else max(_LEAST_ROUND, work // 2)
        return self._draw(count) or Turn("spent", CHECK)

    def _towards_the_aim(self) -> Turn:
        aim, forecast = self.ledger.aim, self.forecast
        if aim.margin is not None:
            return self._counting(aim.margin)
        if aim.goal is not None and (audited := self.audit_to_continue(aim.goal)) is not None:
            return self._auditing(audited, aim.goal)
        if aim.goal is not None and aim.find:
            return self._searching(aim.goal)
        if turn := self._unfinished(RANDOM, TEACH) or self._draw(self._random_rows_wanted()):
            return turn
        if forecast is None and not self.can_train:
            return self._draw(_LEAST_ROUND) or Turn("spent", CHECK)
        if forecast is None or self._must_train:
            return Turn("training")
        return self._teaching(forecast) or Turn("spent" if aim.goal is None else "audit")

    @property
    def _is_met(self) -> bool:
        aim = self.ledger.aim
        if aim.margin is not None:
            return self.work_for_margin(aim.margin) == 0
        return self.guarantee.meets(1 if aim.goal is None else aim.goal)

    def next_turn(self) -> Turn:
        """The open rows of the step in progress, or else of the next one."""
        ledger, aim = self.ledger, self.ledger.aim
        if ledger.undone is not None and len(rows := self._askable([ledger.undone])):
            return Turn("asking", ledger.asked.get(ledger.undone, PICKED), rows)
        if picked := self._unfinished(PICKED):
            return picked
        if self._is_met:
            return Turn("met")
        if self._room == 0 or not aim.is_set:
            return Turn("spent")
        turn = self._towards_the_aim()
        if turn.status == "asking" and not len(turn.rows):
            return Turn("spent", CHECK)
        return Turn(turn.status, turn.step, turn.rows[: self._room], turn.question)

    def _frozen(self, goal: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The open rows, surest first, with their predictions and confidences."""
        if find := self.ledger.aim.find:
            assert self._likeliest_first is not None
            rows, known = (
                self._likeliest_first[::-1],
                self.ledger.known(np.arange(self.ledger.size)),
            )
            others = Counter(name for name in known.tolist() if name not in ("", find))
            commonest = max(others, key=others.__getitem__, default="")
            return rows, np.full(len(rows), commonest), self.search(goal).confidences(len(rows))
        forecast = self.forecast
        assert forecast is not None
        order = np.argsort(-forecast.confidences, kind="stable")
        return forecast.rows[order], forecast.predictions[order], forecast.confidences[order]

    def new_audit(self) -> Audit:
        """Freeze the predictions, and draw the rows that test them, for the goal in force."""
        goal, find, attempt = self.ledger.aim.goal, self.ledger.aim.find, self._attempt
        assert goal is not None
        rows, predictions, confidences = self._frozen(goal)
        allowed = self.search(goal).most_missed if find else self._allowed(goal)
        risk = risk_of(attempt)
        design = self.search(goal).design(risk) if find else plan_audit(confidences, allowed, risk)
        # The same predictions get the same draw, so a run can be repeated but not rerolled.
        content = zlib.crc32(repr([rows.tolist(), predictions.tolist()]).encode())
        random = np.random.default_rng([self.seed, attempt, content])
        return Audit(
            rows=rows,
            predictions=predictions,
            confidences=confidences,
            is_drawn=random.random(len(rows)) < design.chance,
            most_caught=design.most_caught,
            most_missed=allowed,
            # With no draw there is nothing to be unlucky in, and no risk is spent.
            risk=risk if design.chance else 0,
            goal=goal,
            attempt=attempt if design.chance else attempt - 1,
            find=find,
        )
