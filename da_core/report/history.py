"""What a member recorded while it trained, as tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from da_core.methods.base import Plain
from da_core.support.text import natural_order


def _frame(recorded: Plain) -> pd.DataFrame:
    names = [" + ".join(sources) or "no source" for sources in recorded["sources"]]
    return pd.DataFrame({**recorded, "sources": names})


def combination_scores(history: Plain) -> pd.DataFrame | None:
    """The best score of each source combination, and its weight if the member weighs them."""
    found = [history[name] for name in ("fusion", "screening", "search") if name in history]
    if not found or not any(found[0]["sources"]):
        return None
    table = _frame(found[0])
    figures = [name for name in ("score", "weight") if name in table]
    return table.groupby("sources", sort=False)[figures].max().reset_index()


def search_results(history: Plain) -> pd.DataFrame | None:
    """The SVMs that were fitted, the chosen ones first. A class's score is its AUC."""
    recorded = history.get("search") or history.get("class_search")
    if recorded is None:
        return None
    table = _frame(recorded).sort_values(["chosen", "score"], ascending=False).round(3)
    return table.rename(columns=str.capitalize)


def class_sources(history: Plain, sources: Sequence[str]) -> np.ndarray:
    """[class, source]: 1 where a binarised SVM's class trained on the source."""
    search = history["class_search"]
    chosen = [own for own, won in zip(search["sources"], search["chosen"], strict=True) if won]
    names = [name for name, won in zip(search["class"], search["chosen"], strict=True) if won]
    by_class = dict(zip(names, chosen, strict=True))
    return np.array([[s in by_class[c] for s in sources] for c in natural_order(by_class)], float)
