"""Class shares as a prior: rescale each class until the predictions follow the shares."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from da_core.support.errors import InputError
from da_core.support.text import listed
from da_core.support.thinning import at_most

Shares = str | Mapping[str, float] | None

NAMED_SHARES = ("even", "estimated")
# Balancing sharpened probabilities brings the predicted counts, not just their sums, into line.
_SHARPNESS = 4
# Shares from so many rows are right to half a point.
_MOST_ROWS = 10_000
# Without the pull, EM can drive a rare class's share to zero.
_PULL = 0.1
# Both have settled well before this.
_EM_ROUNDS, _SINKHORN_ROUNDS = 30, 100


def plain_shares(shares: Any, classes: Sequence[str]) -> Shares:
    """As a study stores them, from a name, a mapping, a Series or numbers in class order."""
    if shares is None or isinstance(shares, str):
        return shares
    try:
        pairs = shares.items() if hasattr(shares, "items") else zip(classes, shares, strict=True)
        return {str(name): float(share) for name, share in pairs}
    except (TypeError, ValueError):
        raise InputError(
            f"Give one number for each of {listed(classes, 12)} as its share."
        ) from None


def for_classes(shares: Shares, classes: Sequence[str]) -> Shares:
    """Stored shares after classes came or went. A new class gets the smallest share given."""
    if not isinstance(shares, Mapping):
        return shares
    return {name: shares.get(name, min(shares.values())) for name in classes}


def given_shares(shares: Shares, classes: Sequence[str]) -> np.ndarray | None:
    """The shares in class order, or None if they are off or still to be estimated."""
    if shares is None or shares == "estimated":
        return None
    if shares == "even":
        return np.full(len(classes), 1 / len(classes))
    if isinstance(shares, str):
        raise InputError(
            f"Class shares are {listed(NAMED_SHARES)} or a share for each class, not '{shares}'."
        )
    if wrong := sorted({str(name) for name in shares} ^ set(classes)):
        raise InputError(
            f"Give one share for each of {listed(classes, 12)}. Check {listed(wrong)}."
        )
    by_name = {str(name): share for name, share in shares.items()}
    values = np.array([by_name[name] for name in classes], float)
    if not np.isfinite(values).all() or (values < 0).any() or not values.any():
        raise InputError("Class shares must be numbers of 0 or more, and not all 0.")
    return np.asarray(values / values.sum())


def _sample(probabilities: np.ndarray) -> np.ndarray:
    return at_most(probabilities, _MOST_ROWS) + 1e-6


def estimate_shares(probabilities: np.ndarray, training_shares: np.ndarray) -> np.ndarray:
    """EM for a change of prior (Saerens et al. 2002), pulled towards the training shares."""
    sample, shares = _sample(probabilities), training_shares
    for _ in range(_EM_ROUNDS):
        factors = shares / training_shares
        found = factors * (1 / (sample @ factors) @ sample) / len(sample)
        shares = (1 - _PULL) * found + _PULL * training_shares
    return shares


def class_factors(probabilities: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Sinkhorn's column factors, which apply to new rows too.

    For (rows, classes) probabilities P, the rescaled P is the nearest in KL divergence whose mean
    over the rows is `shares`.
    """
    sample, factors = _sample(probabilities) ** _SHARPNESS, np.ones(len(shares))
    for _ in range(_SINKHORN_ROUNDS):
        factors = (shares + 1e-12) / (1 / (sample @ factors) @ sample)
        factors /= factors.max()
    return np.asarray(factors ** (1 / _SHARPNESS))


def rescale(probabilities: np.ndarray, factors: np.ndarray) -> np.ndarray:
    scaled = (probabilities + 1e-6) * factors
    return np.asarray(scaled / scaled.sum(axis=1, keepdims=True))
