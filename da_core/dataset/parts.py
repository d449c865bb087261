"""From the rows of tables to domains: a table may hold several, and several may hold one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from da_core.dataset.domain import Domain
from da_core.readers import limits
from da_core.readers.options import ReadOptions
from da_core.readers.table import Table, as_text, name_key
from da_core.schema.column import Picture
from da_core.schema.numbers import Number
from da_core.schema.schema import Schema
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note
from da_core.support.text import listed
from da_core.tables import labels as label_rules
from da_core.tables.cells import Cells, joined
from da_core.tables.opening import row_ids

_PART_SUFFIX = re.compile(r"(?<=.)[ _.-]+(train(ing)?|test|(un)?labell?ed)$", re.I)


@dataclass
class Part:
    """The rows that one table gives to one domain."""

    domain: str
    table: Table
    cells: Cells
    has_own_ids: bool

    @property
    def shows_labels(self) -> bool:
        return not self.table.labels_are_truth and bool((self.cells.labels != "").any())


def cells_of(
    table: Table,
    roles: dict[str, int],
    schema: Schema,
    places: Sequence[int | None],
    labels: np.ndarray,
) -> Cells:
    """Every named column but the label, the id and the domain, under the schema's titles.

    `places` are the columns of the schema's inputs. A sparse file leaves out those that are zero.
    """
    inputs = list(zip(schema.inputs, places, strict=True))
    blank = np.full(len(table), "", object)
    absent = np.full(len(table), 0 if table.absent_is_zero else np.nan, np.float32)
    columns = {own.title: absent if at is None else table.columns[at] for own, at in inputs}
    spelling, taken = {name_key(name): name for name, _ in schema.roles}, {*places}
    for place, name in enumerate(table.names):
        if name and place not in taken and (place not in roles.values() or name == schema.group):
            columns.setdefault(spelling.get(name_key(name), name), table.columns[place])
    return Cells(
        ids=row_ids(table, roles).astype(str),
        labels=labels,
        is_truth=np.full(len(table), table.labels_are_truth),
        columns=columns,
        pictures={
            own.title: blank if at is None else table.pictures.get(at, blank)
            for own, at in inputs
            if isinstance(own, Picture)
        },
        files=[(table.origin, len(table))],
        lines=-1 - table.rows_before - np.arange(len(table))
        if table.lines is None
        else table.lines,
        votes=table.votes if table.votes is not None and table.votes.any() else None,
        decimal=table.decimal,
    )


def with_input(cells: Cells, schema: Schema) -> Cells:
    """Without a row whose picture is broken, if there is nothing else to know it by."""
    if schema.columns or schema.texts:
        return cells
    return cells.take(np.any([digests != "" for digests in cells.pictures.values()], axis=0))


def _domains_of(table: Table, column: int) -> np.ndarray:
    names = as_text(table.columns[column])
    if (blank := names == "").any():
        place = table.place(int(blank.argmax()), column)
        raise InputError(f"{place}: the domain is blank. Fill it in, or remove the row.")
    names = label_rules.unify_spellings([names], table.notes, "domain")[0]
    if (count := len(set(names))) > limits.MAX_DOMAINS:
        raise InputError(
            f"{table.origin}: the domain column '{table.names[column]}' has {count:,} different "
            f"values, and the limit is {limits.MAX_DOMAINS}. Name the column that holds the "
            "domains (⟦domain⟧)."
        )
    return names


def parts_of(
    table: Table, roles: dict[str, int], cells: Cells, schema: Schema, periods: np.ndarray | None
) -> list[Part]:
    """What the `cells` of `table` give to each domain. `periods` may name each row's."""
    names = periods
    if names is None and "domain" in roles:
        names = _domains_of(table, roles["domain"])
    shares = {table.name: cells} if names is None else {}
    for name in dict.fromkeys(() if names is None else names):
        rows = np.flatnonzero(names == name)
        # A domain's rows usually stand together, and a slice spares copying them.
        is_run = rows[-1] - rows[0] < len(rows)
        shares[name] = cells.take(slice(rows[0], rows[-1] + 1) if is_run else rows)
    parts = [Part(n, table, with_input(own, schema), "id" in roles) for n, own in shares.items()]
    return [part for part in parts if len(part.cells)]


def join_split_files(parts: list[Part], merge: Sequence[str], notes: list[Finding]) -> None:
    """Rename the parts of a target that came as a labelled and an unlabelled file."""
    names = [part.domain for part in parts]
    if unknown := [name for name in merge if name not in names]:
        raise InputError(f"⟦merge⟧ names {listed(unknown)}, but the domains are {listed(names)}.")
    groups = defaultdict(list)
    for part in parts:
        if part.domain not in merge:
            groups[_PART_SUFFIX.sub("", part.domain)].append(part)
    joined = {
        name: group
        for name, group in groups.items()
        if len({part.shows_labels for part in group}) == 2
    }
    if merge:
        joined[merge[0]] = [part for part in parts if part.domain in merge]
    for name, group in joined.items():
        if len({part.domain for part in group}) > 1:
            notes.append(
                note("reading", f"{listed(part.domain for part in group)} are joined as '{name}'.")
            )
            for part in group:
                part.domain = name


def _in_one_notation(tables: list[Cells], schema: Schema) -> list[Cells]:
    """Numbers that are written with another decimal mark than the first file's are read now."""

    def read(cells: Cells) -> Cells:
        numbers = [own for own in schema.inputs if isinstance(own, Number)]
        values = {own.title: own.transform(cells, schema.markers(own, cells))[0] for own in numbers}
        return replace(cells, columns={**cells.columns, **values})

    return [own if own.decimal == tables[0].decimal else read(own) for own in tables]


def _ids_of(group: list[Part]) -> np.ndarray:
    if len(group) > 1 and all(part.table.is_shard and not part.has_own_ids for part in group):
        return np.arange(1, 1 + sum(len(part.cells) for part in group)).astype(object).astype(str)
    # The file with the rows to predict keeps its plain row numbers.
    main = max(group, key=lambda part: (not part.shows_labels, (part.cells.labels == "").sum()))
    prefixes = ["" if p is main or p.has_own_ids else f"{p.table.origin}:" for p in group]
    return np.concatenate(list(map(np.strings.add, prefixes, (p.cells.ids for p in group))))


def make_domains(
    parts: list[Part], schema: Schema, options: ReadOptions, notes: list[Finding]
) -> list[Domain]:
    groups = defaultdict(list)
    spelling: dict[str, str] = {}
    for part in parts:
        groups[spelling.setdefault(name_key(part.domain), part.domain)].append(part)
    labels = {n: np.concatenate([p.cells.labels for p in group]) for n, group in groups.items()}
    if options.no_label is None:
        label_rules.drop_not_done(labels, schema.classes, notes)
        label_rules.drop_placeholders(labels, notes)
    domains = []
    for name, group in groups.items():
        cells = joined(_in_one_notation([part.cells for part in group], schema))
        cells = replace(cells, ids=_ids_of(group), labels=labels[name].astype(str))
        domains.append(Domain.of(name, cells, schema))
    return domains


def file_notes(tables: Sequence[Table]) -> list[Finding]:
    """What holds for every file is said once."""

    def plain(table: Table) -> list[Finding]:
        return [replace(n, text=n.text.removeprefix(f"{table.origin}: ")) for n in table.notes]

    notes = [plain(table) for table in tables]
    common = [each for each in notes[0] if len(tables) > 1 and all(each in own for own in notes)]
    own = [
        replace(each, text=f"{table.origin}: {each.text}")
        for table, found in zip(tables, notes, strict=True)
        for each in found
        if each not in common
    ]
    return [*(replace(each, text=f"In every file, {each.text}") for each in common), *own]
