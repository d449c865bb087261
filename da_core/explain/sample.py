"""A task small enough to plot and to measure between two clicks."""

from dataclasses import dataclass, replace

import numpy as np

from da_core.methods.numerics.view import stratified_sample
from da_core.task.task import Task

MOST_ROWS = 4_000
_MOST_TARGET_LABELS = 1_000


@dataclass(frozen=True, eq=False)
class Sample:
    """`task` holds the rows `rows` of a task of `total` rows."""

    task: Task
    rows: np.ndarray
    total: int

    @property
    def classes(self) -> np.ndarray:
        """Each row's class, with one past the last for unlabelled rows."""
        unknown = np.full(len(self.rows) - len(self.task.labels), len(self.task.classes))
        return np.concatenate([self.task.labels, unknown])


def sample_task(task: Task) -> Sample:
    total, labelled = len(task.features), task.labelled_target_rows
    groups = task.domains * (len(task.classes) + 1)
    groups[: len(task.labels)] += task.labels + 1
    if total > MOST_ROWS:
        labelled = labelled[stratified_sample(groups[labelled], _MOST_TARGET_LABELS)]
    others = np.setdiff1d(np.arange(total), task.labelled_target_rows)
    # Every domain gets an equal allowance first, so that a small target is not thinned out.
    allowance = (MOST_ROWS - len(labelled)) // len(task.domain_names)
    sizes = np.bincount(task.domains[others])
    spare = np.maximum(allowance - sizes, 0).sum() // max(1, (sizes > allowance).sum())
    parts = [others[task.domains[others] == domain] for domain in range(len(sizes))]
    most = total if total <= MOST_ROWS else allowance + spare
    kept = [part[stratified_sample(groups[part], most)] for part in parts]
    rows = np.sort(np.concatenate([labelled, *kept]))
    is_kept = np.isin(task.scored_rows, rows)
    small = replace(
        task,
        features=task.features[rows],
        domains=task.domains[rows],
        ids=task.ids[rows],
        positions=task.positions[rows],
        labels=task.labels[rows[rows < len(task.labels)]],
        folds=np.unique(task.folds[is_kept], return_inverse=True)[1],
        groups=None if task.groups is None else task.groups[is_kept],
    )
    return Sample(small, rows, total)
