"""A dataset as a file: which tables it is made of, its schema and the ids of its classes."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.schema.schema import Schema
from da_core.study.store.folder import ID_LENGTH, Manifest, StudyFolder
from da_core.study.store.tables import RELOAD, read_cells, read_identity
from da_core.support.errors import StudyError
from da_core.support.findings import Finding
from da_core.support.storage import (
    Stamp,
    content_key,
    explaining_read,
    read_section,
    stamp_of,
    write_sections,
)

_ABOUT = (
    "image_shape",
    "is_demo",
    "read_with",
    "added",
    "class_ids",
    "findings",
    "inputs",
    "open_keys",
)
# The datasets of a study's batches have most of their domains in common.
_in_use: WeakValueDictionary[object, Domain] = WeakValueDictionary()


class Listed(NamedTuple):
    """A domain as a dataset lists it."""

    name: str
    domain: str
    table: str
    renamed: dict[str, str]


@dataclass(frozen=True, eq=False)
class DatasetRecord:
    """All of a dataset but its cells. `about` has the other fields of the `Dataset`."""

    id: str
    domains: list[Listed]
    schema: Schema
    about: dict[str, Any]
    # The dataset before the last `revise` that merged or renamed classes.
    before_merge: str | None = None
    # In a migrated study, the dataset whose n-grams this one's members were trained on.
    vocabulary: str | None = None

    def domain_id(self, name: str | None) -> str | None:
        return next((own.domain for own in self.domains if own.name == name), None)

    def leads_to(self, other: "DatasetRecord") -> bool:
        """Whether `other` is this dataset, or this one with more batches."""
        more = len(other.domains) - len(self.domains)
        return (
            other.domains[: len(self.domains)] == self.domains
            and more == other.about["added"] - self.about["added"]
            and self.about["class_ids"].items() <= other.about["class_ids"].items()
            and self._kinds == other._kinds  # noqa: SLF001
        )

    @cached_property
    def _kinds(self) -> str:
        """All of the schema that a batch leaves as it is."""
        learned = {"categories": list(self.schema.categories), "reduction": None}
        return content_key(self.schema.stored() | learned)

    @cached_property
    def content(self) -> str:
        """Equal for datasets that are."""
        about = self.about["added"], self.about["class_ids"]
        return content_key([self.domains, self.schema.stored() | {"reduction": None}, about])

    @classmethod
    def of(cls, dataset: Dataset) -> "DatasetRecord":
        """For one whose domains are stored. It has no id yet."""
        listed = [
            Listed(d.name, d.stored.domain, d.stored.table, {**d.renamed}) for d in dataset.domains
        ]
        return cls("", listed, dataset.schema, {name: getattr(dataset, name) for name in _ABOUT})


def reduction_id(schema: Schema) -> str | None:
    if schema.reduction is None:
        return None
    return content_key(np.asarray(schema.reduction["weights"]).sum(axis=0).tolist())[:ID_LENGTH]


def write_record(folder: StudyFolder, record: DatasetRecord) -> None:
    """Its tables are written apart."""
    if reduction := reduction_id(record.schema):  # it is large, and every batch has the same
        write_sections(folder.made(folder.table_file(reduction)), reduction=record.schema.reduction)
    findings = [
        {"kind": f.kind, "severity": f.severity, "text": f.text, "domain": f.domain}
        for f in record.about["findings"]
    ]
    write_sections(
        folder.made(folder.dataset_file(record.id)),
        dataset={
            "domains": record.domains,
            "schema": record.schema.stored() | {"reduction": reduction},
            "about": record.about | {"findings": findings},
            "links": {"before_merge": record.before_merge, "vocabulary": record.vocabulary},
        },
    )


@lru_cache(maxsize=1)
def _reduction(folder: StudyFolder, file_id: str) -> dict[str, Any]:
    return dict(read_section(folder.table_file(file_id), "reduction"))


@lru_cache(maxsize=256)
def _record(folder: StudyFolder, dataset_id: str, stamp: Stamp) -> DatasetRecord:
    with explaining_read(path := folder.dataset_file(dataset_id), RELOAD):
        stored = read_section(path, "dataset")
        schema, about = stored["schema"], stored["about"]
        about["findings"] = tuple(Finding(**finding) for finding in about["findings"])
        about["image_shape"] = about["image_shape"] and tuple(about["image_shape"])
        schema["reduction"] = schema["reduction"] and _reduction(folder, schema["reduction"])
        domains = [Listed(*own) for own in stored["domains"]]
        return DatasetRecord(dataset_id, domains, Schema.read(schema), about, **stored["links"])


def read_record(folder: StudyFolder, dataset_id: str) -> DatasetRecord:
    return _record(folder, dataset_id, stamp_of(folder.dataset_file(dataset_id)))


def records(folder: StudyFolder, manifest: Manifest) -> Iterator[DatasetRecord]:
    """Those that can be read, the latest first."""
    for dataset_id in reversed(manifest.datasets):
        with suppress(StudyError):
            yield read_record(folder, dataset_id)


def with_all_batches(folder: StudyFolder, dataset_id: str) -> DatasetRecord:
    """The dataset with every batch that was added to it since."""
    own = read_record(folder, dataset_id)
    later = filter(own.leads_to, records(folder, folder.manifest()))
    return max(later, key=lambda record: len(record.domains), default=own)


def read_domain(folder: StudyFolder, listed: Listed, schema: Schema) -> Domain:
    path = folder.table_file(listed.table)
    key = path, stamp_of(path), repr([listed, schema.inputs, schema.missing])
    if (known := _in_use.get(key)) is None:
        domain = Domain.of(listed.name, read_cells(folder, listed.table), schema)
        identity = read_identity(folder, listed.domain, listed.table)
        known = _in_use[key] = replace(domain, identity=identity).renaming(listed.renamed)
    return known


@lru_cache(maxsize=3)
def _dataset(folder: StudyFolder, record: DatasetRecord, *stamps: Stamp) -> Dataset:
    domains = tuple(read_domain(folder, listed, record.schema) for listed in record.domains)
    albums = tuple(folder.table_file(own.table).with_suffix(".zip") for own in record.domains)
    return Dataset(domains, record.schema, albums=albums, **record.about)


def read_dataset(folder: StudyFolder, dataset_id: str) -> Dataset:
    """The same object for as long as its files stay as they are."""
    record = read_record(folder, dataset_id)
    stamps = (stamp_of(folder.table_file(own.table)) for own in record.domains)
    return _dataset(folder, record, *stamps)


def versions_of(
    folder: StudyFolder, manifest: Manifest, domain_id: str
) -> Iterator[tuple[Domain, Schema]]:
    """Each table that the domain has had and that can be read, the latest first."""
    seen = set[str]()
    for record in records(folder, manifest):
        for listed in record.domains:
            if listed.domain == domain_id and listed.table not in seen:
                seen.add(listed.table)
                with suppress(StudyError):
                    yield read_domain(folder, listed, record.schema), record.schema
