"""The words that set the target apart from the sources."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

# Scripts that are written without spaces are cut into pairs of characters.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\W\d_{_UNSPACED}]{{2,}}")
# A rarer word is a name or a slip.
_LEAST_ROWS = 3


def _rows_with(texts: Iterable[str]) -> pd.Series:
    return pd.Series(
        Counter(w for text in texts for w in set(_WORD.findall(text.casefold()))), dtype=float
    )


def telling_words(sources: list[str], target: list[str]) -> pd.DataFrame:
    """By word, the share of each side's rows that has it, most typical of the target first.

    `shift` is the z-score of the difference between the two shares.
    """
    counts = pd.DataFrame({"sources": _rows_with(sources), "target": _rows_with(target)}).fillna(0)
    counts = counts[counts.sum(axis=1) >= _LEAST_ROWS].sort_index()
    shares = counts / [len(sources), len(target)]
    both = counts.sum(axis=1) / (len(sources) + len(target))
    error = np.sqrt(both * (1 - both) * (1 / len(sources) + 1 / len(target))) + 1e-12
    return shares.assign(shift=(shares.target - shares.sources) / error).sort_values(
        "shift", ascending=False
    )
