"""What the map of the rows can be drawn in, coloured by and marked with."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from da_core.encoders.catalog import COLUMNS, Space
from da_core.explain.breakdown import CLASS, breakdown_columns
from da_core.explain.columns import banded, column_values
from da_core.explain.group import Group
from da_core.explain.projection import ALIGNED
from da_core.explain.sample import Sample
from da_core.methods.catalog import METRIC
from da_core.methods.member import Member
from da_core.plots.landmarks import Landmark, typical_places
from da_core.plots.scatter import Colouring, MapOptions, map_figure
from da_core.report.gallery import small_url
from da_core.study.models import Model
from da_core.study.target import Target

MapSpace = tuple[Space, str | Member]
KIND_COLOURS = {
    "new": "#7B3FD4",
    "changed": "#C81E4A",
    "weak": "#A86400",
    "grown": "#0B7F5B",
    "shrunk": "#5B6675",
}


def map_spaces(target: Target) -> dict[str, MapSpace]:
    """By title: a space, and how its rows are scaled."""
    spaces: dict[str, MapSpace] = {}
    for title, space in target.spaces.items():
        if space == COLUMNS:
            spaces |= {"Preprocessed": (space, "preprocessed"), "Raw": (space, "raw")}
        else:
            spaces[title] = space, "preprocessed"
    return spaces


def adapted_spaces(target: Target, space: Space) -> dict[str, MapSpace]:
    """By title: those that members have learned, and `space` with the domains' levels removed."""
    members = [member for member in target.models.members if member.family == METRIC]
    learned: dict[str, MapSpace] = {f"as {own.name} sees them": (own.space, own) for own in members}
    return learned | {"each domain centred by itself": (space, ALIGNED)}


def colour_choices(target: Target) -> dict[str, str]:
    """The titles of what `map_colouring` takes, by key."""
    choices = ["Domain", "Class"]
    if (ensemble := target.ticks.ensemble) is not None:
        has_errors = ensemble.estimate is not None or ensemble.test is not None
        choices += ["Prediction", "Confidence", *["Error"] * has_errors, "Unfamiliar"]
    columns = [name for name in breakdown_columns(target.dataset) if name != CLASS]
    return {name: name for name in choices} | {f"column {name}": name for name in columns}


def map_colouring(target: Target, sample: Sample, choice: str) -> Colouring | None:
    task, ensemble = target.task, target.ticks.ensemble
    parts = np.full(len(task.features), -1)
    if choice.startswith("column "):
        values = column_values(target.dataset, sample.task, choice.removeprefix("column "))
        bands = banded(values, slice(None))
        return Colouring(bands.codes.astype(int), list(bands.categories), values.dtype.kind in "fM")
    if choice == "Class":
        parts[: len(task.labels)] = task.labels
        return Colouring(parts[sample.rows], task.classes, rest="unlabelled")
    if choice == "Domain" or ensemble is None:
        return None
    if choice == "Error":
        for outcome in filter(None, [ensemble.estimate, ensemble.test]):
            parts[outcome.rows] = ~outcome.right
        return Colouring(parts[sample.rows], ["right", "wrong"], rest="not known")
    names: Sequence[str] = task.classes
    if choice == "Prediction":
        parts[task.unlabelled_rows] = ensemble.predicted
    elif choice == "Confidence":
        parts[task.unlabelled_rows] = np.searchsorted([0.5, 0.7, 0.9], ensemble.confidences)
        names = ["under 50%", "50 to 70%", "70 to 90%", "over 90%"]
    else:
        parts[task.unlabelled_rows] = target.unfamiliar(ensemble) > 0.5
        names = ["familiar", "unfamiliar"]
    return Colouring(parts[sample.rows], names, choice == "Confidence", "labelled rows")


def landmarks_of(
    groups: Sequence[Group], sample: Sample, chosen: Group | None = None
) -> list[Landmark]:
    """A shrunk group stands on its source rows, and any other on its target rows."""
    in_target = sample.task.domains == len(sample.task.sources)
    return [
        Landmark(
            f"{group.kind}: {group.name}",
            group.mask[sample.rows] & (in_target != (group.kind == "shrunk")),
            KIND_COLOURS[group.kind],
            group is chosen,
        )
        for group in groups
    ]


def map_pictures(
    target: Target, sample: Sample, coordinates: np.ndarray, is_wanted: np.ndarray
) -> dict[int, str]:
    """Thumbnails for typical places among the wanted rows, if the rows are pictures."""
    if not (target.dataset.schema.pictures or target.rows.picture_shape) or not is_wanted.any():
        return {}
    places = typical_places(coordinates, is_wanted)
    pictures = target.rows.pictures(sample.rows[places]) or ()
    return dict(zip(places.tolist(), map(small_url, pictures), strict=True))


def rows_in_loop(coordinates: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """A mask. From a point inside, a ray crosses the loop an odd number of times."""
    start, end = corners[:, :, None], np.roll(corners, 1, axis=0)[:, :, None]
    x, y = coordinates.T
    spans = (start[:, 1] > y) != (end[:, 1] > y)
    rise = np.where(end[:, 1] == start[:, 1], 1, end[:, 1] - start[:, 1])
    crossing = start[:, 0] + (y - start[:, 1]) / rise * (end[:, 0] - start[:, 0])
    return np.asarray((spans & (x < crossing)).sum(axis=0) % 2 == 1)


def plain_map(target: Target, colour: str = "Domain", model: Model | None = None) -> go.Figure:
    """The page's first view, for the report and for Python."""
    shift = target.shift()
    options = MapOptions(
        colouring=map_colouring(target, shift.sample, colour),
        landmarks=landmarks_of(target.explanation(model).groups, shift.sample),
    )
    return map_figure(shift.sample, shift.projection(), options)
