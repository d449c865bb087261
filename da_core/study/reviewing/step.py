"""One turn of the review, for the shell and Python."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from da_core.study.reviewing.finished import sheet
from da_core.study.reviewing.labels import Labels
from da_core.study.reviewing.reviewing import DEFAULT_GOAL, Reviewing
from da_core.study.store.results import Results
from da_core.support.errors import InputError
from da_core.support.findings import Finding


@dataclass(frozen=True, eq=False)
class ReviewStep:
    """`status` is 'asking', 'met' or 'spent'. Fill in `sheet` and hand it back."""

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
    # The ids of the rows that were skipped. They can be answered at any time.
    skipped: list[str] = field(repr=False)
    sheet: pd.DataFrame = field(repr=False)
    findings: list[Finding] = field(repr=False)

    @property
    def ids(self) -> list[str]:
        return list(self.sheet.id)

    def summary(self) -> dict[str, Any]:
        """The facts that `shiftlab review --json` prints."""
        plain = {
            name: value for name, value in vars(self).items() if name not in ("sheet", "findings")
        }
        return plain | {"asked": len(self.sheet), "findings": [f.summary() for f in self.findings]}


def take_step(
    results: Results,
    reviewing: Reviewing,
    answers: Any,
    aim: dict[str, Any],
    count: int | None,
    new_classes: Sequence[str],
    train: Callable[[], None],
) -> ReviewStep:
    """As `Study.review`. `aim` has the goal and the budget, or None for one that stays."""
    aim = {name: value for name, value in aim.items() if value is not None}
    is_aimless = (reviewing.aim.goal, reviewing.aim.budget) == (None, None)
    # The answers are read first, so that a refused sheet leaves the goal as it was too.
    responses, findings = Labels(results).read(
        [] if answers is None else answers, new_classes, True
    )
    reviewing.set_aim(**aim or ({"goal": DEFAULT_GOAL} if is_aimless else {}))
    if responses:
        reviewing.respond(responses)
    if reviewing.questions().status == "training":
        train()
    reviewing.start_audit()
    if (questions := reviewing.hand_out()).status == "training":
        raise InputError("The dashboard is training this study. Wait for it, or cancel it there.")
    goal, guarantee = reviewing.aim.goal, reviewing.guarantee
    aside = [finding for finding in Labels(results).findings if finding.is_warning]
    return ReviewStep(
        status=questions.status,
        step=questions.step,
        reason=questions.reason,
        goal=goal,
        labelled=guarantee.labelled,
        lower_bound=guarantee.lower_bound,
        claim=guarantee.claim,
        comparison=reviewing.comparison(),
        expected_work=None if goal is None else reviewing.expected_work(goal),
        skipped=reviewing.skipped,
        sheet=sheet(results, questions.ids[:count]),
        findings=[*findings, *aside, *reviewing.findings],
    )
