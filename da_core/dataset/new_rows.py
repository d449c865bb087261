"""Later files, read with the columns of a schema."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from da_core.dataset.domain import Domain
from da_core.dataset.parts import cells_of, with_input
from da_core.readers.dispatch import stream_tables
from da_core.readers.names import ROLE_NAMES, find_column
from da_core.readers.options import NO_COLUMN, ReadOptions, known_options
from da_core.readers.table import Table, as_text, name_key
from da_core.schema.categories import Category
from da_core.schema.fitting import FeatureColumns
from da_core.schema.schema import INPUT_ROLES, Schema
from da_core.schema.sparse import spread_new_rows
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note, warning
from da_core.support.text import counted, listed
from da_core.tables.cells import Cells
from da_core.tables.class_names import read_class_names
from da_core.tables.code_columns import join_columns
from da_core.tables.draft_columns import set_aside
from da_core.tables.opening import is_file, to_tables
from da_core.tables.roles import feature_columns, named_roles

_MOST_NEW_VALUES = 1_000
# Fewer rows can all lack a value by chance.
_LEAST_BLANK_ROWS = 5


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
    features = {name_key(name) for name in schema.titles if schema.named and table.named}
    inputs = [
        name
        for place, name in enumerate(table.names)
        if name_key(name) in features and place not in table.pictures
    ]
    # A feature called 'y' or 'site' must not pass for the label or the domain.
    unused = [name for name, role in schema.roles if role == "ignore" and table.named and name]
    ignored = [*options.ignore, *inputs, *filter(table.names.__contains__, unused)]
    found = named_roles(table, [table], replace(options, ignore=ignored))
    roles = {role: place for role, place in found.items() if table.names[place] not in inputs}
    return roles, feature_columns(table, roles, options)


def _in_file_order(schema: Schema) -> list[str]:
    if len(schema.inputs) == len(schema.columns):
        return schema.columns
    order = [name for name, _ in schema.roles]
    return sorted(schema.titles, key=order.index if schema.named else int)


def places_of(
    table: Table, schema: Schema, options: ReadOptions
) -> tuple[dict[str, int], list[int | None]]:
    """The table's roles, and the column of each of the schema's inputs."""
    unseen = [name for name, role in schema.roles if role == "draft"]
    set_aside([table], [*unseen, *(name for own in schema.drafts for name in own.columns)])
    roles, columns = _new_columns(table, schema, options)
    is_numbered = all(name.isdecimal() for name in schema.columns)
    by_name = (table.named and schema.named) or (table.absent_is_zero and is_numbered)
    if len(schema.inputs) == len(columns) == 1 and not schema.columns:
        by_name = False  # the one text or picture, whatever it is called
    wanted = list(schema.titles) if by_name else _in_file_order(schema)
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
    return roles, [found[name] for name in schema.titles]


def _tables(data: Any, options: ReadOptions, notes: list[Finding]) -> Iterator[tuple[Table, bool]]:
    """Each table or part of one, and whether there are several tables."""
    files = list(data) if isinstance(data, list | tuple) else [data]
    if files and all(map(is_file, files)):
        yield from stream_tables(files, options, notes)
    else:
        tables = to_tables(data, options, notes)
        yield from ((table, len({own.origin for own in tables}) > 1) for table in tables)


def _fixed_options(schema: Schema, settings: ReadOptions) -> dict[str, bool]:
    """For each option that a later file cannot change, whether `settings` would change it."""
    names = [name for name, _ in schema.roles] or list(schema.titles.values())

    def strays(given: Sequence[str | int], own: Sequence[str]) -> bool:
        allowed = {find_column(names, schema.titles.get(name, name)) for name in own}
        return any(find_column(names, name) not in allowed for name in given)

    group = [] if settings.group in (None, NO_COLUMN) else [str(settings.group)]
    return {
        "group": strays(group, [schema.group] if schema.group else []),
        "text": strays(settings.text, schema.texts),
        "categorical": strays(settings.categorical, list(schema.categories)),
        "keep": strays(settings.keep, list(schema.titles)),
        "split_by": settings.split_by not in (None, schema.split_by),
        "classes": read_class_names(settings.classes) not in ({}, schema.classes),
        "map_labels": settings.map_labels not in (None, schema.label_rules),
        "codes": settings.codes
        not in (None, schema.codes.separator if schema.codes else NO_COLUMN),
        "merge": bool(settings.merge),
        "draft": not {*settings.draft}
        <= {n for own in schema.drafts for n in (str(own), own.column)},
    }


def later_options(
    schema: Schema, options: dict[str, Any], applied: Sequence[str] = ()
) -> ReadOptions:
    """What reads a later file's columns as the first files' were, under the user's `options`.

    One that would have no effect is refused, unless the caller has `applied` it.
    """
    settings = ReadOptions(**known_options(ReadOptions, options))
    for name, is_changed in _fixed_options(schema, settings).items():
        if is_changed and name not in applied:
            raise InputError(
                f"⟦{name}⟧ is settled when the first files are read, and cannot differ for later "
                "rows. Leave it out, or change it in the study and train again."
            )
    if schema.codes is not None and schema.codes.columns[1:]:
        settings = replace(settings, label=None)  # the schema joins those columns
    # As text, so that the code 01 stays that in a file where it is the only one.
    kinds = [schema.titles[name] for name in (*schema.categories, *schema.dates, *schema.texts)]
    kinds += [own.column for own in schema.drafts]
    return replace(settings, categorical=kinds, keep=list(schema.titles.values()))


def later_cells(
    table: Table,
    found: tuple[dict[str, int], list[int | None]],
    schema: Schema,
    labels: np.ndarray,
    options: ReadOptions,
) -> Cells:
    """`found` is what `places_of` returned."""
    cells = cells_of(table, found[0], schema, found[1], labels)
    return replace(cells, missing=options.missing, date_order=options.date_order)


class Gaps:
    """The cells of later files that are blank, or hold a category that the schema lacks."""

    def __init__(self, schema: Schema, fate_of_new_values: str) -> None:
        self._schema, self._fate = schema, fate_of_new_values
        self._rows = Counter[str]()
        self._blanks: dict[str, np.ndarray] = {}
        self._new_values = defaultdict[tuple[str, str], set[str]](set)

    def add(self, rows: Domain) -> None:
        schema, origin = self._schema, rows.cells.files[0][0]
        for column in (own for own in schema.inputs if isinstance(own, Category)):
            if len(known := self._new_values[origin, column.title]) < _MOST_NEW_VALUES:
                known.update(column.new_values(rows.cells, schema.markers(column, rows.cells)))
        self._rows[origin] += len(rows)
        self._blanks[origin] = self._blanks.get(origin, 0) + schema.blank_counts(rows.features)

    def findings(self) -> Iterator[Finding]:
        for (origin, name), values in self._new_values.items():
            if values:
                text = f"column '{name}' has the new value {listed(sorted(values))}, {self._fate}."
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
) -> Iterator[Domain]:
    """Rows to predict, a part at a time, named after their file if there are several files.

    Their labels are as they were written. `notes` is whole once the last part has been taken.
    """
    settings = later_options(schema, options)
    gaps, count = Gaps(schema, "read as blank"), 0
    for table, are_several in _tables(data, settings, notes):
        spread_new_rows(table, schema)
        join_columns(table, schema.codes)
        if not table.rows_before:  # a later part has the columns of the first
            found = places_of(table, schema, settings)
        labels = np.full(len(table), "", object)
        if "label" in found[0]:
            labels = as_text(table.columns[found[0]["label"]])
        cells = with_input(later_cells(table, found, schema, labels, settings), schema)
        notes += [finding for finding in table.notes if finding not in notes]
        if len(cells):
            count += 1
            gaps.add(rows := Domain.of(table.origin if are_several else "", cells, schema))
            yield rows
    if not count:
        raise InputError(f"No picture can be used. {notes[0].text if notes else ''}".strip())
    notes += gaps.findings()
