"""The measures that a user can steer by, each with its interval and its best decision rule."""

from dataclasses import dataclass

import numpy as np

from da_core.evaluation import metrics
from da_core.support.errors import InputError
from da_core.support.text import listed

ACCURACY = "accuracy"
MEASURES = {
    ACCURACY: "accuracy",
    "balanced-accuracy": "balanced accuracy",
    "f1": "F1",
    "auc": "AUC",
}


@dataclass(frozen=True)
class Measure:
    """With two classes, F1 is that of the class `positive`. With more, the classes count alike."""

    name: str = ACCURACY
    positive: int | None = None

    def __post_init__(self) -> None:
        if self.name not in MEASURES:
            raise InputError(f"There is no metric '{self.name}'. Choose from {listed(MEASURES)}.")

    @property
    def title(self) -> str:
        return MEASURES[self.name]

    def value(self, labels: np.ndarray, probabilities: np.ndarray, predicted: np.ndarray) -> float:
        if self.name == ACCURACY:
            return float(np.mean(predicted == labels))
        if self.name == "auc":
            return metrics.mean_auc(labels, probabilities)
        # One more class, for true labels that nobody trained on.
        confusion = metrics.confusion_matrix(labels, predicted, probabilities.shape[1] + 1)
        if self.name == "balanced-accuracy":
            return metrics.balanced_accuracy(confusion)
        if self.positive is None:
            return metrics.macro_f1(confusion)
        involved = confusion[self.positive].sum() + confusion[:, self.positive].sum()
        return float(2 * confusion[self.positive, self.positive] / max(1, involved))

    def interval(
        self, value: float, labels: np.ndarray, predicted: np.ndarray, accuracy: metrics.Accuracy
    ) -> tuple[float, float]:
        """Wilson's, on as many rows as the measure truly rests on.

        A mean over K classes of n_k rows has the variance of K^2 / sum(1 / n_k) rows. One class's
        F1 is 2J / (1 + J), where J is a plain share of the rows that are or are called that class.
        `accuracy` says how many groups the rows form, and how many more have no label.
        """
        independent, unknown = accuracy.units / len(labels), accuracy.unknown * accuracy.units
        if self.name == "f1" and self.positive is not None:
            rows = max(
                1, independent * ((labels == self.positive) | (predicted == self.positive)).sum()
            )
            low, high = metrics.wilson_interval(rows * value / (2 - value), rows, unknown)
            return 2 * low / (1 + low), 2 * high / (1 + high)
        sizes = np.unique(labels, return_counts=True)[1]
        rows = independent * (
            len(labels) if self.name == ACCURACY else len(sizes) ** 2 / (1 / sizes).sum()
        )
        return (
            (0.0, 1.0) if np.isnan(value) else metrics.wilson_interval(value * rows, rows, unknown)
        )

    def row_weights(self, labels: np.ndarray) -> np.ndarray:
        """Each row's part in a smooth stand-in for the measure. They sum to 1."""
        weights = np.ones(len(labels)) if self.name == ACCURACY else 1 / np.bincount(labels)[labels]
        return weights / max(weights.sum(), 1e-12)

    def class_weights(self, probabilities: np.ndarray) -> np.ndarray | None:
        """The class with the largest probability times its weight serves the measure best.

        It needs no label: for calibrated probabilities, their mean is each class's share. Balanced
        accuracy divides by that share. One class's F1 cuts at half of the best F1 to be expected
        (Lipton et al. 2014), and the mean F1 lies between accuracy and balanced accuracy.
        """
        if self.name in (ACCURACY, "auc") or not len(probabilities):
            return None
        shares = probabilities.mean(axis=0) + 0.01 / probabilities.shape[1]
        if self.name == "balanced-accuracy":
            return np.asarray(1 / shares)
        if self.positive is None:
            return np.asarray(shares**-0.5)
        ranked = np.sort(probabilities[:, self.positive])[::-1]
        expected = 2 * np.cumsum(ranked) / (np.arange(1, len(ranked) + 1) + ranked.sum())
        return cut_at(float(expected.max()) / 2, self.positive)


def cut_at(threshold: float, positive: int) -> np.ndarray:
    """Two classes' weights, under which `positive` wins from that probability up."""
    return np.where(np.arange(2) == positive, (1 - threshold) * (1 + 1e-9), threshold)


def decide(probabilities: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    return np.asarray(
        (probabilities if weights is None else probabilities * weights).argmax(axis=-1)
    )
