"""Even samples that need no random numbers: every kth row."""

import math

import numpy as np


def at_most(values: np.ndarray, count: int) -> np.ndarray:
    return values[:: max(1, math.ceil(len(values) / count))]


def about(values: np.ndarray, count: int) -> np.ndarray:
    """From `count` rows to twice that, or all if there are fewer."""
    return values[:: max(1, len(values) // count)]
