"""One version of a study's data: domains whose features one schema made."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd

from da_core.dataset.domain import Domain
from da_core.dataset.emptiness import empty_rows, rests_on_content
from da_core.readers import pictures
from da_core.readers.table import is_text
from da_core.schema.schema import Schema
from da_core.support.codes import all_codes, membership
from da_core.support.errors import InputError, StudyError
from da_core.support.findings import Finding
from da_core.support.storage import content_key, explaining_read
from da_core.support.text import counted, listed, natural_order

# Or a blank. A leading zero, or more digits than a float holds, makes a code.
_PLAIN_NUMBER = re.compile(r"(-?(0|[1-9]\d{0,14})(\.\d+([eE][-+]?\d\d?)?)?)?")


def _shown(cells: np.ndarray, is_words: bool) -> Any:
    """Numbers as numbers, with the digits that they came with. Some were read as text."""
    if is_text(cells):
        if is_words or not any(cells) or not all(map(_PLAIN_NUMBER.fullmatch, cells)):
            return cells
        cells = np.where(cells == "", "nan", cells).astype(float)
    if cells.dtype == np.float32:  # so that 0.1 does not show as 0.10000000149
        cells = cells.astype(str).astype(float)
    filled = cells[~np.isnan(cells)] if cells.dtype.kind == "f" else None
    if filled is not None and ((filled == filled.round()) & (np.abs(filled) <= 2**53)).all():
        return pd.array(cells, "Int64")
    return cells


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
    # Each class's permanent id, by name, once a study has the dataset.
    class_ids: Mapping[str, str] = field(default_factory=dict)
    # Whether the target's labelled rows were picked at random. A study keeps that in its log.
    random_labels: bool = False
    # The `path_keys` of the files that it was read from, which no output may replace.
    inputs: Sequence[str] = ()
    # The keys that ShiftLab left out unasked. Of the ignored columns, a report shows only these.
    open_keys: Sequence[str] = ()

    def under(self, schema: Schema) -> "Dataset":
        """The same rows, with the features of another schema."""
        return replace(self, domains=tuple(d.under(schema) for d in self.domains), schema=schema)

    def with_batches(self, batches: Sequence[Domain]) -> "Dataset":
        """With these domains after its own. The schema is fitted to them too."""
        domains, added = (*self.domains, *batches), self.added + len(batches)
        grown = replace(self, domains=domains, added=added, is_demo=False, read_with=None)
        schema = self.schema.fit([domain.cells for domain in domains])
        return grown if schema == self.schema else grown.under(schema)

    @property
    def is_in_order(self) -> bool:
        """Whether each domain came after the one before it."""
        return bool(self.added or self.schema.split_by)

    @cached_property
    def rests_on_content(self) -> bool:
        """Whether a row without its text or picture has nothing to go on."""
        return rests_on_content(self.domains, self.schema)

    def empty_rows(self, domain: Domain) -> np.ndarray:
        """A mask of the rows that give a model nothing to go on."""
        return empty_rows(domain, self.schema, lambda: self.rests_on_content)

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
        sizes = {
            "domain": len(self.domains),
            "code" if self.schema.codes else "class": len(self.tallied),
        }
        sizes |= {"feature": len(self.schema.feature_names), "text column": len(self.schema.texts)}
        sizes["picture"] = len(self.schema.pictures) * sum(map(len, self.domains))
        sizes["draft"] = len(self.schema.drafts)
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

    @cached_property
    def tallied(self) -> tuple[str, ...]:
        """The codes, where a row can have several; or else the classes."""
        return self.classes if self.schema.codes is None else all_codes(self.classes)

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
        """Equal for data that was loaded before, and is read alike."""
        domains = [[own.name, own.cells.digest, own.renamed] for own in self.domains]
        return content_key([domains, self.schema.stored() | {"reduction": None}, self.added])

    @cached_property
    def column_names(self) -> list[str]:
        """The user's own columns, used or not, in the order of the file."""
        used = self.schema.titles.values()
        own = {name for domain in self.domains for name in domain.cells.columns} | {*used}
        # A model's suggestion must never stand beside a question.
        shown = [name for name, role in self.schema.roles if name in own and role != "draft"]
        return list(dict.fromkeys([*shown, *used]))

    @property
    def draft_columns(self) -> list[str]:
        """Those that hold a draft, or would give one away. No question shows them."""
        own = {name for domain in self.domains for name in domain.cells.columns}
        unseen = [name for name, role in self.schema.roles if role == "draft" and name in own]
        return list(
            dict.fromkeys([*unseen, *(n for own in self.schema.drafts for n in own.columns)])
        )

    @property
    def private_columns(self) -> list[str]:
        """Those that a report leaves out: all that are not learned from, and pictures' paths."""
        schema = self.schema
        shown = {schema.titles[name] for name in (*schema.columns, *schema.texts)}
        return [name for name in self.column_names if name not in {*shown, *self.open_keys}]

    def table(
        self, domain: Domain, positions: np.ndarray, most: int | None = None, drafts: bool = False
    ) -> pd.DataFrame:
        """The user's cells at `positions` of `domain`: all, or the first `most` and the keys."""
        schema, columns = self.schema, domain.cells.columns
        names = [*self.column_names[:most], *domain.cells.keys, *self.draft_columns * drafts]
        words = {schema.titles[name] for name in (*schema.categories, *schema.texts)}
        cells = {
            name: _shown(columns[name][positions], name in words or name in domain.cells.keys)
            for name in dict.fromkeys(names)
            if name in columns
        }
        return pd.DataFrame(cells, index=range(len(positions)))

    def class_counts(self) -> pd.DataFrame:
        """Labelled rows for each class or code (rows) and domain (columns)."""
        counts = {}
        for domain in self.domains:
            own = pd.Series(domain.labels[domain.labelled]).value_counts()
            has = membership(own.index.to_numpy(), self.tallied, self.schema.codes is not None)
            counts[domain.name] = own.to_numpy() @ has
        return pd.DataFrame(counts, list(self.tallied))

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
            "classes": list(self.tallied),
            "features": self.domains[0].features.shape[1],
            "texts": self.schema.texts,
            "pictures": self.schema.pictures,
            "findings": [finding.summary() for finding in self.findings],
            "roles": [{"column": name, "role": role} for name, role in self.schema.roles],
            "notes": list(self.notes),
        }
