"""Whether an id still names the same row in another version of the data."""

import math
from collections.abc import Iterable
from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from da_core.data.dataset import Dataset, Domain

# Enough to tell rows apart, and few enough to compare one row with all others quickly.
_MOST_FEATURES = 64
# A corrected row keeps most of its cells.
_MOST_CHANGED = 0.5
# About one word changed in a short sentence.
_LEAST_ALIKE = 0.85


def _are_row_numbers(ids: np.ndarray) -> bool:
    """Numbers that run in sequence are dealt anew when a file is sorted. So are 'file:7' ids."""
    tails = pd.Series(ids).str.extract(r"(?:^|:)(\d{1,15})$")[0].astype(float)
    return bool(tails.notna().all() and (tails.diff() == 1).sum() >= 0.9 * (len(ids) - 2))


def _shared_features(old: Dataset, new: Dataset) -> tuple[list[int], list[int]]:
    places = {name: place for place, name in enumerate(new.schema.feature_names)}
    pairs = [(i, places[name]) for i, name in enumerate(old.schema.feature_names) if name in places]
    return [one for one, _ in pairs], [other for _, other in pairs]


def _is_most_alike(row: np.ndarray, features: np.ndarray, position: int) -> bool:
    """Each cell counts for one standard deviation at most, so a corrected 9999 decides nothing."""
    if np.array_equal(row, features[position], equal_nan=True):
        return True
    columns = slice(None, None, math.ceil(len(row) / _MOST_FEATURES))
    row, features = np.nan_to_num(row[columns]), np.nan_to_num(features[:, columns]).astype(float)
    gaps = np.minimum(1, np.abs(features - row) / (features.std(axis=0) + 1e-12)).mean(axis=1)
    return bool(gaps[position] <= min(gaps.min(), _MOST_CHANGED))


def _with_same_content(ids: set[str], before: Domain, now: Domain, columns: set[str]) -> set[str]:
    def is_same(row_id: str, name: str) -> bool:
        old = before.content[name][before.position_of[row_id]]
        new = now.content[name][now.position_of[row_id]]
        if old == new:
            return True
        # A corrected text is nearly the same, and the old one has not just moved.
        return (
            SequenceMatcher(None, old, new).ratio() > _LEAST_ALIKE and old not in now.content[name]
        )

    return {row_id for row_id in ids if all(is_same(row_id, name) for name in columns)}


def same_rows(
    ids: Iterable[str], old: Dataset, before: Domain, new: Dataset, now: Domain
) -> set[str]:
    """Those of `ids` whose row in `before` is safely the row with that id in `now`.

    The user's own ids are trusted. Row numbers, and ids in a domain of another name, hold only if
    no other row is more like the old one.
    """
    found = {i for i in ids if i in before.position_of and i in now.position_of}
    # A camera deals its file names anew, so a picture must be the same one.
    found = _with_same_content(found, before, now, {*old.schema.pictures} & {*new.schema.pictures})
    if before.name == now.name and not (_are_row_numbers(before.ids) or _are_row_numbers(now.ids)):
        return found
    old_columns, new_columns = _shared_features(old, new)
    if not old_columns:
        shared = before.content.keys() & now.content.keys()
        return _with_same_content(found, before, now, shared) if shared else set()
    features = now.features[:, new_columns]
    return {
        i
        for i in found
        if _is_most_alike(
            before.features[before.position_of[i], old_columns], features, now.position_of[i]
        )
    }
