"""What a combination of sources says of the labelled target rows, and what their labels add.

Kernel ridge is a Gaussian process (Rasmussen and Williams 2006, section 2.2). Below, t counts the
labelled target rows and C the classes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from da_core.evaluation.choice import stitch
from da_core.methods.numerics.linalg import solve_with_ridge
from da_core.methods.numerics.source_factors import Combination, SourceFactors, beginnings
from da_core.task.task import Task


def class_targets(labels: np.ndarray, n_classes: int) -> np.ndarray:
    return np.asarray(np.eye(n_classes, dtype=np.float32)[labels] - np.float32(1 / n_classes))


class Prior(NamedTuple):
    """The rows' mean, (t, C), and the part of their covariance that the sources explain, (t, t)."""

    mean: np.ndarray
    explained: np.ndarray


def no_prior(task: Task) -> Prior:
    count = len(task.labelled_target_rows)
    return Prior(*(np.zeros((count, width), np.float32) for width in (len(task.classes), count)))


@dataclass(frozen=True)
class ExactPriors:
    """With the sources' factor L, `whitened` holds L^-1 [targets, kernel to the t rows]."""

    task: Task
    factors: SourceFactors
    whitened: dict[Combination, np.ndarray]

    @classmethod
    def of(
        cls,
        task: Task,
        factors: SourceFactors,
        rows: Mapping[int, np.ndarray],
        across: Mapping[int, np.ndarray],
    ) -> "ExactPriors":
        """By source: its rows of the task, and their kernel values to the t rows."""
        targets = {s: class_targets(task.labels[own], len(task.classes)) for s, own in rows.items()}
        return cls(
            task, factors, factors.forward({s: np.hstack([targets[s], across[s]]) for s in rows})
        )

    def prior(self, combination: Combination) -> Prior:
        if not combination:
            return no_prior(self.task)
        stacked = np.vstack([self.whitened[node] for node in beginnings(combination)])
        targets, across = np.split(stacked, [len(self.task.classes)], axis=1)
        return Prior(across.T @ targets, across.T @ across)

    def coefficients(
        self, combinations: Sequence[Combination], mixture: np.ndarray, weights: np.ndarray
    ) -> dict[int, np.ndarray]:
        """By source, (its rows, fits x C): the sum of mixture K^-1 (targets - across weights).

        `mixture` is (combinations, fits), and `weights` is (combinations, t, fits, C).
        """
        sides, count = {}, len(self.task.classes)
        for node, own in self.whitened.items():
            part = mixture * np.array([c[: len(node)] == node for c in combinations])[:, None]
            if not len(used := np.flatnonzero(part.any(axis=1))):
                continue
            mixed = np.einsum("kf,ktfc->tfc", part[used], weights[used])
            direct = own[:, None, :count] * part.sum(axis=0)[:, None]
            width = mixture.shape[1] * count
            sides[node] = direct.reshape(-1, width) - own[:, count:] @ mixed.reshape(-1, width)
        return self.factors.backward(sides)


def condition(
    task: Task, prior: Prior, among: np.ndarray, ridge: float, fits: Sequence[int | None]
) -> tuple[np.ndarray, np.ndarray]:
    """Each fit's weights, (t, fits, C), and the out-of-fold scores. `among` is the t rows' kernel.

    With the covariance S = among - explained and a fit's targets Y, the weights
    w = (S + ridge I)^-1 (Y - mean) give any of the rows the score mean + S w.
    """
    covariance, first = among - prior.explained, task.n_source_rows
    residuals = class_targets(task.labels[first:], len(task.classes)) - prior.mean
    weights = np.zeros((len(among), len(fits), len(task.classes)), np.float32)
    for position, fold in enumerate(fits):
        seen = task.target_training_rows(fold) - first
        among_seen = covariance.take(seen, 0).take(seen, 1)
        weights[seen, position] = solve_with_ridge(among_seen, ridge, residuals[seen])

    def predict(fold: int) -> np.ndarray:
        held = task.held_rows(fold) - first
        return np.asarray(prior.mean[held] + covariance[held] @ weights[:, fold])

    return weights, stitch(task, predict)
