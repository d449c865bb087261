"""All that is measured about one task's shift, each part when it is first asked for."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from da_core.data.dataset import Dataset, Domain
from da_core.data.task import Task
from da_core.methods.member import Member
from da_core.shift.distances import class_shift, domain_distances, feature_shift
from da_core.shift.projection import Projection, pca, space_rows, tsne
from da_core.shift.ranking import Ranking, rank_sources
from da_core.shift.sample import sample_task
from da_core.shift.words import telling_words


class Shift:
    def __init__(self, task: Task, dataset: Dataset) -> None:
        self.sample, self._dataset = sample_task(task), dataset
        self._projections: dict[tuple[object, bool], Projection] = {}

    @cached_property
    def distances(self) -> tuple[np.ndarray, np.ndarray]:
        """For each pair of domains, MMD and a classifier's accuracy at telling them apart."""
        return domain_distances(self.sample.task)

    @cached_property
    def by_class(self) -> np.ndarray:
        return class_shift(self.sample.task)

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

    @cached_property
    def ranking(self) -> Ranking:
        return rank_sources(self.sample.task, self.distances[0][-1])

    def projection(self, space: str | Member = "preprocessed", by_tsne: bool = False) -> Projection:
        key = space if isinstance(space, str) else (space.key, space.finished), by_tsne
        if key not in self._projections:
            self._projections[key] = (tsne if by_tsne else pca)(space_rows(self.sample, space))
        return self._projections[key]
