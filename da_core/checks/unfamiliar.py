"""Target rows of a class that nobody labelled."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from da_core.explain.overview import Shift
from da_core.methods.numerics.neighbours import nearest
from da_core.support.findings import Finding, Fix, warning
from da_core.support.thinning import at_most

_KNOWN_ROWS, _KNOWN_NEIGHBOURS = 3_000, 3


def _is_marked(shift: Shift) -> np.ndarray:
    """A mask of the unlabelled rows."""
    masks = [crowd.mask[shift.task.unlabelled_rows] for crowd in shift.likeness.unlabelled_crowds]
    return np.any([np.zeros(len(shift.task.unlabelled), bool), *masks], axis=0)


def unfamiliar_scores(shift: Shift, probabilities: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each unlabelled row; above 0.5 in a crowd that resembles no class.

    Otherwise it is the rank of a row's doubt plus that of its distance from the labelled rows.
    """
    known, waiting = np.split(shift.likeness.points, [len(shift.task.labels)])
    signs = pd.DataFrame({"doubt": -probabilities.max(axis=1)})
    if len(known) and len(waiting):
        distances = nearest(waiting, at_most(known, _KNOWN_ROWS), _KNOWN_NEIGHBOURS)[1]
        signs["far"] = distances.mean(axis=1)
    return np.asarray((signs.rank().mean(axis=1) / (len(signs) + 1) + _is_marked(shift)) / 2)


def unfamiliar_findings(shift: Shift, ids: np.ndarray) -> Iterator[Finding]:
    task = shift.task
    if (is_marked := _is_marked(shift)).any():
        text = (
            f"{is_marked.sum():,} rows of '{task.target}' ({is_marked.mean():.0%}) are unlike any "
            "labelled row, so their predictions may be wrong. Label a few of them, with a new "
            "class if none fits."
        )
        rows = task.positions[task.unlabelled_rows][is_marked]
        yield warning("unfamiliar-rows", text, Fix("Label some of them", "label")).at(
            task.target, rows, ids
        )
