"""The one way from cells to features, for loading, `add`, `revise` and `predict`."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from da_core.readers import limits
from da_core.readers.numbers import markers_for
from da_core.schema.categories import Category
from da_core.schema.column import Column, Picture, Text
from da_core.schema.dates import Date
from da_core.schema.numbers import Number
from da_core.support.codes import codes_of, set_of
from da_core.support.errors import InputError
from da_core.tables.cells import Cells
from da_core.tables.code_columns import CodeShape, read_sets
from da_core.tables.draft_columns import Draft
from da_core.tables.labels import file_labels, renamed

INPUT_ROLES = ("feature", "text", "picture")
_BLOCK = 32


@dataclass(frozen=True)
class Schema:
    """The columns that are learned from, and what else it takes to read a later file alike."""

    # Those that give features, then texts, then pictures.
    inputs: Sequence[Column]
    named: bool = True
    missing: list[str] = field(default_factory=list)
    # Each column of the first file, in order, with its role.
    roles: list[list[str]] = field(default_factory=list)
    # The column whose rows belong together, and those to use whatever the checks say.
    group: str | None = None
    kept: list[str] = field(default_factory=list)
    # The rules that merged or renamed the classes of the files.
    label_rules: dict[str, str] = field(default_factory=dict)
    # The labels that mean no label.
    no_label: list[str] = field(default_factory=list)
    # The classes that the user named, each with its description or ''.
    classes: dict[str, str] = field(default_factory=dict)
    # The column, and perhaps the unit of time, whose values are the domains.
    split_by: str | None = None
    drafts: Sequence[Draft] = ()
    # Where a row can have several codes, how the first files held them.
    codes: CodeShape | None = None
    # What turned very wide sparse features into the columns.
    reduction: dict[str, Any] | None = field(default=None, compare=False, repr=False)

    @cached_property
    def columns(self) -> list[str]:
        """The names of the inputs that give features."""
        return [own.name for own in self.inputs if not isinstance(own, Text | Picture)]

    @cached_property
    def categories(self) -> dict[str, list[str]]:
        return {own.name: own.levels for own in self.inputs if isinstance(own, Category)}

    @cached_property
    def dates(self) -> dict[str, str]:
        return {own.name: own.order for own in self.inputs if isinstance(own, Date)}

    @cached_property
    def texts(self) -> list[str]:
        return [own.name for own in self.inputs if isinstance(own, Text)]

    @cached_property
    def pictures(self) -> list[str]:
        return [own.name for own in self.inputs if isinstance(own, Picture)]

    @cached_property
    def titles(self) -> dict[str, str]:
        return {own.name: own.title for own in self.inputs}

    @cached_property
    def feature_names(self) -> list[str]:
        return [name for own in self.inputs for name in own.feature_names]

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each of `columns` has its features."""
        ends = itertools.accumulate((len(own.feature_names) for own in self.inputs), initial=0)
        spans = itertools.starmap(slice, itertools.pairwise(ends))
        return dict(zip(self.columns, spans, strict=False))

    def read_labels(self, labels: Iterable[str], classes: Sequence[str]) -> np.ndarray:
        """Those of a later file, under the rules and spellings of the first."""
        if self.codes is None:
            return file_labels(labels, classes, self.label_rules)
        # A code that has its new name already keeps it, whatever the rule * says.
        rules = {code: code for code in self.label_rules.values()} | self.label_rules
        return read_sets(labels, self.codes, classes, rules)

    def renamed(self, label: str, rules: Mapping[str, str]) -> str:
        """A class under `rules`. Of a set, each code is renamed."""
        if self.codes is not None and label:
            return set_of(renamed(code, rules) for code in codes_of(label))
        return renamed(label, rules)

    def markers(self, column: Column, cells: Cells) -> list[str]:
        """What stands for a missing value there."""
        return markers_for(column.name, [*self.missing, *cells.missing])

    def fit(self, tables: Sequence[Cells]) -> "Schema":
        """Each column keeps its kind, and learns from all of these rows."""
        missing = [*self.missing, *(marker for cells in tables for marker in cells.missing)]
        fitted = [own.fit(tables, markers_for(own.name, missing)) for own in self.inputs]
        return replace(self, inputs=fitted)

    def transform(self, cells: Cells) -> np.ndarray:
        """The features as float32, NaN where a value is missing."""
        width = len(self.feature_names)
        limits.check_shape(cells.files[0][0] if cells.files else "The data", len(cells), width)
        matrix = np.empty((len(cells), width), np.float32)
        # Columns are turned into rows a block at a time, which is several times faster.
        block = np.empty((_BLOCK, len(cells)), np.float32)
        features = (
            (column, values)
            for column in self.inputs
            for values in column.transform(cells, self.markers(column, cells))
        )
        for position, (column, values) in enumerate(features):
            slot = position % _BLOCK
            with np.errstate(over="ignore"):
                block[slot] = values
            if (infinite := np.isinf(block[slot])).any():
                raise InputError(
                    f"{cells.place(int(infinite.argmax()), column.title)}: the value is infinite "
                    "or beyond 3e38. Correct it, or make it blank."
                )
            if slot == _BLOCK - 1 or position == width - 1:
                matrix[:, position - slot : position + 1] = block[: slot + 1].T
        return matrix

    def content(self, cells: Cells) -> dict[str, np.ndarray]:
        """The texts and the pictures' digests, by column."""
        found = {own.name: own.content(cells) for own in self.inputs[len(self.columns) :]}
        return {name: own for name, own in found.items() if own is not None}

    def blank_counts(self, features: np.ndarray) -> np.ndarray:
        """For each of `columns`, its blank cells. A date is several features of one cell."""
        gaps = np.isnan(features).sum(axis=0)
        return np.array([gaps[span].max(initial=0) for span in self.spans.values()], int)

    def stored(self) -> dict[str, Any]:
        """As studies and model files hold it."""
        plain = [own.name for own in fields(self) if own.name not in ("inputs", "drafts", "codes")]
        kinds = "columns", "categories", "dates", "texts", "pictures", "titles"
        stored = {name: getattr(self, name) for name in (*kinds, *plain)}
        units = {own.name: own.unit for own in self.inputs if isinstance(own, Number) and own.unit}
        optional = {
            "units": units,
            "drafts": list(map(list, self.drafts)),
            "codes": list(self.codes or ()),
        }
        return stored | {name: own for name, own in optional.items() if own}

    @classmethod
    def read(cls, stored: Mapping[str, Any]) -> "Schema":
        plain = {own.name: stored[own.name] for own in fields(cls) if own.name in stored}
        plain["drafts"] = tuple(Draft(*own) for own in stored.get("drafts", ()))
        plain["codes"] = CodeShape(*stored["codes"]) if "codes" in stored else None
        kinds = {name: stored.get(name, {}) for name in ("categories", "dates")}
        texts, pictures = stored.get("texts", []), stored.get("pictures", [])
        names, roles = [*stored["columns"], *texts, *pictures], stored.get("roles", [])
        titles = [title for kind in INPUT_ROLES for title, role in roles if role == kind]
        if "titles" in stored:
            titles = [stored["titles"][name] for name in names]
        elif stored["named"] or len(titles) != len(names):
            titles = names

        def column(name: str, title: str) -> Column:
            if name in kinds["categories"]:
                return Category(name, title, kinds["categories"][name])
            if name in kinds["dates"]:
                return Date(name, title, kinds["dates"][name])
            if name in texts or name in pictures:
                return (Text if name in texts else Picture)(name, title)
            return Number(name, title, stored.get("units", {}).get(name, ""))

        return cls(list(map(column, names, titles)), **plain)
