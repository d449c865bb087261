"""The rows of a task as the user knows them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from da_core.dataset.pictures import as_pictures, parse_shape, png_bytes
from da_core.readers.table import is_text
from da_core.study import explaining
from da_core.study.reviewing.sheets import place_of
from da_core.study.store.results import Results
from da_core.support.errors import InputError
from da_core.support.findings import Finding
from da_core.writers.tables import side_by_side

_BLANK = png_bytes(np.full((1, 1), 200, np.uint8))


@dataclass(frozen=True)
class Rows:
    """Its methods take row numbers of the study's task."""

    _results: Results

    @property
    def picture_shape(self) -> tuple[int, ...] | None:
        """The shape in which a row's features are a picture, if they are."""
        results = self._results
        width = results.task.features.shape[1]
        given = results.folder.manifest().picture_shapes.get(str(width))
        return parse_shape(given, width) if given else results.dataset.image_shape

    def set_picture_shape(self, text: str) -> None:
        width = self._results.task.features.shape[1]
        if text := text.strip():
            parse_shape(text, width)
        with self._results.folder.editing() as manifest:
            manifest.picture_shapes[str(width)] = text

    def with_own_id(self, ids: list[str]) -> list[str]:
        """Those ids of the target that name one row each, as labelling needs."""
        return [row_id for row_id in ids if row_id in self._results.target.position_of]

    def of_finding(self, finding: Finding) -> np.ndarray:
        """The task's rows that a finding is about."""
        task = self._results.task
        if finding.domain not in task.domain_names:
            return np.zeros(0, int)
        in_domain = task.domains == task.domain_names.index(finding.domain)
        return np.flatnonzero(in_domain & np.isin(task.positions, finding.rows))

    def of_ids(self, ids: list[str]) -> np.ndarray:
        """The task's rows for ids of the target, or for values of a key such as CustomerId."""
        return self.of_places([place_of(self._results.target, row_id) for row_id in ids])

    def of_places(self, places: list[int]) -> np.ndarray:
        """The task's rows for places in the target."""
        task = self._results.task
        rows = pd.Index(task.positions[task.target_rows]).get_indexer(pd.Index(places, int))
        if (rows < 0).any():
            row_id = self._results.target.ids[places[rows.argmin()]]
            raise InputError(f"The row '{row_id}' of '{task.target}' has nothing to go on.")
        return np.asarray(rows + task.n_source_rows)

    def matching(self, text: str) -> np.ndarray:
        """The task's rows that have this text in their id, or in a cell of words."""
        task, dataset, found = self._results.task, self._results.dataset, []

        def holding(cells: np.ndarray) -> np.ndarray:
            return (
                pd.Series(cells).str.contains(text.strip(), case=False, regex=False).to_numpy(bool)
            )

        for place, domain in enumerate(map(dataset.domain, task.domain_names)):
            columns = [domain.cells.columns.get(name, domain.ids) for name in dataset.column_names]
            words = {id(cells): cells for cells in columns if is_text(cells)}
            is_match = np.any([holding(own) for own in (domain.ids, *words.values())], axis=0)
            found.append(is_match[task.positions[task.domains == place]])
        return np.flatnonzero(np.concatenate(found))

    def nearest_labelled(self, row: int, count: int = 5) -> np.ndarray:
        return explaining.nearest_labelled(self._results, row, count)

    @property
    def key_names(self) -> list[str]:
        return list(self._results.target.cells.keys)

    def with_columns(self, about: pd.DataFrame, rows: np.ndarray, most: int | None) -> pd.DataFrame:
        """What is said `about` the rows, and beside it the first `most` of the user's columns."""
        return side_by_side(about, self.columns(rows, most))

    def table(self, rows: np.ndarray, most: int | None = None) -> pd.DataFrame:
        """Each row's domain, id and label, then the user's own columns."""
        task = self._results.task
        labels = [task.classes[task.labels[row]] if row < len(task.labels) else "" for row in rows]
        about = {"domain": np.array(task.domain_names)[task.domains[rows]], "id": task.ids[rows]}
        return self.with_columns(pd.DataFrame(about | {"label": labels}), rows, most)

    def _content(self, name: str, rows: np.ndarray) -> list[str]:
        task, dataset = self._results.task, self._results.dataset
        cells = [dataset.domain(domain).content[name] for domain in task.domain_names]
        return [cells[task.domains[row]][task.positions[row]] for row in rows]

    def texts(self, rows: np.ndarray) -> dict[str, list[str]]:
        return {name: self._content(name, rows) for name in self._results.dataset.schema.texts}

    def pictures(self, rows: np.ndarray) -> list[bytes] | None:
        """Small image files, or None if the rows are no pictures."""
        dataset = self._results.dataset
        if dataset.schema.pictures:
            digests = self._content(dataset.schema.pictures[0], rows)
            return [thumbnail or _BLANK for thumbnail in dataset.thumbnails(digests)]
        if (shape := self.picture_shape) is None:
            return None
        return [png_bytes(each) for each in as_pictures(self._results.task.features[rows], shape)]

    def columns(self, rows: np.ndarray, most: int | None = None) -> pd.DataFrame:
        """The user's own columns, or the first `most` of them."""
        task, dataset = self._results.task, self._results.dataset
        parts = []
        for place, name in enumerate(task.domain_names):
            if len(own := np.flatnonzero(task.domains[rows] == place)):
                table = dataset.table(dataset.domain(name), task.positions[rows[own]], most)
                parts.append(table.set_axis(own))
        return pd.concat(parts).sort_index() if parts else pd.DataFrame()
