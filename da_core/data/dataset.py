"""What the reading layer hands over: domains that share one list of features."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from da_core.errors import InputError
from da_core.text import listed


def sort_classes(names: Iterable[str]) -> tuple[str, ...]:
    """Numbers by value, then the other names alphabetically, with 'c2' before 'c10'."""

    def order(name: str) -> tuple[int, float, str, str]:
        if re.fullmatch(r"[+-]?\d+(\.\d+)?", name):
            return 0, float(name), "", name
        return 1, 0.0, re.sub(r"\d+", lambda run: run[0].zfill(20), name.casefold()), name

    return tuple(sorted({str(name) for name in names}, key=order))


@dataclass(frozen=True, eq=False)
class Domain:
    """One data set. `labels` counts where `labelled` is set; where `hidden` is, it is truth."""

    name: str
    features: np.ndarray
    ids: np.ndarray
    labels: np.ndarray
    labelled: np.ndarray
    hidden: np.ndarray

    def __len__(self) -> int:
        return len(self.features)


@dataclass(frozen=True)
class Schema:
    """How a file's columns become features, so that later files are read the same way."""

    columns: list[str]
    named: bool = True
    categories: dict[str, list[str]] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    # Each column of the first file, in order, with its role.
    roles: list[list[str]] = field(default_factory=list)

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
    notes: tuple[str, ...] = ()
    image_shape: tuple[int, ...] | None = None
    is_demo: bool = False
    # The arguments of `load_data` that read it, if it came from files.
    read_with: dict[str, Any] | None = None

    @property
    def names(self) -> list[str]:
        return [domain.name for domain in self.domains]

    @cached_property
    def classes(self) -> tuple[str, ...]:
        shown = [np.unique(domain.labels[domain.labelled]) for domain in self.domains]
        return sort_classes(np.concatenate(shown))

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
        """A hash of every cell, so that a file with one correction counts as new data."""
        content = hashlib.sha256(json.dumps([self.names, asdict(self.schema)]).encode())
        for domain in self.domains:
            content.update(np.ascontiguousarray(domain.features).data)
            content.update(json.dumps([domain.ids.tolist(), domain.labels.tolist()]).encode())
            content.update(domain.labelled.tobytes() + domain.hidden.tobytes())
        return content.hexdigest()[:16]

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
            "roles": [{"column": name, "role": role} for name, role in self.schema.roles],
            "notes": list(self.notes),
        }
