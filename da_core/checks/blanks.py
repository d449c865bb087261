"""A column that is blank on just one class of a domain, as a date of closing is on open cases."""

from collections.abc import Iterator

import numpy as np

from da_core.dataset.dataset import Dataset
from da_core.dataset.leaks import column_codes
from da_core.support.findings import Finding, Fix, warning
from da_core.task.task import Task

_LEAST_ROWS, _MOSTLY = 10, 0.95


def _class_given_away(is_blank: np.ndarray, labels: np.ndarray) -> int | None:
    for side in (is_blank, ~is_blank):
        if min(side.sum(), (~side).sum()) >= _LEAST_ROWS:
            is_own = labels == (label := int(np.bincount(labels[side]).argmax()))
            if (side & is_own).sum() >= _MOSTLY * (side | is_own).sum():
                return label
    return None


def blank_findings(dataset: Dataset, task: Task) -> Iterator[Finding]:
    schema, named = dataset.schema, set[str]()
    for place, domain in enumerate(map(dataset.domain, task.domain_names)):
        rows = np.flatnonzero(task.domains[: len(task.labels)] == place)
        features = domain.features[task.positions[rows]]
        has_gaps = np.isnan(features).any(axis=0)
        for name, span in schema.spans.items():
            title = schema.titles[name]
            if title in (*named, *schema.kept) or not (
                has_gaps[span.start] or name in schema.categories
            ):
                continue
            is_blank = np.isnan(column_codes(dataset, features, name))
            if (label := _class_given_away(is_blank, task.labels[rows])) is not None:
                named.add(title)
                text = (
                    f"In '{domain.name}', whether column '{title}' is blank tells the class "
                    f"'{task.classes[label]}'. If it is filled in once the outcome is known, leave "
                    "it out (⟦ignore⟧)."
                )
                yield warning("leak", text, Fix(f"Leave {title} out", "ignore", [title])).at(
                    domain.name, task.positions[rows[is_blank]], domain.ids
                )
