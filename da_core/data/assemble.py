"""From tables to a dataset: roles, one feature list, one class list, and domains."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from da_core.data import labels as label_rules
from da_core.data.checks import check_dataset
from da_core.data.class_names import read_class_names
from da_core.data.dataset import Dataset, Domain, Schema
from da_core.data.features import FeatureColumns, build_matrix, content_of, has_input, infer_schema
from da_core.data.periods import column_and_unit, periods, split_offers
from da_core.data.roles import assign_roles, feature_columns
from da_core.data.sparse import spread_sparse
from da_core.readers import limits
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.table import Table, as_text, is_text, name_key
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note
from da_core.support.text import listed

_PART_SUFFIX = re.compile(r"(^|[ _.-]+)(train(ing)?|test|(un)?labell?ed)$", re.I)


@dataclass
class Part:
    """The rows that one table gives to one domain."""

    domain: str
    origin: str
    features: np.ndarray
    ids: np.ndarray
    has_own_ids: bool
    labels: np.ndarray
    is_truth: bool
    columns: dict[str, np.ndarray]
    content: dict[str, np.ndarray]
    lines: np.ndarray
    is_shard: bool
    votes: np.ndarray

    @property
    def shows_labels(self) -> bool:
        return not self.is_truth and bool((self.labels != "").any())

    def rows(self, kept: slice | np.ndarray, domain: str) -> "Part":
        return replace(
            self,
            domain=domain,
            features=self.features[kept],
            ids=self.ids[kept],
            labels=self.labels[kept],
            lines=self.lines[kept],
            votes=self.votes[kept],
            columns={name: cells[kept] for name, cells in self.columns.items()},
            content={name: cells[kept] for name, cells in self.content.items()},
        )


def row_ids(table: Table, roles: dict[str, int]) -> np.ndarray:
    """The user's ids, or else 1-based row numbers."""
    numbers = range(table.rows_before + 1, table.rows_before + len(table) + 1)
    return as_text(table.columns[roles["id"]] if "id" in roles else numbers)


def _split_by_domain(
    table: Table, roles: dict[str, int], whole: Part, periods: np.ndarray | None
) -> list[Part]:
    if periods is not None:
        return [whole.rows(periods == name, name) for name in dict.fromkeys(periods)]
    if "domain" not in roles:
        return [whole]
    names = as_text(table.columns[roles["domain"]])
    if (blank := names == "").any():
        place = table.place(int(blank.argmax()), roles["domain"])
        raise InputError(f"{place}: the domain is blank. Fill it in, or remove the row.")
    names = label_rules.unify_spellings([names], table.notes, "domain")[0]
    distinct = list(dict.fromkeys(names))
    if len(distinct) > limits.MAX_DOMAINS:
        raise InputError(
            f"{table.origin}: the domain column '{table.names[roles['domain']]}' has "
            f"{len(distinct):,} different values, and the limit is {limits.MAX_DOMAINS}. "
            "Name the column that holds the domains (⟦domain⟧)."
        )
    found = [np.flatnonzero(names == name) for name in distinct]
    # A domain's rows usually stand together, and a slice spares copying them.
    masks = [slice(r[0], r[-1] + 1) if r[-1] - r[0] < len(r) else r for r in found]
    return [whole.rows(mask, name) for name, mask in zip(distinct, masks, strict=True)]


def _join_split_files(parts: list[Part], merge: Sequence[str], notes: list[Finding]) -> None:
    """Rename the parts of a target that came as a labelled and an unlabelled file."""
    names = [part.domain for part in parts]
    if unknown := [name for name in merge if name not in names]:
        raise InputError(f"⟦merge⟧ names {listed(unknown)}, but the domains are {listed(names)}.")
    groups = defaultdict(list)
    for part in parts:
        if part.domain not in merge:
            groups[_PART_SUFFIX.sub("", part.domain) or "target"].append(part)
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


def _joined_columns(parts: list[Part]) -> dict[str, np.ndarray]:
    """Matched by name. A column that one file lacks is blank there."""
    if len(parts) == 1:
        return parts[0].columns
    keyed = [{name_key(name): cells for name, cells in part.columns.items()} for part in parts]
    names = {name_key(name): name for part in reversed(parts) for name in part.columns}
    joined = {}
    for key in dict.fromkeys(key for own in keyed for key in own):
        pieces = [
            own.get(key, np.full(len(p.ids), np.nan)) for own, p in zip(keyed, parts, strict=True)
        ]
        if any(map(is_text, pieces)):
            pieces = [as_text(piece) for piece in pieces]
        joined[names[key]] = np.concatenate(pieces)
    return joined


def make_domains(parts: list[Part], options: ReadOptions, notes: list[Finding]) -> list[Domain]:
    groups = defaultdict(list)
    spelling: dict[str, str] = {}
    for part in parts:
        groups[spelling.setdefault(name_key(part.domain), part.domain)].append(part)
    labels = {name: np.concatenate([p.labels for p in group]) for name, group in groups.items()}
    if options.no_label is None:
        label_rules.drop_placeholders(labels, notes)
    domains = []
    for name, group in groups.items():
        # The file with the rows to predict keeps its plain row numbers.
        main = max(group, key=lambda part: (not part.shows_labels, (part.labels == "").sum()))
        ids = [p.ids if p is main or p.has_own_ids else p.origin + ":" + p.ids for p in group]
        if all(part.is_shard and not part.has_own_ids for part in group) and len(group) > 1:
            ids = [as_text(range(1, len(labels[name]) + 1))]
        is_truth = np.concatenate([np.full(len(part.ids), part.is_truth) for part in group])
        known = labels[name] != ""
        matrices = [part.features for part in group]
        domains.append(
            Domain(
                name=name,
                features=matrices[0] if len(group) == 1 else np.concatenate(matrices),
                ids=np.concatenate(ids).astype(str),
                labels=labels[name].astype(str),
                labelled=known & ~is_truth,
                hidden=known & is_truth,
                columns=_joined_columns(group),
                files=[(part.origin, len(part.ids)) for part in group],
                lines=np.concatenate([part.lines for part in group]),
                votes=votes if (votes := np.concatenate([p.votes for p in group])).any() else None,
                content={n: np.concatenate([p.content[n] for p in group]) for n in main.content},
            )
        )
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


def _own_columns(
    table: Table,
    roles: dict[str, int],
    titles: dict[int | None, str],
    spelt: Sequence[str],
    group: str | None,
) -> dict[str, np.ndarray]:
    """The columns as given, less the roles and a wide table's numbers, which the features hold.

    `titles` names those that are learned from. The others take their names from `spelt`.
    """
    is_narrow = len(table.names) <= limits.MAX_EXACT_COLUMNS
    spelling = {name_key(n): n for n in spelt}
    columns: dict[str, np.ndarray] = {}
    for place, (name, cells) in enumerate(zip(table.names, table.columns, strict=True)):
        if place in titles:
            if is_narrow or is_text(cells):
                columns[titles[place]] = cells
        elif (place not in roles.values() or name == group) and name:
            columns.setdefault(spelling.get(name_key(name), name), cells)
    return columns


def parts_of(
    table: Table,
    roles: dict[str, int],
    schema: Schema,
    places: Sequence[int | None],
    labels: np.ndarray,
    periods: np.ndarray | None,
) -> list[Part]:
    """What `table` gives to each domain. `places` are the columns of the schema's inputs."""
    titles = dict(zip(places, schema.titles.values(), strict=True))
    whole = Part(
        table.name,
        table.origin,
        build_matrix(table, places, schema),
        row_ids(table, roles),
        "id" in roles,
        labels,
        table.labels_are_truth,
        _own_columns(table, roles, titles, [name for name, _ in schema.roles], schema.group),
        content_of(table, places, schema),
        np.zeros(len(table), int) if table.lines is None else table.lines,
        table.is_shard,
        np.full(len(table), "", object) if table.votes is None else table.votes,
    )
    parts = []
    for part in _split_by_domain(table, roles, whole, periods):
        if (usable := has_input(part.content, schema, len(part.ids))).any():
            parts.append(part if usable.all() else part.rows(usable, part.domain))
    return parts


def _refuse_own_output(tables: Sequence[Table]) -> None:
    """Among the files that it came from, its predictions would pass for a source's labels."""
    own = [table for table in tables if {"final_label", "label_source"} <= set(table.names)]
    if own and len(own) < len(tables):
        raise InputError(
            f"{own[0].origin} is a finished file that ShiftLab wrote. Leave it out (⟦leave_out⟧). "
            "To learn from it, rename its column 'final_label' to 'label'."
        )


def assemble(tables: Sequence[Table], options: ReadOptions, notes: list[Finding]) -> Dataset:
    _refuse_own_output(tables)
    reduction = spread_sparse(tables, notes)
    options = replace(options, classes=read_class_names(options.classes))
    splits: Sequence[np.ndarray | None] = [None] * len(tables)
    order: list[str] = []
    if options.split_by:  # the column is kept for the finished file, and not learned from
        splits, order = periods(tables, options)
        ignored = [*options.ignore, column_and_unit(options.split_by)[0]]
        options = replace(options, ignore=ignored, domain=NO_COLUMN)
    all_roles = assign_roles(tables, options, notes)
    pairs = list(zip(tables, all_roles, strict=True))
    if not options.classes and not any("label" in roles for roles in all_roles):
        raise InputError(
            f"{tables[0].origin} has no labels. To start without any, name the classes "
            "(⟦classes⟧). Or name the column that holds them (⟦label⟧), or put a file of labels "
            f"beside a matrix, such as {tables[0].name}_labels.txt."
        )
    if options.map_labels and any("label" in roles for roles in all_roles):
        given = [
            as_text(table.columns[roles["label"]]) for table, roles in pairs if "label" in roles
        ]
        label_rules.check_rules(options.map_labels, np.concatenate(given))
    cells = [label_rules.read_labels(table, roles.get("label"), options) for table, roles in pairs]
    cells = label_rules.unify_spellings(cells, notes, "class")
    if options.classes:
        cells = [label_rules.match_classes(own, list(options.classes)) for own in cells]
    first = next((index for index, roles in enumerate(all_roles) if "label" in roles), 0)
    columns = [FeatureColumns(t, feature_columns(t, r, options), r) for t, r in pairs]
    schema, places = infer_schema(columns, options, notes, first)
    schema = replace(
        schema, reduction=reduction, classes=options.classes, split_by=options.split_by
    )
    limits.check_shape("The data", sum(map(len, tables)), len(schema.feature_names))

    parts = []
    for (table, roles), place, labels, split in zip(pairs, places, cells, splits, strict=True):
        parts += parts_of(table, roles, schema, place, labels, split)
    if not parts:
        raise InputError(f"No picture can be used. {notes[0].text if notes else ''}".strip())
    if order:
        parts.sort(key=lambda part: order.index(part.domain))
    _join_split_files(parts, options.merge, notes)

    dataset = Dataset(
        domains=tuple(make_domains(parts, options, notes)),
        schema=schema,
        image_shape=tables[0].image_shape,
    )
    if len(dataset.classes) > limits.MAX_CLASSES:
        raise InputError(
            f"The files hold {len(dataset.classes):,} classes between them, and the limit is "
            f"{limits.MAX_CLASSES:,}. Check the label column (⟦label⟧)."
        )
    findings = *file_notes(tables), *notes, *check_dataset(dataset), *split_offers(dataset)
    return replace(dataset, findings=findings)
