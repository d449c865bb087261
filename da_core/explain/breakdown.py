"""A group for each value of some columns, and which of their differences are real."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from da_core.dataset.dataset import Dataset
from da_core.evaluation.metrics import surviving_holm
from da_core.explain.columns import banded, column_values
from da_core.explain.group import Evidence, Group
from da_core.readers.table import name_key
from da_core.support.errors import InputError
from da_core.support.text import counted, listed

CLASS = "class"
_MOST_GROUPS, _MOST_CLASSES = 200, 12


def breakdown_columns(dataset: Dataset) -> list[str]:
    """The user's own columns, used or not, and the class."""
    schema = dataset.schema
    content = {schema.titles[name] for name in (*schema.texts, *schema.pictures)}
    names = [
        name for name in (*dataset.column_names, *dataset.draft_columns) if name not in content
    ]
    return list(dict.fromkeys([*names, CLASS]))


def _bands(dataset: Dataset, evidence: Evidence, wanted: str) -> tuple[str, bool, pd.Categorical]:
    """The column's title, whether it is the class, and each row's band."""
    task, known = evidence.task, breakdown_columns(dataset)
    labels = [name for name, role in dataset.schema.roles if role == "label"]
    titles = {name_key(name): name for name in ("label", *labels, *known)}
    if (title := titles.get(name_key(wanted))) is None:
        raise InputError(
            f"There is no column '{wanted}' to break the rows down by. Choose from "
            f"{listed(known, 20)}."
        )
    is_class = title not in (*dataset.column_names, *dataset.draft_columns)
    names = np.array([*task.classes, None], object)
    values = pd.Series(names[evidence.classes]) if is_class else column_values(dataset, task, title)
    return title, is_class, banded(values.astype(object) if is_class else values, task.target_rows)


def _compared(
    evidence: Evidence, with_classes: bool
) -> Iterator[tuple[np.ndarray, np.ndarray, str]]:
    """For each thing that can differ: its random rows, which have it, and its words."""
    task = evidence.task
    for name, judged in evidence.judged.items():
        whose = f" for {name}" if judged.is_draft else ""
        yield judged.outcome.rows, judged.outcome.right, "{higher} accuracy" + whose
    if with_classes and len(rows := task.scored_rows[task.is_drawn]):
        has = task.tally(np.eye(len(task.classes), dtype=int)[task.labels[rows]]) > 0
        commonest = np.argsort(-has.sum(axis=0), kind="stable")[:_MOST_CLASSES]
        # Of two classes, one says it all.
        for place in commonest[len(task.classes) == 2 :]:
            yield rows, has[:, place], "{more} " + f"'{task.tallied[place]}'"


def _differences(
    groups: Sequence[Group], evidence: Evidence, with_classes: bool
) -> list[list[str]]:
    """Each group against all others by Fisher's exact test. Holm's rule allows for so many."""
    from scipy.stats import hypergeom  # slow to import

    task, tests = evidence.task, []
    is_counted = np.ones(len(task.features), bool)
    if task.groups is not None:  # rows that belong together count once
        is_counted[task.scored_rows] = ~pd.Series(task.groups).duplicated()
    for rows, has, words in _compared(evidence, with_classes):
        rows, has = rows[is_counted[rows]], has[is_counted[rows]]
        masks = np.array([group.mask[rows] for group in groups])
        sizes, counts = masks.sum(axis=1), (masks & has).sum(axis=1)
        draw = hypergeom(len(rows), has.sum(), sizes)
        as_few, as_many = draw.cdf(counts), draw.sf(counts - 1)
        for place in np.flatnonzero((sizes > 0) & (sizes < len(rows))):
            is_more = as_many[place] < as_few[place]
            said = words.replace("{higher}", "higher" if is_more else "lower", 1)
            said = said.replace("{more}", "more" if is_more else "fewer", 1)
            tests.append((2 * min(as_few[place], as_many[place]), (place, said)))
    surviving = set(surviving_holm(tests))
    real = [claim for _, claim in tests if claim in surviving]
    return [[said for own, said in real if own == place] for place in range(len(groups))]


def breakdown(dataset: Dataset, evidence: Evidence, columns: Sequence[str]) -> list[Group]:
    """For each combination of values that the target has. Numbers and dates are in bands."""
    known = {*map(name_key, breakdown_columns(dataset))}
    parts = ([own] if name_key(own) in known else own.split(",") for own in columns)
    columns = list({name_key(name): name.strip() for own in parts for name in own}.values())
    titles, is_class, bands = zip(*(_bands(dataset, evidence, own) for own in columns), strict=True)
    codes = np.column_stack([own.codes for own in bands])
    if len(present := np.unique(codes[evidence.task.target_rows], axis=0)) > _MOST_GROUPS:
        raise InputError(
            f"Column {listed(titles)} together would make {len(present):,} groups, and the limit "
            f"is {_MOST_GROUPS}. Name fewer columns."
        )
    groups = []
    for each in present:
        values = [own.categories[code] for own, code in zip(bands, each, strict=True)]
        name = " and ".join(map("{} is {}".format, titles, values))
        mask = (codes == each).all(axis=1)
        groups.append(Group(name, "value", mask, evidence, has_class_shares=not any(is_class)))
    found = _differences(groups, evidence, not any(is_class))
    return [replace(group, differences=own) for group, own in zip(groups, found, strict=True)]


def describe_differences(groups: Sequence[Group]) -> str:
    """One sentence about the groups of a breakdown."""
    if not (labels := len(groups[0].evidence.task.drawn)):
        return "Accuracy and class shares by group need answers to random rows."
    basis = f"On {counted(labels, 'random label')}"
    if not (real := [group for group in groups if group.differences]):
        return f"{basis}, no group's accuracy or classes differ by more than chance would."
    claims = [f"'{group.name}' has {own}" for group in real for own in group.differences]
    # Where one group is worse, the others are better only by comparison.
    said = [own for own in claims if " has lower accuracy" in own] or claims
    more = f"; and {len(said) - 3} more" if said[3:] else ""
    return f"{basis}, these differ from the other rows beyond chance: {'; '.join(said[:3])}{more}."
