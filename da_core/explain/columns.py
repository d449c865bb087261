"""One of the user's columns over all rows of a task, in the user's units, and its bands."""

import itertools

import numpy as np
import pandas as pd

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.dataset.leaks import column_codes
from da_core.readers.numbers import markers_for, parse_numbers
from da_core.readers.table import as_text, is_text
from da_core.support.text import natural_order
from da_core.tables.dates import parse_dates, possible_orders
from da_core.task.task import Task

BLANK, OTHER = "blank", "any other"
# A column of numbers with no more values than this keeps them as they are.
_FEW_VALUES, _MOST_LEVELS = 8, 20
# The frequency that pandas knows each by, its length in days, and how it is written.
_PERIODS = (
    ("D", 1, "%Y-%m-%d"),
    ("W", 7, "the week to %Y-%m-%d"),
    ("M", 30, "%Y-%m"),
    ("Q", 91, "%Y Q%q"),
    ("Y", 365, "%Y"),
)
_MOST_PERIODS = 12


def _as_dates(texts: np.ndarray, order: str) -> pd.Series:
    codes, distinct = pd.factorize(texts)
    return pd.Series(parse_dates(distinct, order).to_numpy()[codes])


def _learned_from(dataset: Dataset, name: str, parts: list[tuple[Domain, np.ndarray]]) -> pd.Series:
    """As the schema reads it."""
    schema, title = dataset.schema, dataset.schema.titles[name]
    if name in schema.dates:
        order = schema.dates[name]
        dates = [
            _as_dates(
                as_text(own.cells.columns[title][rows]),
                order if order == "ymd" else own.cells.date_order or order,
            )
            for own, rows in parts
        ]
        return pd.concat(dates, ignore_index=True)
    codes = np.concatenate([column_codes(dataset, own.features, name)[rows] for own, rows in parts])
    if name not in schema.categories:
        return pd.Series(codes)
    spelt = pd.Series(np.concatenate([as_text(own.cells.columns[title][r]) for own, r in parts]))
    return spelt.groupby(codes).transform("first").astype(object)


def _left_out(dataset: Dataset, title: str, parts: list[tuple[Domain, np.ndarray]]) -> pd.Series:
    """As numbers or dates if every cell is one, and else as text."""
    cells = [own.cells.columns.get(title, np.full(len(own), np.nan))[rows] for own, rows in parts]
    if not any(map(is_text, cells)):
        return pd.Series(np.concatenate(cells), dtype=float)
    texts, last = np.concatenate(list(map(as_text, cells))), parts[-1][0].cells
    numbers, unread = parse_numbers(texts, last.decimal, markers_for(title, dataset.schema.missing))
    if not unread.any() and not pd.Series(texts).str.match(r"0\d").any():  # 007 is a code
        return pd.Series(numbers)
    orders = possible_orders(texts)
    if len(orders := [order for order in orders if order == last.date_order] or orders) == 1:
        return _as_dates(texts, orders[0])
    return pd.Series(texts, dtype=object).where(texts != "")


def column_values(dataset: Dataset, task: Task, title: str) -> pd.Series:
    """For each row of the task a number, a date or a text; NaN where it is blank."""
    schema = dataset.schema
    parts = [
        (dataset.domain(name), task.positions[task.domains == place])
        for place, name in enumerate(task.domain_names)
    ]
    name = next((name for name in schema.columns if schema.titles[name] == title), None)
    return _left_out(dataset, title, parts) if name is None else _learned_from(dataset, name, parts)


def written(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1e5 else f"{number:g}"


def cut_points(numbers: np.ndarray, shares: list[float] | np.ndarray) -> list[float]:
    """Round numbers near these quantiles, none twice, and each with some value above it."""
    if not len(filled := numbers[~np.isnan(numbers)]):
        return []
    points = np.quantile(filled, shares, method="lower").astype(float)
    spread = np.ptp(points) or np.ptp(filled) or 1.0
    rounded = np.unique(points.round(2 - int(np.ceil(np.log10(spread / 3)))))
    # As the column holds them, so that a cell which reads 0.1 is not above the cut 0.1.
    return [point + 0.0 for point in rounded.tolist() if filled.dtype.type(point) < filled.max()]


def _named_bands(values: pd.Series, like: pd.Series, count: int) -> tuple[pd.Series, list[str]]:
    """Each value's band, and the bands in order."""
    if values.dtype.kind == "M":
        days = (like.max() - like.min()).days if like.count() else 0
        fitting = (own for own in _PERIODS if days < own[1] * _MOST_PERIODS)
        unit, _, form = next(fitting, _PERIODS[-1])
        names = values.dt.to_period(unit).dt.strftime(form)
        return names, sorted(names[like.index].dropna().unique())
    if values.dtype.kind != "f":
        return values, list(natural_order(like.value_counts().index[:_MOST_LEVELS]))
    cuts = cut_points(like.to_numpy(), np.arange(1, count) / count)
    if like.nunique() <= _FEW_VALUES or not cuts:
        common = sorted(like.value_counts().index[:_FEW_VALUES])
        return values.map(written, na_action="ignore"), list(dict.fromkeys(map(written, common)))
    ends = list(map(written, cuts))
    between = (f"over {low}, up to {high}" for low, high in itertools.pairwise(ends))
    bands = [f"up to {ends[0]}", *between, f"over {ends[-1]}"]
    places = np.searchsorted(np.array(cuts, values.dtype), values.to_numpy())
    return pd.Series(np.array(bands, object)[places]).where(values.notna()), bands


def banded(values: pd.Series, rows: slice, count: int = 5) -> pd.Categorical:
    """Numbers in `count` bands, dates in periods, or the commonest categories, to suit `rows`."""
    names, order = _named_bands(values, values[rows].dropna(), count)
    names = names.astype(object)
    names = names.where(names.isin(order) | names.isna(), OTHER).fillna(BLANK)
    rest = [name for name in (OTHER, BLANK) if name not in order and (names == name).any()]
    return pd.Categorical(names, [*order, *rest])
