"""True labels that come in a file of their own, for scoring only."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.readers.options import ReadOptions
from da_core.readers.table import Table, as_text, is_text, name_key
from da_core.support.errors import InputError
from da_core.support.findings import note
from da_core.support.text import counted
from da_core.tables.labels import read_labels
from da_core.tables.opening import read_labelled_table, row_ids


def _by_another_column(domain: Domain, given: np.ndarray) -> np.ndarray:
    """Rows often have a second name, as Jira's have a key beside their id."""
    for cells in filter(is_text, domain.cells.columns.values()):
        ids = dict(zip(cells.tolist(), domain.ids.tolist(), strict=True))
        if len(ids) == len(domain) and not all(map(str.isdecimal, ids)) and {*given} <= {*ids}:
            return np.array([ids[name] for name in given], object)
    return given


def _lines_of(
    domain: Domain, table: Table, roles: dict[str, int], labels: np.ndarray
) -> np.ndarray:
    """For each row of `domain` that came without a label, its line in `table`; or -1."""
    ids = domain.ids_from(table.names[roles["id"]], row_ids(table, roles))
    if not any(row_id in domain.position_of for row_id in ids):
        ids = _by_another_column(domain, ids)
    is_usable = labels != ""
    if "domain" in roles:
        names = as_text(table.columns[roles["domain"]])
        if (is_own := np.array([name_key(n) == name_key(domain.name) for n in names])).any():
            is_usable &= is_own
    lines: dict[str, int] = {}
    for line in np.flatnonzero(is_usable).tolist():
        first = lines.setdefault(ids[line], line)
        if labels[first] != labels[line] and ids[line] in domain.position_of:
            raise InputError(
                f"{table.place(line, roles['id'])}: the id '{ids[line]}' has two labels. Keep one."
            )
    found = np.array([lines.get(row_id, -1) for row_id in domain.ids.tolist()])
    return np.where(domain.labelled, -1, found)


def with_truth(dataset: Dataset, truth: Any, options: ReadOptions) -> Dataset:
    """Row numbers are ids in every domain, so each line goes to the domain that fits best."""
    table, roles = read_labelled_table(truth, options, shape := dataset.schema.codes)
    column, plain = roles["label"], replace(options, map_labels=None)
    cells = as_text(table.columns[column]) if shape else read_labels(table, column, plain)
    labels = dataset.schema.read_labels(cells, dataset.classes)
    waiting = [domain for domain in dataset.domains if not domain.labelled.all()]
    lines = {domain: _lines_of(domain, table, roles, labels) for domain in waiting}
    is_taken, scored, notes = np.zeros(len(table), bool), {}, []
    for domain in sorted(waiting, key=lambda own: -(lines[own] >= 0).sum()):
        found = (lines[domain] >= 0) & ~is_taken[lines[domain]]
        if not found.any() or is_taken[lines[domain][lines[domain] >= 0]].mean() > 0.5:
            continue
        is_repeated = pd.Series(domain.ids).duplicated(keep=False).to_numpy()
        if is_repeated[found].mean() > 0.5:
            raise InputError(
                f"'{domain.name}' repeats ids, so {table.origin} cannot be matched to it."
            )
        is_taken[lines[domain][found]] = True
        found &= ~is_repeated
        own = np.where(found, labels[lines[domain]], domain.labels).astype(str)
        scored[domain] = domain.with_labels(own, domain.hidden | found)
        count = counted(int((~domain.labelled).sum()), "unlabelled row")
        text = f"{table.origin} gives the truth for {found.sum():,} of {count} of '{domain.name}'."
        notes.append(note("truth", text))
    if not scored:
        raise InputError(
            f"No labelled id in {table.origin} belongs to an unlabelled row. Use the ids of the "
            "target, or its 1-based row numbers if it has no id column."
        )
    domains = tuple(scored.get(domain, domain) for domain in dataset.domains)
    return replace(dataset, domains=domains, findings=(*dataset.findings, *notes))
