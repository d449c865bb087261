"""Values that cut each column into equal parts."""

import numpy as np

from da_core.support.thinning import about

QUANTILES = (np.arange(64) + 0.5) / 64
_SAMPLE_ROWS = 5_000


def quantiles_of(features: np.ndarray) -> np.ndarray:
    """(QUANTILES, columns); NaN for a column that is blank."""
    ordered = np.sort(about(features, _SAMPLE_ROWS), axis=0)
    counts = (~np.isnan(ordered)).sum(axis=0)
    return np.take_along_axis(ordered, (QUANTILES[:, None] * counts).astype(int), 0)
