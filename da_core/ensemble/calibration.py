"""Temperature scaling: confidence changes, predictions do not."""

import numpy as np

from da_core.methods.numerics.linalg import softmax
from da_core.support.thinning import about

# In steps of 9%, which is finer than the labels can tell.
_POWERS = np.geomspace(1 / 8, 8, 49)
# The spread of ln(power) that is expected before any label is seen.
_PRIOR_SPREAD = 0.4
# Plenty for one number.
_MOST_ROWS = 1_000


def sharpen(probabilities: np.ndarray, power: float | np.ndarray) -> np.ndarray:
    # The floor keeps one unanimous mistake from deciding the fit.
    return softmax(power * np.log(probabilities + 1e-3 / probabilities.shape[-1]))


def fit_power(out_of_fold: np.ndarray, labels: np.ndarray) -> float:
    """The most probable power, with a prior around 1 because the rows are few."""
    rows = about(np.arange(len(labels)), _MOST_ROWS)
    candidates = sharpen(out_of_fold[rows], _POWERS[:, None, None])
    likelihood = np.log(candidates[:, np.arange(len(rows)), labels[rows]]).sum(axis=1)
    return float(_POWERS[np.argmax(likelihood - (np.log(_POWERS) / _PRIOR_SPREAD) ** 2 / 2)])
