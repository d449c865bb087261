"""Figures computed from predicted and true class positions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

Claim = TypeVar("Claim")

_Z95 = 1.959964
# Below this, an accuracy's interval spans about half the scale or more.
FEW_ROWS = 10


def wilson_interval(correct: float, total: float, unknown: float = 0) -> tuple[float, float]:
    """The 95% interval of a proportion; it stays sensible at 0%, at 100% and for few rows.

    Of `unknown` more rows, none may be correct, or all.
    """
    if unknown:
        rows = total + unknown
        return wilson_interval(correct, rows)[0], wilson_interval(correct + unknown, rows)[1]
    centre = (correct + _Z95**2 / 2) / (total + _Z95**2)
    half = _Z95 * math.sqrt(correct * (total - correct) / total + _Z95**2 / 4) / (total + _Z95**2)
    return max(0.0, centre - half), min(1.0, centre + half)


@dataclass(frozen=True)
class Accuracy:
    # Weighted rows count in fractions.
    correct: float
    total: float
    # How many groups the rows form, if some belong together.
    groups: int | None = None
    # For each row with a label, how many were drawn too and got none.
    unknown: float = 0

    @property
    def units(self) -> float:
        return self.groups or self.total

    @property
    def value(self) -> float:
        return self.correct / self.total

    @property
    def interval(self) -> tuple[float, float]:
        return self.interval_around(self.value)

    def interval_around(self, value: float) -> tuple[float, float]:
        return wilson_interval(value * self.units, self.units, self.unknown * self.units)


def divergence(predicted: np.ndarray, n_classes: int, shares: np.ndarray | None = None) -> float:
    """sum over classes of |rows predicted as the class - N * its share|; even shares by default."""
    expected = len(predicted) * (1 / n_classes if shares is None else shares)
    return float(np.abs(np.bincount(predicted, minlength=n_classes) - expected).sum())


def confusion_matrix(labels: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """Rows are true classes. Rows of a class that nobody trained on are left out."""
    cells = np.bincount(labels * n_classes + predicted, minlength=n_classes**2)
    return cells[: n_classes**2].reshape(n_classes, n_classes)


def recall_by_class(confusion: np.ndarray) -> np.ndarray:
    """NaN for a class with no rows."""
    rows = confusion.sum(axis=1)
    return np.asarray(np.diag(confusion) / np.where(rows > 0, rows, np.nan))


def balanced_accuracy(confusion: np.ndarray) -> float:
    return float(np.nanmean(recall_by_class(confusion)))


def macro_f1(confusion: np.ndarray) -> float:
    involved = confusion.sum(axis=0) + confusion.sum(axis=1)
    return float(np.mean(2 * np.diag(confusion)[involved > 0] / involved[involved > 0]))


def mean_auc(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """Each present class against the rest, averaged. scikit-learn's needs every class present."""
    areas = []
    for label in np.unique(labels[labels < probabilities.shape[1]]):
        own = probabilities[labels == label, label]
        rest = np.sort(probabilities[labels != label, label])
        if len(rest):
            beaten = np.searchsorted(rest, own, "left") + np.searchsorted(rest, own, "right")
            areas.append(beaten.mean() / (2 * len(rest)))
    return float(np.mean(areas)) if areas else float("nan")


def paired_test(first_right: np.ndarray, second_right: np.ndarray) -> tuple[int, int, float]:
    """Rows only the first gets right, rows only the second does, and McNemar's exact p-value."""
    from scipy.special import bdtr

    wins = int((first_right & ~second_right).sum())
    losses = int((second_right & ~first_right).sum())
    return wins, losses, min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def calibration_error(confidence: np.ndarray, right: np.ndarray, bins: int = 10) -> float:
    """The mean gap between confidence and accuracy, over equal-width bins of confidence."""
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, confidence - right)).sum() / len(right))


def accuracy_by_coverage(
    confidence: np.ndarray, right: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The share of rows kept, most confident first, and the accuracy among them."""
    kept = np.arange(1, len(right) + 1)
    return kept / len(right), np.cumsum(right[np.argsort(-confidence, kind="stable")]) / kept


def surviving_holm(tests: Sequence[tuple[float, Claim]], risk: float = 0.05) -> list[Claim]:
    """Of pairs of a p-value and a claim, the claims that stand when all tests share the `risk`."""
    claims = []
    for done, (chance, claim) in enumerate(sorted(tests, key=lambda test: test[0])):
        if chance * (len(tests) - done) >= risk:
            break
        claims.append(claim)
    return claims
