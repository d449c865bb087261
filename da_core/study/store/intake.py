"""The door: a dataset is matched once with what the study has, and stored with permanent ids."""

import itertools
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.dataset.recognising import first_keys, row_digests, shown
from da_core.readers.table import name_key
from da_core.schema.schema import Schema
from da_core.study.store import datasets, tables
from da_core.study.store.datasets import DatasetRecord
from da_core.study.store.folder import ID_LENGTH, KnownDomain, Manifest, StudyFolder
from da_core.support.errors import StudyError
from da_core.support.storage import content_key
from da_core.tables.classes import Fates, Lineage, Nesting, fates_of, number_classes, with_added
from da_core.tables.identity import Identity
from da_core.tables.matching import match_rows

# Rows of two months can be alike by chance, so a file under a new name must have nearly all.
_SAME_ROWS = 0.9
_FEW_TWINS = 0.01
Version = tuple[Domain, Schema]


def _places(old: Version, new: Version) -> np.ndarray:
    sides = [shown(domain.cells, schema, by_key=True) for domain, schema in (old, new)]
    places = match_rows(*sides)
    is_other_file = (places >= 0).sum() < min(len(old[0]), len(new[0])) / 2
    if is_other_file and not all(side.has_firm_ids for side in sides) and _has_twins(new):
        return np.full(len(places), -1)
    return places


def _has_twins(version: Version) -> bool:
    """Where rows of one file are alike by chance, so are rows of two."""
    digests = row_digests(*version)
    return len(np.unique(digests)) < (1 - _FEW_TWINS) * len(digests)


def _free_id(seed: object, taken: Collection[str]) -> str:
    """Derived and not drawn, so that a migration which is cut short writes the same files again."""
    ids = (content_key([seed, attempt])[:ID_LENGTH] for attempt in itertools.count())
    return next(own for own in ids if own not in taken)


def _unique(keys: np.ndarray, is_new: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """Twins, and rows that two domains share, would get one key."""
    used = {*taken.tolist(), *keys[~is_new].tolist()}
    for row in np.flatnonzero(is_new).tolist():
        key = int(keys[row])
        while key in used:
            key = (key * 0x5DEECE66D + row + 1) % 2**48
        used.add(key)
        keys[row] = key
    return keys


def _label_pairs(old: Dataset, new: Dataset) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each domain that both have, the old and the new labels of the same rows."""
    earlier, pairs = {own.stored.domain: own for own in old.domains}, []
    for domain in (own for own in new.domains if own.stored.domain in earlier):
        before = earlier[domain.stored.domain]
        places = domain.stored.places_of(before.stored.rows)
        is_known = (places >= 0) & before.labelled & domain.labelled[places]
        pairs.append((before.labels[is_known], domain.labels[places[is_known]]))
    return pairs


def absent_from(dataset: Dataset, old: Dataset | None) -> list[str]:
    """The ids of the domains of `old` whose names `dataset` lacks."""
    names = {*map(name_key, dataset.names)}
    return [d.stored.domain for d in (old.domains if old else ()) if name_key(d.name) not in names]


@dataclass
class Intake:
    """It writes tables and datasets, and lists them in `manifest`, which the caller saves.

    `nestings` grows by the classes that are merged and split, which the log must be told of.
    """

    folder: StudyFolder
    manifest: Manifest
    nestings: list[Nesting]
    # The classes that answers have brought in, with their ids.
    added_classes: dict[str, str]

    @property
    def lineage(self) -> Lineage:
        return Lineage(self.nestings)

    def _versions(self, domain_id: str, before: str | None = None) -> Iterator[Version]:
        """The domain's tables, the latest first; with `before`, those older than that one."""
        order = list(self.manifest.domains[domain_id].tables)
        older = order[: order.index(before)] if before in order else order
        for version in datasets.versions_of(self.folder, self.manifest, domain_id):
            if version[0].stored.table in older:
                yield version

    def _domain_id(self, new: Version, absent: list[str]) -> str:
        """That of its name; or of one of the `absent` domains, if that was only renamed."""
        for domain_id, known in self.manifest.domains.items():
            if name_key(known.name) == name_key(new[0].name):
                return domain_id
        for domain_id in absent:
            for old in itertools.islice(self._versions(domain_id), 1):
                if (_places(old, new) >= 0).sum() >= _SAME_ROWS * min(len(old[0]), len(new[0])):
                    absent.remove(domain_id)
                    return domain_id
        return _free_id(new[0].name, self.manifest.domains)

    def _identity(self, new: Version, domain_id: str, table: str, taken: np.ndarray) -> Identity:
        """Each row is sought in the last version, and failing that in those before."""
        rows, keys = np.full(len(new[0]), -1), first_keys(*new)
        known, keys_in_use = self.manifest.domains[domain_id], [taken]
        for old in self._versions(domain_id, table):
            before = old[0].stored
            keys_in_use.append(before.keys)
            is_sought = ~np.isin(before.rows, rows)
            if is_sought.any() and (rows < 0).any():
                places = _places(old, new)
                is_found = is_sought & (places >= 0) & (rows[places] < 0)
                rows[places[is_found]] = before.rows[is_found]
                keys[places[is_found]] = before.keys[is_found]
        is_new = rows < 0
        rows[is_new] = known.first_new_row(table) + np.arange(is_new.sum())
        return Identity(domain_id, table, rows, _unique(keys, is_new, np.concatenate(keys_in_use)))

    def place(self, new: Version, absent: list[str], taken: np.ndarray, salt: str = "") -> Identity:
        """The ids for a domain, whose rows get none of the keys that are `taken`.

        It may be one of the `absent` domains, renamed. Equal cells are one table, but for `salt`.
        """
        domain_id = self._domain_id(new, absent)
        known = self.manifest.domains.setdefault(domain_id, KnownDomain(new[0].name))
        known.name = new[0].name
        table = content_key([domain_id, new[0].cells.digest, salt])[:ID_LENGTH]
        with suppress(StudyError):  # if its file is damaged, the rows are matched as they were
            if table in known.tables:
                return tables.read_identity(self.folder, domain_id, table)
        identity = self._identity(new, domain_id, table, taken)
        free = max(known.first_new_row(table), int(identity.rows.max()) + 1)
        known.tables.setdefault(table, free)
        return identity

    def with_ids(self, dataset: Dataset, old: Dataset | None) -> Dataset:
        """Store each domain that has no ids yet. `old` is the data that the study had until now."""
        domains, absent = list(dataset.domains), absent_from(dataset, old)
        for place, domain in enumerate(domains):
            if domain.identity is None:
                others = [own.stored.keys for own in domains if own.identity is not None]
                taken = np.concatenate([np.zeros(0, int), *others])
                identity = self.place((domain, dataset.schema), absent, taken)
                domains[place] = replace(domain, identity=identity)
                tables.write_table(self.folder, dataset, domains[place])
        return replace(dataset, domains=tuple(domains))

    def classes_before(self, old: Dataset | None) -> dict[str, str]:
        return with_added({} if old is None else old.class_ids, self.added_classes, self.lineage)

    def fates(self, old: Dataset, new: Dataset, may_swap: Callable[[Fates], bool]) -> Fates:
        """What became of each class in files that were loaded anew, going by their rows' labels.

        Where the files give one class the name of another, `may_swap` says whether that is a
        renaming. Otherwise wrong labels were put right, and the names mean what they did.
        """
        rules, expected = new.schema.label_rules, {}
        has_new_rules = rules != old.schema.label_rules
        ruled = {name: old.schema.renamed(name, rules) for name in old.classes if has_new_rules}
        has_moved = {*ruled.values()} <= {*new.classes}
        for name in (before_ids := self.classes_before(old)):
            is_ruled = (name not in new.classes or has_moved) and name in ruled
            expected[name] = ruled[name] if is_ruled else name
        only_answered = [name for name in before_ids if name not in old.classes]
        unmerged = [
            n for n, own in before_ids.items() if has_new_rules and self.lineage.has_parts(own)
        ]
        fates = fates_of(_label_pairs(old, new), expected, [*new.classes, *only_answered], unmerged)
        swapped = [n for n, own in fates.items() if n in new.classes and own and n not in own]
        if swapped and not has_new_rules and not may_swap(fates):
            return {name: [name] if name in new.classes else [] for name in old.classes}
        return fates

    def _former_ids(
        self, dataset: Dataset, split: set[str], in_use: Collection[str]
    ) -> dict[str, str]:
        """A split may undo a merge. A class then gets back the id that its very rows once had."""
        lineage, former, tried = self.lineage, dict[str, str](), set[str]()
        # A part that joins another class may make up a class that the two were split from.
        wholes = {whole for own in in_use for whole in lineage.around(own)[1:]}
        for record in reversed(list(datasets.records(self.folder, self.manifest)) if split else []):
            parts = {
                name: class_id
                for name, class_id in record.about["class_ids"].items()
                if class_id not in tried
                and (class_id in wholes or split.intersection(lineage.around(class_id)[1:]))
            }
            if not parts:
                continue
            tried.update(parts.values())
            with suppress(StudyError):
                then = datasets.read_dataset(self.folder, record.id)
                unknown = dict.fromkeys(then.classes, "")
                fates = fates_of(_label_pairs(then, dataset), unknown, dataset.classes)
                for name in dataset.classes:
                    origins = [own for own, fate in fates.items() if name in fate]
                    if len(origins) == 1 and origins[0] in parts and fates[origins[0]] == [name]:
                        former.setdefault(name, parts[origins[0]])
        return former

    def with_class_ids(self, dataset: Dataset, old: Dataset | None, fates: Fates) -> Dataset:
        """A class that `fates` does not name goes on as it was."""
        before = self.classes_before(old)
        fates = {name: fates.get(name, [name]) for name in before}
        names = dict.fromkeys([*dataset.classes, *(n for own in fates.values() for n in own)])
        split = {before[name] for name, own in fates.items() if own[1:]}
        former = self._former_ids(dataset, split, before.values())
        ids, nestings = number_classes(before, fates, list(names), self.lineage, former)
        self.nestings += nestings
        # Until it is renamed, a class that only answers have is none of the data's business.
        own = {
            n: i for n, i in ids.items() if n in dataset.classes or self.added_classes.get(n) != i
        }
        return replace(dataset, class_ids=own)

    def equal_to(self, dataset: Dataset) -> DatasetRecord | None:
        content = DatasetRecord.of(dataset).content
        known = datasets.records(self.folder, self.manifest)
        return next((record for record in known if record.content == content), None)

    def store(self, dataset: Dataset, before_merge: str | None = None) -> str:
        """Returns its id, which is that of an equal dataset if the study has one."""
        new = DatasetRecord.of(dataset)
        record = replace(new, id=new.content[:ID_LENGTH], before_merge=before_merge)
        if (known := self.equal_to(dataset)) is not None:
            record = replace(known, about=new.about, before_merge=before_merge)
        datasets.write_record(self.folder, record)
        if record.id not in self.manifest.datasets:
            self.manifest.datasets.append(record.id)
        return record.id
