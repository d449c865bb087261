"""What the map of the rows can be drawn in, and coloured by."""

import numpy as np

from da_core.encoders.catalog import COLUMNS, Space
from da_core.methods.catalog import METRIC
from da_core.methods.member import Member
from da_core.plots.scatter import Colouring
from da_core.shift.columns import binned
from da_core.shift.sample import Sample
from da_core.study.study import Study


def map_spaces(study: Study) -> dict[str, tuple[Space, str | Member]]:
    """By title: a space, and how its rows are scaled or which member projects them."""
    spaces: dict[str, tuple[Space, str | Member]] = {}
    for title, space in study.target.spaces.items():
        if space == COLUMNS:
            spaces |= {"Preprocessed": (space, "preprocessed"), "Raw": (space, "raw")}
        else:
            spaces[title] = space, "preprocessed"
    return spaces | {
        f"Learned: {m.name}": (m.space, m) for m in study.members if m.family == METRIC
    }


def map_colouring(study: Study, sample: Sample, choice: str) -> Colouring | None:
    if choice in ("Domain", "Class"):
        return None
    if choice.startswith("column "):
        values = study.target.shift().values(choice.removeprefix("column "))
        levels = binned(values, 6)
        return Colouring(
            levels.codes.astype(int), list(levels.categories), values.dtype.kind == "f"
        )
    ensemble, groups = study.ensemble, np.full(len(sample.rows), -1)
    waiting = sample.rows[len(sample.task.labels) :] - len(study.task.labels)
    if choice == "Prediction":
        groups[len(sample.task.labels) :] = ensemble.predicted[waiting]
        return Colouring(groups, study.task.classes)
    if choice == "Confidence":
        values, edges = ensemble.probabilities.max(axis=1), [0.5, 0.7, 0.9]
        names = ["under 50%", "50 to 70%", "70 to 90%", "over 90%"]
    else:
        values, edges = study.unfamiliar().to_numpy(), [0.5]
        names = ["familiar", "unfamiliar"]
    groups[len(sample.task.labels) :] = np.searchsorted(edges, values[waiting])
    return Colouring(groups, names, choice == "Confidence")
