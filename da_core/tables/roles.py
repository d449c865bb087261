"""Which column is the label, the domain and the id."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from da_core.readers.names import KEY_NAME, ROLE_NAMES, find_column
from da_core.readers.numbers import plain_number
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.prose import is_free_text
from da_core.readers.table import Table, as_text, is_blank, is_text, name_key
from da_core.support.errors import InputError
from da_core.support.findings import Finding
from da_core.support.text import listed
from da_core.tables.label_guess import find_label

_INDEX_NAME = re.compile(r"|index|unnamed: \d+|index level \d+|null dask index")
# An id may be repeated by a slip: once, or in this share of the rows.
_MOST_REPEATS = 0.002


def _names_for(role: str, table: Table) -> list[str]:
    keys = {name_key(name) for name in table.names}
    return [name for name in ROLE_NAMES[role] if name in keys]


def _by_name(
    role: str, table: Table, tables: Sequence[Table], ignored: set[int | None]
) -> int | None:
    # A 'y' that stands beside 'label' in one file is a feature in all of them.
    outranked = {name for other in tables for name in _names_for(role, other)[1:]}
    found = [name for name in _names_for(role, table) if name not in outranked]
    if not found:
        return None
    column = find_column(table.names, found[0])
    if column is not None and column not in ignored and role not in (found[0], "label"):
        table.note(f"column '{table.names[column]}' is taken as the {role} (change with ⟦{role}⟧).")
    return column


def _is_unique(column: np.ndarray, allows_slips: bool = False) -> bool:
    cells = as_text(column)
    whole = all("." not in cell or plain_number(cell) is None for cell in cells[:100])
    slips = max(1, _MOST_REPEATS * len(cells)) if allows_slips and len(cells) >= 10 else 0
    return whole and len(cells) - len(set(cells)) <= slips


def _guess_id(table: Table, taken: set[int], options: ReadOptions) -> int | None:
    for column, name in enumerate(table.names):
        is_named_so = name_key(name).endswith(" id") or table.hints.get(name) == "index"
        likely = is_named_so or (
            column == 0 and (not table.named or _INDEX_NAME.fullmatch(name_key(name)))
        )
        if column in taken or not likely or not _is_unique(table.columns[column], is_named_so):
            continue
        wanted = (options.group or NO_COLUMN, *options.keep, *options.categorical)
        if column in (find_column(table.names, each) for each in wanted):
            continue
        if not is_named_so and is_free_text(table.columns[column]):
            continue
        if not table.named:
            # With no name to go by, whole numbers count as ids only if they run in sequence.
            values = [plain_number(cell) for cell in as_text(table.columns[column])]
            if len(values) < 4 or (None not in values and (np.diff(np.array(values)) != 1).any()):
                continue
        table.note(f"column '{name or column + 1}' is taken as the id, not as a feature.")
        return column
    return None


def _share_ids(pairs: Sequence[tuple[Table, dict[str, int]]]) -> None:
    """A column that is the id in one file is that in all, though one may repeat a value."""
    names = {table.names[roles["id"]] for table, roles in pairs if "id" in roles and table.named}
    for (table, roles), name in itertools.product(pairs, sorted(filter(None, names))):
        column = find_column(table.names, name) if table.named and table.roles is None else None
        if column is not None and "id" not in roles and column not in roles.values():
            roles["id"] = column


def _partition_as_domain(
    pairs: Sequence[tuple[Table, dict[str, int]]], options: ReadOptions
) -> None:
    """A single partitioned table has nothing else to tell its domains by."""
    if options.domain is None and len({table.name for table, _ in pairs}) == 1:
        for table, roles in pairs:
            free = [c for c in reversed(table.hinted("partition")) if c not in roles.values()]
            if free and "domain" not in roles:
                roles["domain"] = free[0]
                table.note(
                    f"the folders' '{table.names[free[0]]}' is taken as the domain "
                    "(change with ⟦domain⟧)."
                )


def _check_choices_exist(tables: Sequence[Table], options: ReadOptions) -> None:
    single, several = (*ROLE_NAMES, "image", "group"), ("keep", "categorical", "ignore", "text")
    choices = [(option, getattr(options, option)) for option in single]
    choices += [(option, name) for option in several for name in getattr(options, option)]
    open_tables = [table for table in tables if table.roles is None]
    for option, wanted in choices:
        if wanted in (None, NO_COLUMN) or not open_tables:
            continue
        if all(find_column(table.names, wanted or "") is None for table in tables):
            raise InputError(
                f"{open_tables[0].origin} has no column '{wanted}' (given as ⟦{option}⟧). "
                f"Its columns are {listed(open_tables[0].names, 12)}."
            )


def check_not_transposed(table: Table, names: Sequence[str], other: str) -> None:
    """`names` are the columns of the `other` data."""
    is_short = table.named and bool(table.columns) and len(table) <= 2 * len(names)
    firsts = {*as_text(table.columns[0])} - {*table.names} if is_short else set()
    if len(found := [name for name in names if name in firsts]) > max(2, len(names) / 2):
        raise InputError(
            f"{table.origin} has {listed(found, 3)} as rows, where {other} has them as columns. "
            "Transpose it, so that each row is one thing to label."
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
    ignored |= {*table.hinted("draft")}
    for role, wanted in chosen.items():
        if wanted is None:
            column = _by_name(role, table, tables, ignored)
            if column is None and role == "id":
                column = _guess_id(table, set(roles.values()), options)
            if column is not None and column not in {*roles.values(), *ignored}:
                roles[role] = column
    if len(set(roles.values())) < len(roles):
        raise InputError(f"{table.origin}: ⟦label⟧, ⟦domain⟧ and ⟦id⟧ must be different columns.")
    return roles


def assign_roles(
    tables: Sequence[Table], options: ReadOptions, notes: list[Finding], drafted: Sequence[str] = ()
) -> list[dict[str, int]]:
    """`drafted` are the classes that the drafts name."""
    _check_choices_exist(tables, options)
    pairs = [(table, named_roles(table, tables, options)) for table in tables]
    first = next((table for table in tables if any(map(is_text, table.columns[1:]))), tables[0])
    for table in tables if first.named else ():
        check_not_transposed(table, first.names, first.origin)
    _share_ids(pairs)
    _partition_as_domain(pairs, options)
    find_label(pairs, options, notes, drafted)
    return [roles for _, roles in pairs]


def feature_columns(table: Table, roles: dict[str, int], options: ReadOptions) -> list[int]:
    """The columns left over, less those that are ignored, an index, or nameless and empty."""
    ignored = {find_column(table.names, name) for name in (*options.ignore, options.group) if name}
    columns, wanted = [], options.columns_to_use
    for column, name in enumerate(table.names):
        if column in table.pictures:  # a path can be the id as well
            columns += [] if column in ignored else [column]
            continue
        if (
            column in ignored
            or column in roles.values()
            or table.hints.get(name) in ("unusable", "draft")
        ):
            continue
        key = name_key(name)
        is_index = _INDEX_NAME.fullmatch(key) or key == "id" or table.hints.get(name) == "index"
        if table.named and table.roles is None and is_index:
            if is_blank(table.columns[column]).all():
                continue
            if _is_unique(table.columns[column]):
                table.note(f"column '{name or column + 1}' numbers the rows; it is not a feature.")
                continue
        is_wanted = key in wanted
        if KEY_NAME.search(name) and not is_wanted and _is_unique(table.columns[column]):
            table.note(f"column '{name}' is a key, not a feature. Labels can be given by it.")
            continue
        columns.append(column)
    return columns
