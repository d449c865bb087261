"""Giving the few labelled target rows a say beside the many source rows."""

import numpy as np


def target_weights(is_target: np.ndarray, least_share: float) -> np.ndarray:
    """Row weights of mean 1, of which the target's rows hold `least_share` or their own share."""
    share = max(least_share, is_target.mean()) if is_target.any() else 0
    each = share / max(1, is_target.sum()), (1 - share) / max(1, (~is_target).sum())
    return np.where(is_target, *each) * len(is_target)
