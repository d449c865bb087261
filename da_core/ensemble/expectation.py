"""The accuracy to expect, from the held-out labels and the model's own confidence together."""

from dataclasses import dataclass

import numpy as np

from da_core.evaluation.metrics import Accuracy
from da_core.evaluation.scorecard import Outcome

# The mean calibrated confidence is about as good as this many more labels.
CONFIDENCE_LABELS = 35
# Under a large shift a model stays sure and wrong, so a guess leans on the sources' own trial.
_CONFIDENCE_IN_GUESS = 0.25
# Measured over the benchmark suites; docs/benchmarks.md has the method.
GUESS_ERROR = 0.075


@dataclass(frozen=True)
class Expectation:
    """A guess rests on no random label, and has no interval."""

    value: float
    interval: tuple[float, float] | None = None

    @property
    def is_guess(self) -> bool:
        return self.interval is None


def blended(estimate: Accuracy, confidence: float) -> Expectation:
    """The confidence moves the figure and may widen the interval. It never narrows it."""
    part = CONFIDENCE_LABELS / (CONFIDENCE_LABELS + estimate.units)
    value = part * confidence + (1 - part) * estimate.value
    ends = *estimate.interval, *estimate.interval_around(value)
    return Expectation(value, (min(ends), max(ends)))


def class_weights(sample: Outcome, shares: np.ndarray) -> np.ndarray:
    """What each row stands for, if each class had a draw of its own and has these `shares`."""
    return np.asarray((shares[sample.labels] + 1e-9) / np.bincount(sample.labels)[sample.labels])


def weighted_by_class(sample: Outcome, shares: np.ndarray) -> Accuracy:
    """Of so many rows a class, where the classes have these `shares` of the rows to predict.

    Unequal weights make the rows worth fewer: (sum of weights)^2 / (sum of squares), after Kish.
    """
    weights = class_weights(sample, shares)
    plain, worth = sample.accuracy, weights.sum() ** 2 / (weights**2).sum() / len(weights)
    value, rows = float(np.average(sample.right, weights=weights)), float(worth * plain.units)
    return Accuracy(value * rows, rows, None, plain.unknown)


def guessed(from_sources: float, probabilities: np.ndarray, predicted: np.ndarray) -> Expectation:
    """`from_sources` is about each row's likeliest class, which a threshold may not predict.

    So the probabilities are moved towards even until the likeliest class has that accuracy, and
    the guess is then that of the `predicted` classes.
    """
    even, likeliest = 1 / probabilities.shape[1], float(probabilities.max(axis=1).mean())
    value = _CONFIDENCE_IN_GUESS * likeliest + (1 - _CONFIDENCE_IN_GUESS) * from_sources
    own = float(probabilities[np.arange(len(predicted)), predicted].mean())
    kept = (own - even) / (likeliest - even) if own < likeliest else 1
    return Expectation(float(np.clip(even + kept * (value - even), 0, 1)))
