"""From study format 3 to 4: datasets become tables, and rows and classes get permanent ids."""

import itertools
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from da_core.dataset.dataset import Dataset
from da_core.dataset.recognising import first_keys
from da_core.encoders.catalog import NGRAMS, PIXELS, Part
from da_core.encoders.spaces import key_of_names, key_of_rows
from da_core.methods.request import Request
from da_core.study.store import datasets, earlier_data, earlier_log, setups, tables
from da_core.study.store.datasets import DatasetRecord
from da_core.study.store.earlier_data import Stored
from da_core.study.store.earlier_log import EarlierLine
from da_core.study.store.folder import Manifest, StudyFolder, beside
from da_core.study.store.intake import Intake, absent_from
from da_core.study.store.state import read_state
from da_core.support.errors import StudyError
from da_core.support.storage import (
    explaining_read,
    read_bytes,
    read_section,
    write_sections,
)


def _parts_in_use(folder: StudyFolder) -> set[Part]:
    """The files of embeddings are named after their part, and do not say which it is."""
    requests: list[Request] = []
    for path in folder.path.glob("setups/*"):
        requests += read_state(path)[0].requests.values()
        for member in path.glob("members/*.npz"):
            with suppress(StudyError), explaining_read(member):
                requests.append(Request.read(read_section(member, "facts")["request"]))
    parts = {part for request in requests for part in request.space}
    return parts | {Part("text", NGRAMS), Part("pictures", PIXELS)}


def _move_embeddings(
    folder: StudyFolder, dataset_id: str, dataset: Dataset, first_new: int, part: Part
) -> None:
    """The old file has the rows of the domains from `first_new` on. A damaged one is made again."""
    old, domains = (
        beside(earlier_data.dataset_file(folder.path, dataset_id), part),
        dataset.domains[first_new:],
    )
    try:
        with explaining_read(old):
            stored = read_section(old, "encoded")
    except StudyError:
        return
    if part.encoder == NGRAMS:
        if not first_new:
            write_sections(beside(folder.dataset_file(dataset_id), part), encoded=stored)
        return
    files = [folder.table_file(domain.stored.table) for domain in domains]
    blocks = np.split(stored["matrix"], np.cumsum(list(map(len, domains)))[:-1])
    pieces = {
        beside(file, key_of_rows(part, dataset.schema)): own
        for file, own in zip(files, blocks, strict=True)
    }
    if stored.get("names") is not None:
        pieces[beside(files[0], key_of_names(part, dataset.schema))] = stored["names"]
    for path, matrix in pieces.items():
        write_sections(
            path, encoded={"matrix": matrix, "revision": stored.get("revision"), "model": None}
        )


def _with_ids(intake: Intake, dataset: Dataset, before: Dataset | None, salt: str) -> Dataset:
    """Each row keeps the key that the sheets of this dataset have for it."""
    domains, absent = list(dataset.domains), absent_from(dataset, before)
    for place, domain in enumerate(domains):
        if domain.identity is None:
            identity = intake.place((domain, dataset.schema), absent, np.zeros(0, int), salt)
            identity = replace(identity, keys=first_keys(domain, dataset.schema))
            domains[place] = replace(domain, identity=identity)
            tables.write_table(intake.folder, dataset, domains[place])
    dataset = replace(dataset, domains=tuple(domains))
    fates = {} if before is None else intake.fates(before, dataset, lambda _: False)
    return intake.with_class_ids(dataset, before, fates)


def _before_merge(dataset: Dataset, earlier: Mapping[str, Dataset]) -> str | None:
    ids = [domain.ids.tolist() for domain in dataset.domains]
    for dataset_id, own in reversed(list(earlier.items())):
        is_finer = own.schema.label_rules.keys() < dataset.schema.label_rules.keys()
        if is_finer and [d.ids.tolist() for d in own.domains] == ids[: len(own.domains)]:
            return dataset_id
    return None


def _move_datasets(intake: Intake, old: Stored, current: str) -> dict[str, Dataset]:
    """By id, which stays the same. One that is damaged is left where it is."""
    folder, moved, parts = intake.folder, dict[str, Dataset](), _parts_in_use(intake.folder)
    bases = {later: base for base, later in old["grown"].items()}

    def first_of(dataset_id: str) -> str:
        return first_of(bases[dataset_id]) if dataset_id in bases else dataset_id

    def read(dataset_id: str) -> Dataset:
        base = (
            None
            if dataset_id not in bases
            else moved.get(bases[dataset_id]) or read(bases[dataset_id])
        )
        return earlier_data.read_dataset(earlier_data.dataset_file(folder.path, dataset_id), base)

    read(current)  # without it, the study is refused before anything is written
    for dataset_id in dict.fromkeys([*old["datasets"], current]):
        try:
            dataset, first = read(dataset_id), first_of(dataset_id)
        except StudyError:
            continue
        base = moved.get(bases.get(dataset_id, ""))
        before = base or next(reversed(moved.values()), None)
        # The same cells had other keys under another schema, so each line has tables of its own.
        dataset = _with_ids(intake, dataset, before, "" if first == first_of(current) else first)
        links = {"before_merge": _before_merge(dataset, moved), "vocabulary": first}
        datasets.write_record(folder, replace(DatasetRecord.of(dataset), id=dataset_id, **links))  # type: ignore[arg-type]
        intake.manifest.datasets.append(dataset_id)
        for part in parts:
            _move_embeddings(folder, dataset_id, dataset, len(base.domains) if base else 0, part)
        if shape := old["picture_shapes"].get(dataset_id):
            intake.manifest.picture_shapes[str(len(dataset.schema.feature_names))] = shape
        moved[dataset_id] = dataset
    return moved


def _earlier_audits(folder: StudyFolder, lines: Sequence[EarlierLine | bytes]) -> list[Path]:
    """The files that were read. A damaged one stays, and is still named as that."""
    lost = {
        own.entry["file"]
        for own in lines
        if isinstance(own, EarlierLine) and isinstance(own.entry, dict)
    }
    files = []
    for text in read_bytes(folder.path / earlier_log.LOG_FILE, b"").split(b"\n"):
        with suppress(ValueError, TypeError, KeyError, StudyError):
            files.append(folder.audit_file(json.loads(text)["file"]))
    return [path for path in files if path.stem not in lost]


def upgrade(
    folder: StudyFolder, old: Stored, lines: Sequence[EarlierLine | bytes]
) -> tuple[Manifest, list[Path]]:
    """Write format 4's files. Returns its manifest, and the files that it replaces."""
    manifest = Manifest(old["name"])
    if old["setup"] is None:
        return manifest, []
    intake, current = Intake(folder, manifest, [], {}), setups.read_setup(folder, old["setup"])
    moved = _move_datasets(intake, old, current.dataset)
    for setup_id in [*old["targets"].values(), current.id]:
        with suppress(StudyError):
            manifest.targets[setups.target_of(folder, setups.read_setup(folder, setup_id))] = (
                setup_id
            )
    manifest.current, dataset = [setups.target_of(folder, current)], moved[current.dataset]
    earlier_log.write(intake, lines, moved, (dataset, dataset.domain(current.setup.target or "")))
    files = itertools.chain.from_iterable(folder.path.glob(f"datasets/{own}.*") for own in moved)
    return manifest, [*files, folder.path / earlier_log.LOG_FILE, *_earlier_audits(folder, lines)]
