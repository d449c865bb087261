"""All that is measured about one task's shift, each part when it is first asked for."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from da_core.dataset.dataset import Dataset
from da_core.explain.distances import class_shift, domain_distances, feature_shift
from da_core.explain.likeness import Likeness
from da_core.explain.projection import Projection, pca, space_rows, tsne
from da_core.explain.ranking import Ranking, rank_sources
from da_core.explain.sample import sample_task
from da_core.methods.cross import CrossPrediction, cross_predict
from da_core.methods.member import Member
from da_core.task.task import Task


class Shift:
    def __init__(self, task: Task, dataset: Dataset) -> None:
        self.task, self.sample, self.dataset = task, sample_task(task), dataset
        self._projections: dict[tuple[object, bool], Projection] = {}

    @cached_property
    def distances(self) -> tuple[np.ndarray, np.ndarray]:
        """For each pair of domains, MMD and a classifier's accuracy at telling them apart."""
        return domain_distances(self.sample.task)

    @cached_property
    def likeness(self) -> Likeness:
        return Likeness(self.task)

    @cached_property
    def cross(self) -> CrossPrediction:
        return cross_predict(self.sample.task)

    def by_class(self, predicted: np.ndarray | None = None) -> np.ndarray:
        """With `predicted`, the classes of the task's unlabelled rows, those rows count too."""
        small = self.sample.task
        if predicted is None:
            return class_shift(small)
        own = predicted[self.sample.rows[len(small.labels) :] - len(self.task.labels)]
        return class_shift(small, np.concatenate([small.labels, own]))

    def class_shares(self, predicted: np.ndarray | None = None) -> pd.DataFrame:
        """[class, domain]. With `predicted`, the target's include its predictions."""
        task = self.task
        labels = task.labels if predicted is None else np.concatenate([task.labels, predicted])
        counts = np.zeros((len(task.domain_names), len(task.classes)))
        np.add.at(counts, (task.domains[: len(labels)], labels), 1)
        shares = task.tally(counts) / np.maximum(1, counts.sum(axis=1, keepdims=True))
        return pd.DataFrame(shares.T, task.tallied, task.domain_names)

    def column_features(self, rows: np.ndarray) -> np.ndarray:
        """Those of the numbers and categories for rows of the task, whatever the space."""
        task = self.task
        features = np.empty((len(rows), len(self.dataset.schema.feature_names)), np.float32)
        for place, name in enumerate(task.domain_names):
            is_own = task.domains[rows] == place
            features[is_own] = self.dataset.domain(name).features[task.positions[rows[is_own]]]
        return features

    def texts(self, rows: np.ndarray) -> list[str]:
        """What each of these rows of the task says, in all of its columns of text."""
        task, names = self.task, self.dataset.schema.texts
        content = [self.dataset.domain(name).content for name in task.domain_names]
        return [
            " · ".join(content[task.domains[row]][name][task.positions[row]] for name in names)
            for row in rows
        ]

    @cached_property
    def by_column(self) -> pd.Series:
        """How far each column has shifted, the most first: that of its most shifted feature."""
        columns = replace(self.sample.task, features=self.column_features(self.sample.rows))
        sizes, spans = feature_shift(columns)["shift"].abs().to_numpy(), self.dataset.schema.spans
        return pd.Series(
            {name: sizes[span].max(initial=0) for name, span in spans.items()}, dtype=float
        ).sort_values(ascending=False)

    def ranking(self, distrusted: Sequence[str] = ()) -> Ranking:
        """The `distrusted` sources come last, and are never among the best."""
        best = [name for name in self._ranking.best if name not in distrusted]
        others = [name for name in self._ranking.sources if name not in distrusted]
        names, scores = self._ranking.sources, self._ranking.accuracies
        order = sorted(range(len(names)), key=lambda place: names[place] in distrusted)
        return replace(
            self._ranking,
            sources=[names[place] for place in order],
            accuracies=scores and [scores[place] for place in order],
            best=best or others[:1],
        )

    @cached_property
    def _ranking(self) -> Ranking:
        return rank_sources(self.sample.task, self.distances[0][-1])

    def projection(self, space: str | Member = "preprocessed", by_tsne: bool = False) -> Projection:
        key = space if isinstance(space, str) else (space.key, space.finished), by_tsne
        if key not in self._projections:
            self._projections[key] = (tsne if by_tsne else pca)(space_rows(self.sample, space))
        return self._projections[key]
