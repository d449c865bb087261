"""One column's values in each domain, in the user's units."""

import numpy as np
import pandas as pd

from da_core.dataset.dataset import Dataset
from da_core.dataset.leaks import column_codes
from da_core.readers.table import as_text
from da_core.support.text import natural_order
from da_core.task.task import Task

MISSING, OTHER = "(missing)", "(other)"
_BINS, _MOST_LEVELS = 20, 15


def column_values(dataset: Dataset, task: Task, name: str) -> pd.Series:
    """For each row of the task, a number or a category as the user spelt it; NaN where blank."""
    schema, parts = dataset.schema, []
    for place, domain in enumerate(map(dataset.domain, task.domain_names)):
        rows = task.positions[task.domains == place]
        values = pd.Series(column_codes(dataset, domain.features[rows], name))
        if name in schema.categories:
            spelt = pd.Series(as_text(domain.cells.columns[schema.titles[name]][rows]))
            values = spelt.where(values.notna())
        parts.append(values)
    return pd.concat(parts, ignore_index=True)


def binned(values: pd.Series, bins: int = _BINS) -> pd.Categorical:
    """Ranges of equal width whose ends take in the tails, or the commonest categories."""
    filled = values.dropna()
    if values.dtype.kind == "f" and filled.nunique() > _MOST_LEVELS:
        low, high = filled.quantile([0.005, 0.995])
        low, high = (low, high) if high > low else (filled.min(), filled.max())
        digits = int(np.ceil(-np.log10((high - low) / bins))) + 1
        edges = np.unique(np.linspace(low, high, bins + 1)[1:-1].round(digits))
        names = [
            f"< {edges[0]:g}",
            *(f"{a:g} – {b:g}" for a, b in zip(edges, edges[1:], strict=False)),
            f"≥ {edges[-1]:g}",
        ]
        codes = np.where(values.isna(), len(names), np.searchsorted(edges, values, "right"))
        return pd.Categorical.from_codes(codes, [*names, MISSING][: len(names) + values.hasnans])
    texts = values.map(
        lambda value: value if isinstance(value, str) else f"{value:g}", na_action="ignore"
    ).astype(object)
    common = texts.value_counts().index[: max(bins, _MOST_LEVELS)]
    texts = texts.where(texts.isin(common) | texts.isna(), OTHER).fillna(MISSING)
    extra = [name for name in (OTHER, MISSING) if (texts == name).any() and name not in common]
    return pd.Categorical(texts, [*natural_order(common), *extra])


def distribution(values: pd.Series, domains: np.ndarray, shown: np.ndarray) -> pd.DataFrame:
    """[range or category, domain]: the share of each domain's `shown` rows."""
    levels = binned(values)
    counts = np.zeros((len(levels.categories), domains.max() + 1))
    np.add.at(counts, (levels.codes[shown], domains[shown]), 1)
    return pd.DataFrame(counts / np.maximum(1, counts.sum(axis=0)), levels.categories)
