"""What stands on the map besides its dots: contours, the groups' names, and thumbnails."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.ndimage import gaussian_filter

from da_core.plots.style import PLATE, faded, literal

_GRID, _LEAST_OUTLINED = (64, 40), 20
# As parts of the map's width and height: a name's room, and a thumbnail's.
_LETTER, _NAME_HEIGHT, _LONGEST_NAME = 0.0066, 0.068, 44
_THUMBNAIL_GRID, _THUMBNAIL_SIZE, _MOST_THUMBNAILS = (10, 5), (0.045, 0.085), 18


@dataclass(frozen=True)
class Frame:
    """The part of the plane that is in view. A few far rows must not squeeze all others."""

    low: np.ndarray
    size: np.ndarray

    @classmethod
    def around(cls, coordinates: np.ndarray) -> Self:
        low, high = np.quantile(coordinates, [0.002, 0.998], axis=0)
        size = np.where(high > low, high - low, 1.0)
        return cls(low - 0.07 * size, 1.14 * size)

    @property
    def ranges(self) -> list[list[float]]:
        return list(np.column_stack([self.low, self.low + self.size]).tolist())

    def inside(self, coordinates: np.ndarray) -> np.ndarray:
        """From 0 to 1 along each side."""
        return np.asarray((coordinates - self.low) / self.size)

    def at(self, places: np.ndarray) -> np.ndarray:
        return np.asarray(self.low + places * self.size)


@dataclass(frozen=True)
class Landmark:
    """A group's name, and a mask of the rows that it stands on."""

    name: str
    mask: np.ndarray
    colour: str
    is_chosen: bool = False


def _xy(coordinates: np.ndarray) -> dict[str, Any]:
    return dict(zip("xy", coordinates.T.tolist(), strict=True))


def _density(places: np.ndarray) -> np.ndarray:
    counts = np.histogramdd(places, _GRID, [(0, 1), (0, 1)])[0]
    width = np.clip(0.75 * places.std(axis=0) * len(places) ** (-1 / 6) * _GRID, 1.1, 4)
    return np.asarray(gaussian_filter(counts, width, mode="constant"))


def contour(coordinates: np.ndarray, frame: Frame, shade: str) -> dict[str, Any] | None:
    """Lines around 90, 60 and 30% of the rows, with a deeper tint inside each."""
    if len(coordinates) < _LEAST_OUTLINED:
        return None
    if not (density := _density(frame.inside(coordinates))).any():
        return None
    ordered = np.sort(density, axis=None)
    outside = np.interp(density, ordered, np.cumsum(ordered) / ordered.sum())
    step = frame.size / _GRID
    return {
        "type": "contour",
        "z": outside.T.round(3).tolist(),
        **dict(zip(("x0", "y0"), (frame.low + step / 2).tolist(), strict=True)),
        **dict(zip(("dx", "dy"), step.tolist(), strict=True)),
        "contours": {"start": 0.1, "end": 0.71, "size": 0.3},
        "colorscale": [[0, faded(shade, 0)], [0.2, faded(shade, 0.05)], [1, faded(shade, 0.09)]],
        "line": {"color": faded(shade, 0.55), "width": 1, "smoothing": 1},
        "showscale": False,
        "hoverinfo": "skip",
    }


def _free_spot(
    wanted: np.ndarray, width: float, taken: list[tuple[np.ndarray, float]]
) -> np.ndarray:
    """The nearest start of a name that covers no other."""
    wanted = np.clip(wanted, [0.02, 0.05], [max(0.02, 0.98 - width), 0.95])
    for step in sorted(range(-12, 13), key=abs):
        spot = wanted + np.array([0, step * _NAME_HEIGHT])
        is_clear = not any(
            abs(spot[1] - other[1]) < 0.99 * _NAME_HEIGHT and -width < spot[0] - other[0] < length
            for other, length in taken
        )
        if is_clear and 0.04 < spot[1] < 0.96:
            return np.asarray(spot)
    return np.asarray(wanted)


class Names:
    """Each landmark's number and name, as near as there is room to where its rows are densest."""

    def __init__(self, marks: Sequence[Landmark], coordinates: np.ndarray, frame: Frame) -> None:
        self._frame, self._taken = frame, list[tuple[np.ndarray, float]]()
        self.traces: list[dict[str, Any]] = []
        self.annotations: list[dict[str, Any]] = []
        for number, mark in enumerate(marks, 1):
            if mark.mask.any():
                density = _density(frame.inside(coordinates[mark.mask]))
                peak = (np.array(np.unravel_index(density.argmax(), _GRID)) + 0.5) / _GRID
                self._place(number, mark, peak)

    def covers(self, coordinates: np.ndarray, margin: float = 1) -> np.ndarray:
        """A mask of the points under a name. A dot there would take the name's clicks."""
        places, is_covered = self._frame.inside(coordinates), np.zeros(len(coordinates), bool)
        for spot, width in self._taken:
            across, up = (places - spot).T
            is_level = np.abs(up) < margin * _NAME_HEIGHT / 2
            is_covered |= is_level & (across > -0.017 * margin) & (across < 0.9 * width)
        return is_covered

    def _place(self, number: int, mark: Landmark, peak: np.ndarray) -> None:
        """An annotation takes no click, so unseen markers lie along it."""
        width = 0.035 + _LETTER * min(len(mark.name), _LONGEST_NAME)
        self._taken.append((spot := _free_spot(peak, width, self._taken), width))
        along = self._frame.at(spot + np.outer(np.arange(0, 0.85 * width, 0.015), [1, 0]))
        unseen = len(along) - 1
        stalk = {
            "mode": "lines",
            **_xy(self._frame.at(np.array([peak, spot]))),
            "line": {"color": mark.colour, "width": 1.5},
            "hoverinfo": "skip",
        }
        badge = {
            "mode": "markers+text",
            **_xy(along),
            "text": [f"<b>{number}</b>", *[""] * unseen],
            "textfont": {"color": "white", "size": 12},
            "marker": {
                "color": [mark.colour, *[faded(mark.colour, 0)] * unseen],
                "size": 23,
                "opacity": 1,
                "line": {"color": "white", "width": [2, *[0] * unseen]},
            },
            "unselected": {"marker": {"opacity": 1}, "textfont": {"color": "white"}},
            "customdata": [-number] * len(along),
            "hovertext": literal(mark.name),
            "hoverinfo": "text",
        }
        self.traces += [{"type": "scatter", "showlegend": False} | own for own in (stalk, badge)]
        self.annotations.append(
            {
                **_xy(along[0]),
                "text": literal(mark.name, _LONGEST_NAME),
                "font": {"color": "white", "size": 12},
                "bgcolor": mark.colour if mark.is_chosen else PLATE,
                "borderpad": 3,
                "xanchor": "left",
                "xshift": 13,
                "showarrow": False,
            }
        )


def typical_places(coordinates: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
    """In each of the fullest cells of a grid, the wanted row that is nearest to its middle."""
    rows = np.flatnonzero(is_wanted)
    places = Frame.around(coordinates).inside(coordinates[rows]) * _THUMBNAIL_GRID
    _, cells, counts = np.unique(places // 1, axis=0, return_inverse=True, return_counts=True)
    off_centre = np.abs(places % 1 - 0.5).max(axis=1)
    fullest = np.argsort(-counts, kind="stable")[:_MOST_THUMBNAILS]
    return np.array(
        [rows[np.where(cells == cell, off_centre, 1).argmin()] for cell in fullest], int
    )


def thumbnails(
    pictures: Mapping[int, str], coordinates: np.ndarray, frame: Frame
) -> list[dict[str, Any]]:
    width, height = (frame.size * _THUMBNAIL_SIZE).tolist()
    how = {"xref": "x", "yref": "y", "xanchor": "center", "yanchor": "middle", "layer": "above"}
    return [
        {"source": url, "sizex": width, "sizey": height, **how} | _xy(coordinates[row])
        for row, url in pictures.items()
    ]
