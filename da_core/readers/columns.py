"""What the columns of any format may need: names of their own, and lists that came as text."""

import itertools
import re

import numpy as np

from da_core.readers.lists import spread_lists, written_lists
from da_core.readers.names import find_column
from da_core.readers.options import ReadOptions
from da_core.readers.table import Table, as_text, is_text, name_key


def first_name(name: str) -> str:
    """Of the first column that has this name, where a later one was numbered."""
    return re.sub(r" \(\d+\)$", "", name)


def _tell_names_apart(table: Table) -> None:
    firsts: dict[str, int] = {}
    copies = []
    for column, name in enumerate(table.names):
        if not name or (first := firsts.setdefault(name_key(name), column)) == column:
            continue
        if np.array_equal(as_text(table.columns[first]), as_text(table.columns[column])):
            copies.append(column)
            table.note(f"column '{name}' comes twice with the same values, and is read once.")
            continue
        numbered = (f"{name} ({number})" for number in itertools.count(2))
        table.names[column] = next(n for n in numbered if find_column(table.names, n) is None)
        table.note(f"two columns are named '{name}'; the later is read as '{table.names[column]}'.")
    for column in reversed(copies):
        table.replace_columns(column, column + 1, {})


def tidy_columns(table: Table, options: ReadOptions) -> None:
    if table.roles is not None:
        return
    _tell_names_apart(table)
    chosen = *options.text, *options.categorical, *options.ignore, *filter(None, [options.id])
    as_given = {find_column(table.names, name) for name in chosen}
    for column, cells in reversed(list(enumerate(table.columns))):
        is_open = (
            is_text(cells) and column not in as_given and table.names[column] not in table.hints
        )
        if is_open and (lists := written_lists(cells)) is not None:
            spread_lists(table, column, lists, options)
