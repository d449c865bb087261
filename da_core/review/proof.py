"""What the aims that end in an audit share: drawing it, going on with it, and its cost."""

import zlib
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from da_core.review.aim import Aim
from da_core.review.bound import risk_of
from da_core.review.claims import Guarantee
from da_core.review.loop import LEAST_ROUND, Review, Turn, asking
from da_core.review.planning import Design, Evidence, Work, work_left
from da_core.review.records import AUDIT, CHECK, CONFIRM, RANDOM, Audit, Question
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note, warning

DEFAULT_GOAL = 0.95
# Another audit must promise to spare this part of the work, as it also spends risk.
_LEAST_SAVING = 0.2
_ANSWERS_A_SLIP = 4
# The rate that a forecast allows for until slips have been measured.
_UNSEEN_SLIPS = 0.03


@dataclass(frozen=True, eq=False)
class Frozen:
    """The open rows, surest first, and the audit that is planned for them."""

    rows: np.ndarray
    predictions: np.ndarray
    confidences: np.ndarray
    most_missed: int
    design: Design


def check_goal(goal: float | None) -> None:
    if goal is not None and not 0 < goal <= 1:
        raise InputError(f"The goal (⟦goal⟧) is a share from 0 to 1, such as 0.95, not {goal}.")


def is_much_less(work: float, usual: int) -> bool:
    return work < (1 - _LEAST_SAVING) * usual


class Proof(Aim):
    """An aim whose claim is a lower bound on some share."""

    is_set: ClassVar[bool] = True

    @property
    @abstractmethod
    def share(self) -> float:
        """The one to prove."""

    @property
    def subject(self) -> str:
        """The class that its audits are about, or '' for all rows."""
        return ""

    @abstractmethod
    def _before_the_audit(self, review: Review) -> Turn: ...

    @abstractmethod
    def _frozen(self, review: Review) -> Frozen: ...

    @abstractmethod
    def _is_new_audit_better(self, review: Review, audit: Audit, work: int) -> bool:
        """Than going on with `audit`, which takes so much more `work`."""

    @abstractmethod
    def _work_afresh(self, review: Review) -> Work | None: ...

    def _extremes(
        self, review: Review, evidence: Evidence, confidences: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The confidences of the best and the worst model that the audit's `evidence` allows."""
        return evidence.extremes(confidences)

    def _audits(self, review: Review) -> dict[int, Audit]:
        return review.ledger.audits_for(self.subject)

    def _risk(self, review: Review) -> float:
        """Of the next audit."""
        return risk_of(review.ledger.attempts(self.subject) + 1)

    def _allowed(self, review: Review) -> int:
        return review.guarantee.allowed(self.share)

    def _under(self, review: Review, audit: Audit) -> Guarantee:
        return replace(review.guarantee, audit=audit)

    def _is_skipped(self, review: Review, turn: int) -> np.ndarray:
        """In the frozen order of the audit at `turn`: the rows that it will get no answer for."""
        rows = review.ledger.audits[turn].rows
        return ~np.isin(rows, review.askable(rows, turn))

    def _work_left(
        self,
        review: Review,
        turn: int,
        with_skipped: bool = False,
        confidences: np.ndarray | None = None,
    ) -> int:
        """If the model errs as these `confidences` say; by default, as the frozen ones do."""
        audit = review.ledger.audits[turn]
        confidences = audit.confidences if confidences is None else confidences
        guarantee = self._under(review, audit)
        assert guarantee.bound is not None
        is_skipped = self._is_skipped(review, turn) & (not with_skipped)
        spare = self._allowed(review) - len(guarantee.unaudited)
        # Rows that came later count as wrong, so answering them is the surest gain.
        newer = min(len(guarantee.unaudited), max(0, audit.most_missed - spare))
        return newer + work_left(guarantee.bound, confidences, spare + newer, is_skipped)

    def audit_to_continue(self, review: Review) -> int | None:
        """The turn of the audit that leads to the goal soonest, unless a new one is worth it."""
        audits = self._audits(review)
        work = {turn: self._work_left(review, turn) for turn in reversed(audits)}
        if (best := min(work, key=work.__getitem__, default=None)) is None:
            return None
        # One audit for these rows and this goal is all that there is to be had.
        is_served = any(
            audit.goal >= self.share and not len(self._under(review, audit).unaudited)
            for audit in audits.values()
        )
        if is_served or work[best] <= LEAST_ROUND:
            return best
        return None if self._is_new_audit_better(review, audits[best], work[best]) else best

    def _auditing(self, review: Review, turn: int) -> Turn:
        audit = review.ledger.audits[turn]
        if len(drawn := review.askable(audit.rows[audit.is_drawn], turn)):
            return Turn("asking", AUDIT, drawn)
        # A slip among the drawn rows counts against the model, and would cost many more answers.
        if not any(own > turn for own in review.asked(CHECK)) and (again := review.confirming()):
            return again
        guarantee, allowed = self._under(review, audit), self._allowed(review)
        assert guarantee.bound is not None
        newer = review.askable(review.least_sure_first(guarantee.unaudited), turn)
        newer = newer[: guarantee.most_errors - allowed]
        spare = allowed - len(guarantee.unaudited) + len(newer)
        least_sure = guarantee.bound.rows_to_check(spare, self._is_skipped(review, turn))
        rows = np.concatenate([newer, audit.rows[least_sure]])
        is_logged = all(review.ledger.asked.get(row) == CHECK for row in rows.tolist())
        return Turn("asking", CHECK, rows) if is_logged else asking(Question(CHECK, rows))

    def is_ruled_out(self, review: Review) -> bool:
        """Whether the user's slips alone put the goal out of reach."""
        is_too_many = review.slips.most_provable < self.share or self._allowed(review) < 0
        return is_too_many and not review.has_doubts

    def is_met(self, review: Review) -> bool:
        is_sound = not review.has_doubts and not self.is_ruled_out(review)
        return review.guarantee.meets(self.share) and is_sound

    def plan(self, review: Review) -> Turn:
        if (drawn := review.unfinished(RANDOM)) is not None:
            return drawn
        if self.is_ruled_out(review):
            return Turn("spent", CONFIRM)
        is_decided = review.guarantee.meets(self.share) or self._allowed(review) < 0
        if (is_decided or review.ledger.unconfirmed) and (again := review.confirming()):
            return again
        turn = self.audit_to_continue(review)
        return self._before_the_audit(review) if turn is None else self._auditing(review, turn)

    def findings(self, review: Review) -> list[Finding]:
        findings, slips = super().findings(review), review.slips.describe()
        if not self.is_ruled_out(review):
            return [*findings, note("slips", slips)] if slips else findings
        text = f"{slips} Such answers cannot prove {100 * self.share:g}%. Choose a lower goal."
        return [*findings, warning("too-many-slips", text)]

    def needs_new_audit(self, review: Review) -> bool:
        is_open = bool(self._audits(review)) and not review.guarantee.meets(self.share)
        return is_open and self.audit_to_continue(review) is None

    def _work_in_audit(self, review: Review, turn: int) -> Work:
        audit = review.ledger.audits[turn]
        bound = self._under(review, audit).bound
        assert bound is not None
        is_seen = bound.is_drawn & bound.is_answered
        evidence = Evidence(
            int(is_seen.sum()),
            bound.is_wrong[is_seen].sum(),
            (1 - audit.confidences[is_seen]).sum(),
        )
        best, worst = self._extremes(review, evidence, audit.confidences)
        return Work(*(self._work_left(review, turn, False, own) for own in (best, None, worst)))

    def expected_work(self, review: Review) -> Work | None:
        if self.is_ruled_out(review):
            return None
        work: Work | None = Work(0, 0, 0)
        if not review.guarantee.meets(self.share):
            turn = self.audit_to_continue(review)
            work = self._work_afresh(review) if turn is None else self._work_in_audit(review, turn)
        if work is None or self.is_met(review):
            return work
        waiting = len(review.ledger.unconfirmed)
        low, likely, high = (own + waiting + review.slips.due_after(own) for own in work)
        # Each slip that turns up brings more questions, and each one that is put right spares some.
        rate, swing = review.slips.rate, _ANSWERS_A_SLIP * (len(review.ledger.answered) + high)
        fewer, more = round(swing * rate), round(swing * (rate or _UNSEEN_SLIPS))
        return Work(max(0, min(low, likely) - fewer), likely, max(likely, high) + more)

    def cost_of_skips(self, review: Review) -> int:
        if self.is_met(review) or (turn := self.audit_to_continue(review)) is None:
            return 0
        return max(0, self._work_left(review, turn) - self._work_left(review, turn, True))

    def new_audit(self, review: Review) -> Audit:
        """Freeze the predictions, and draw the rows that test them."""
        frozen, attempt = self._frozen(review), review.ledger.attempts(self.subject) + 1
        rows, design = frozen.rows, frozen.design
        # The same predictions get the same draw, so a run can be repeated but not rerolled.
        content = zlib.crc32(repr([rows.tolist(), frozen.predictions.tolist()]).encode())
        random = np.random.default_rng([review.seed, attempt, content])
        return Audit(
            rows=rows,
            predictions=frozen.predictions,
            confidences=frozen.confidences,
            is_drawn=random.random(len(rows)) < design.chance,
            most_caught=design.most_caught,
            most_missed=frozen.most_missed,
            # With no draw there is nothing to be unlucky in, and no risk is spent.
            risk=self._risk(review) if design.chance else 0,
            goal=self.share,
            attempt=attempt if design.chance else attempt - 1,
            find=self.subject,
            confirms=True,
        )
