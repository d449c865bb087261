"""All that is measured about one task's shift, each part when it is first asked for."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.methods.cross import CrossPrediction, cross_predict
from da_core.methods.member import Member
from da_core.shift.columns import column_values, distribution
from da_core.shift.distances import class_shift, domain_distances, feature_shift
from da_core.shift.projection import Projection, pca, space_rows, tsne
from da_core.shift.ranking import Ranking, rank_sources
from da_core.shift.sample import sample_task
from da_core.shift.words import telling_words
from da_core.task.task import Task


class Shift:
    def __init__(self, task: Task, dataset: Dataset) -> None:
        self.task, self.sample, self._dataset = task, sample_task(task), dataset
        self._projections: dict[tuple[object, bool], Projection] = {}

    @cached_property
    def distances(self) -> tuple[np.ndarray, np.ndarray]:
        """For each pair of domains, MMD and a classifier's accuracy at telling them apart."""
        return domain_distances(self.sample.task)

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
        counts = np.zeros((len(task.classes), len(task.domain_names)))
        np.add.at(counts, (labels, task.domains[: len(labels)]), 1)
        return pd.DataFrame(
            counts / np.maximum(1, counts.sum(axis=0)), task.classes, task.domain_names
        )

    def values(self, column: str) -> pd.Series:
        """One of the schema's columns, for the sample's rows."""
        return column_values(self._dataset, self.sample.task, column)

    def distribution(
        self, column: str, label: int | None = None, predicted: np.ndarray | None = None
    ) -> pd.DataFrame:
        """[range or category, domain], over all rows or those of one class."""
        task = self.task
        labels = np.concatenate(
            [task.labels, np.full(len(task.unlabelled), -1) if predicted is None else predicted]
        )
        shown = np.ones(len(labels), bool) if label is None else labels == label
        values = column_values(self._dataset, task, column)
        return distribution(values, task.domains, shown).set_axis(task.domain_names, axis=1)

    @cached_property
    def by_column(self) -> pd.Series:
        """How far each column has shifted, the most first: that of its most shifted feature."""
        sizes = self.by_feature["shift"].abs().to_numpy()
        spans = self._dataset.schema.spans
        return pd.Series(
            {name: sizes[span].max(initial=0) for name, span in spans.items()}, dtype=float
        ).sort_values(ascending=False)

    @cached_property
    def by_feature(self) -> pd.DataFrame:
        """For the numbers and categories, whatever the space."""
        task = self.sample.task
        blocks = [domain.features[own] for domain, own in self._positions()]
        return feature_shift(replace(task, features=np.concatenate(blocks)))

    def _positions(self) -> list[tuple[Domain, np.ndarray]]:
        task = self.sample.task
        names = enumerate(task.domain_names)
        return [(self._dataset.domain(n), task.positions[task.domains == d]) for d, n in names]

    @cached_property
    def words(self) -> pd.DataFrame:
        texts = [
            [
                " ".join(domain.content[name][row] for name in self._dataset.schema.texts)
                for row in own
            ]
            for domain, own in self._positions()
        ]
        return telling_words([text for source in texts[:-1] for text in source], texts[-1])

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
