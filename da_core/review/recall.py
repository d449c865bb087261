"""The aim of finding at least some share of one class's rows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from da_core.review.aim import Aim
from da_core.review.claims import Guarantee, best_recall
from da_core.review.ledger import Ledger
from da_core.review.loop import Review, Turn, asking
from da_core.review.planning import Work
from da_core.review.proof import DEFAULT_GOAL, Frozen, Proof, check_goal, is_much_less
from da_core.review.records import CHECK, LIKELY, Audit, Question
from da_core.review.search import Search
from da_core.support.findings import Finding

# The work is within this factor of its forecast in most runs; docs/benchmarks.md has the method.
_WORK_FACTOR = 2


@dataclass(frozen=True)
class Recall(Proof):
    """Prove that the finished file holds the share `goal` of the rows of the class `find`."""

    find: str
    goal: float = DEFAULT_GOAL

    audits_a_model: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_goal(self.goal)

    @property
    def share(self) -> float:
        return self.goal

    @property
    def subject(self) -> str:
        return self.find

    @property
    def classes(self) -> list[str]:
        return [self.find]

    def renaming(self, names: Mapping[str, str | None]) -> Aim:
        if (name := names[self.find]) is None:
            return Aim(ask_twice=self.ask_twice)
        return replace(self, find=name)

    def options(self) -> dict[str, Any]:
        return super().options() | {"goal": self.goal, "find": self.find}

    def guarantee(self, ledger: Ledger) -> Guarantee:
        return best_recall(ledger, self.find)

    def search(self, review: Review) -> Search:
        return Search(review.ledger, self.find, self.goal)

    def _likeliest_first(self, review: Review) -> np.ndarray | None:
        if (scores := review.likelihoods(self.find)) is None:
            return None
        rows = np.flatnonzero(review.ledger.is_open)
        return np.asarray(rows[np.argsort(-scores[rows], kind="stable")])

    def _before_the_audit(self, review: Review) -> Turn:
        if turn := review.unfinished(LIKELY):
            return turn
        search = self.search(review)
        if (ranked := self._likeliest_first(review)) is None:
            return review.draw(search.batch) or Turn("spent", CHECK)
        if search.is_time_to_audit:
            return review.confirming() or Turn("audit")
        return asking(Question(LIKELY, review.askable(ranked)[: search.batch]))

    def _is_new_audit_better(self, review: Review, audit: Audit, work: int) -> bool:
        afresh = self.search(review).design(self._risk(review)).work
        return self._allowed(review) > 0 and is_much_less(afresh, work)

    def _work_afresh(self, review: Review) -> Work | None:
        if (work := self.search(review).expected_work(self._risk(review))) is None:
            return None
        return Work.around(work, _WORK_FACTOR, int(review.ledger.is_open.sum()))

    def _frozen(self, review: Review) -> Frozen:
        """Every open row is taken to be of the commonest other class."""
        ranked, search, ledger = self._likeliest_first(review), self.search(review), review.ledger
        assert ranked is not None
        known = ledger.known(np.arange(ledger.size))
        others = Counter(filter(None, known[~ledger.are_of(known, self.find)].tolist()))
        return Frozen(
            ranked[::-1],
            np.full(len(ranked), max(others, key=others.__getitem__, default="")),
            search.confidences(len(ranked)),
            search.most_missed,
            search.design(self._risk(review)),
        )

    def findings(self, review: Review) -> list[Finding]:
        return [*super().findings(review), *self.search(review).findings]
