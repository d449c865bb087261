"""The domains predicting each other, which shows how alike their classes are."""

from dataclasses import dataclass

import numpy as np

from da_core.evaluation.metrics import confusion_matrix
from da_core.methods.numerics.kernels import Kernel
from da_core.methods.numerics.view import stratified_sample, view_of
from da_core.task.preprocessing import WIDE
from da_core.task.task import Task

# Small enough to run on every load. The strong ridge keeps noisy labels from being memorised.
_ROWS_A_DOMAIN, _ROWS_IN_ALL, _RIDGE = 400, 3_000, 1.0


@dataclass(frozen=True)
class CrossPrediction:
    """`confusions[a, b]` counts the labelled rows of domain b by what a model of domain a says.

    A domain predicts itself leaving one row out at a time. The last domain is the target.
    """

    confusions: np.ndarray
    # [a, b, class, class]: over b's rows of the first class, a's mean score for the second.
    mean_scores: np.ndarray
    # For each domain, its rows' classes, and their scores summed over the other domains' models.
    by_others: list[tuple[np.ndarray, np.ndarray]]

    @property
    def accuracy(self) -> np.ndarray:
        """[a, b]: balanced accuracy, NaN where either has no labels."""
        sizes = self.confusions.sum(axis=3)
        recalls = np.einsum("abcc->abc", self.confusions) / np.maximum(1, sizes)
        present = (sizes > 0).sum(axis=2)
        return np.where(present > 0, recalls.sum(axis=2) / np.maximum(1, present), np.nan)

    @property
    def transfer(self) -> float:
        """The part of a source's lead over chance that it keeps on the others; 0 for one source."""
        lead = self.accuracy[:-1, :-1] - 1 / self.confusions.shape[-1]
        own = np.eye(len(lead), dtype=bool)
        if len(lead) < 2 or not np.isfinite(lead).all() or lead[own].mean() <= 0:
            return 0.0
        return float(lead[~own].mean() / lead[own].mean())


def scaled_apart(task: Task) -> np.ndarray:
    """The features without each domain's own level, which leaves how its classes differ."""
    steps = "auto,centre-per-domain" if task.features.shape[1] >= WIDE else "standardise-per-domain"
    return view_of(task, steps).features


def cross_predict(task: Task) -> CrossPrediction:
    """Kernel ridge with each class weighted alike, so that a domain's mix of classes is no bias.

    For a domain's one-hot classes Y, (rows, classes), the weights are (K + diag(ridge))^-1 Y.
    """
    features = scaled_apart(task)
    count = len(task.domain_names)
    classes = len(task.classes)
    most = max(40, min(_ROWS_A_DOMAIN, _ROWS_IN_ALL // count))
    parts = [np.flatnonzero(task.domains[: len(task.labels)] == domain) for domain in range(count)]
    parts = [rows[stratified_sample(task.labels[rows], most)] for rows in parts]
    confusions, kernel = np.zeros((count, count, classes, classes), np.int32), Kernel("rbf", 0.5)
    means = np.zeros(confusions.shape, np.float32)
    by_others = [(task.labels[rows], np.zeros((len(rows), classes))) for rows in parts]
    for one, rows in enumerate(parts):
        labels = task.labels[rows]
        sizes = np.bincount(labels, minlength=classes)
        if (sizes > 0).sum() < 2:
            continue
        targets = np.eye(classes)[labels] - (sizes > 0) / (sizes > 0).sum()
        ridge = _RIDGE * sizes[labels] * (sizes > 0).sum() / len(rows)
        inverse = np.linalg.inv(kernel.between(features[rows], features[rows]) + np.diag(ridge))
        weights = inverse @ targets
        for other, held in enumerate(parts):
            scores = kernel.between(features[held], features[rows]) @ weights
            if other == one:
                scores = targets - weights / np.diag(inverse)[:, None]
            else:
                by_others[other][1][:] += scores
            members = np.eye(classes)[task.labels[held]].T
            means[one, other] = members @ scores / np.maximum(1, members.sum(axis=1))[:, None]
            predicted = np.where(sizes > 0, scores, -np.inf).argmax(axis=1)
            confusions[one, other] = confusion_matrix(task.labels[held], predicted, classes)
    return CrossPrediction(confusions, means, by_others)
