"""A named set of rows, with its figures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtr

from da_core.evaluation.scorecard import Outcome
from da_core.review.shares import Share, listed_shares
from da_core.task.task import Task

Kind = Literal["new", "grown", "shrunk", "changed", "weak", "value", "selected"]
USUAL_Z = 1.959964
# The interval of fewer rows spans nearly the whole scale.
_LEAST_ROWS = 5
GROUP_FIELDS = [
    *("name", "kind", "rows", "target_share", "source_share", "model", "accuracy", "interval"),
    *("scored_rows", "differences", "class_shares", "drafts", "ids"),
]


class Estimate(NamedTuple):
    """An accuracy on so many random rows, with its 95% interval."""

    value: float
    interval: tuple[float, float]
    rows: int


@dataclass(frozen=True, eq=False)
class Judged:
    """A model or a draft, on the random rows. Each row has the weight that its draw calls for."""

    outcome: Outcome
    weights: np.ndarray
    is_draft: bool
    # The task's rows that have no label.
    waiting: slice

    def estimate(self, mask: np.ndarray, z: float = USUAL_Z) -> Estimate | None:
        """On the rows of a `mask` of the task. The interval is Clopper and Pearson's.

        It is about the rows that still wait. Where those are few, their own luck widens it.
        """
        outcome = self.outcome
        if (is_in := mask[outcome.rows]).sum() < _LEAST_ROWS:
            return None
        weights, count = self.weights[is_in], int(is_in.sum())
        value = float(np.average(outcome.right[is_in], weights=weights))
        units = count if outcome.groups is None else len(np.unique(outcome.groups[is_in]))
        units *= weights.sum() ** 2 / (weights**2).sum() / count
        if waiting := int(mask[self.waiting].sum()):
            units *= waiting / (waiting + units)
        # Drawn rows that got no label may all be wrong, or all right.
        unknown, tail = outcome.unknown_rows * units / len(outcome.rows), ndtr(-z)
        right, wrong = value * units, (1 - value) * units
        low = betaincinv(right, wrong + unknown + 1, tail) if right else 0
        high = betaincinv(right + unknown + 1, wrong, 1 - tail) if wrong else 1
        return Estimate(value, (float(low), float(high)), count)


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the figures of any group come from."""

    task: Task
    # The model's name, if there is one. It and the drafts are `judged` if random rows allow.
    model: str | None
    judged: Mapping[str, Judged]
    # Each row's label, or else its prediction, or else -1.
    classes: np.ndarray
    # The classes' shares among some places in the target.
    shares_among: Callable[[np.ndarray], list[Share] | None]


def _widened(share: Share, factor: float) -> Share:
    low, high = (share.share + factor * (end - share.share) for end in (share.low, share.high))
    return replace(share, low=max(0, low), high=min(1, high))


@dataclass(frozen=True, eq=False)
class Group:
    """Rows of the target, and the sources' rows that are like them.

    Its `accuracy` is that of `model`, and rests on its random rows alone.
    """

    name: str
    kind: Kind
    # Of the task's rows.
    mask: np.ndarray = field(repr=False)
    evidence: Evidence = field(repr=False)
    # Whose accuracy it is about, if not the model's.
    draft: str | None = None
    # A group that was picked for its labels needs wider intervals: by all that the search tried.
    z: float = USUAL_Z
    # How it differs from the other rows beyond chance, in words.
    differences: Sequence[str] = ()
    # False if its rows were chosen by their class.
    has_class_shares: bool = True

    @cached_property
    def target_rows(self) -> np.ndarray:
        """As rows of the task, in the order of the file."""
        task = self.evidence.task
        rows = np.flatnonzero(self.mask[task.target_rows]) + task.n_source_rows
        return np.asarray(rows[np.argsort(task.positions[rows])])

    @property
    def ids(self) -> list[str]:
        return list(self.evidence.task.ids[self.target_rows].tolist())

    @property
    def target_share(self) -> float:
        return float(self.mask[self.evidence.task.target_rows].mean())

    @property
    def source_share(self) -> float | None:
        sources = self.mask[: self.evidence.task.n_source_rows]
        return float(sources.mean()) if len(sources) else None

    @property
    def model(self) -> str | None:
        return self.draft or self.evidence.model

    def accuracy_of(self, name: str | None) -> Estimate | None:
        judged = self.evidence.judged.get(name or "")
        return None if judged is None else judged.estimate(self.mask, self.z)

    @property
    def accuracy(self) -> Estimate | None:
        return self.accuracy_of(self.model)

    @property
    def elsewhere(self) -> Estimate | None:
        """The accuracy on the target's other rows."""
        judged = self.evidence.judged.get(self.model or "")
        return None if judged is None else judged.estimate(~self.mask)

    @property
    def drafts(self) -> dict[str, Estimate | None]:
        return {n: self.accuracy_of(n) for n, own in self.evidence.judged.items() if own.is_draft}

    @cached_property
    def class_shares(self) -> list[Share] | None:
        """Of its target rows. None without ten random labels among them."""
        if not self.has_class_shares or not len(self.target_rows):
            return None
        shares = self.evidence.shares_among(self.evidence.task.positions[self.target_rows])
        return shares and [_widened(share, self.z / USUAL_Z) for share in shares]

    def class_mix(self, in_sources: bool = False) -> dict[str, float]:
        """The commonest first. The target's rows go by their labels, or else their predictions."""
        task = self.evidence.task
        rows = np.flatnonzero(self.mask[: task.n_source_rows]) if in_sources else self.target_rows
        codes = self.evidence.classes[rows]
        counts = task.tally(np.bincount(codes[codes >= 0], minlength=len(task.classes)))
        order = np.argsort(-counts, kind="stable")
        return {task.tallied[n]: float(counts[n] / (codes >= 0).sum()) for n in order if counts[n]}

    def as_json(self) -> dict[str, Any]:
        def figures(estimate: Estimate | None) -> dict[str, Any]:
            value, interval, rows = estimate or (None, None, 0)
            return {"accuracy": value, "interval": interval, "scored_rows": rows}

        return {
            "name": self.name,
            "kind": self.kind,
            "rows": len(self.target_rows),
            "target_share": self.target_share,
            "source_share": self.source_share,
            "model": self.model,
            **figures(self.accuracy),
            "differences": list(self.differences),
            "class_shares": listed_shares(self.class_shares),
            "drafts": [{"name": name} | figures(own) for name, own in self.drafts.items()],
            "ids": self.ids,
        }
