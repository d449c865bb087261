"""How well a space carries classes from one source to another, judged without a target label."""

import numpy as np

from da_core.evaluation.choice import log_likelihood
from da_core.methods.numerics.kernels import Kernel
from da_core.methods.numerics.linalg import softmax, top_margins
from da_core.methods.numerics.priors import class_targets
from da_core.methods.numerics.view import View, view_of
from da_core.support.thinning import at_most
from da_core.task.task import Task

# Kernel ridge at its defaults, on a sample that takes a fraction of a second.
_MOST_ROWS, _FOLDS, _RIDGE = 1_500, 3, 0.3
_KERNEL = Kernel("rbf", 1.0)
# Each space is judged at its best scale, so that only its ranking of the classes counts.
_SHARPNESS = np.geomspace(0.1, 8, 14)


def _held_out(view: View, sources: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Some source rows, and their scores from the other sources."""
    task = view.task
    rows = view.source_rows(sources, _MOST_ROWS)
    labels = task.labels[rows]
    places = np.searchsorted(sources, task.domains[rows])
    folds = (places if len(sources) > 1 else np.arange(len(rows))) % _FOLDS
    kernel = _KERNEL.between(view.features[rows], view.features[rows])
    targets = class_targets(labels, len(task.classes))
    scores = np.zeros_like(targets)
    for held in (folds == fold for fold in np.unique(folds)):
        seen = kernel[~held][:, ~held] + _RIDGE * np.eye((~held).sum(), dtype=np.float32)
        scores[held] = kernel[held][:, ~held] @ np.linalg.solve(seen, targets[~held])
    return rows, scores


def _merit(view: View) -> float:
    rows, scores = view.once(_held_out, tuple(range(len(view.task.sources))))
    scores, labels = scores / (scores.std() + 1e-9), view.task.labels[rows]
    return max(float(log_likelihood(softmax(s * scores), labels)) for s in _SHARPNESS) / len(rows)


def space_merit(task: Task) -> float:
    """The mean log-likelihood of source rows under kernel ridge on the other sources.

    With one source, parts of it stand in for the others.
    """
    return view_of(task).once(_merit)


def _guess(view: View, sources: tuple[int, ...]) -> float:
    from sklearn.isotonic import IsotonicRegression

    task = view.task
    rows, scores = view.once(_held_out, sources)
    is_right = scores.argmax(axis=1) == task.labels[rows]
    curve = IsotonicRegression(out_of_bounds="clip").fit(top_margins(scores), is_right)
    known, target = view.features[rows], view.features[task.unlabelled_rows]
    kernel = _KERNEL.between(known, known) + _RIDGE * np.eye(len(rows), dtype=np.float32)
    weights = np.linalg.solve(kernel, class_targets(task.labels[rows], len(task.classes)))
    own = _KERNEL.between(at_most(target, _MOST_ROWS), known) @ weights
    return float(curve.predict(top_margins(own)).mean())


def source_guess(task: Task, sources: tuple[int, ...]) -> float:
    """The accuracy that margins like the target's had when these sources predicted each other."""
    return view_of(task).once(_guess, sources)
