"""What a dataset's encoders need to put new rows into its spaces, without the dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from da_core.dataset.domain import Domain
from da_core.encoders import embedding, hub, ngrams
from da_core.encoders.catalog import PIXELS, Part, Space
from da_core.encoders.hub import Permit
from da_core.readers.pictures import decode, thumbnails
from da_core.support.errors import InputError
from da_core.task.preprocessing import Scaling, apply_scaling

_PIXELS_A_SIDE = 16


def pixels(files: Sequence[bytes | None]) -> np.ndarray:
    matrix = np.full((len(files), 3 * _PIXELS_A_SIDE**2), np.nan, np.float32)
    for row, file in enumerate(files):
        if file:
            small = decode(file, _PIXELS_A_SIDE).resize((_PIXELS_A_SIDE,) * 2)
            matrix[row] = np.array(small).ravel()
    return matrix


def unstacked(stacked: np.ndarray, columns: int) -> np.ndarray:
    """From one column's vectors below the other's to a row's vectors side by side."""
    return stacked if columns == 1 else np.hstack(np.split(stacked, columns))


@dataclass(frozen=True)
class FittedPart:
    """`columns` name its texts or pictures. `scaling` is for its place beside other parts."""

    columns: Sequence[str] = ()
    width: int = 0
    revision: str | None = None
    ngrams: dict[str, Any] | None = None
    scaling: list[Scaling] | None = None

    def encode(self, part: Part, rows: Domain, permit: Permit) -> np.ndarray:
        if part.kind == "columns":
            return rows.features
        columns = [rows.content[name] for name in self.columns]
        if self.ngrams is not None:
            return ngrams.apply(self.ngrams, columns)
        if not any(cells := np.concatenate(columns).tolist()):
            if not rows.features.size and len(rows.content) == len(columns):
                raise InputError(
                    f"The new rows hold no {part.kind}. Check that it is the right file."
                )
            return np.full((len(rows.ids), self.width), np.nan, np.float32)
        if part.encoder == PIXELS:
            return unstacked(pixels(thumbnails(cells)), len(columns))
        files = hub.find(part.encoder, permit, self.revision)
        return unstacked(embedding.embed(part.kind, files, cells, lambda *_: None), len(columns))


def in_spaces(
    blocks: Mapping[Part, np.ndarray], spaces: Sequence[Space], parts: Mapping[Part, FittedPart]
) -> dict[Space, np.ndarray]:
    return {
        space: np.hstack([apply_scaling(parts[part].scaling or [], blocks[part]) for part in space])
        if len(space) > 1
        else blocks[space[0]]
        for space in spaces
    }
