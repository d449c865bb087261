"""What the reading layer hands over: domains that share one list of features."""

import hashlib
import itertools
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd

from da_core.data import dates
from da_core.data.preprocessing import quantiles_of
from da_core.readers import pictures
from da_core.readers.names import KEY_NAME
from da_core.readers.table import as_text, is_text, name_key
from da_core.support.errors import InputError, StudyError
from da_core.support.findings import Finding
from da_core.support.storage import explaining_read
from da_core.support.text import counted, listed, natural_order

INPUT_ROLES = ("feature", "text", "picture")
# Or a blank. A leading zero, or more digits than a float holds, makes a code.
_PLAIN_NUMBER = re.compile(r"(-?(0|[1-9]\d{0,14})(\.\d+([eE][-+]?\d\d?)?)?)?")


@dataclass(frozen=True, eq=False)
class Domain:
    """One data set. `labels` counts where `labelled` is set; where `hidden` is, it is truth."""

    name: str
    features: np.ndarray
    ids: np.ndarray
    labels: np.ndarray
    labelled: np.ndarray
    hidden: np.ndarray
    # The user's columns as given. A wide table's numbers are in `features` alone.
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    # For each of the schema's text columns its texts, and for each picture column its digests.
    content: dict[str, np.ndarray] = field(default_factory=dict)
    # The files that its rows came from, each with its number of rows; and each row's line there.
    files: Sequence[tuple[str, int]] = ()
    lines: np.ndarray | None = None
    # Where a labelling tool says who answered what: for each row, its pairs of those as JSON.
    votes: np.ndarray | None = None

    def place(self, row: int) -> str:
        ends = np.cumsum([count for _, count in self.files])
        file = (
            self.files[int(np.searchsorted(ends, row, "right"))][0]
            if self.files
            else f"'{self.name}'"
        )
        line = 0 if self.lines is None else self.lines[row]
        return f"{file}, line {line}" if line else f"{file}, id '{self.ids[row]}'"

    def __len__(self) -> int:
        return len(self.features)

    @cached_property
    def keys(self) -> dict[str, np.ndarray]:
        """Its own columns that could be the id, such as CustomerId, by name."""
        named = {n: as_text(cells) for n, cells in self.columns.items() if KEY_NAME.search(n)}
        return {name: cells for name, cells in named.items() if len({*cells}) == len(cells)}

    @cached_property
    def numbers(self) -> dict[str, np.ndarray]:
        """Its own columns of plain numbers that were read as text, in case they were labels."""
        found = {}
        for name, cells in self.columns.items():
            if is_text(cells) and all(map(_PLAIN_NUMBER.fullmatch, cells)) and any(cells):
                found[name] = np.where(cells == "", "nan", cells).astype(float)
        return found

    def ids_from(self, column: str, cells: np.ndarray) -> np.ndarray:
        """The ids of the rows that `cells` name, if they come from a `column` that is a key."""
        for name, own in self.keys.items():
            if name_key(name) == name_key(column):
                ids = dict(zip(own, self.ids.tolist(), strict=True))
                return np.array([ids.get(cell, f"{name} {cell}") for cell in cells], object)
        return cells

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


@dataclass(frozen=True)
class Schema:
    """How a file's columns become features, so that later files are read the same way."""

    columns: list[str]
    named: bool = True
    categories: dict[str, list[str]] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    # Each column of the first file, in order, with its role.
    roles: list[list[str]] = field(default_factory=list)
    # Columns that go through an encoder. `columns` has the numbers and categories.
    texts: list[str] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)
    # The column whose rows belong together, and those to use whatever the checks say.
    group: str | None = None
    kept: list[str] = field(default_factory=list)
    decimal: str = "."
    # Each date column's order of day, month and year.
    dates: dict[str, str] = field(default_factory=dict)
    # The rules that merged or renamed the classes of the files.
    label_rules: dict[str, str] = field(default_factory=dict)
    # The labels that mean no label.
    no_label: list[str] = field(default_factory=list)
    # The classes that the user named, each with its description or ''.
    classes: dict[str, str] = field(default_factory=dict)
    # The column, and perhaps the unit of time, whose values are the domains.
    split_by: str | None = None
    # What turned very wide sparse features into the columns.
    reduction: dict[str, Any] | None = field(default=None, compare=False, repr=False)

    def _feature_names(self, column: str) -> list[str]:
        if column in self.categories:
            return [f"{column}={level}" for level in self.categories[column]]
        return [column + part for part in dates.PARTS] if column in self.dates else [column]

    @cached_property
    def titles(self) -> dict[str, str]:
        """Each input as the user knows it. With no header, that is its place in the file."""
        if self.named or len(self.inputs) != sum(role in INPUT_ROLES for _, role in self.roles):
            return {name: name for name in self.inputs}
        own = [[name for name, role in self.roles if role == kind] for kind in INPUT_ROLES]
        return dict(zip(self.inputs, itertools.chain(*own), strict=True))

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each column's features are."""
        widths = [len(self._feature_names(name)) for name in self.columns]
        ends = np.cumsum(widths, dtype=int).tolist()
        return {
            n: slice(end - w, end) for n, w, end in zip(self.columns, widths, ends, strict=True)
        }

    @property
    def inputs(self) -> list[str]:
        return [*self.columns, *self.texts, *self.pictures]

    @property
    def feature_names(self) -> list[str]:
        return [name for column in self.columns for name in self._feature_names(column)]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Domains as they were read, with a note for every guess and repair."""

    domains: tuple[Domain, ...]
    schema: Schema
    findings: tuple[Finding, ...] = ()
    image_shape: tuple[int, ...] | None = None
    is_demo: bool = False
    # The arguments of `load_data` that read it, if it came from files.
    read_with: dict[str, Any] | None = None
    # A study's zip files of thumbnails. Until a study has the dataset, the cache holds them.
    albums: tuple[Path, ...] = ()
    # How many of the last domains were added later, one batch after another.
    added: int = 0
    # The stored dataset whose domains are the first of these.
    base: "Dataset | None" = field(default=None, repr=False)

    @property
    def is_in_order(self) -> bool:
        """Whether each domain came after the one before it."""
        return bool(self.added or self.schema.split_by)

    def thumbnails(self, digests: Sequence[str]) -> list[bytes | None]:
        found: dict[str, bytes | None] = {}
        for path in self.albums:
            with suppress(StudyError), explaining_read(path), ZipFile(path) as album:
                found |= {own: album.read(own) for own in digests if own in album.NameToInfo}
        if lacking := [digest for digest in digests if digest and digest not in found]:
            found |= zip(lacking, pictures.thumbnails(lacking), strict=True)
        return list(map(found.get, digests))

    def describe(self) -> str:
        """Such as '3 domains, 2 classes, 1 text column'."""
        sizes = {"domain": len(self.domains), "class": len(self.classes)}
        sizes |= {"feature": len(self.schema.feature_names), "text column": len(self.schema.texts)}
        sizes["picture"] = len(self.schema.pictures) * sum(map(len, self.domains))
        return ", ".join(counted(size, noun) for noun, size in sizes.items() if size)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(map(str, self.findings))

    @property
    def names(self) -> list[str]:
        return [domain.name for domain in self.domains]

    @cached_property
    def classes(self) -> tuple[str, ...]:
        shown = [domain.classes for domain in self.domains]
        return natural_order([*np.concatenate(shown), *self.schema.classes])

    def domain(self, name: str) -> Domain:
        for spelling in (str, lambda text: str(text).casefold()):
            for domain in self.domains:
                if spelling(domain.name) == spelling(name):
                    return domain
        raise InputError(
            f"There is no domain named '{name}'. Choose from {listed(self.names, 20)}."
        )

    @cached_property
    def digest(self) -> str:
        """A hash of all that is learned from, to recognise data that was loaded before."""
        content = hashlib.sha256(json.dumps([self.names, self.schema.feature_names]).encode())
        if self.schema.group is not None:
            content.update(self.schema.group.encode())
        if self.added:
            content.update(f"{self.added} added".encode())
        if self.schema.classes:
            content.update(json.dumps(self.schema.classes).encode())
        for domain in self.domains:
            content.update(np.ascontiguousarray(domain.features).ravel().data)
            content.update(json.dumps([domain.ids.tolist(), domain.labels.tolist()]).encode())
            content.update(domain.labelled.tobytes() + domain.hidden.tobytes())
            if self.schema.group in domain.columns:
                content.update(
                    json.dumps(as_text(domain.columns[self.schema.group]).tolist()).encode()
                )
            for name, cells in domain.content.items():
                content.update(json.dumps([name, cells.tolist()]).encode())
        return content.hexdigest()[:16]

    @property
    def column_names(self) -> list[str]:
        """The user's own columns, used or not, in the order of the file."""
        used = self.schema.titles.values()
        own = {name for domain in self.domains for name in domain.columns} | {*used}
        return list(dict.fromkeys([*(name for name, _ in self.schema.roles if name in own), *used]))

    def cells(
        self, domain: Domain, positions: np.ndarray | slice, most: int | None = None
    ) -> dict[str, np.ndarray]:
        """The first `most` of those columns by name, for the rows of `domain` at `positions`."""
        schema, cells = self.schema, {}
        inputs = {title: name for name, title in schema.titles.items()}
        for title in self.column_names[:most]:
            if title in domain.columns:
                cells[title] = domain.columns[title][positions]
            elif (name := inputs.get(title)) in schema.spans:
                block = domain.features[positions, schema.spans[name]]
                if name in schema.categories:
                    levels = np.array(schema.categories[name], object)
                    cells[title] = np.where(block.any(axis=1), levels[block.argmax(axis=1)], "")
                else:
                    cells[title] = block[:, 0]
        return cells

    def table(self, domain: Domain, positions: np.ndarray, most: int | None = None) -> pd.DataFrame:
        """The same as a table to show or write."""
        cells = self.cells(domain, positions, most)
        for title in cells.keys() - domain.columns.keys():
            if cells[title].dtype.kind == "f":  # so that 0.1 does not show as 0.10000000149
                cells[title] = cells[title].astype(str).astype(float)
        schema = self.schema
        words = {schema.titles[name] for name in (*schema.categories, *schema.texts)}
        for title in (cells.keys() & domain.numbers.keys()) - words:
            cells[title] = domain.numbers[title][positions]
        return pd.DataFrame(cells, index=range(len(positions)))

    def class_counts(self) -> pd.DataFrame:
        """Labelled rows for each class (rows) and domain (columns)."""
        counts = {d.name: pd.Series(d.labels[d.labelled]).value_counts() for d in self.domains}
        return pd.DataFrame(counts).reindex(list(self.classes)).fillna(0).astype(int)

    def summary(self) -> dict[str, Any]:
        """The facts that `shiftlab inspect --json` prints."""
        counts = self.class_counts()
        return {
            "domains": [
                {
                    "name": domain.name,
                    "rows": len(domain),
                    "labelled": int(domain.labelled.sum()),
                    "truth": int(domain.hidden.sum()),
                    "class_counts": counts[domain.name].tolist(),
                }
                for domain in self.domains
            ],
            "classes": list(self.classes),
            "features": self.domains[0].features.shape[1],
            "texts": self.schema.texts,
            "pictures": self.schema.pictures,
            "findings": [finding.summary() for finding in self.findings],
            "roles": [{"column": name, "role": role} for name, role in self.schema.roles],
            "notes": list(self.notes),
        }
