"""New rows against the rows that were trained on, so that even one or two can be judged."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from da_core.checks.values import excess, fences_of, number_columns, quartiles_of, sample_of
from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.schema.schema import Schema
from da_core.support.findings import Finding, warning
from da_core.support.text import counted, listed

# Drift moves a column a little past its range. Another unit moves it by 10 or more.
_OTHER_SCALE = 3


@dataclass(frozen=True, eq=False)
class UsualValues:
    """For each column of numbers: its fences, and its range in the target."""

    target: str
    low: np.ndarray
    high: np.ndarray
    least: np.ndarray
    most: np.ndarray
    varies: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, target: Domain) -> "UsualValues":
        columns = number_columns(dataset.schema)[1]
        low, high = fences_of(dataset.domains, columns)
        own = sample_of(target, columns)
        lower, _, upper = quartiles_of(own)
        return cls(target.name, low, high, np.fmin.reduce(own), np.fmax.reduce(own), upper > lower)


class NewRowCheck:
    """It takes the rows in parts."""

    def __init__(self, schema: Schema, usual: UsualValues) -> None:
        (self._names, self._columns), self._usual = number_columns(schema), usual
        count = len(self._names)
        self._filled, self._small, self._large, self._wild = np.zeros((4, count), int)
        # For each column its wildest cell, and any value.
        self._worst, self._worst_value, self._example = np.zeros((3, count))
        self._worst_id = np.full(count, "", object)

    def add(self, ids: np.ndarray, features: np.ndarray) -> None:
        usual, values = self._usual, features[:, self._columns]
        sizes, ends = np.abs(values), np.abs([usual.least, usual.most])
        self._filled += (~np.isnan(values)).sum(axis=0)
        self._small += (sizes < ends.min(axis=0) / _OTHER_SCALE).sum(axis=0)
        self._large += (sizes > ends.max(axis=0) * _OTHER_SCALE).sum(axis=0)
        self._example = np.ma.median(np.ma.masked_invalid(values[:100]), axis=0).filled(
            self._example
        )
        far = excess(values, usual.low, usual.high)
        self._wild += (far > 1).sum(axis=0)
        for column in np.flatnonzero(far.max(axis=0) > np.maximum(1, self._worst)):
            row = far[:, column].argmax()
            self._worst[column], self._worst_id[column] = far[row, column], ids[row]
            self._worst_value[column] = values[row, column]

    def findings(self) -> Iterator[Finding]:
        usual = self._usual
        is_small = (self._small == self._filled) & (usual.least * usual.most > 0)
        is_apart = (is_small | (self._large == self._filled)) & (self._filled > 1) & usual.varies
        if is_apart.any():
            column = is_apart.argmax()
            text = (
                f"Column {listed(np.array(self._names)[is_apart])} is on another scale in the new "
                f"rows: {self._example[column]:g}, where '{usual.target}' has "
                f"{usual.least[column]:g} to {usual.most[column]:g}. Check its unit."
            )
            yield warning("other-unit", text)
        if cells := int(self._wild[~is_apart].sum()):
            column = np.where(is_apart, 0, self._worst).argmax()
            text = (
                f"Id '{self._worst_id[column]}', column '{self._names[column]}': "
                f"{self._worst_value[column]:g} is far outside the values trained on. "
                f"{counted(cells, 'such cell')} counted as the most extreme of those. "
                "Check such rows."
            )
            yield warning("outlier", text)
