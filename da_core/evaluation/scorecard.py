"""The readouts that members and ensembles share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from da_core.evaluation import metrics
from da_core.evaluation.measures import Measure, decide
from da_core.support.text import counted, percent, percent_range
from da_core.support.wording import worded
from da_core.task.setup import Truth
from da_core.task.task import Task

COMMONEST = "Always the commonest class"
_OF_EACH_ROW = "rows", "labels", "probabilities", "groups"


def score_title(task: Task, measure: str = "accuracy") -> str:
    """What to call the score on the labelled rows, each predicted without its own label."""
    return f"{measure[0].upper()}{measure[1:]} on {counted(len(task.folds), 'labelled row')}"


def truth_title(measure: str = "accuracy") -> str:
    return f"{measure[0].upper()}{measure[1:]} on the known truth"


def estimate_caveat(task: Task) -> str | None:
    """Why the estimate is absent or unreliable, if it is."""
    if task.n_folds == 0:
        return "The target has no randomly sampled labels, so accuracy cannot be estimated."
    if not task.drawn:
        return worded(
            f"The {counted(len(task.folds), 'label')} that came with the target teach the models "
            "and rank them, but give no estimate for the other rows. If those rows were picked at "
            "random, ⟦say_random⟧."
        )
    if task.n_folds == 1 and task.groups is not None:
        return (
            "The labelled rows form one group a class, so accuracy cannot be estimated. Label more."
        )
    if task.n_folds == 1:
        return (
            "With one label a class, holding a row out removes its class, so accuracy cannot be "
            "estimated. Label at least two rows of each class."
        )
    are_thin = not task.has_codes and np.median(np.bincount(task.scored_labels)) < 2
    if len(task.drawn) < metrics.FEW_ROWS or are_thin:
        return f"The estimate is rough: it rests on {counted(len(task.drawn), 'label')}."
    return None


@dataclass(frozen=True, eq=False)
class Outcome:
    """Predictions beside their true classes, on rows of the task."""

    rows: np.ndarray
    labels: np.ndarray
    probabilities: np.ndarray
    groups: np.ndarray | None = None
    class_weights: np.ndarray | None = None
    unknown_rows: float = 0
    # The true classes by name, where some may be none of the task's.
    names: np.ndarray | None = None

    def score(self, measure: Measure) -> float:
        return measure.value(self.labels, self.probabilities, self.predicted)

    def interval(self, measure: Measure) -> tuple[float, float]:
        return measure.interval(self.score(measure), self.labels, self.predicted, self.accuracy)

    @cached_property
    def predicted(self) -> np.ndarray:
        return decide(self.probabilities, self.class_weights)

    @property
    def right(self) -> np.ndarray:
        return np.asarray(self.predicted == self.labels)

    @property
    def accuracy(self) -> metrics.Accuracy:
        groups = None if self.groups is None else len(np.unique(self.groups))
        total = len(self.labels)
        return metrics.Accuracy(int(self.right.sum()), total, groups, self.unknown_rows / total)

    @property
    def confusion(self) -> np.ndarray:
        return metrics.confusion_matrix(self.labels, self.predicted, self.probabilities.shape[1])


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard:
    """Class probabilities for the unlabelled rows and, out of fold, for the labelled ones."""

    name: str
    probabilities: np.ndarray
    out_of_fold: np.ndarray
    task: Task
    truth: Truth | None

    @property
    def class_weights(self) -> np.ndarray | None:
        """The predicted class is that of the largest probability times its weight, if any."""
        return None

    @cached_property
    def predicted(self) -> np.ndarray:
        return decide(self.probabilities, self.class_weights)

    @cached_property
    def confidences(self) -> np.ndarray:
        """The probability of each row's predicted class."""
        return np.asarray(self.probabilities[np.arange(len(self.predicted)), self.predicted])

    @property
    def can_be_scored(self) -> bool:
        """Whether `out_of_fold` truly is that."""
        return True

    @cached_property
    def estimate(self) -> Outcome | None:
        if self.task.n_folds < 2 or not self.can_be_scored:
            return None
        return Outcome(
            self.task.scored_rows,
            self.task.scored_labels,
            self.out_of_fold,
            self.task.groups,
            self.class_weights,
            self.task.unknown_rows,
        )

    @cached_property
    def sample(self) -> Outcome | None:
        """The part of `estimate` that was drawn at random, and so speaks for the other rows."""
        if self.estimate is None or not self.task.drawn:
            return None
        arrays = {n: own for n, own in vars(self.estimate).items() if n in _OF_EACH_ROW}
        kept = {n: own[self.task.is_drawn] for n, own in arrays.items() if own is not None}
        return replace(self.estimate, **kept)

    @cached_property
    def test(self) -> Outcome | None:
        if self.truth is None:
            return None
        rows = self.truth.rows
        return Outcome(
            rows + len(self.task.labels),
            self.truth.labels,
            self.probabilities[rows],
            None,
            self.class_weights,
            names=self.truth.names,
        )

    @property
    def estimated_accuracy(self) -> float | None:
        """Accuracy out of fold on the labelled target rows."""
        return None if self.estimate is None else self.estimate.accuracy.value

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of that, for rows like the labelled ones."""
        return None if self.estimate is None else self.estimate.accuracy.interval

    @property
    def test_accuracy(self) -> float | None:
        """Accuracy on the unlabelled rows whose truth is known."""
        return None if self.test is None else self.test.accuracy.value

    @property
    def divergence(self) -> float:
        """How far the predicted class counts are from an even spread."""
        return metrics.divergence(self.predicted, len(self.task.classes))

    def readouts(self) -> dict[str, str]:
        """The figures that are known, in words."""
        facts = {"Predicts": f"{counted(len(self.predicted), 'row')} of {self.task.target}"}
        if self.estimate is not None:
            ends = f" ({percent_range(self.interval)})" if self.task.is_drawn.all() else ""
            facts[score_title(self.task)] = percent(self.estimated_accuracy) + ends
        if self.test is not None:
            facts[truth_title()] = percent(self.test_accuracy)
        return facts

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "estimated_accuracy": self.estimated_accuracy,
            "interval": self.interval,
            "test_accuracy": self.test_accuracy,
            "divergence": self.divergence,
        }

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.summary()})"


def commonest_class(model: Scorecard) -> Scorecard:
    """Always guessing one class, on the same rows as `model`: the target's commonest, if known."""
    task = model.task
    counts = np.bincount(
        task.scored_labels if task.n_folds else task.labels, minlength=len(task.classes)
    )
    overall = np.bincount(task.labels, minlength=len(task.classes))
    guess = np.eye(len(task.classes))[(counts + overall / (overall.sum() + 1)).argmax()]
    scores = (np.tile(guess, (len(own), 1)) for own in (model.probabilities, model.out_of_fold))
    return Scorecard(COMMONEST, next(scores), next(scores), task, model.truth)
