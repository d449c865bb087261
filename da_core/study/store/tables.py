"""One version of a domain as a file: the user's cells, and the permanent ids of their rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.readers.table import is_text
from da_core.study.store.folder import StudyFolder
from da_core.support.storage import explaining_read, read_section, replacing, write_sections
from da_core.tables.cells import Cells
from da_core.tables.identity import Identity

RELOAD = "Load the same data again; the members and labels are kept."
_PICTURES_AT_A_TIME, _CELLS_A_BLOCK = 1_000, 2**21


class _StoredColumns(Mapping[str, np.ndarray]):
    """Numbers are read a block at a time, so a wide table is in memory only as its features."""

    def __init__(self, folder: StudyFolder, path: Path, places: dict[str, Any]) -> None:
        """`places` has each column's text, or else the block of its numbers and its place there."""
        self._folder, self._path, self._places = folder, path, places
        self._last_blocks: dict[str, tuple[str, np.ndarray]] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if isinstance(found := self._places[name], np.ndarray):
            return found
        section, place = found
        kind = section.partition(" ")[0]
        last = self._last_blocks.get(kind)
        if last is None or last[0] != section:
            with explaining_read(self._path, RELOAD):
                last = self._last_blocks[kind] = section, read_section(self._path, section)
        return np.asarray(last[1][place])

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (list(self.items()),)


def _write_album(path: Path, dataset: Dataset, cells: Cells) -> None:
    digests = list(dict.fromkeys(d for column in cells.pictures.values() for d in column if d))
    with replacing(path) as stream, ZipFile(stream, "w") as album:
        for start in range(0, len(digests), _PICTURES_AT_A_TIME):
            some = digests[start : start + _PICTURES_AT_A_TIME]
            for digest, thumbnail in zip(some, dataset.thumbnails(some), strict=True):
                album.writestr(digest, thumbnail or b"")


def write_table(folder: StudyFolder, dataset: Dataset, domain: Domain) -> None:
    """`dataset` has the thumbnails of the domain's pictures."""
    cells, path = domain.cells, folder.made(folder.table_file(domain.stored.table))
    if cells.pictures:
        _write_album(path.with_suffix(".zip"), dataset, cells)
    places: dict[str, Any] = {}
    blocks, counts = defaultdict[str, list[np.ndarray]](list), defaultdict[str, int](int)
    width = max(1, _CELLS_A_BLOCK // len(cells))
    for name, column in cells.columns.items():
        if is_text(column):
            places[name] = column
            continue
        section = f"{column.dtype.name} {counts[column.dtype.name] // width}"
        places[name] = section, len(blocks[section])
        blocks[section].append(column)
        counts[column.dtype.name] += 1
    about = {own.name: getattr(cells, own.name) for own in fields(cells)} | {"columns": places}
    identity = {"rows": domain.stored.rows, "keys": domain.stored.keys}
    numbers = {section: np.array(columns) for section, columns in blocks.items()}
    write_sections(path, cells=about, identity=identity, **numbers)


def read_cells(folder: StudyFolder, table_id: str) -> Cells:
    with explaining_read(path := folder.table_file(table_id), RELOAD):
        stored = read_section(path, "cells")
        return Cells(**stored | {"columns": _StoredColumns(folder, path, stored["columns"])})


def read_identity(folder: StudyFolder, domain_id: str, table_id: str) -> Identity:
    with explaining_read(path := folder.table_file(table_id), RELOAD):
        return Identity(domain_id, table_id, **read_section(path, "identity"))
