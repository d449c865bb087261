"""What the reading layer hands over: domains that share one list of features."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd

from da_core.errors import InputError, StudyError
from da_core.findings import Finding
from da_core.readers import pictures
from da_core.readers.table import name_key
from da_core.storage import explaining_read
from da_core.text import counted, listed, natural_order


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

    def __len__(self) -> int:
        return len(self.features)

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

    @property
    def inputs(self) -> list[str]:
        return [*self.columns, *self.texts, *self.pictures]

    @property
    def feature_names(self) -> list[str]:
        names = []
        for column in self.columns:
            levels = self.categories.get(column)
            names += [column] if levels is None else [f"{column}={level}" for level in levels]
        return names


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
    # A study's zip file of thumbnails. Until a study has the dataset, the cache holds them.
    album: Path | None = None

    def thumbnails(self, digests: Sequence[str]) -> list[bytes | None]:
        if self.album is not None:
            with suppress(StudyError), explaining_read(self.album), ZipFile(self.album) as album:
                return [album.read(digest) if digest else None for digest in digests]
        return pictures.thumbnails(digests)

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
        shown = [np.unique(domain.labels[domain.labelled]) for domain in self.domains]
        return natural_order(np.concatenate(shown))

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
        for domain in self.domains:
            content.update(np.ascontiguousarray(domain.features).ravel().data)
            content.update(json.dumps([domain.ids.tolist(), domain.labels.tolist()]).encode())
            content.update(domain.labelled.tobytes() + domain.hidden.tobytes())
            for name, cells in domain.content.items():
                content.update(json.dumps([name, cells.tolist()]).encode())
        return content.hexdigest()[:16]

    def table(self, domain: Domain, positions: np.ndarray, most: int | None = None) -> pd.DataFrame:
        """The first `most` of the user's own columns, for some rows of a domain."""
        places = {name: place for place, name in enumerate(self.schema.feature_names)}
        own = {name_key(name) for name in domain.columns}
        is_whole = len(own) >= len(self.schema.inputs)
        names = [*domain.columns, *(n for n in places if not is_whole and self._is_lost(n, own))]
        return pd.DataFrame(
            {
                name: domain.columns[name][positions]
                if name in domain.columns
                # Through text, so that 0.1 does not show as 0.10000000149.
                else domain.features[positions, places[name]].astype(str).astype(float)
                for name in names[:most]
            },
            index=range(len(positions)),
        )

    def _is_lost(self, feature: str, own: set[str]) -> bool:
        """Whether no kept column holds what this feature says."""
        return not {name_key(feature), name_key(feature.partition("=")[0])} & own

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
