"""Several codes a row, as files hold them: joined in a cell, in a list, in slots, or as ticks."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from da_core.readers.lists import EMPTY_LIST
from da_core.readers.names import find_column, not_done
from da_core.readers.numbers import MISSING_MARKERS
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.table import Table, as_text, name_key
from da_core.support.codes import NO_CODE, all_codes, codes_of, set_of
from da_core.support.errors import InputError
from da_core.support.text import listed
from da_core.tables.labels import class_key, renamed

# Names of classes seldom hold the first few. The others take more evidence.
_CLEAR, _DOUBTFUL = ";|#\n", ",+/&"
_NONE = {"none", "no code", "no codes", "no code applies", NO_CODE, EMPTY_LIST}
_TICKED = {"1", "x", "y", "yes", "true", "checked", "selected", "✓", "✔"}
_UNTICKED = {"0", "n", "no", "false", "unchecked", "not selected"}
_SLOT = re.compile(r"((?:\w+ )?(?:code|label|tag|topic|theme|category)) ?\d+")
_LIST = re.compile(r"""[\[({]\s*(?:(['"]).*\1,?)\s*[\])}]""", re.S)
_MOSTLY, _LEAST_SETS = 0.8, 3
# A run of blank rows that is less likely than this is where the coding stopped.
_BY_CHANCE = 1e-6


class CodeShape(NamedTuple):
    """How the labels came. Ticks and slots have several `columns`; the others have one."""

    kind: Literal["joined", "list", "slots", "ticks"]
    columns: Sequence[str]
    separator: str = ";"
    # As the file writes a tick, and a missing tick or the lack of any code.
    yes: str = "1"
    no: str = NO_CODE

    @property
    def title(self) -> str:
        """Of the one column that holds the labels, once they are read."""
        return " + ".join(self.columns)


def _parts(cell: str, separator: str) -> list[str]:
    if _LIST.fullmatch(cell):  # as Python or JSON writes one
        return [found[1].strip() for found in re.findall(r"""(['"])(.*?)\1""", cell)]
    return [own.strip() for own in re.split(f"[;{re.escape(separator)}]", cell) if own.strip()]


def separator_of(labels: Iterable[str]) -> str | None:
    """The sign that joins codes, if the parts come in other labels too, and in any place.

    So 'Food, drink' stays one class, and so do 'billing/fees' and 'male/young'.
    """
    labels = {class_key(label) if "\n" not in label else label for label in labels} - {""}
    for sign in _CLEAR + _DOUBTFUL:
        split = [_parts(own, sign) if sign in own else [own] for own in labels]
        if not (joined := [own for own in split if own[1:]]):
            continue
        uses = Counter(part for own in split for part in set(own))
        firsts, lasts = ({own[end] for own in split if own} for end in (0, -1))
        is_shuffled = len({frozenset(own) for own in joined}) < len(joined)
        recurring = [part for own in joined for part in own if uses[part] > 1]
        is_free = np.mean([part in firsts & lasts for part in recurring or [""]]) > 0.5
        is_told = sign in _CLEAR or is_shuffled or len(joined) >= _LEAST_SETS
        if is_told and is_free and len(recurring) >= _MOSTLY * sum(map(len, joined)):
            return sign
    return None


def read_set(cell: str, separator: str, known: Mapping[str, str], rules: Mapping[str, str]) -> str:
    """`known` has the codes by `class_key`. Any sign will do that parts the cell into those."""
    if class_key(cell) in known:
        return set_of([renamed(known[class_key(cell)], rules)])
    if class_key(cell) in _NONE or class_key(cell) in MISSING_MARKERS or not_done(cell):
        return NO_CODE if class_key(cell) in _NONE else ""
    splits = [_parts(cell, sign) for sign in (separator, *_CLEAR, *_DOUBTFUL, " ")]
    best = max(splits[:-1], key=lambda own: len({*map(class_key, own)} & known.keys()))
    parts = next((own for own in splits if {*map(class_key, own)} <= known.keys()), best)
    parts = [part for part in parts if class_key(part) not in _NONE - known.keys()]
    names = (renamed(known.get(class_key(part), part), rules) for part in parts)
    return set_of(code for name in names for code in codes_of(name)) if parts else ""


def read_sets(
    cells: Iterable[str], shape: CodeShape, classes: Iterable[str], rules: Mapping[str, str]
) -> np.ndarray:
    """Each cell's set, with its codes renamed by `rules` and spelt as `classes` spell them."""
    cells, known = list(cells), {class_key(code): code for code in (*rules, *all_codes(classes))}
    sets = {cell: read_set(cell, shape.separator, known, rules) for cell in set(cells)}
    return np.array([sets[cell] for cell in cells], object)


def spellings(cells: Iterable[str], separator: str) -> list[str]:
    """The codes in these cells, each as it is most often written.

    What only joins other codes with another sign is no code.
    """
    counts = defaultdict[str, Counter[str]](Counter)
    for cell, count in Counter(cells).items():
        is_code = class_key(cell) not in {*_NONE, *MISSING_MARKERS} and not not_done(cell)
        for part in _parts(cell, separator) if is_code else ():
            counts[class_key(part)][part] += count
    splits = ((key, _parts(key, sign)) for key in counts for sign in _CLEAR + ",")
    joined = {key for key, parts in splits if parts[1:] and {*parts} <= counts.keys()}
    return [own.most_common(1)[0][0] for key, own in counts.items() if key not in joined]


def _commonest(cells: Iterable[str], meanings: set[str], otherwise: str) -> str:
    counts = Counter(cell for cell in cells if class_key(cell) in meanings)
    return max(counts, key=counts.__getitem__, default=otherwise)


def word_for_none(cells: Iterable[str]) -> str:
    return _commonest(cells, _NONE - {EMPTY_LIST}, NO_CODE)


def _cells(tables: Sequence[Table], name: str) -> np.ndarray:
    """Of all tables, one below the other. One that lacks the column is blank."""
    places = [find_column(table.names, name) for table in tables]
    columns = [
        [""] * len(t) if at is None else t.columns[at] for t, at in zip(tables, places, strict=True)
    ]
    return np.concatenate(list(map(as_text, columns)))


def are_ticks(values: Iterable[str]) -> bool:
    return {*map(class_key, set(values))} <= {*_TICKED, *_UNTICKED, *MISSING_MARKERS}


def _slots(tables: Sequence[Table]) -> list[str]:
    """Columns such as Code1 and Code2. Unlike two people's, they never hold one value twice."""
    stems = defaultdict[str, dict[str, None]](dict)
    for name in (name for table in tables if table.roles is None for name in table.names):
        if name_key(name) == "label":
            return []
        if found := _SLOT.fullmatch(name_key(name)):
            stems[found[1]][name] = None
    for names in (list(own) for own in stems.values() if len(own) > 1):
        first, second = (_cells(tables, name) for name in names[:2])
        is_used = (second != "") & (first != "")
        has_gaps = (first == "").any() and 0 < is_used.sum() < (first != "").sum()
        if has_gaps and not (first == second)[is_used].any() and {*first} & {*second[is_used]}:
            return names
    return []


def several_columns(tables: Sequence[Table], options: ReadOptions) -> CodeShape | None:
    """Those that the user has named as the label, or else slots that can be nothing else."""
    every, wanted = [name for table in tables for name in table.names], options.label
    if wanted is None and options.codes != NO_COLUMN:
        return _shape_of_columns(tables, names) if (names := _slots(tables)) else None
    if not isinstance(wanted, str) or "," not in wanted or find_column(every, wanted) is not None:
        return None
    names = []
    for name in map(str.strip, wanted.split(",")):
        if (place := find_column(every, name)) is None:
            raise InputError(
                f"{tables[0].origin} has no column '{name}' (given as ⟦label⟧). Its columns are "
                f"{listed(tables[0].names, 12)}."
            )
        names.append(every[place])
    ticks = [are_ticks(_cells(tables, name)) for name in names]
    if any(ticks) and not all(ticks) and any(_cells(tables, names[ticks.index(True)])):
        _ticked(tables, names[ticks.index(False)])
    return _shape_of_columns(tables, names, all(ticks))


def _shape_of_columns(tables: Sequence[Table], names: list[str], ticks: bool = False) -> CodeShape:
    cells = np.concatenate([_cells(tables, name) for name in names])
    if not ticks:
        return CodeShape("slots", names, no=word_for_none(cells))
    return CodeShape(
        "ticks", names, ";", _commonest(cells, _TICKED, "1"), _commonest(cells, _UNTICKED, "")
    )


def _ticked(tables: Sequence[Table], name: str) -> list[str]:
    """The column's name where it is ticked, NO_CODE where it is not, and '' for a blank."""
    meanings = dict.fromkeys(MISSING_MARKERS, "") | dict.fromkeys(_UNTICKED, NO_CODE)
    meanings |= dict.fromkeys(_TICKED, name.replace(";", ","))
    cells = _cells(tables, name)
    keys = {cell: class_key(cell) for cell in set(cells)}
    for table in tables if not {*keys.values()} <= meanings.keys() else ():
        for row, cell in enumerate(_cells([table], name)):
            if keys[cell] not in meanings:
                raise InputError(
                    f"{table.place(row, find_column(table.names, name) or 0)}: '{cell[:40]}' is no "
                    "tick. Use 1 where the code applies, and 0 where it does not."
                )
    return [meanings[keys[cell]] for cell in cells]


def join_columns(table: Table, shape: CodeShape | None) -> None:
    """Put one column of sets in the place of the several that the table has of `shape`."""
    names = shape.columns if shape is not None and shape.columns[1:] else ()
    places = [place for name in names if (place := find_column(table.names, name)) is not None]
    if shape is None or not places:
        return
    columns = [_ticked([table], n) if shape.kind == "ticks" else _cells([table], n) for n in names]
    rows = (
        [cell for cell in row if class_key(cell) not in MISSING_MARKERS - _NONE]
        for row in zip(*columns, strict=True)
    )
    sets = [set_of(c for c in row if class_key(c) not in _NONE) if row else "" for row in rows]
    for place in sorted(places, reverse=True):
        joined = {shape.title: np.array(sets, object)} if place == min(places) else {}
        table.replace_columns(place, place + 1, joined)


def mark_unticked_rows(tables: Sequence[Table], shape: CodeShape) -> int:
    """Where a missing tick is a blank, a row without any may be coded or not. Returns how many are.

    They are if most rows around them have a tick, and the rows to label are plainly others: those
    of another file, or those after the last tick.
    """
    if shape.kind != "ticks" or shape.no:
        return 0
    blanks, count = [_cells([table], shape.title) == "" for table in tables], 0
    for table, is_blank in zip(tables, blanks, strict=True):
        if (
            is_blank.all()
            or (share := is_blank[: (end := np.flatnonzero(~is_blank)[-1] + 1)].mean()) >= 0.5
        ):
            continue
        if share ** (len(table) - end) >= _BY_CHANCE:
            end = len(table) * any(own.all() for own in blanks)
        table.columns[table.names.index(shape.title)][:end][is_blank[:end]] = NO_CODE
        count += int(is_blank[:end].sum())
    return count


def in_shape(labels: Iterable[str], shape: CodeShape) -> dict[str, list[Any]]:
    """By title, the columns in which these sets would have come. A row without one is blank."""
    sets = [codes_of(label) if label else None for label in labels]
    if shape.kind == "ticks":
        names = dict.fromkeys([*shape.columns, *sorted({c for own in sets for c in own or ()})])
        marks = (0, 1) if (shape.no, shape.yes) == ("0", "1") else (shape.no, shape.yes)
        return {n: [None if own is None else marks[n in own] for own in sets] for n in names}
    if shape.kind == "slots":
        count = max(len(shape.columns), *(len(own or ()) for own in sets))
        more = (f"{shape.columns[0]} ({n + 1})" for n in range(len(shape.columns), count))
        filled = [[*(own or [shape.no] * (own is not None)), *[""] * count] for own in sets]
        return {name: [own[n] for own in filled] for n, name in enumerate([*shape.columns, *more])}
    if shape.kind == "list":
        return {shape.title: [None if own is None else tuple(own) for own in sets]}
    joined = ["" if own is None else shape.separator.join(own) or shape.no for own in sets]
    return {shape.title: joined}
