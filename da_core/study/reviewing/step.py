"""One turn of the review, for the shell and Python."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from da_core.checks.drafts import DraftScore, draft_scores
from da_core.review.aim import Aim
from da_core.review.shares import listed_shares
from da_core.study.reviewing.labels import Labels
from da_core.study.reviewing.reviewing import Reviewing
from da_core.study.store.results import Results
from da_core.support.errors import InputError
from da_core.support.findings import Finding


@dataclass(frozen=True, eq=False)
class ReviewStep:
    """Fill in `sheet` and hand it back.

    `status` is 'asking', 'met', 'spent' or, for one of several people, 'waiting'.
    """

    status: str
    step: str
    reason: str
    goal: float | None
    # How many rows the user has labelled since loading.
    labelled: int
    lower_bound: float
    claim: str
    comparison: str
    # About how many more answers the goal takes, and the range that holds 8 times in 10.
    expected_work: int | None
    work_range: tuple[int, int] | None
    # The ids of the rows that were skipped. They can be answered at any time.
    skipped: list[str] = field(repr=False)
    sheet: pd.DataFrame = field(repr=False)
    findings: list[Finding] = field(repr=False)
    find: str | None = None
    margin: float | None = None
    class_shares: list[dict[str, Any]] | None = field(default=None, repr=False)
    # The share of pairs of people's answers that are alike, and the ids of the rows in dispute.
    agreement: float | None = None
    disputed: list[str] = field(default_factory=list, repr=False)
    drafts: list[DraftScore] = field(default_factory=list, repr=False)

    @property
    def ids(self) -> list[str]:
        return list(self.sheet.id)

    def summary(self) -> dict[str, Any]:
        """The facts that `shiftlab review --json` prints."""
        plain = {
            name: value for name, value in vars(self).items() if name not in ("sheet", "findings")
        }
        return plain | {
            "asked": len(self.sheet),
            "drafts": [own.as_json() for own in self.drafts],
            "findings": [own.summary() for own in self.findings],
        }


def take_step(
    results: Results,
    reviewing: Reviewing,
    answers: Any,
    aim: Aim,
    count: int | None,
    random: int | None,
    new_classes: Sequence[str],
    train: Callable[[], None],
) -> ReviewStep:
    """As `Study.review`."""
    if random is not None and random < 1:
        raise InputError(f"The number of random rows must be 1 or more, not {random}.")
    # The answers are read first, so that a refused sheet leaves the goal as it was too.
    reading = Labels(results).read([] if answers is None else answers, new_classes, True)
    reviewing.set_aim(aim)
    if reading.responses:
        reviewing.respond(reading.responses)
    if random is not None:
        reviewing.ask_random_rows(random)
    if reviewing.questions().status == "training":
        train()
    reviewing.start_audit()
    if (questions := reviewing.hand_out(count)).status == "training":
        raise InputError("The dashboard is training this study. Wait for it, or cancel it there.")
    guarantee, shares = reviewing.guarantee, reviewing.shares
    agreement, work = reviewing.agreement, reviewing.expected_work()
    aside = [finding for finding in Labels(results).findings if finding.is_warning]
    return ReviewStep(
        status=questions.status,
        step=questions.step,
        reason=questions.reason,
        labelled=guarantee.labelled,
        lower_bound=guarantee.lower_bound,
        claim=reviewing.claim,
        comparison=reviewing.comparison(),
        expected_work=work and work.likely,
        work_range=work and (work.low, work.high),
        skipped=reviewing.skipped,
        sheet=Labels(results).sheet(questions.ids),
        findings=[*reading.findings, *aside, *reviewing.findings],
        class_shares=listed_shares(shares),
        agreement=agreement.agreeing / agreement.pairs if agreement.pairs else None,
        disputed=results.target.ids[list(agreement.disputes)].tolist(),
        drafts=draft_scores(results.latest().task),
        **reviewing.aim.options(),
    )
