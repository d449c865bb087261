"""Fitting a schema to the first files: which columns they share, and of what kind each is."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from da_core.readers.columns import first_name
from da_core.readers.names import find_column
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.table import Table, is_text, name_key
from da_core.schema.column import Column, Picture, Text
from da_core.schema.guessing import read_column, without_names
from da_core.schema.schema import INPUT_ROLES, Schema
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note, warning
from da_core.support.text import counted, listed
from da_core.tables.roles import check_not_transposed


@dataclass
class FeatureColumns:
    """A table with its feature columns picked out, and the column of its label, id and domain."""

    table: Table
    columns: list[int]
    roles: dict[str, int] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [self.table.names[column] or f"column {column + 1}" for column in self.columns]

    def match(self, wanted: Sequence[str], by_name: bool, other: str, fix: str) -> list[int | None]:
        """The column that holds each wanted feature; None where the file may leave it out.

        A sparse file leaves out zeros, and Jira repeats a name as often as its fullest row needs.
        """
        origin = self.table.origin
        if not by_name:
            if len(self.columns) != len(wanted):
                raise InputError(
                    f"{origin} has {counted(len(self.columns), 'feature')}, but {other} has "
                    f"{len(wanted):,}. Use the same features everywhere, or drop some (⟦ignore⟧)."
                )
            return list(self.columns)
        found = dict(zip(map(name_key, self.names), self.columns, strict=True))
        absent = [
            name
            for name in wanted
            if name_key(name) not in found and name_key(first_name(name)) not in found
        ]
        if absent and not self.table.absent_is_zero:
            check_not_transposed(self.table, wanted, other)
            raise InputError(
                f"{origin} lacks the column {listed(absent)}, which {other} has. {fix}"
            )
        return [found.get(name_key(name)) for name in wanted]


def _shared_names(
    parts: Sequence[FeatureColumns], names: list[str], notes: list[Finding]
) -> list[str]:
    shared = set.intersection(*({name_key(name) for name in part.names} for part in parts))
    if dropped := {n: None for part in parts for n in part.names if name_key(n) not in shared}:
        text = f"Column {listed(dropped, 20)} is not in every file, and is left out."
        notes.append(note("reading", text))
    return [name for name in names if name_key(name) in shared]


def _unknown_markers(names: Sequence[str], missing: Sequence[str]) -> Iterator[Finding]:
    for name, sign, _ in (marker.partition("=") for marker in missing):
        if sign and re.search(r"\w", name) and find_column(names, name) is None:
            yield warning(
                "column", f"No column to learn from is named '{name}' (given as ⟦missing⟧)."
            )


def _role(column: Column) -> str:
    if isinstance(column, Text | Picture):
        return "text" if isinstance(column, Text) else "picture"
    return "feature"


def infer_schema(
    parts: Sequence[FeatureColumns], options: ReadOptions, notes: list[Finding], first: int = 0
) -> tuple[Schema, list[list[int | None]]]:
    """The schema that all `parts` agree on, and where each of them keeps its inputs.

    The roles are those of the columns of `parts[first]`. Each guess is added to `notes`.
    """
    sparse = all(part.table.absent_is_zero for part in parts)
    by_name = sparse or all(part.table.named for part in parts)
    if all(
        len(part.columns) == 1 and is_text(part.table.columns[part.columns[0]]) for part in parts
    ):
        by_name &= all(part.table.roles is None for part in parts)  # documents name no column
    widest = max(parts, key=lambda part: (part.table.named, len(part.columns)))
    names = widest.names
    if sparse:
        names = sorted({name for part in parts for name in part.names}, key=lambda n: (len(n), n))
    elif not widest.table.named:
        names = [str(position + 1) for position in range(len(names))]
    if options.shared_columns and by_name and not sparse:
        names = _shared_names(parts, names, notes)
    fix = (
        "Add it, leave it out (⟦ignore⟧), or use only the columns that all have (⟦shared_columns⟧)."
    )
    places = [part.match(names, by_name, widest.table.origin, fix) for part in parts]
    orders = [[column for column in place if column is not None] for place in places]
    if by_name and not sparse and any(order != sorted(order) for order in orders):
        notes.append(
            note("reading", "The files order their columns differently; they are matched by name.")
        )

    readings = []
    for position, name in enumerate(names):
        found = [
            (part.table, column)
            for part, place in zip(parts, places, strict=True)
            if (column := place[position]) is not None
        ]
        readings.append(read_column(name, found, options))
    readings = without_names(names, readings)
    notes += [reading.finding for reading in readings if reading.finding]
    used = {position: own.column for position, own in enumerate(readings) if own.column}
    inputs = sorted(used, key=lambda position: INPUT_ROLES.index(_role(used[position])))
    if not inputs:
        raise InputError(
            f"{widest.table.origin} has no column of numbers, text or pictures to learn from. "
            "Check the delimiter (⟦delimiter⟧), or name a column of text (⟦text⟧)."
        )
    if texts := [own.name for own in used.values() if isinstance(own, Text)]:
        notes.append(note("column", f"Column {listed(texts)} is read as text."))
    notes += _unknown_markers(names, options.missing)
    table = parts[first].table
    titles, roles = list(table.names), {place: role for role, place in parts[first].roles.items()}
    roles = dict.fromkeys(table.hinted("draft"), "draft") | roles
    if (group := find_column(titles, options.group or NO_COLUMN)) is not None:
        roles.setdefault(group, "group")
    is_whole = all(places[first][position] is not None for position in inputs)
    for position in inputs:
        if (column := places[first][position]) is not None:
            roles[column] = _role(used[position])
            if widest.table.named:
                titles[column] = names[position]
            elif is_whole:
                used[position] = replace(used[position], title=titles[column])
    schema = Schema(
        [used[position] for position in inputs],
        widest.table.named,
        missing=list(options.missing),
        roles=[[title, roles.get(column, "ignore")] for column, title in enumerate(titles)],
        group=None if group is None else titles[group],
        kept=[titles[c] for name in options.keep if (c := find_column(titles, name)) is not None],
        label_rules=options.map_labels or {},
        no_label=list(options.no_label or ()),
    )
    return schema, [[place[i] for i in inputs] for place in places]
