"""Labelled target rows that belong together, and so must share a fold."""

import zlib

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.readers.pictures import decode
from da_core.readers.table import as_text
from da_core.support.thinning import at_most
from da_core.task.preprocessing import fit_scaling

# Every pair of these rows is compared.
_MOST_LABELLED, _MOST_OTHERS = 4_000, 1_000
# Rows are near-duplicates at under half the distance that is usual for a close pair.
_NEAR, _CLOSE_QUANTILE = 0.5, 0.25
# A few twins hardly raise an estimate, and chance makes some.
_LEAST_SHARE, _SIGNIFICANCE = 0.2, 1e-3
# Coarse, so that a crop or a typing error leaves a row close to its twin.
_SKETCH_SIDE, _SKETCH_BUCKETS = 8, 256


def _sketch(dataset: Dataset, domain: Domain, rows: np.ndarray) -> np.ndarray:
    """Rows that look alike lie close: their numbers, their letter triples, their colours."""
    blocks = [domain.features[rows]] if dataset.schema.columns else []
    for name in dataset.schema.texts:
        counts = np.zeros((len(rows), _SKETCH_BUCKETS), np.float32)
        for own, cell in zip(counts, domain.content[name][rows], strict=True):
            text = cell[:500].casefold().encode(errors="replace")
            own[[zlib.crc32(text[i : i + 3]) % len(own) for i in range(len(text))]] = 1
        blocks.append(counts / np.sqrt(np.maximum(1, counts.sum(axis=1, keepdims=True))))
    for name in dataset.schema.pictures:
        colours = np.zeros((len(rows), 3 * _SKETCH_SIDE**2), np.float32)
        for own, file in zip(
            colours, dataset.thumbnails(domain.content[name][rows].tolist()), strict=True
        ):
            if file:
                own[:] = np.array(decode(file, _SKETCH_SIDE).resize((_SKETCH_SIDE,) * 2)).ravel()
        blocks.append(colours)
    return np.hstack([fit_scaling(b, np.zeros(len(b), int), ["standardise"])[0] for b in blocks])


def _distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    squares = (left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1) - 2 * left @ right.T
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def near_duplicates(dataset: Dataset, target: Domain, shown: np.ndarray) -> np.ndarray | None:
    """A group for each shown row, or None if they are no closer to each other than to the rest.

    If the rows to predict have labelled twins just as often, the plain estimate is right.
    """
    labelled, others = np.flatnonzero(shown), np.flatnonzero(~shown)
    if not 4 <= len(labelled) <= _MOST_LABELLED or len(others) < 4:
        return None
    others = at_most(others, _MOST_OTHERS)
    known, rest = np.split(
        _sketch(dataset, target, np.concatenate([labelled, others])), [len(labelled)]
    )
    among, towards = _distances(known, known), _distances(rest, known).min(axis=1)
    np.fill_diagonal(among, np.inf)
    near = _NEAR * np.quantile(towards, _CLOSE_QUANTILE)
    twins = int((among.min(axis=1) < near).sum())
    by_chance = ((towards < near).sum() + 1) / (len(rest) + 2)
    # Twins come in pairs, so only half of them are evidence.
    if (
        twins < _LEAST_SHARE * len(known)
        or bdtrc(twins // 2 - 1, len(known) // 2, by_chance) > _SIGNIFICANCE
    ):
        return None
    return np.asarray(connected_components(coo_array(among < near), directed=False)[1])


def named_groups(dataset: Dataset, target: Domain, shown: np.ndarray) -> np.ndarray | None:
    """From the group column. A row whose group is blank stands alone."""
    if dataset.schema.group is None or dataset.schema.group not in target.cells.columns:
        return None
    names = as_text(target.cells.columns[dataset.schema.group][shown])
    codes = np.unique(names.astype(str), return_inverse=True)[1]
    codes = np.where(names == "", -1 - np.arange(len(names)), codes)
    return np.unique(codes, return_inverse=True)[1]
