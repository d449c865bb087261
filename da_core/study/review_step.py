"""One turn of the review, for the shell and Python."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from da_core.study.review import Questions, Review
from da_core.support.findings import Finding


@dataclass(frozen=True, eq=False)
class ReviewStep:
    """`status` is 'asking', 'met' or 'spent' (the budget). Fill in `sheet` and hand it back."""

    status: str
    step: str
    reason: str
    goal: float | None
    # How many rows the user has labelled since loading.
    labelled: int
    lower_bound: float
    claim: str
    comparison: str
    expected_work: int | None
    sheet: pd.DataFrame = field(repr=False)
    findings: list[Finding] = field(repr=False)

    @classmethod
    def of(
        cls, review: Review, questions: Questions, sheet: pd.DataFrame, findings: list[Finding]
    ) -> "ReviewStep":
        goal, guarantee = review.state.goal, review.guarantee
        return cls(
            status=questions.status,
            step=questions.step,
            reason=questions.reason,
            goal=goal,
            labelled=guarantee.labelled,
            lower_bound=guarantee.lower_bound,
            claim=guarantee.claim,
            comparison=review.comparison(),
            expected_work=None if goal is None else review.expected_work(goal),
            sheet=sheet,
            findings=findings,
        )

    @property
    def ids(self) -> list[str]:
        return list(self.sheet.id)

    def summary(self) -> dict[str, Any]:
        plain = {
            name: value for name, value in vars(self).items() if name not in ("sheet", "findings")
        }
        return plain | {"asked": len(self.sheet), "findings": [f.summary() for f in self.findings]}
