"""Reading a dataset's columns another way, without its files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from da_core.dataset.checks import check_dataset
from da_core.dataset.dataset import Dataset
from da_core.dataset.leaks import useless_leaks
from da_core.dataset.taking_drafts import DraftColumns
from da_core.readers.names import find_column
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.table import name_key
from da_core.schema.fitting import FeatureColumns, infer_schema
from da_core.support.codes import all_codes
from da_core.support.errors import InputError
from da_core.support.findings import Finding, warning
from da_core.support.text import listed
from da_core.tables.draft_columns import Draft, set_aside
from da_core.tables.labels import check_rules, renamed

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
    "random_labels",
    "draft",
)
_FROM_THE_FILES = (
    "reading",
    "uncertain-label",
    "truth",
    "placeholder-label",
    "broken-picture",
    "tied-votes",
    "drift",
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
        "draft": list(map(str, schema.drafts)),
    }


def _revised(dataset: Dataset, choices: dict[str, Any]) -> Dataset:
    choices = choices | {"map_labels": dataset.schema.label_rules}
    options = ReadOptions(**choices, no_label=dataset.schema.no_label)
    names = [*dataset.column_names, *dataset.draft_columns]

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
    is_named, notes = dataset.schema.named, list[Finding]()
    tables = [own.cells.as_table(own.name, names, is_named) for own in dataset.domains]
    wanted = options.columns_to_use
    set_aside(tables, [name for name in dataset.draft_columns if name_key(name) not in wanted])
    drafts: tuple[Draft, ...] = ()
    if options.draft:
        drafts = DraftColumns(tables, options, dataset.schema.codes).in_use(dataset.classes, notes)
    unused |= {names[column] for column in tables[0].hinted("draft")}
    used = [column for column, name in enumerate(names) if name not in unused]
    schema = infer_schema([FeatureColumns(table, used) for table in tables], options, notes)[0]
    # The files' other columns, such as the label, keep their places and their roles.
    now = {pair[0]: pair[1] for pair in schema.roles}
    before = dataset.schema.roles or schema.roles
    roles = [[name, now.get(name, role)] for name, role in before]
    fixed = {
        name: getattr(dataset.schema, name)
        for name in ("reduction", "classes", "split_by", "codes")
    }
    schema = replace(schema, roles=roles, drafts=drafts, **fixed)
    for domain in dataset.domains:
        if absent := [own for own in schema.titles.values() if own not in domain.cells.columns]:
            raise InputError(f"'{domain.name}' lacks the column {listed(absent)}. Keep it ignored.")
    earlier = [finding for finding in dataset.findings if finding.kind in _FROM_THE_FILES]
    shape = dataset.image_shape if schema.columns == dataset.schema.columns else None
    revised = replace(dataset.under(schema), image_shape=shape, is_demo=False)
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


def relabelled(dataset: Dataset, names: Mapping[str, str]) -> Dataset:
    """With each class in `names` under its new name, or with '' as no class."""
    named = {names.get(name, name): about for name, about in dataset.schema.classes.items()}
    named.pop("", None)
    domains = tuple(domain.renaming(names) for domain in dataset.domains)
    return replace(dataset, domains=domains, schema=replace(dataset.schema, classes=named))


def with_rules(dataset: Dataset, rules: dict[str, str], more: Sequence[str]) -> Dataset:
    """The rules apply to the classes as they are now, after any earlier ones."""
    labels = np.unique(np.concatenate([domain.labels for domain in dataset.domains])).tolist()
    classes, has_codes = [*labels, *dataset.schema.classes, *more], bool(dataset.schema.codes)
    check_rules(rules, all_codes(classes) if has_codes else classes)
    earlier = {old: renamed(new, rules) for old, new in dataset.schema.label_rules.items()}
    # A name that only an earlier rule gave is in no file.
    given = {*dataset.schema.label_rules.values()} - {
        label for domain in dataset.domains for label in np.unique(domain.cells.labels).tolist()
    }
    later = {old: new for old, new in rules.items() if old not in {*earlier, *given}}
    dataset = relabelled(dataset, {name: dataset.schema.renamed(name, rules) for name in classes})
    return replace(dataset, schema=replace(dataset.schema, label_rules=earlier | later))


def revise(dataset: Dataset, changes: dict[str, Any], new_classes: Sequence[str] = ()) -> Dataset:
    """Each option in `changes` replaces the one that the dataset was read with.

    `new_classes` are those that only the user's answers have, which can be renamed too.
    """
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
        dataset = with_rules(dataset, rules, new_classes)
    choices["map_labels"] = dataset.schema.label_rules
    hidden = {*map(name_key, changes.get("ignore", ()))}
    keys = [name for name in dataset.open_keys if name_key(name) not in hidden]
    revised = replace(without_leaks(_revised(dataset, choices)), open_keys=keys)
    if dataset.read_with is None:
        return revised
    given = {name: value for name, value in choices.items() if value}
    others = {name: value for name, value in dataset.read_with.items() if name not in REVISABLE}
    return replace(revised, read_with=others | given)
