"""Suggesting a few members that are good and different."""

from collections.abc import Sequence

import numpy as np

# A majority needs three voters, and the paper's ensembles had at most six.
FEWEST, MOST = 3, 6
_PER_FAMILY = 3
# Less than the error of an estimate from a few dozen labels.
_MARGIN = 0.05


def suggest(merits: np.ndarray, families: Sequence[str]) -> list[int]:
    """The best member of the best three families, then others that come close to the best.

    No family gives more than three, since its members tend to make the same mistakes.
    """
    ranked = np.argsort(-merits, kind="stable").tolist()
    place = {m: [o for o in ranked if families[o] == families[m]].index(m) for m in ranked}
    chosen = [member for member in ranked if place[member] == 0][:FEWEST]
    for member in ranked:
        is_close = merits[member] >= merits[ranked[0]] - _MARGIN and place[member] < _PER_FAMILY
        if member not in chosen and len(chosen) < (MOST if is_close else FEWEST):
            chosen.append(member)
    return sorted(chosen)
