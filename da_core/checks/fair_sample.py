"""Labelled target rows that can be told from the rows to predict."""

from collections.abc import Iterator

import numpy as np
from scipy.special import kolmogorov

from da_core.dataset.dataset import Dataset
from da_core.dataset.leaks import gives_label_away
from da_core.explain.distances import squared_mmd
from da_core.methods.numerics.kernels import Kernel
from da_core.methods.numerics.view import view_of
from da_core.support.findings import Finding, Fix, warning
from da_core.support.thinning import at_most
from da_core.task.task import Task

# The kernel test is quadratic in the rows. Among more columns, no single one would stand out.
_MOST_ROWS, _LEAST_ROWS, _MOST_COLUMNS = 400, 8, 300
# Strict, as every load is tested and a false alarm costs trust.
_SIGNIFICANCE, _SHUFFLES = 1e-3, 1_000
# With many rows, a difference can be certain and still too small to matter.
_LEAST_GAP, _LEAST_MMD = 0.4, 0.2
_UNFAIR = "So they are no fair sample, and the estimate may not hold for the rows to predict."


def _largest_gaps(values: np.ndarray, is_labelled: np.ndarray) -> np.ndarray:
    """Each column's Kolmogorov-Smirnov distance, with blanks as a value of their own."""
    values = np.nan_to_num(values, nan=3e38)
    order = np.argsort(values, axis=0)
    steps = np.where(is_labelled, 1 / is_labelled.sum(), -1 / (~is_labelled).sum())[order]
    ordered = np.take_along_axis(values, order, 0)
    return np.asarray(
        (np.abs(np.cumsum(steps, axis=0))[:-1] * (ordered[1:] != ordered[:-1])).max(axis=0)
    )


def sample_findings(dataset: Dataset, task: Task) -> Iterator[Finding]:
    """`task` may be in any space; single columns are looked at in the dataset."""
    scored, waiting = task.scored_rows, np.arange(len(task.labels), len(task.features))
    if task.groups is not None:
        scored = scored[np.unique(task.groups, return_index=True)[1]]
    if min(len(scored), len(waiting)) < _LEAST_ROWS:
        return
    scored, waiting = (at_most(rows, _MOST_ROWS) for rows in (scored, waiting))
    rows = np.concatenate([scored, waiting])
    target = dataset.domain(task.target)
    schema = dataset.schema
    is_labelled, shown = np.arange(len(rows)) < len(scored), task.positions[task.scored_rows]
    if 0 < len(schema.feature_names) <= _MOST_COLUMNS:
        gaps = _largest_gaps(target.features[task.positions[rows]], is_labelled)
        size = np.sqrt(len(scored) * len(waiting) / len(rows))
        if gaps.max() > _LEAST_GAP and kolmogorov(size * gaps.max()) * len(gaps) < _SIGNIFICANCE:
            name = next(
                n for n, span in schema.spans.items() if span.start <= gaps.argmax() < span.stop
            )
            title, kind = schema.titles[name], "unfair-sample"
            text = (
                f"The labelled rows of '{task.target}' differ from the others in column '{title}'"
            )
            if gives_label_away(dataset, name):
                kind, text = "leak", f"{text}, which gives the label away"
            fix = Fix(f"Leave {title} out", "ignore", [title]) if kind == "leak" else None
            yield warning(kind, f"{text}. {_UNFAIR}", fix).at(task.target, shown, target.ids)
            return
    features = view_of(task).features[rows]
    kernel = Kernel("rbf", 1.0).between(features, features)
    observed = float(squared_mmd(kernel, is_labelled))
    if observed > _LEAST_MMD**2:
        shuffles = np.random.default_rng(0).permuted(np.tile(is_labelled, (_SHUFFLES, 1)), axis=1)
        if observed > squared_mmd(kernel, shuffles).max():
            text = f"The labelled rows of '{task.target}' can be told from the others. {_UNFAIR}"
            yield warning("unfair-sample", text).at(task.target, shown, target.ids)
