"""Which column is the label, the domain and the id."""

import re
from collections.abc import Sequence

import numpy as np

from da_core.errors import InputError
from da_core.readers.names import ROLE_NAMES, find_column
from da_core.readers.numbers import plain_number
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.prose import is_free_text
from da_core.readers.table import Table, as_text, is_blank, name_key
from da_core.text import listed

_INDEX_NAME = re.compile(r"|index|unnamed: \d+|index level \d+")


def _names_for(role: str, table: Table) -> list[str]:
    keys = {name_key(name) for name in table.names}
    return [name for name in ROLE_NAMES[role] if name in keys]


def _by_name(role: str, table: Table, tables: Sequence[Table]) -> int | None:
    # A 'y' that stands beside 'label' in one file is a feature in all of them.
    outranked = {name for other in tables for name in _names_for(role, other)[1:]}
    found = [name for name in _names_for(role, table) if name not in outranked]
    if not found:
        return None
    column = find_column(table.names, found[0])
    if column is not None and found[0] != role:
        table.note(f"column '{table.names[column]}' is taken as the {role} (change with ⟦{role}⟧).")
    return column


def _is_unique(column: np.ndarray) -> bool:
    cells = as_text(column)
    whole = all("." not in cell or plain_number(cell) is None for cell in cells[:100])
    return whole and len(set(cells)) == len(cells)


def _guess_id(table: Table, taken: set[int], options: ReadOptions) -> int | None:
    for column, name in enumerate(table.names):
        likely = name_key(name).endswith(" id") or (
            column == 0 and (not table.named or _INDEX_NAME.fullmatch(name_key(name)))
        )
        if column in taken or not likely or not _is_unique(table.columns[column]):
            continue
        wanted = (options.group or NO_COLUMN, *options.keep, *options.categorical)
        if column in (find_column(table.names, each) for each in wanted):
            continue
        if not name_key(name).endswith(" id") and is_free_text(table.columns[column]):
            continue
        if not table.named:
            # With no name to go by, whole numbers count as ids only if they run in sequence.
            values = [plain_number(cell) for cell in as_text(table.columns[column])]
            if len(values) < 4 or (None not in values and (np.diff(np.array(values)) != 1).any()):
                continue
        table.note(f"column '{name or column + 1}' is taken as the id, not as a feature.")
        return column
    return None


def _label_likeness(table: Table, column: int) -> int:
    """2 for repeated words, 1 for repeated whole numbers or all blanks, 0 for anything else."""
    cells = [cell for cell in as_text(table.columns[column]) if cell not in ("", "?")]
    distinct = set(cells)
    if len(distinct) > max(20, len(table) / 2):
        return 0
    values = [plain_number(cell, table.decimal) for cell in distinct]
    if None in values:
        return 0 if len(distinct) == len(cells) > 3 and is_free_text(table.columns[column]) else 2
    return int(all(value is not None and value.is_integer() for value in values))


def _guess_label(table: Table, taken: set[int]) -> int | None:
    free = [c for c in range(len(table.names)) if c not in taken and c not in table.pictures]
    if len(free) + len(table.pictures) < 2 or not free:
        return None

    def rank(column: int) -> tuple[int, bool]:
        cells = set(as_text(table.columns[column]))
        return _label_likeness(table, column), len(cells) > 1 or cells <= {"", "?"}

    column = max(free[-1], free[0], key=rank)
    if not _label_likeness(table, column):
        return None
    table.note(
        f"no column is named 'label', so column '{table.names[column]}' is taken as the label "
        "(change with ⟦label⟧)."
    )
    return column


def _check_choices_exist(tables: Sequence[Table], options: ReadOptions) -> None:
    choices = [("label", options.label), ("domain", options.domain), ("id", options.id)]
    several = [("ignore", name) for name in options.ignore] + [
        ("text", name) for name in options.text
    ]
    choices += [
        ("image", options.image),
        ("group", options.group),
        *(("keep", n) for n in options.keep),
        *(("categorical", n) for n in options.categorical),
    ]
    open_tables = [table for table in tables if table.roles is None]
    for option, wanted in [*choices, *several]:
        if wanted in (None, NO_COLUMN) or not open_tables:
            continue
        if all(find_column(table.names, wanted or "") is None for table in tables):
            raise InputError(
                f"{open_tables[0].origin} has no column '{wanted}' (given as ⟦{option}⟧). "
                f"Its columns are {listed(open_tables[0].names, 12)}."
            )


def named_roles(table: Table, tables: Sequence[Table], options: ReadOptions) -> dict[str, int]:
    """The roles that the format, the options or the column names give."""
    if table.roles is not None:
        return dict(table.roles)
    chosen = {role: getattr(options, role) for role in ROLE_NAMES}
    found = {
        role: find_column(table.names, wanted)
        for role, wanted in chosen.items()
        if wanted not in (None, NO_COLUMN)
    }
    roles = {role: column for role, column in found.items() if column is not None}
    ignored = {find_column(table.names, name) for name in options.ignore}
    for role, wanted in chosen.items():
        if wanted is None:
            column = _by_name(role, table, tables)
            if column is None and role == "id":
                column = _guess_id(table, set(roles.values()), options)
            if column is not None and column not in {*roles.values(), *ignored}:
                roles[role] = column
    if len(set(roles.values())) < len(roles):
        raise InputError(f"{table.origin}: ⟦label⟧, ⟦domain⟧ and ⟦id⟧ must be different columns.")
    return roles


def assign_roles(tables: Sequence[Table], options: ReadOptions) -> list[dict[str, int]]:
    _check_choices_exist(tables, options)
    all_roles = [named_roles(table, tables, options) for table in tables]
    widest = max(len(table.names) for table in tables)
    labelled = [table for table, roles in zip(tables, all_roles, strict=True) if "label" in roles]
    known_names = {name_key(name) for table in labelled for name in table.names}
    for table, roles in zip(tables, all_roles, strict=True):
        if table.roles is not None:
            continue
        if len(table.names) == widest - 1 and len(tables) > 1 and not table.named:
            roles.pop("label", None)  # one column short: the target's file without labels
        elif "label" not in roles and options.label is None:
            all_features = table.named and known_names >= {name_key(n) for n in table.names}
            if not all_features and len(table.names) >= widest - len(ROLE_NAMES) * bool(labelled):
                ignored = {
                    find_column(table.names, name)
                    for name in (*options.ignore, options.group)
                    if name
                }
                guess = _guess_label(table, {*roles.values(), *(ignored - {None})})  # type: ignore[arg-type]
                if guess is not None:
                    roles["label"] = guess
    return all_roles


def feature_columns(table: Table, roles: dict[str, int], options: ReadOptions) -> list[int]:
    """The columns left over, less those that are ignored, an index, or nameless and empty."""
    ignored = {find_column(table.names, name) for name in (*options.ignore, options.group) if name}
    columns = []
    for column, name in enumerate(table.names):
        if column in table.pictures:  # a path can be the id as well
            columns += [] if column in ignored else [column]
            continue
        if column in ignored or column in roles.values():
            continue
        key = name_key(name)
        if table.named and table.roles is None and (_INDEX_NAME.fullmatch(key) or key == "id"):
            if is_blank(table.columns[column]).all():
                continue
            if _is_unique(table.columns[column]):
                table.note(f"column '{name or column + 1}' numbers the rows; it is not a feature.")
                continue
        columns.append(column)
    return columns
