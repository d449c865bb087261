"""What a review is for. Each kind of aim plans its own questions and states its own claim."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from da_core.review.claims import Guarantee, best_guarantee
from da_core.review.ledger import Ledger
from da_core.review.loop import Review, Turn
from da_core.review.planning import Work
from da_core.review.records import RANDOM, Audit
from da_core.support.errors import InputError
from da_core.support.findings import Finding


@dataclass(frozen=True, kw_only=True)
class Aim:
    """What all aims have in common. By itself it is no aim, and draws no rows."""

    # The most labels to give.
    budget: int | None = None
    # The share of one person's rows that another is asked about too.
    ask_twice: float = 0

    is_set: ClassVar[bool] = False
    # Whether the audit tests an ensemble's predictions, which the user may want to choose first.
    audits_a_model: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.budget is not None and self.budget < 1:
            raise InputError(
                f"The budget of labels (⟦budget⟧) must be 1 or more, not {self.budget}."
            )
        if not 0 <= self.ask_twice <= 1:
            raise InputError(
                f"⟦ask_twice⟧ is a share from 0 to 1, such as 0.1, not {self.ask_twice}."
            )

    @property
    def classes(self) -> list[str]:
        """Those that it names."""
        return []

    def renaming(self, names: Mapping[str, str | None]) -> "Aim":
        """With each of its classes under today's name. None is a class that has gone."""
        return self

    def options(self) -> dict[str, Any]:
        """As the arguments of `Study.review` state it."""
        return {"goal": None, "find": None, "margin": None}

    def guarantee(self, ledger: Ledger) -> Guarantee:
        return best_guarantee(ledger)

    def is_met(self, review: Review) -> bool:
        return review.guarantee.meets(1)

    def plan(self, review: Review) -> Turn:
        """The next step towards it."""
        return review.unfinished(RANDOM) or Turn("spent")

    def meanwhile(self, review: Review) -> np.ndarray:
        """The rows to ask about while the models train."""
        return np.zeros(0, int)

    def new_audit(self, review: Review) -> Audit:
        """For an aim whose plan calls for one."""
        raise NotImplementedError

    def needs_new_audit(self, review: Review) -> bool:
        """Whether it is best reached by an audit after those that there have been."""
        return False

    def expected_work(self, review: Review) -> Work | None:
        """How many more answers it takes. None while nothing tells."""
        return None

    def cost_of_skips(self, review: Review) -> int:
        """About how many answers on the way the skipped rows could spare."""
        return 0

    def claim(self, review: Review) -> str:
        return review.guarantee.claim

    def findings(self, review: Review) -> list[Finding]:
        return review.guarantee.findings
