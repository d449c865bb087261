"""How far to trust each of several labellers: a logistic regression with a prior on every weight.

A class's logit adds up each labeller's vote for it, weighted by their sureness; what their label
has meant for that class so far; other opinions of the row; and a linear model of the row.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from da_core.methods.numerics.linalg import softmax

Trust = dict[str, Any]

# Before any label: a lone labeller's log odds of being right, and what its sureness adds.
_VOTE, _SURENESS = 1.2, 0.4
# The same for each other opinion, and what it gains in a row that no labeller has.
_OPINION, _IN_A_GAP = 0.4, 0.2
# How far each kind of weight is expected to lie from its start.
_SPREADS = {
    "votes": 0.35,
    "sureness": 0.3,
    "opinions": 0.3,
    "in_gaps": 0.3,
    "meanings": 0.7,
    "intercepts": 0.3,
    "slopes": 1.0,
}
# Each more right label multiplies a labeller's say by e to this power. All keep a part of theirs.
_PER_RIGHT_LABEL, _KEPT_SAY = 0.25, 0.3


@dataclass(frozen=True, eq=False)
class Rows:
    """`codes` (-1 in a gap) and `sureness` are by labeller and row, `opinions` also by class."""

    codes: np.ndarray
    sureness: np.ndarray
    opinions: np.ndarray
    points: np.ndarray

    def __getitem__(self, rows: slice | np.ndarray) -> "Rows":
        by_labeller = self.codes, self.sureness, self.opinions
        codes, sureness, opinions = (own[:, rows] for own in by_labeller)
        return Rows(codes, sureness, opinions, self.points[rows])

    @cached_property
    def chosen(self) -> np.ndarray:
        """A mask by labeller, row and class."""
        return np.asarray(self.codes[:, :, None] == np.arange(self.opinions.shape[2]))

    @cached_property
    def votes(self) -> np.ndarray:
        return np.asarray(self.chosen.sum(axis=0))

    @cached_property
    def is_gap(self) -> np.ndarray:
        return np.asarray((self.codes < 0).all(axis=0))


def logits_of(trust: Trust, rows: Rows) -> np.ndarray:
    says = trust["votes"][:, None] + trust["sureness"][:, None] * rows.sureness
    heard = trust["opinions"][:, None] + trust["in_gaps"][:, None] * rows.is_gap
    logits = rows.points @ trust["slopes"] + trust["intercepts"]
    logits += np.einsum("lr,lrc->rc", says, rows.chosen)
    logits += np.einsum("or,orc->rc", heard, rows.opinions)
    for meanings, codes in zip(trust["meanings"], rows.codes, strict=True):
        logits += meanings[codes] * (codes >= 0)[:, None]
    return np.asarray(logits)


def _gradients(rows: Rows, errors: np.ndarray) -> Trust:
    """Of the loss, whose gradient by the logits is `errors`."""
    by_vote = np.einsum("lrc,rc->lr", rows.chosen, errors)
    by_opinion = np.einsum("orc,rc->or", rows.opinions, errors)
    return {
        "votes": by_vote.sum(axis=1),
        "sureness": (by_vote * rows.sureness).sum(axis=1),
        "opinions": by_opinion.sum(axis=1),
        "in_gaps": by_opinion @ rows.is_gap,
        "meanings": rows.chosen.transpose(0, 2, 1) @ errors,
        "intercepts": errors.sum(axis=0),
        "slopes": rows.points.T @ errors,
    }


def _start(rows: Rows, labels: np.ndarray, weights: np.ndarray) -> Trust:
    """Labellers of one family err together, so the one that is most often right gets most say."""
    (labellers, _), (opinions, _, classes) = rows.codes.shape, rows.opinions.shape
    is_right, is_given = rows.codes == labels, rows.codes >= 0
    # In its gaps, a labeller is taken to do as the others did.
    usual = is_right.sum(axis=0) / np.maximum(is_given.sum(axis=0), 1)
    rights = np.where(is_given, is_right, usual) @ weights
    say = (1 - _KEPT_SAY) * softmax(_PER_RIGHT_LABEL * rights) + _KEPT_SAY / labellers
    return {
        "votes": (_VOTE + np.log(classes - 1)) * say / np.linalg.norm(say),
        "sureness": _SURENESS * say,
        "opinions": np.full(opinions, _OPINION),
        "in_gaps": np.full(opinions, _IN_A_GAP),
        "meanings": np.zeros((labellers, classes, classes)),
        "intercepts": np.zeros(classes),
        "slopes": np.zeros((rows.points.shape[1], classes)),
    }


def fit_trust(rows: Rows, labels: np.ndarray, weights: np.ndarray) -> Trust:
    """The most probable weights. 'evidence' is the weight of the rows that some labeller has."""
    from scipy.optimize import minimize

    start = _start(rows, labels, weights)
    spreads = _SPREADS | {"meanings": _SPREADS["meanings"] / np.sqrt(len(rows.codes))}
    ends = np.cumsum([own.size for own in start.values()])

    def moved(steps: np.ndarray) -> Trust:
        pairs = zip(start.items(), np.split(steps, ends[:-1]), strict=True)
        return {name: own + spreads[name] * step.reshape(own.shape) for (name, own), step in pairs}

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        errors, own = softmax(logits_of(moved(steps), rows)), (np.arange(len(labels)), labels)
        value = steps @ steps / 2 - weights @ np.log(errors[own] + 1e-300)
        errors[own] -= 1
        gradients = _gradients(rows, errors * weights[:, None])
        return value, steps + np.concatenate([spreads[n] * gradients[n].ravel() for n in start])

    steps = np.zeros(ends[-1])
    if len(labels):
        limits = {"maxiter": 100, "ftol": 1e-7}
        steps = minimize(loss, steps, jac=True, method="L-BFGS-B", options=limits).x
    return moved(steps) | {"evidence": float(weights @ ~rows.is_gap)}
