"""The datasets and setups that a study has had, and the changes that lead to a new one."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from da_core.data.dataset import Dataset
from da_core.data.demo import load_demo
from da_core.data.labels import as_classes
from da_core.data.revision import REVISABLE, column_choices, revise
from da_core.data.setup import Setup, SetupRecord, Split, draw_split, resolve_setup, split_dataset
from da_core.readers.options import known_options
from da_core.review.records import VOTE, Answer
from da_core.study.store import log, records
from da_core.study.store.folder import StudyFolder, new_id
from da_core.study.store.log import Line
from da_core.support.errors import InputError, StudyError
from da_core.support.findings import Fix
from da_core.support.storage import (
    explaining_read,
    explaining_write,
    read_json,
    read_section,
    write_json,
    write_sections,
)
from da_core.support.text import listed


def read_setup(folder: StudyFolder, setup_id: str) -> SetupRecord:
    folder.check_not_deleted()
    path = folder.setup_folder(setup_id)
    with explaining_read(path / "setup.json"):
        stored = read_json(path / "setup.json")
        members = len(list((path / "members").glob("*.npz")))
        setup = Setup(**stored["setup"])
        return SetupRecord(setup_id, stored["dataset"], setup, stored["superseded"], members)


def write_setup(folder: StudyFolder, record: SetupRecord, split: Split) -> None:
    path = folder.setup_folder(record.id)
    with explaining_write(folder.path):
        for level in (path.parent, path, path / "members"):  # never a deleted study's own folder
            level.mkdir(exist_ok=True)
    write_sections(path / "split.npz", split=vars(split))
    about = {"dataset": record.dataset, "superseded": record.is_superseded}
    write_json(path / "setup.json", about | {"setup": asdict(record.setup)})


def all_setups(folder: StudyFolder) -> list[SetupRecord]:
    found = []
    for path in sorted(folder.path.glob("setups/*/setup.json")):
        with suppress(StudyError):
            found.append(read_setup(folder, path.parent.name))
    return found


def read_split(
    folder: StudyFolder, record: SetupRecord, dataset: Dataset
) -> tuple[Split, str | None]:
    """The split, and what to tell the user if its file is damaged."""
    path = folder.setup_folder(record.id) / "split.npz"
    damage = f"{path} is damaged, so it was rebuilt. No member is affected."
    for file in (path, *path.parent.glob("members/*.npz")):
        with suppress(StudyError), explaining_read(file):
            split = Split(**read_section(file, "split"))
            rows = len(dataset.domain(record.setup.target or ""))
            if len(split.shown) == rows and len(split.folds) == split.shown.sum():
                return split, None if file == path else damage
    return draw_split(dataset, record.setup), damage


def _votes(dataset_id: str, dataset: Dataset) -> Iterator[Line]:
    """The answers that came with the data, a line for each person."""
    for domain in dataset.domains:
        answers = defaultdict(list)
        for row, packed in enumerate(() if domain.votes is None else domain.votes):
            for who, label in json.loads(packed or "[]"):
                answers[who].append((row, label))
        for who, own in answers.items():
            rows, labels = [row for row, _ in own], [label for _, label in own]
            labels = as_classes(labels, dataset.classes, dataset.schema.label_rules).tolist()
            vote = Answer(VOTE, rows, labels, by=who, in_review=False, time=time.time())
            yield Line.about(dataset_id, dataset, domain, vote)


def use(folder: StudyFolder, dataset: Dataset, setup: Setup, dataset_id: str | None = None) -> str:
    """Make the setup current, and return its id: that of an equal one, if the study has one.

    `dataset_id` is given if the dataset is stored. A refusal changes nothing.
    """
    setup = resolve_setup(dataset, setup)
    split = draw_split(dataset, setup)
    split_dataset(dataset, setup, split)
    with folder.editing() as manifest:
        if dataset_id is None:
            same = (i for i, digest in manifest.datasets.items() if digest == dataset.digest)
            dataset_id = next(same, new_id())
            with explaining_write(folder.path):
                folder.dataset_file(dataset_id).parent.mkdir(exist_ok=True)
            records.write_dataset(folder.dataset_file(dataset_id), dataset)
            if dataset_id not in manifest.datasets:
                log.append(folder, list(_votes(dataset_id, dataset)))
            manifest.datasets[dataset_id] = dataset.digest
        record = SetupRecord(new_id(), dataset_id, setup)
        if equal := [r for r in all_setups(folder) if (r.dataset, r.setup) == (dataset_id, setup)]:
            record = min(equal, key=lambda r: (r.id != manifest.setup, r.is_superseded))
            split = read_split(folder, record, dataset)[0]
        write_setup(folder, record, split)
        manifest.setup = manifest.targets[setup.target or ""] = record.id
    return record.id


def load(folder: StudyFolder, dataset: Dataset, setup: Setup, dataset_id: str | None = None) -> str:
    """As `use`. The demo's target is made when it is chosen."""
    if dataset.is_demo and setup.target is not None:
        return use(folder, load_demo(str(setup.target)), setup)
    return use(folder, dataset, setup, dataset_id)


def _current(folder: StudyFolder) -> tuple[SetupRecord, Dataset]:
    if (manifest := folder.manifest()).setup is None:
        raise InputError(f"The study '{manifest.name}' has no data yet. Load some first.")
    record = read_setup(folder, manifest.setup)
    return record, records.read_dataset(folder.dataset_file(record.dataset))


def configure(folder: StudyFolder, changes: dict[str, Any]) -> str:
    """Apply `changes` to the current setup. A target that had one comes back with its sources."""
    with folder.locked():
        record, dataset = _current(folder)
        setup, target = record.setup, changes.get("target", record.setup.target)
        if target != setup.target:
            setup = replace(setup, sources=None)
            with suppress(StudyError):
                earlier = read_setup(folder, folder.manifest().targets.get(str(target), ""))
                if earlier.dataset == record.dataset:
                    setup = replace(setup, sources=earlier.setup.sources)
        return load(
            folder, dataset, replace(setup, **known_options(Setup, changes)), record.dataset
        )


def reread(folder: StudyFolder, options: dict[str, Any]) -> str:
    """Read the current data's columns with these `options`, under the current setup."""
    with folder.locked():
        record, dataset = _current(folder)
        return use(folder, revise(dataset, options), record.setup)


def apply_fix(folder: StudyFolder, fix: Fix | None) -> str:
    """Change the option that `fix` names. A list of columns is added to."""
    if fix is None or fix.option == "label":
        raise InputError("This finding has no automatic fix. Its message says what to do.")
    if fix.option not in REVISABLE:
        return configure(folder, {fix.option: fix.value})
    with folder.locked():
        before = column_choices(_current(folder)[1])[fix.option]
        value = [*before, *fix.value] if isinstance(before, list) else fix.value
        return reread(folder, {fix.option: value})


def return_to(folder: StudyFolder, setup_id: str) -> str:
    """Make an earlier setup the current one."""
    known = {record.id: record for record in all_setups(folder)}
    if setup_id not in known:
        raise InputError(f"There is no setup '{setup_id}'. Choose from {listed(known, 20)}.")
    records.read_dataset(folder.dataset_file(known[setup_id].dataset))  # it must be whole
    with folder.editing() as manifest:
        manifest.setup = manifest.targets[known[setup_id].setup.target or ""] = setup_id
    return setup_id


def others(folder: StudyFolder, current: str | None) -> list[SetupRecord]:
    """The setups worth going back to: those with members, and one for each other dataset."""
    known = [record for record in all_setups(folder) if record.id != current]
    reached = {r.dataset for r in all_setups(folder) if r.members or r.id == current}
    only_ways = {r.dataset: r for r in known if r.dataset not in reached}
    return [record for record in known if record.members or record in only_ways.values()]
