"""How a target stands. The pages, the shell, `--json` and the report only format this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from da_core.checks.drafts import DraftScore
from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.ensemble.combine import Ensemble
from da_core.ensemble.expectation import Expectation
from da_core.evaluation.metrics import Accuracy
from da_core.explain.drift import what_moved
from da_core.methods.member import Member
from da_core.review.claims import Guarantee, proved_guarantees
from da_core.review.shares import Share, listed_shares
from da_core.study.reviewing.counting import shares_of
from da_core.study.store.log import Score
from da_core.study.store.results import Results
from da_core.support.findings import Finding

Stage = Literal["data", "train", "first labels", "training", "retrain", "review", "done"]


def _moved(dataset: Dataset, domain: Domain) -> list[str]:
    earlier = dataset.domains[: dataset.names.index(domain.name)]
    return what_moved(dataset.schema, earlier, domain) if earlier else []


def _has_drifted(dataset: Dataset, domain: Domain) -> bool:
    return any(own.kind == "drift" and own.domain == domain.name for own in dataset.findings)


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
    # Its new categories, and the columns or words that differ most from the domain before.
    moved: list[str]
    is_out_of_date: bool
    # Whether the model before it seemed to lose much on its rows.
    has_drifted: bool
    # How the model before it did on the labels that it came with, if it was added later.
    score: Accuracy | None
    # How many of its labels are of random rows.
    random_labels: int

    @property
    def needs_random_rows(self) -> bool:
        """Whether its accuracy is still a guess."""
        return self.guarantee is None and self.expected is not None and self.expected.is_guess

    @classmethod
    def of_batch(cls, dataset: Dataset, batch: Domain, score: Score) -> "Standing":
        """For one that came with every label, and so is no target."""
        unknown = dict.fromkeys(["expected", "test_accuracy", "guarantee", "shares"])
        return cls(
            name=batch.name,
            rows=len(batch),
            labels=len(batch),
            random_labels=0,
            moved=_moved(dataset, batch),
            is_out_of_date=False,
            has_drifted=_has_drifted(dataset, batch),
            score=Accuracy(score.correct, score.total),
            **unknown,
        )

    @classmethod
    def of(cls, results: Results) -> "Standing":
        ensemble, dataset = results.combine(results.blend()), results.dataset
        target, score = results.target, results.log.scores.get(results.target_id)
        return cls(
            target.name,
            len(target),
            len(results.task.labelled_target_rows),
            None if ensemble is None else ensemble.expectation,
            None if ensemble is None else ensemble.test_accuracy,
            next(iter(proved_guarantees(results.ledger)), None),
            shares_of(results),
            _moved(dataset, target),
            ensemble is None or ensemble.out_of_date,
            _has_drifted(dataset, target),
            None if score is None else Accuracy(score.correct, score.total),
            len(results.task.drawn),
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
            "score": self.score and self.score.value,
            "scored_rows": self.score and self.score.total,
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
    drafts: list[DraftScore] = field(repr=False)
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
            "drafts": [own.as_json() for own in self.drafts],
            "class_shares": listed_shares(self.shares),
        }
