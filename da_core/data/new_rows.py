"""Rows to predict, read into the features of an existing dataset."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from da_core.data.assemble import row_ids
from da_core.data.dataset import INPUT_ROLES, Schema
from da_core.data.features import (
    FeatureColumns,
    blank_counts,
    build_matrix,
    content_of,
    has_input,
    level_places,
)
from da_core.data.loading import is_file, to_tables
from da_core.data.roles import feature_columns, named_roles
from da_core.data.sparse import spread_new_rows
from da_core.readers.dispatch import stream_tables
from da_core.readers.names import ROLE_NAMES
from da_core.readers.options import ReadOptions, known_options
from da_core.readers.table import Table, as_text, folded, name_key
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note, warning
from da_core.support.text import counted, listed

_MOST_NEW_VALUES = 1_000
# Fewer rows can all lack a value by chance.
_LEAST_BLANK_ROWS = 5


@dataclass(frozen=True)
class NewRows:
    ids: np.ndarray
    features: np.ndarray
    content: dict[str, np.ndarray]
    # The file that they came from, if there are several.
    file: str | None = None
    # As they were written, if the file has any; '' for a row that has none.
    labels: np.ndarray | None = None


def _new_columns(
    table: Table, schema: Schema, options: ReadOptions
) -> tuple[dict[str, int], list[int]]:
    stored = [role for _, role in schema.roles]
    if table.roles is None and not table.named and len(table.names) == len(stored):
        roles = {role: column for column, role in enumerate(stored) if role in ROLE_NAMES}
        return roles, [column for column, role in enumerate(stored) if role in INPUT_ROLES]
    if table.roles is None and not table.named and len(table.names) == len(schema.inputs):
        return {}, list(range(len(table.names)))
    for name, role in schema.roles if table.named else ():
        is_open = role in ROLE_NAMES and getattr(options, role) is None
        if is_open and name and name_key(name) in map(name_key, table.names):
            options = replace(options, **{role: name})  # type: ignore[arg-type]
    features = {name_key(name) for name in schema.inputs if schema.named and table.named}
    roles = {
        role: column
        for role, column in named_roles(table, [table], options).items()
        if name_key(table.names[column]) not in features or column in table.pictures
    }
    return roles, feature_columns(table, roles, options)


def _in_file_order(schema: Schema) -> list[str]:
    if schema.inputs == schema.columns:
        return schema.columns
    order = [name for name, _ in schema.roles]
    return sorted(schema.inputs, key=order.index if schema.named else int)


def places_of(
    table: Table, schema: Schema, options: ReadOptions
) -> tuple[dict[str, int], list[int | None]]:
    """The table's roles, and the column of each of the schema's inputs."""
    roles, columns = _new_columns(table, schema, options)
    is_numbered = all(name.isdecimal() for name in schema.columns)
    by_name = (table.named and schema.named) or (table.absent_is_zero and is_numbered)
    if len(schema.inputs) == len(columns) == 1 and not schema.columns:
        by_name = False  # the one text or picture, whatever it is called
    wanted = schema.inputs if by_name else _in_file_order(schema)
    found = dict(
        zip(
            wanted,
            FeatureColumns(table, columns).match(wanted, by_name, "the study", "Add it."),
            strict=True,
        )
    )
    known = {name_key(name) for name, _ in schema.roles}
    spare = [table.names[column] for column in sorted(set(columns) - set(found.values()))]
    if unused := [name for name in spare if name_key(name) not in known]:
        table.note(f"column {listed(unused)} was not trained on, and is left out.")
    return roles, [found[name] for name in schema.inputs]


def _tables(data: Any, options: ReadOptions, notes: list[Finding]) -> Iterator[tuple[Table, bool]]:
    """Each table or part of one, and whether there are several tables."""
    files = list(data) if isinstance(data, list | tuple) else [data]
    if files and all(map(is_file, files)):
        yield from stream_tables(files, options, notes)
    else:
        tables = to_tables(data, options, notes)
        yield from ((table, len({own.origin for own in tables}) > 1) for table in tables)


def with_stored_kinds(schema: Schema, options: dict[str, Any]) -> tuple[Schema, ReadOptions]:
    """What reads a new file's columns as the first files' were, under the user's `options`."""
    settings = ReadOptions(**known_options(ReadOptions, options))
    # As text, so that the code 01 stays that in a file where it is the only one.
    kinds = [schema.titles[name] for name in (*schema.categories, *schema.dates, *schema.texts)]
    settings = replace(settings, categorical=[*settings.categorical, *kinds])
    settings = replace(settings, keep=[*settings.keep, *schema.titles.values()])
    return replace(schema, missing=[*schema.missing, *settings.missing]), settings


class Gaps:
    """The cells of new files that are blank, or hold a category that was not trained on."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._rows = Counter[str]()
        self._blanks: dict[str, np.ndarray] = {}
        self._new_values = defaultdict[tuple[str, str], set[str]](set)

    def add(self, table: Table, places: Sequence[int | None], features: np.ndarray) -> None:
        schema, origin = self._schema, table.origin
        for name, column in zip(schema.columns, places, strict=False):
            is_wanted = column is not None and name in schema.categories
            if is_wanted and len(known := self._new_values[origin, name]) < _MOST_NEW_VALUES:
                cells = sorted(set(as_text(table.columns[column or 0])) - {""})
                found = level_places(cells, schema.categories[name])
                known |= {*map(folded, np.array(cells, str)[found < 0])}
        self._rows[origin] += len(features)
        self._blanks[origin] = self._blanks.get(origin, 0) + blank_counts(schema, features)

    def findings(self) -> Iterator[Finding]:
        for (origin, name), values in self._new_values.items():
            if values:
                text = f"column '{name}' has the new value {listed(sorted(values))}, read as blank."
                yield note("reading", f"{origin}: {text}")
        titles = np.array([self._schema.titles[name] for name in self._schema.columns], object)
        for origin, counts in self._blanks.items():
            is_empty = (counts == self._rows[origin]) & (counts >= _LEAST_BLANK_ROWS)
            if is_empty.any():
                yield warning(
                    "blank-column",
                    f"{origin}: column {listed(titles[is_empty])} is blank in every row, so the "
                    "predictions do without it. Check how the file was made.",
                )
            if others := int(counts[~is_empty].sum()):
                yield note("reading", f"{origin}: {counted(others, 'missing value')} imputed.")


def stream_new_rows(
    data: Any, schema: Schema, notes: list[Finding], **options: Any
) -> Iterator[NewRows]:
    """A part at a time. `notes` is whole once the last part has been taken."""
    schema, settings = with_stored_kinds(schema, options)
    gaps, count = Gaps(schema), 0
    for table, are_several in _tables(data, settings, notes):
        spread_new_rows(table, schema)
        if not table.rows_before:  # a later part has the columns of the first
            roles, places = places_of(table, schema, settings)
        features, content = build_matrix(table, places, schema), content_of(table, places, schema)
        gaps.add(table, places, features)
        notes += [finding for finding in table.notes if finding not in notes]
        if (usable := has_input(content, schema, len(table))).any():
            count += 1
            yield NewRows(
                row_ids(table, roles).astype(str)[usable],
                features[usable],
                {name: cells[usable] for name, cells in content.items()},
                table.origin if are_several else None,
                as_text(table.columns[roles["label"]])[usable] if "label" in roles else None,
            )
    if not count:
        raise InputError(f"No picture can be used. {notes[0].text if notes else ''}".strip())
    notes += gaps.findings()
