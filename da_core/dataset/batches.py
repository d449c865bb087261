"""One more file, read with a dataset's own columns and kinds, as one more domain."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.dataset.drafts import gap_findings
from da_core.dataset.new_rows import Gaps, later_cells, later_options, places_of
from da_core.dataset.parts import Part, file_notes, join_split_files, make_domains, parts_of
from da_core.dataset.recognising import row_digests
from da_core.dataset.taking_codes import label_cells
from da_core.dataset.truth import with_truth
from da_core.readers import limits
from da_core.readers.names import find_column
from da_core.readers.options import ReadOptions
from da_core.readers.table import Table, name_key
from da_core.schema.sparse import spread_new_rows
from da_core.support.codes import all_codes
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note, warning
from da_core.support.text import checked_name, listed
from da_core.tables import labels as label_rules
from da_core.tables.code_columns import join_columns, read_sets
from da_core.tables.opening import to_tables
from da_core.tables.periods import column_and_unit, periods


@dataclass(frozen=True)
class Batch:
    """The files' `new` domains, and the names of the dataset's own that they only repeat."""

    new: list[Domain]
    repeated: list[str]
    findings: list[Finding]


def _labels(table: Table, column: int | None, dataset: Dataset, options: ReadOptions) -> np.ndarray:
    schema = dataset.schema
    blanks = [*schema.no_label, *(options.no_label or ())]
    if schema.codes is not None:
        (cells,) = label_cells([(table, {} if column is None else {"label": column})], blanks)
        return read_sets(
            cells, schema.codes, dataset.classes, schema.label_rules | (options.map_labels or {})
        )
    cells = label_rules.read_labels(table, column, replace(options, no_label=blanks))
    if options.map_labels:  # this file's own rules have had their say
        cells = label_rules.as_classes(cells, dataset.classes, schema.label_rules)
    else:
        cells = label_rules.file_labels(cells, dataset.classes, schema.label_rules)
    if "" not in blanks:
        label_rules.drop_not_done({table.name: cells}, dataset.classes, table.notes, asks=False)
    if not blanks and column is not None:
        found: list[Finding] = []
        known = np.array(dataset.classes, object)
        label_rules.drop_placeholders({table.name: cells, "": known}, found)
        table.notes += [each for each in found if f"'{table.name}'" in each.text]
    return cells


def _parts(
    tables: Sequence[Table], dataset: Dataset, name: str | None, settings: ReadOptions
) -> list[Part]:
    """Rows go to the domain that a column names, or else all to one."""
    schema = dataset.schema
    splits: Sequence[np.ndarray | None] = [None] * len(tables)
    order, column = list[str](), column_and_unit(schema.split_by or "")[0]
    if not name and column and all(find_column(own.names, column) is not None for own in tables):
        date_order = settings.date_order or (dataset.read_with or {}).get("date_order")
        splits, order = periods(
            tables, ReadOptions(split_by=schema.split_by, date_order=date_order)
        )
    parts = []
    for table, split in zip(tables, splits, strict=True):
        spread_new_rows(table, schema)
        join_columns(table, schema.codes)
        roles, _ = found = places_of(table, schema, settings)
        labels = _labels(table, roles.get("label"), dataset, settings)
        cells = later_cells(table, found, schema, labels, settings)
        own = parts_of(table, roles, cells, schema, split)
        is_named = not name and (split is not None or "domain" in roles)
        for part in own:
            part.domain = part.domain if is_named else name or tables[0].name
        parts += own
    if order:
        parts.sort(key=lambda part: order.index(part.domain))
    return parts


def _twin(domain: Domain, dataset: Dataset) -> Domain | None:
    """The dataset's domain that has the same rows, in any order."""
    alike = [other for other in reversed(dataset.domains) if len(other) == len(domain)]
    schema = dataset.schema.fit([own.cells for own in (*dataset.domains, domain)])

    def digests(rows: Domain) -> np.ndarray:
        return np.sort(
            row_digests(rows if schema == dataset.schema else rows.under(schema), schema)
        )

    own = digests(domain)
    return next((other for other in alike if np.array_equal(digests(other), own)), None)


def _free_name(name: str, taken: Sequence[str]) -> str:
    numbered = (f"{name} ({number})" for number in itertools.count(2))
    keys = {*map(name_key, taken)}
    return next(own for own in itertools.chain([name], numbered) if name_key(own) not in keys)


def read_batch(
    data: Any, dataset: Dataset, name: str | None, truth: Any, options: dict[str, Any]
) -> Batch:
    """`name` is for all rows, in place of the first file's. `truth` is as in `load_data`."""
    notes, settings = (
        list[Finding](),
        later_options(dataset.schema, options, ["map_labels", "merge"]),
    )
    tables = to_tables(data, settings, notes)
    parts = _parts(tables, dataset, name and checked_name(name), settings)
    if not parts:
        raise InputError(f"No picture can be used. {notes[0].text if notes else ''}".strip())
    if settings.merge:
        join_split_files(parts, settings.merge, notes)
    domains = tuple(make_domains(parts, dataset.schema, replace(settings, no_label=[]), notes))
    gaps = Gaps(dataset.schema, "which is learned from now on")
    for domain in domains:
        gaps.add(domain)
    notes += gap_findings(domains, dataset.schema, dataset.classes)
    found = *file_notes(tables), *gaps.findings(), *notes
    # The rules for the truth's labels go by the classes of all the data.
    schema = replace(dataset.schema, classes=dict.fromkeys(dataset.classes, ""))
    read = replace(dataset, domains=domains, schema=schema, findings=found)
    read = read if truth is None else with_truth(read, truth, settings)
    batch = Batch([], [], list(read.findings))
    for domain in read.domains:
        if (twin := _twin(domain, dataset)) is None:
            taken = [*dataset.names, *(own.name for own in batch.new)]
            batch.new.append(replace(domain, name=_free_name(domain.name, taken)))
            continue
        batch.repeated.append(twin.name)
        text = f"The study already has these rows, as '{twin.name}'."
        if sorted(domain.labels[domain.labelled]) == sorted(twin.labels[twin.labelled]):
            batch.findings.append(note("already-added", text))
        else:
            text += " Their labels differ from the study's. To use those, ⟦give_labels⟧."
            batch.findings.append(warning("already-added", text))
    labels = [own for domain in batch.new for own in domain.classes]
    if unknown := sorted({*(all_codes(labels) if schema.codes else labels)} - {*dataset.tallied}):
        text = f"The labels add the new class {listed(unknown)}. Check the spelling."
        batch.findings.append(warning("new-class", text))
    if len(dataset.domains) + len(batch.new) > limits.MAX_DOMAINS:
        raise InputError(
            f"A study holds up to {limits.MAX_DOMAINS} domains. Start a new one from the latest "
            "finished files."
        )
    return batch
