"""Permanent ids for classes, and what becomes of a class when the labels change.

A class keeps its id when it is renamed. Merging makes a new class with the old ones inside it, and
splitting makes new ones inside the old. So a label can be read wherever its class, or one around
it, is a class, and nowhere else.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from da_core.support.storage import content_key

# The share of a class's rows that must get one other name, for that to be a renaming.
_NEARLY_ALL = 0.9
# A new class that takes fewer of its rows is a slip, or a class beside it.
_LEAST_SPLIT_ROWS, _LEAST_SPLIT_SHARE = 2, 0.02

# By old class, the new ones that its rows went to.
Fates = Mapping[str, Sequence[str]]
Nesting = tuple[str, str]


class Lineage:
    """Which classes lie inside which, from pairs of a part's id and a whole's."""

    def __init__(self, nestings: Iterable[Nesting] = ()) -> None:
        self._wholes, self._parts = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
        for part, whole in nestings:
            self._wholes[part].add(whole)
            self._parts[whole].add(part)

    def around(self, class_id: str) -> list[str]:
        """The class itself, and then all that it lies inside."""
        found = [class_id]
        for own in found:
            found += sorted(self._wholes.get(own, set()) - {*found})
        return found

    def name_in(self, class_ids: Mapping[str, str], class_id: str) -> str | None:
        """Of the classes in `class_ids`, the one that every row of this class belongs to."""
        around = self.around(class_id)
        return next((name for name, own in class_ids.items() if own in around), None)

    def parts_in(self, class_ids: Mapping[str, str], class_id: str) -> list[str]:
        """The classes in `class_ids` that lie inside this one."""
        return [name for name, own in class_ids.items() if class_id in self.around(own)[1:]]

    def is_split_in(self, class_ids: Mapping[str, str], class_id: str) -> bool:
        return bool(self.parts_in(class_ids, class_id))

    def has_parts(self, class_id: str) -> bool:
        return bool(self._parts.get(class_id))

    def merged(self, parts: Collection[str]) -> str:
        known = (whole for whole, own in self._parts.items() if own == {*parts})
        return next(known, content_key(sorted(parts)))

    def free_id(self, name: str, in_use: Collection[str]) -> str:
        """For a new class."""
        class_id = content_key(name)
        while class_id in in_use or class_id in self._wholes or class_id in self._parts:
            class_id = content_key(class_id)
        return class_id


def with_added(
    class_ids: Mapping[str, str], added: Mapping[str, str], lineage: Lineage
) -> dict[str, str]:
    """The data's classes, and the `added` ones of answers that it has not taken in."""
    return {
        name: own
        for name, own in added.items()
        if lineage.name_in(class_ids, own) is None and not lineage.is_split_in(class_ids, own)
    } | dict(class_ids)


def _moves(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> dict[str, list[Counter[str]]]:
    """By old class, for each domain that has it: the new labels of its rows."""
    moves = defaultdict[str, list[Counter[str]]](list)
    for old, new in pairs:
        counts = defaultdict[str, Counter[str]](Counter)
        for (before, after), count in Counter(zip(old.tolist(), new.tolist(), strict=True)).items():
            if before and after:
                counts[before][after] = count
        for name, own in counts.items():
            moves[name].append(own)
    return moves


def fates_of(
    pairs: Sequence[tuple[np.ndarray, np.ndarray]],
    expected: Mapping[str, str],
    new: Sequence[str],
    unmerged: Collection[str] = (),
) -> dict[str, list[str]]:
    """From each domain's old and new labels of the same rows.

    `expected` has the name that each old class should have among the `new`, if no row tells.
    Rows that go to another old class were corrected, unless their own was `unmerged`.
    """
    moves, fates = _moves(pairs), dict[str, list[str]]()
    totals = {name: sum(each, Counter[str]()) for name, each in moves.items()}
    for name, successor in expected.items():
        fates[name] = [successor] if successor in new else []
        if name in moves:
            commonest, count = totals[name].most_common(1)[0]
            # Where one domain alone has changed, its labels were corrected.
            is_everywhere = all(own.most_common(1)[0][0] == commonest for own in moves[name])
            if count >= _NEARLY_ALL * totals[name].total() and (is_everywhere or not fates[name]):
                fates[name] = [commonest]
    continued = {own[0] for own in fates.values() if own}
    for name, counts in totals.items():
        least = max(_LEAST_SPLIT_ROWS, _LEAST_SPLIT_SHARE * counts.total())
        taken = fates[name] if name in unmerged else continued
        parts = [own for own, count in counts.items() if own not in taken and count >= least]
        if name in fates and (parts or not fates[name]):
            # Its name may have passed to a class that has none of its rows.
            goes_on = any(own in counts for own in fates[name])
            fates[name] = [*fates[name], *parts] if goes_on else list(counts)
    return fates


def number_classes(
    old: Mapping[str, str],
    fates: Fates,
    new: Sequence[str],
    lineage: Lineage,
    former: Mapping[str, str],
) -> tuple[dict[str, str], list[Nesting]]:
    """The id of each `new` class, and what is to be added to the lineage.

    `old` has ids by name, and `former` those that the rows of new classes had earlier.
    """
    ids, nestings = dict[str, str](), list[Nesting]()
    for name in new:
        whole = [old[own] for own, fate in fates.items() if list(fate) == [name]]
        split = [old[own] for own, fate in fates.items() if name in fate and len(fate) > 1]
        if len(whole) == 1 and not split:
            ids[name] = whole[0]
        elif whole:
            is_as_before = all(former.get(name) in lineage.around(part) for part in whole)
            ids[name] = former[name] if is_as_before else lineage.merged(whole)
            nestings += [(part, ids[name]) for part in whole]
        else:
            ids[name] = former.get(name) or lineage.free_id(name, {*old.values(), *ids.values()})
            nestings += [(ids[name], own) for own in split if len(split) == 1]
    return ids, [(part, whole) for part, whole in nestings if whole not in lineage.around(part)]
