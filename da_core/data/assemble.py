"""From tables to a dataset: roles, one feature list, one class list, and domains."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from da_core.data import labels as label_rules
from da_core.data import limits
from da_core.data.checks import check_dataset
from da_core.data.dataset import Dataset, Domain
from da_core.data.features import FeatureColumns, build_matrix, infer_schema
from da_core.data.options import ReadOptions
from da_core.data.roles import assign_roles, feature_columns
from da_core.data.table import Table, as_text, name_key
from da_core.errors import InputError
from da_core.text import listed

_PART_SUFFIX = re.compile(r"(^|[ _.-]+)(train(ing)?|test|(un)?labell?ed)$", re.I)


@dataclass
class _Part:
    """The rows that one table gives to one domain."""

    domain: str
    origin: str
    features: np.ndarray
    ids: np.ndarray
    has_own_ids: bool
    labels: np.ndarray
    is_truth: bool

    @property
    def shows_labels(self) -> bool:
        return not self.is_truth and bool((self.labels != "").any())


def row_ids(table: Table, roles: dict[str, int]) -> np.ndarray:
    """The user's ids, or else 1-based row numbers."""
    return as_text(table.columns[roles["id"]] if "id" in roles else range(1, len(table) + 1))


def _split_by_domain(table: Table, roles: dict[str, int], whole: _Part) -> list[_Part]:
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
            "Name the column that holds the domains (--domain)."
        )
    found = [np.flatnonzero(names == name) for name in distinct]
    # A domain's rows usually stand together, and a slice spares copying them.
    masks = [slice(r[0], r[-1] + 1) if r[-1] - r[0] < len(r) else r for r in found]
    return [
        replace(
            whole, domain=name, features=whole.features[m], ids=whole.ids[m], labels=whole.labels[m]
        )
        for name, m in zip(distinct, masks, strict=True)
    ]


def _join_split_files(parts: list[_Part], merge: Sequence[str], notes: list[str]) -> None:
    """Rename the parts of a target that came as a labelled and an unlabelled file."""
    names = [part.domain for part in parts]
    if unknown := [name for name in merge if name not in names]:
        raise InputError(f"--merge names {listed(unknown)}, but the domains are {listed(names)}.")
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
            notes.append(f"{listed(part.domain for part in group)} are joined as '{name}'.")
            for part in group:
                part.domain = name


def _make_domains(parts: list[_Part], options: ReadOptions, notes: list[str]) -> list[Domain]:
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
            )
        )
    return domains


def _describe_roles(table: Table, roles: dict[str, int], used: set[int | None]) -> list[list[str]]:
    by_column = {column: role for role, column in roles.items()}
    return [
        [name, by_column.get(column, "feature" if column in used else "ignore")]
        for column, name in enumerate(table.names)
    ]


def _file_notes(tables: Sequence[Table]) -> list[str]:
    """What holds for every file is said once."""
    texts = [[note.removeprefix(f"{t.origin}: ") for note in t.notes] for t in tables]
    common = [text for text in texts[0] if len(tables) > 1 and all(text in own for own in texts)]
    own = [
        f"{t.origin}: {text}"
        for t, each in zip(tables, texts, strict=True)
        for text in each
        if text not in common
    ]
    return [*(f"In every file, {text}" for text in common), *own]


def assemble(tables: Sequence[Table], options: ReadOptions, notes: list[str]) -> Dataset:
    all_roles = assign_roles(tables, options)
    pairs = list(zip(tables, all_roles, strict=True))
    if not any("label" in roles for roles in all_roles):
        raise InputError(
            f"{tables[0].origin} has no labels. Name the column that holds the classes (--label), "
            "or put a labels file beside a .npy file."
        )
    cells = [label_rules.read_labels(table, roles.get("label"), options) for table, roles in pairs]
    cells = label_rules.unify_spellings(cells, notes, "class")
    columns = [FeatureColumns(table, feature_columns(table, r, options)) for table, r in pairs]
    schema, places = infer_schema(columns, options.missing, notes)
    limits.check_shape("The data", sum(map(len, tables)), len(schema.feature_names))

    parts = []
    for (table, roles), place, labels in zip(pairs, places, cells, strict=True):
        features = build_matrix(table, place, schema)
        ids = row_ids(table, roles)
        whole = _Part(
            table.name, table.origin, features, ids, "id" in roles, labels, table.labels_are_truth
        )
        parts += _split_by_domain(table, roles, whole)
    _join_split_files(parts, options.merge, notes)

    first = next(index for index, roles in enumerate(all_roles) if "label" in roles)
    dataset = Dataset(
        domains=tuple(_make_domains(parts, options, notes)),
        schema=replace(schema, roles=_describe_roles(*pairs[first], set(places[first]))),
        image_shape=tables[0].image_shape,
    )
    if len(dataset.classes) > limits.MAX_CLASSES:
        raise InputError(
            f"The files hold {len(dataset.classes):,} classes between them, and the limit is "
            f"{limits.MAX_CLASSES:,}. Check the label column (--label)."
        )
    return replace(dataset, notes=(*_file_notes(tables), *notes, *check_dataset(dataset)))
