"""Which column holds the labels: the one that the old rows have, and the new rows lack."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from da_core.readers.names import find_column, not_done
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.prose import could_be_classes
from da_core.readers.table import Table, as_text, is_text, name_key
from da_core.support.errors import AmbiguityError
from da_core.support.findings import Finding, note
from da_core.support.text import listed
from da_core.support.thinning import about
from da_core.tables.code_columns import are_ticks, separator_of
from da_core.tables.labels import MAY_BE_CLASSES, class_key, renamed

# Each table, with the column of each of its roles.
Pairs = Sequence[tuple[Table, dict[str, int]]]

_BLANKS = {"", "?", "na", "n/a", "nan", "null", "#n/a"}
# Names that a feature has as often as a label does.
_WEAK_NAMES = ("labels", "y", "category")
# A wider table is a matrix, in whose middle whole numbers are features.
_MOST_COLUMNS, _SAMPLE = 200, 2_000
# The old rows have few gaps, and the new ones many.
_FEW_GAPS, _MANY_GAPS, _LEAST_RUN = 0.1, 0.3, 3


@dataclass(frozen=True, eq=False)
class _Candidate:
    """`parts` has its cells in each file or domain, as text. An absent column is blank."""

    name: str
    parts: list[np.ndarray]
    no_label: Sequence[str]
    # In a tool's export, such a column is the label only if the user says so.
    is_remark: bool

    @cached_property
    def _gaps(self) -> list[np.ndarray]:
        found, blanks = [], _BLANKS | {*map(class_key, self.no_label)}
        for cells in self.parts:
            codes, values = pd.factorize(cells)
            marks = blanks | MAY_BE_CLASSES if len(values) == 1 else blanks
            found.append(
                np.array([class_key(v) in marks or bool(not_done(v)) for v in values])[codes]
            )
        return found

    @cached_property
    def values(self) -> set[str]:
        pairs = zip(self.parts, self._gaps, strict=True)
        return {value for cells, gaps in pairs for value in cells[~gaps]}

    @property
    def is_absent(self) -> bool:
        return any(own.all() for own in self._gaps)

    @property
    def is_lacking(self) -> bool:
        """Whether a file or domain has none of it, where another has all."""
        return self.is_absent and self.contrast == 2

    @cached_property
    def contrast(self) -> int:
        """2 if old rows have it and new rows lack it, 1 if a lone table has gaps in it, else 0."""
        shares = [gaps.mean() for gaps in self._gaps]
        if min(shares) <= _FEW_GAPS and max(shares) >= _MANY_GAPS:
            return 2
        if len(self.parts) > 1 or not self.values:
            return 0
        gaps = self._gaps[0]
        is_one_run = np.count_nonzero(np.diff(gaps)) == 1 and gaps.sum() >= _LEAST_RUN
        return 2 if is_one_run else int(shares[0] >= _FEW_GAPS)

    @property
    def names_its_file(self) -> bool:
        return all(len({*cells}) == 1 for cells in self.parts)


def _parts(table: Table, roles: dict[str, int], name: str) -> list[np.ndarray]:
    column = find_column(table.names, name)
    cells = np.full(len(table), "", object) if column is None else as_text(table.columns[column])
    if "domain" not in roles:
        return [cells]
    return [
        own.to_numpy()
        for _, own in pd.Series(cells, dtype=object).groupby(
            as_text(table.columns[roles["domain"]])
        )
    ]


def _could_be_codes(cells: np.ndarray) -> bool:
    """Sets of codes seldom come again, though the codes do."""
    return bool((cells == "").any() and separator_of(about(cells[cells != ""], _SAMPLE)))


def _candidates(pairs: Pairs, options: ReadOptions, features: set[str]) -> list[_Candidate]:
    """The columns that could hold classes, the last one first."""
    table, roles = max(pairs, key=lambda pair: len(pair[0].names))
    ignored = {find_column(table.names, name) for name in (*options.ignore, options.group) if name}
    taken = {roles.get("id"), roles.get("domain"), *ignored, *table.hinted("draft")}
    free = [column for column, name in enumerate(table.names) if name and column not in taken]
    if len(free) < 2 and not table.pictures:
        return []
    remarks = {table.names[column] for column in table.hinted("unusable")}
    found, is_narrow = [], table.named and len(free) <= _MOST_COLUMNS
    for column in dict.fromkeys([*free[-1:], *free]):
        name, cells = table.names[column], table.columns[column]
        is_likely = is_narrow or column in (free[0], free[-1], roles.get("label")) or is_text(cells)
        if (
            not is_likely
            or column in table.pictures
            or (table.named and name_key(name) in features)
        ):
            continue
        parts = [part for pair in pairs for part in _parts(*pair, name)]
        every = np.concatenate(parts)
        if could_be_classes(every, table.decimal) or _could_be_codes(every):
            found.append(_Candidate(name, parts, options.no_label or (), name in remarks))
    return found


def _ask(origin: str, why: str, names: Sequence[str], as_ticks: bool = False) -> AmbiguityError:
    """`as_ticks` says that they may be a tick column for each code."""
    every = ",".join(names)
    together = f"If each is a code, name them all (⟦label={every}⟧). " * as_ticks
    return AmbiguityError(
        f"{origin} has no column named 'label', and {why}. It could be {listed(names, 20)}.",
        f"Name the one that holds the classes (⟦label⟧). {together}If there are no labels yet, "
        "name the classes (⟦classes⟧).",
        "Which column holds the classes?",
        ({"All of them, as codes": ("label", every)} if as_ticks else {})
        | {name: ("label", name) for name in names}
        | {"None of them": ("label", NO_COLUMN)},
    )


def _by_classes(
    origin: str, found: list[_Candidate], classes: set[str], options: ReadOptions
) -> str | None:
    """Where the classes are known, from the user or from other files, it is what holds them."""
    rules, fitting = options.map_labels or {}, []
    for own in found:
        keys = {class_key(renamed(value, rules)) for value in own.values}
        fitting += [own.name] * (len(keys & classes) > len(keys) / 2)
    if len(fitting) > 1:
        raise _ask(origin, "several columns hold names of classes", fitting)
    return next(iter(fitting), None)


def _by_gaps(origin: str, found: list[_Candidate], named: str | None) -> str | None:
    """`named` is a column with a name such as 'class', which counts where the gaps do not speak."""
    remarks = [own.name for own in found if own.is_remark and (own.contrast or own.is_absent)]
    found = [own for own in found if not own.is_remark]
    if remarks and not found and named is None:
        raise _ask(origin, "no other column plainly holds one", remarks)
    most = max((own.contrast for own in found), default=0)
    wanted = [own for own in found if own.contrast == most > 0]
    names = [own.name for own in wanted]
    if named is not None and name_key(named) not in _WEAK_NAMES:
        is_wanted = any(own.name == named and own.contrast for own in found)
        rivals = [] if is_wanted else [own.name for own in wanted if own.is_lacking]
        names = [named, *rivals]
    elif named is not None and most < 2 and named not in names:
        names = [named, *names]
    if len(names) > 1:
        as_ticks = all(are_ticks(own.values) for own in found if own.name in names)
        raise _ask(
            origin, "several columns could be the one that the new rows lack", names, as_ticks
        )
    names = names or [own.name for own in found if not own.names_its_file]
    if len(names) > 1:
        raise _ask(origin, "no column is filled in old rows and blank in new ones", names)
    return next(iter(names), None)


def _give(pairs: Pairs, name: str | None, notes: list[Finding]) -> None:
    for table, roles in pairs:
        roles.pop("label", None)
        column = None if name is None else find_column(table.names, name)
        if column is not None and column not in roles.values():
            roles["label"] = column
    if name is not None:
        notes.append(
            note("reading", f"Column '{name}' is taken as the label (change with ⟦label⟧).")
        )


def _beside_drafts(
    origin: str, found: list[_Candidate], drafted: Sequence[str], options: ReadOptions
) -> str | None:
    """A draft needs no label beside it, so a column with no gaps is none."""
    with_gaps = [own for own in found if own.contrast]
    return _by_classes(origin, with_gaps, {*map(class_key, drafted)}, options) or _by_gaps(
        origin, [own for own in found if own.is_lacking and not own.is_remark], None
    )


def find_label(
    pairs: Pairs, options: ReadOptions, notes: list[Finding], drafted: Sequence[str]
) -> None:
    """Settle the role 'label' where the user and the format have not, or ask."""
    widest = max(len(table.names) for table, _ in pairs)
    # With no header, a file that is a column short is the target's, without labels.
    short = [p for p in pairs if len(p[0].names) == widest - 1 and not p[0].named]
    for table, roles in short:
        if table.roles is None:
            roles.pop("label", None)
    free = [p for p in pairs if p[0].roles is None and (p[0].named or len(p[0].names) == widest)]
    if options.label is not None or not free:
        return
    labelled = [(table, roles["label"]) for table, roles in pairs if "label" in roles]
    names = {name_key(table.names[column]): table.names[column] for table, column in labelled}
    if "label" in names or len(names) > 1:
        known = {
            class_key(v) for table, column in labelled for v in {*as_text(table.columns[column])}
        }
        known |= {class_key(new) for new in (options.map_labels or {}).values()}
        features = {name_key(name) for table, _ in labelled for name in table.names}
        for pair in (pair for pair in free if "label" not in pair[1]):
            found = _candidates([pair], options, features)
            _give([pair], _by_classes(pair[0].origin, found, known, options), notes)
        return
    for is_named in {table.named for table, _ in free}:
        alike = [pair for pair in free if pair[0].named == is_named]
        origin, found = alike[0][0].origin, _candidates(alike, options, set())
        named = next(iter(names.values()), None) if is_named else None
        is_open = named is None or name_key(named) in _WEAK_NAMES
        if drafted and is_open:
            label = _beside_drafts(origin, found, [*drafted, *(options.classes or ())], options)
        elif options.classes and is_open:
            label = _by_classes(origin, found, {*map(class_key, options.classes)}, options)
        else:
            label = _by_gaps(origin, found, named)
        _give(alike, label, notes)
