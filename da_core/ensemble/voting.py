"""Voting rules, over probabilities of shape (members, rows, classes)."""

from dataclasses import dataclass

import numpy as np

from da_core.evaluation.choice import log_likelihood
from da_core.evaluation.measures import decide
from da_core.evaluation.metrics import confusion_matrix
from da_core.methods.numerics.linalg import softmax

RULES = {
    "majority": ("Majority vote", "One vote a member; ties go to the summed probabilities."),
    "probability-sum": ("Probability sum", "The members' probabilities are averaged."),
    "weighted-majority": (
        "Accuracy-weighted vote",
        "Each vote counts by its member's estimated accuracy.",
    ),
    "weighted-probability-sum": (
        "Accuracy-weighted sum",
        "Each member's probabilities count by its estimated accuracy.",
    ),
    "evidence": (
        "Evidence-weighted sum",
        "Each member's probabilities count by how likely it made the held-out labels.",
    ),
    "confusion": (
        "Confusion-matrix vote",
        "Each vote counts by what such a vote has meant on the labelled target rows.",
    ),
}
# Each member has a vote for the label that it shows, and the most votes win.
MAJORITIES = ("majority", "weighted-majority")
# These give shares of votes, which are no probabilities to set a threshold on.
VOTES = (*MAJORITIES, "confusion")
# Too small to outweigh a vote.
_TIE_BREAK = 1e-3
# Below 1, so that a few dozen labels tilt the weights rather than pick one winner.
_EVIDENCE_WEIGHT = 0.3


@dataclass(frozen=True)
class Vote:
    """A rule with what it learned: weights, or ln P(class | a member's label)."""

    rule: str
    weights: np.ndarray
    log_tables: np.ndarray | None = None
    # (members, 1, classes): the class weights by which the members decide, if votes are counted.
    deciding: np.ndarray | None = None

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        if len(probabilities) == 1 and self.log_tables is None:
            return np.asarray(probabilities[0])
        total = self.weights.sum()
        mean = np.einsum("m,mrc->rc", self.weights / total, probabilities)
        if self.rule in ("probability-sum", "weighted-probability-sum", "evidence"):
            return np.asarray(mean)
        labels = decide(probabilities, self.deciding)
        if self.log_tables is not None:
            logs = sum(table[own] for table, own in zip(self.log_tables, labels, strict=True))
            return softmax(logs + _TIE_BREAK * mean)
        cells = labels + np.arange(len(mean)) * mean.shape[1]
        votes = np.bincount(cells.ravel(), np.repeat(self.weights, len(mean)), mean.size)
        # Less than one unit of weight, so the probabilities settle ties and nothing else.
        nudge = min(_TIE_BREAK, 0.5 / total)
        return np.asarray((1 - nudge) * votes.reshape(mean.shape) / total + nudge * mean)


def _log_tables(predicted: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """[member, its label, class], smoothed by C rows that follow the member's overall accuracy."""
    counts = np.array([confusion_matrix(own, labels, n_classes) for own in predicted])
    accuracy = (((predicted == labels).sum(axis=1) + 1) / (len(labels) + 2))[:, None, None]
    prior = np.where(np.eye(n_classes, dtype=bool), accuracy, (1 - accuracy) / (n_classes - 1))
    smoothed = counts + n_classes * prior
    return np.asarray(np.log(smoothed / smoothed.sum(axis=2, keepdims=True)))


def fit_vote(
    rule: str,
    out_of_fold: np.ndarray,
    labels: np.ndarray,
    priors: np.ndarray | float = 0,
    deciding: np.ndarray | None = None,
) -> Vote:
    """`priors` are log-likelihoods that the members bring along, for the evidence rule."""
    if rule == "evidence":
        return Vote(
            rule, softmax(_EVIDENCE_WEIGHT * (log_likelihood(out_of_fold, labels) + priors))
        )
    deciding = deciding if rule in VOTES else None
    predicted = decide(out_of_fold, deciding)
    correct = (predicted == labels).sum(axis=1).astype(float)
    weights = correct if rule.startswith("weighted") and correct.any() else np.ones(len(correct))
    if rule == "confusion":
        return Vote(rule, weights, _log_tables(predicted, labels, out_of_fold.shape[2]), deciding)
    return Vote(rule, weights, deciding=deciding)
