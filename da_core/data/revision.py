"""Reading a dataset's columns another way, without its files."""

from dataclasses import replace
from typing import Any

import numpy as np

from da_core.data.checks import check_dataset
from da_core.data.dataset import INPUT_ROLES, Dataset, Domain
from da_core.data.features import FeatureColumns, build_matrix, content_of, infer_schema
from da_core.data.labels import check_rules, rename_all, renamed
from da_core.data.leaks import useless_leaks
from da_core.readers.names import find_column
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.table import Table, name_key
from da_core.support.errors import InputError
from da_core.support.findings import Finding, warning
from da_core.support.text import listed

# The reading options that can still change once the files are read.
REVISABLE = (
    "ignore",
    "keep",
    "text",
    "categorical",
    "date_order",
    "group",
    "missing",
    "map_labels",
)
_FROM_THE_FILES = (
    "reading",
    "uncertain-label",
    "truth",
    "placeholder-label",
    "broken-picture",
    "tied-votes",
)


def column_choices(dataset: Dataset) -> dict[str, Any]:
    """The revisable options, as they stand."""
    schema = dataset.schema
    return {
        "ignore": [name for name, role in schema.roles if role == "ignore" and name],
        "keep": list(schema.kept),
        "text": [schema.titles[name] for name in schema.texts],
        "categorical": [schema.titles[name] for name in schema.categories],
        "date_order": next((order for order in schema.dates.values() if order != "ymd"), None),
        "map_labels": [],
        "group": schema.group,
        "missing": list(schema.missing),
    }


def _table(dataset: Dataset, domain: Domain) -> Table:
    schema = dataset.schema
    cells = dataset.cells(domain, slice(None))
    names = dataset.column_names
    columns = [cells.get(name, np.full(len(domain), np.nan)) for name in names]
    table = Table(
        f"'{domain.name}'",
        domain.name,
        names,
        columns,
        schema.named,
        roles={},
        decimal=schema.decimal,
    )
    table.pictures = {
        names.index(schema.titles[name]): domain.content[name] for name in schema.pictures
    }
    return table


def _revised(dataset: Dataset, choices: dict[str, Any]) -> Dataset:
    choices = choices | {"map_labels": dataset.schema.label_rules}
    options = ReadOptions(**choices, no_label=dataset.schema.no_label)
    names = dataset.column_names

    def named(option: str, wanted: Any) -> str:
        # The order here is not the file's, so a position would mislead.
        column = find_column(names, str(wanted))
        if column is None or name_key(names[column]) != name_key(str(wanted)):
            raise InputError(
                f"There is no column '{wanted}' (given as ⟦{option}⟧). Choose from "
                f"{listed(names, 12)}."
            )
        return names[column]

    group = None if options.group in (None, NO_COLUMN) else named("group", options.group)
    kept = [named("keep", name) for name in options.keep]
    unused = {named("ignore", name) for name in options.ignore} - {*kept} | {group}
    for option in ("text", "categorical"):
        for name in getattr(options, option):
            named(option, name)
    used = [column for column, name in enumerate(names) if name not in unused]
    tables, notes = [_table(dataset, domain) for domain in dataset.domains], list[Finding]()
    schema, places = infer_schema([FeatureColumns(table, used) for table in tables], options, notes)
    # The files' other columns, such as the label, keep their places and their roles.
    now = {pair[0]: pair[1] for pair in schema.roles}
    before = dataset.schema.roles or schema.roles
    roles = [[name, now.get(name, role)] for name, role in before]
    fixed = {name: getattr(dataset.schema, name) for name in ("reduction", "classes", "split_by")}
    schema = replace(schema, roles=roles, **fixed)
    domains = tuple(
        replace(
            domain,
            features=build_matrix(table, place, schema),
            content=content_of(table, place, schema),
            columns={
                name: cells
                for name, cells in zip(names, table.columns, strict=True)
                if name in domain.columns or now[name] not in INPUT_ROLES
            },
        )
        for domain, table, place in zip(dataset.domains, tables, places, strict=True)
    )
    earlier = [finding for finding in dataset.findings if finding.kind in _FROM_THE_FILES]
    shape = dataset.image_shape if schema.columns == dataset.schema.columns else None
    revised = replace(dataset, domains=domains, schema=schema, image_shape=shape, is_demo=False)
    revised = replace(revised, base=None)
    return replace(revised, findings=(*earlier, *notes, *check_dataset(revised)))


def without_leaks(dataset: Dataset) -> Dataset:
    titles, choices = dataset.schema.titles, column_choices(dataset)
    leaks = [titles[name] for name in useless_leaks(dataset) if titles[name] not in choices["keep"]]
    if not leaks:
        return dataset
    text = (
        f"Column {listed(leaks)} gives the label away, but is blank or constant on the rows to "
        "predict. It is left out of the models and of the estimate. To use it all the same, name "
        "it in ⟦keep⟧."
    )
    revised = _revised(dataset, choices | {"ignore": [*choices["ignore"], *leaks]})
    return replace(revised, findings=(warning("leak", text), *revised.findings))


def _relabelled(dataset: Dataset, rules: dict[str, str]) -> Dataset:
    """The rules apply to the classes as they are now, after any earlier ones."""
    check_rules(
        rules,
        np.concatenate([domain.labels for domain in dataset.domains]).tolist()
        + [*dataset.schema.classes],
    )
    domains = []
    for domain in dataset.domains:
        labels = rename_all(domain.labels.tolist(), rules).astype(str)
        has_label = labels != ""
        domains.append(
            replace(
                domain,
                labels=labels,
                labelled=domain.labelled & has_label,
                hidden=domain.hidden & has_label,
            )
        )
    earlier = {old: renamed(new, rules) for old, new in dataset.schema.label_rules.items()}
    later = {
        old: new
        for old, new in rules.items()
        if old not in {*earlier, *dataset.schema.label_rules.values()}
    }
    named = {renamed(name, rules): about for name, about in dataset.schema.classes.items()}
    named.pop("", None)
    schema = replace(dataset.schema, label_rules=earlier | later, classes=named)
    return replace(dataset, domains=tuple(domains), schema=schema)


def revise(dataset: Dataset, changes: dict[str, Any]) -> Dataset:
    """Each option in `changes` replaces the one that the dataset was read with."""
    if unknown := [name for name in changes if name not in REVISABLE]:
        raise InputError(
            f"{listed(unknown)} cannot be revised. Choose from {listed(REVISABLE, 12)}, or load "
            "the files again."
        )
    changes = {name: getattr(ReadOptions(**{name: value}), name) for name, value in changes.items()}
    choices = column_choices(dataset) | changes
    if "ignore" not in changes:  # to name a column's kind is to use it
        wanted = {
            name_key(name) for option in ("text", "categorical") for name in changes.get(option, ())
        }
        choices["ignore"] = [name for name in choices["ignore"] if name_key(name) not in wanted]
    if rules := choices["map_labels"]:
        dataset = _relabelled(dataset, rules)
    choices["map_labels"] = dataset.schema.label_rules
    revised = without_leaks(_revised(dataset, choices))
    if dataset.read_with is None:
        return revised
    given = {name: value for name, value in choices.items() if value}
    others = {name: value for name, value in dataset.read_with.items() if name not in REVISABLE}
    return replace(revised, read_with=others | given)
