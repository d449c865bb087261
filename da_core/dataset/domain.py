"""A named set of rows: the user's cells, and what a schema makes of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from da_core.readers.table import name_key
from da_core.schema.numbers import Number
from da_core.schema.schema import Schema
from da_core.support.quantiles import quantiles_of
from da_core.tables.cells import Cells
from da_core.tables.identity import Identity


def _sharing(cells: Cells, schema: Schema, features: np.ndarray) -> Cells:
    """A matrix of 32-bit numbers is its own features, and need not be in memory twice."""
    if not isinstance(cells.columns, dict) or schema.missing or cells.missing:
        return cells
    shared = {
        own.title: features[:, schema.spans[own.name].start]
        for own in schema.inputs
        if isinstance(own, Number) and cells.columns[own.title].dtype == np.float32
    }
    return replace(cells, columns=cells.columns | shared) if shared else cells


@dataclass(frozen=True, eq=False)
class Domain:
    """`labels` counts where `labelled` is set; where `hidden` is, it is truth."""

    name: str
    cells: Cells
    features: np.ndarray
    # For each of the schema's text columns its texts, and for each picture column its digests.
    content: dict[str, np.ndarray]
    labels: np.ndarray
    labelled: np.ndarray
    hidden: np.ndarray
    # The class of each label in the cells that has been renamed since; '' if it has none now.
    renamed: Mapping[str, str] = field(default_factory=dict)
    # Given by the study that stores it.
    identity: Identity | None = None

    @classmethod
    def of(cls, name: str, cells: Cells, schema: Schema) -> Self:
        features, known = schema.transform(cells), cells.labels != ""
        return cls(
            name,
            _sharing(cells, schema, features),
            features,
            schema.content(cells),
            cells.labels,
            known & ~cells.is_truth,
            known & cells.is_truth,
        )

    def under(self, schema: Schema) -> Self:
        """The same rows and labels, with the features of another schema."""
        features = schema.transform(self.cells)
        cells = _sharing(self.cells, schema, features)
        return replace(self, cells=cells, features=features, content=schema.content(cells))

    def with_labels(self, labels: np.ndarray, is_truth: np.ndarray) -> Self:
        """As if the file had come with these."""
        cells, known = replace(self.cells, labels=labels, is_truth=is_truth), labels != ""
        labelled, hidden = known & ~is_truth, known & is_truth
        return replace(self, cells=cells, labels=labels, labelled=labelled, hidden=hidden)

    def renaming(self, names: Mapping[str, str]) -> Self:
        """With each class in `names` under its new name, or with '' as no class."""
        if not names:
            return self
        read, codes = np.unique(self.cells.labels, return_inverse=True)
        now = [self.renamed.get(label, label) for label in read.tolist()]
        new = [names.get(label, label) for label in now]
        labels = np.array(new, str)[codes]
        return replace(
            self,
            labels=labels,
            labelled=(labels != "") & ~self.cells.is_truth,
            hidden=(labels != "") & self.cells.is_truth,
            renamed={old: own for old, own in zip(read.tolist(), new, strict=True) if old != own},
        )

    def __len__(self) -> int:
        return len(self.features)

    @property
    def ids(self) -> np.ndarray:
        return self.cells.ids

    @property
    def stored(self) -> Identity:
        assert self.identity is not None, "Only a study's own domains have permanent ids."
        return self.identity

    @cached_property
    def classes(self) -> np.ndarray:
        return np.unique(self.labels[self.labelled])

    @cached_property
    def quantiles(self) -> np.ndarray:
        return quantiles_of(self.features)

    @cached_property
    def position_of(self) -> dict[str, int]:
        """Each id's row. An id that several rows have names none."""
        single = np.flatnonzero(~pd.Series(self.ids).duplicated(keep=False))
        return dict(zip(self.ids[single].tolist(), single.tolist(), strict=True))

    @cached_property
    def id_of(self) -> dict[str, str]:
        """The id of the row that a user names, by that id or by a key such as CustomerId."""
        ids = self.ids.tolist()
        by_key = [zip(cells, ids, strict=True) for cells in self.cells.keys.values()]
        return dict(pair for pairs in by_key for pair in pairs) | {i: i for i in self.position_of}

    def ids_from(self, column: str, cells: np.ndarray) -> np.ndarray:
        """The ids of the rows that `cells` name, if they come from a `column` that is a key."""
        for name, own in self.cells.keys.items():
            if name_key(name) == name_key(column):
                ids = dict(zip(own, self.ids.tolist(), strict=True))
                return np.array([ids.get(cell, f"{name} {cell}") for cell in cells], object)
        return cells
