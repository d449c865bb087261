"""Rows to predict, read into the features of an existing dataset."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from da_core.data.assemble import row_ids
from da_core.data.dataset import INPUT_ROLES, Schema
from da_core.data.features import FeatureColumns, build_matrix, content_of, has_input, level_places
from da_core.data.loading import is_file, to_tables
from da_core.data.roles import feature_columns, named_roles
from da_core.data.sparse import spread_new_rows
from da_core.readers.dispatch import stream_tables
from da_core.readers.options import ReadOptions, known_options
from da_core.readers.table import Table, as_text, folded, name_key
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note
from da_core.support.text import counted, listed

_MOST_NEW_VALUES = 1_000


@dataclass(frozen=True)
class NewRows:
    ids: np.ndarray
    features: np.ndarray
    content: dict[str, np.ndarray]
    # The file that they came from, if there are several.
    file: str | None


def _new_columns(
    table: Table, schema: Schema, options: ReadOptions
) -> tuple[dict[str, int], list[int]]:
    stored = [role for _, role in schema.roles]
    if table.roles is None and not table.named and len(table.names) == len(stored):
        roles = {role: column for column, role in enumerate(stored) if role == "id"}
        return roles, [column for column, role in enumerate(stored) if role in INPUT_ROLES]
    if table.roles is None and not table.named and len(table.names) == len(schema.inputs):
        return {}, list(range(len(table.names)))
    if options.id is None and table.named and "id" in stored:
        name = schema.roles[stored.index("id")][0]
        if name and name_key(name) in map(name_key, table.names):
            options = replace(options, id=name)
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


def _places(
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


def stream_new_rows(
    data: Any, schema: Schema, notes: list[Finding], **options: Any
) -> Iterator[NewRows]:
    """A part at a time. `notes` is whole once the last part has been taken."""
    settings = ReadOptions(**known_options(ReadOptions, options))
    # As text, so that the code 01 stays that in a file where it is the only one.
    kinds = [schema.titles[name] for name in (*schema.categories, *schema.dates, *schema.texts)]
    settings = replace(settings, categorical=[*settings.categorical, *kinds])
    settings = replace(settings, keep=[*settings.keep, *schema.titles.values()])
    schema = replace(schema, missing=[*schema.missing, *settings.missing])
    gaps, new_values, count = Counter[str](), defaultdict[tuple[str, str], set[str]](set), 0
    for table, are_several in _tables(data, settings, notes):
        spread_new_rows(table, schema)
        if not table.rows_before:  # a later part has the columns of the first
            roles, places = _places(table, schema, settings)
        for name, column in zip(schema.columns, places, strict=False):
            if (
                column is not None
                and name in schema.categories
                and len(new_values[table.origin, name]) < _MOST_NEW_VALUES
            ):
                cells = sorted(set(as_text(table.columns[column])) - {""})
                found = level_places(cells, schema.categories[name])
                new_values[table.origin, name] |= {*map(folded, np.array(cells, str)[found < 0])}
        features, content = build_matrix(table, places, schema), content_of(table, places, schema)
        gaps[table.origin] += int(np.isnan(features).sum())
        notes += [finding for finding in table.notes if finding not in notes]
        if (usable := has_input(content, schema, len(table))).any():
            count += 1
            content = {name: cells[usable] for name, cells in content.items()}
            ids = row_ids(table, roles).astype(str)
            yield NewRows(
                ids[usable], features[usable], content, table.origin if are_several else None
            )
    if not count:
        raise InputError(f"No picture can be used. {notes[0].text if notes else ''}".strip())
    texts = [
        f"{origin}: column '{name}' has the new value {listed(sorted(values))}, read as blank."
        for (origin, name), values in new_values.items()
        if values
    ]
    texts += [
        f"{origin}: {counted(own, 'missing value')} imputed." for origin, own in gaps.items() if own
    ]
    notes += [note("reading", text) for text in texts]
