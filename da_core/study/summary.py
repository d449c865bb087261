"""How a target stands. The pages, the shell, `--json` and the report only format this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from da_core.ensemble.combine import Ensemble
from da_core.ensemble.expectation import Expectation
from da_core.methods.member import Member
from da_core.review.claims import Guarantee, proved_guarantees
from da_core.review.shares import Share, listed_shares
from da_core.shift.drift import what_moved
from da_core.study.reviewing.counting import shares_of
from da_core.study.store.results import Results
from da_core.support.findings import Finding

Stage = Literal["data", "train", "first labels", "training", "retrain", "review", "done"]
# Random labels that give a first estimate; and the fall in accuracy that is worth acting on.
_FIRST_LABELS, _FALL = 30, 0.05
# The advice goes by so many of the latest targets.
RECENT = 6
BLIND_SPOT = "Without labels, a change in what the classes mean cannot be seen."


@dataclass(frozen=True)
class Standing:
    """A target's figures, small enough to hold for hundreds of batches.

    `expected` is the accuracy of its ensemble, if it has one. `guarantee` is what has been proved.
    """

    name: str
    rows: int
    labels: int
    expected: Expectation | None
    test_accuracy: float | None
    guarantee: Guarantee | None
    shares: list[Share] | None
    # The columns or words that differ most from the domain before.
    moved: list[str]
    is_out_of_date: bool
    # Whether the model before it seemed to lose much on its rows.
    has_drifted: bool

    @classmethod
    def of(cls, results: Results) -> "Standing":
        ensemble, dataset = results.combine(results.blend()), results.dataset
        target = results.target
        before = dataset.domains[: dataset.names.index(target.name)][-1:]
        return cls(
            target.name,
            len(target),
            len(results.task.labelled_target_rows),
            None if ensemble is None else ensemble.expectation,
            None if ensemble is None else ensemble.test_accuracy,
            next(iter(proved_guarantees(results.ledger)), None),
            shares_of(results),
            what_moved(dataset.schema, before[0], target) if before else [],
            ensemble is None or ensemble.out_of_date,
            any(f.kind == "drift" and f.domain == target.name for f in dataset.findings),
        )

    def as_json(self) -> dict[str, Any]:
        """As `--json` has it."""
        expected, guarantee = self.expected, self.guarantee
        return {
            "name": self.name,
            "rows": self.rows,
            "labels": self.labels,
            "accuracy": expected and expected.value,
            "interval": expected and expected.interval,
            "is_guess": expected is not None and expected.is_guess,
            "test_accuracy": self.test_accuracy,
            "lower_bound": guarantee and guarantee.lower_bound,
            "claim": guarantee and guarantee.claim,
            "class_shares": listed_shares(self.shares),
            "moved": self.moved,
            "drift": self.has_drifted,
        }


@dataclass(frozen=True)
class Summary(Standing):
    """A target's figures, with the models that they come from and what comes next."""

    sources: Sequence[str]
    stage: Stage
    ensemble: Ensemble | None = field(repr=False)
    members: list[Member] = field(repr=False)
    # By name, why each member that could not be trained was not.
    failures: dict[str, str] = field(repr=False)
    _find: Callable[[], list[Finding]] = field(repr=False)

    @cached_property
    def findings(self) -> list[Finding]:
        """The checks of the data take a moment, so they wait until they are asked for."""
        return self._find()

    def with_models(self) -> dict[str, Any]:
        """As `run --json` and `add --json` have it."""
        return {
            "target": self.name,
            "sources": self.sources,
            "members": [member.summary() for member in self.members],
            "ensemble": None if self.ensemble is None else self.ensemble.summary(),
            "failures": self.failures,
            "class_shares": listed_shares(self.shares),
        }


def advice(standings: Sequence[Standing]) -> str:
    """One line about the last of these targets: carry on, label so many rows, or retrain."""
    *earlier, now = standings[-RECENT:]
    if now.guarantee is not None:
        return f"Carry on: '{now.name}' has its claim."
    if now.is_out_of_date:
        return f"Retrain: the models have not learned from all the labels for '{now.name}'."
    if now.expected is None or now.expected.interval is None:
        label = f"Label about {min(_FIRST_LABELS, now.rows - now.labels)} rows of '{now.name}'"
        if now.has_drifted:
            return f"{label}: its shift has likely cost accuracy."
        if not earlier:
            return f"{label}, to learn how good the model is."
        return f"Carry on: no costly shift shows in '{now.name}'. {BLIND_SPOT}"
    known = [own.expected.value for own in earlier if own.expected and not own.expected.is_guess]
    usual, (low, high) = float(np.median(known or [0])), now.expected.interval
    if (fall := usual - now.expected.value) < _FALL:
        return f"Carry on: '{now.name}' is about {now.expected.value:.0%} right."
    # An interval narrows with the root of the labels. Twice as many also teach a good deal.
    factor = np.clip(((high - low) / 2 / fall) ** 2 - 1, 1, 3)
    count = min(int(round(factor * now.labels, -1)) or 10, now.rows - now.labels)
    return (
        f"Label about {count} more rows of '{now.name}': it {'is' if high < usual else 'may be'} "
        f"less accurate than the usual {usual:.0%}."
    )
