"""Which sources help the target."""

import math
from dataclasses import dataclass

import numpy as np

from da_core.evaluation.choice import choosing_rows, merit
from da_core.evaluation.metrics import Accuracy
from da_core.methods.numerics.kernels import Kernel
from da_core.methods.numerics.view import view_of
from da_core.methods.screening import score_probabilities, screen_kernel
from da_core.task.task import Task

_MOST_TRIED = 8


@dataclass(frozen=True)
class Ranking:
    """Sources, best first. `best` is the leading group that does best together.

    Each accuracy is out of fold, for that source with the target's labels; they are absent, and the
    order is by distance, when the target has no labels.
    """

    sources: list[str]
    best: list[str]
    accuracies: list[Accuracy] | None = None
    target_only: Accuracy | None = None

    @property
    def no_source_helps(self) -> bool:
        if self.accuracies is None or self.target_only is None:
            return False
        return self.accuracies[0].correct <= self.target_only.correct < self.target_only.total


def rank_sources(task: Task, distances_to_target: np.ndarray) -> Ranking:
    if not task.n_folds:
        nearest = [task.sources[i] for i in np.argsort(distances_to_target[: len(task.sources)])]
        return Ranking(nearest, nearest[: math.ceil(len(nearest) / 2)])
    view, labels = view_of(task), task.scored_labels

    def judge(sources: list[int]) -> tuple[float, Accuracy]:
        scores = screen_kernel(view, (Kernel("rbf", 1.0), [tuple(sorted(sources))]))[0][0]
        correct = int((scores.argmax(axis=1) == labels).sum())
        quality = merit(score_probabilities(scores), labels, choosing_rows(task, None))
        return float(quality), Accuracy(correct, len(labels))

    alone = [judge([source]) for source in range(len(task.sources))]
    order = sorted(range(len(alone)), key=lambda s: (-alone[s][1].correct, -alone[s][0]))
    sizes = range(min(len(order), _MOST_TRIED), 0, -1)
    size = max(sizes, key=lambda size: judge(order[:size])[0])
    names = [task.sources[source] for source in order]
    baseline = judge([])[1] if task.n_folds > 1 else None
    return Ranking(names, names[:size], [alone[source][1] for source in order], baseline)
