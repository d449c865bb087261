"""Domains made of one column's values or dates, in time order."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from da_core.readers import limits
from da_core.readers.names import find_column
from da_core.readers.options import ReadOptions
from da_core.readers.table import Table, as_text
from da_core.support.errors import InputError
from da_core.support.text import listed, natural_order
from da_core.tables.dates import parse_dates, possible_orders

# Each sorts as text in time order.
UNITS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "year": "%Y"}
_MONTH_FORMS = ("%B", "%b", "%B %Y", "%b %Y", "%b-%y", "%m/%Y")


def column_and_unit(split_by: str) -> tuple[str, str | None]:
    """Of a value such as 'date:month'."""
    column, _, unit = split_by.rpartition(":")
    return (column, unit.lower()) if column and unit.lower() in UNITS else (split_by, None)


def _cells(table: Table, name: str) -> np.ndarray:
    if (column := find_column(table.names, name)) is None:
        raise InputError(
            f"{table.origin} has no column '{name}' (given as ⟦split_by⟧, which may end in :day, "
            f":week, :month or :year). Its columns are {listed(table.names, 12)}."
        )
    return as_text(table.columns[column])


def _in_time_order(names: set[str]) -> list[str]:
    """Months by name come in the calendar's order."""
    ordered = pd.Series(natural_order(names))
    for form in _MONTH_FORMS:
        if (dates := pd.to_datetime(ordered, format=form, errors="coerce")).notna().all():
            return list(ordered[dates.argsort()])
    return list(ordered)


def periods(tables: Sequence[Table], options: ReadOptions) -> tuple[list[np.ndarray], list[str]]:
    """For each table its rows' domains, and all the domains in order."""
    name, unit = column_and_unit(options.split_by or "")
    cells = [_cells(table, name) for table in tables]
    orders = possible_orders(np.concatenate(cells))
    orders = [order for order in orders if order == options.date_order] or orders
    if unit and not orders:
        raise InputError(
            f"Column '{name}' holds no dates. To split by its values, use ⟦split_by={name}⟧."
        )
    if len(orders) > 1:
        raise InputError(
            f"The dates in column '{name}' could be {listed(orders)}. Say which (⟦date_order⟧)."
        )
    if orders:
        dates = [parse_dates(own, orders[0]).dt.strftime(UNITS[unit or "day"]) for own in cells]
        cells = [as_text(own) for own in dates]
    for table, own in zip(tables, cells, strict=True):
        if (is_blank := own == "").any():
            place = table.place(int(is_blank.argmax()), find_column(table.names, name) or 0)
            raise InputError(f"{place} has no value to split by. Fill it in, or remove the row.")
    if len(names := {each for own in cells for each in own}) > limits.MAX_DOMAINS:
        fix = f"a longer unit, as in ⟦split_by={name}:month⟧" if orders else "another column"
        raise InputError(
            f"Column '{name}' would make {len(names):,} domains, and the limit is "
            f"{limits.MAX_DOMAINS}. Split by {fix}."
        )
    return cells, _in_time_order(names)
