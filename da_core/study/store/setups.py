"""The datasets and setups that a study has had, and the changes that lead to a new one."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from da_core.data.dataset import Dataset
from da_core.data.demo import load_demo
from da_core.data.labels import as_classes
from da_core.data.revision import REVISABLE, column_choices, revise
from da_core.data.setup import (
    Setup,
    SetupRecord,
    Split,
    draw_split,
    named_targets,
    resolve_setup,
    split_dataset,
)
from da_core.readers.options import known_options
from da_core.review.records import VOTE, Answer
from da_core.study.store import log, records
from da_core.study.store.folder import Manifest, StudyFolder, new_id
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
    for domain in dataset.domains[len(dataset.base.domains) if dataset.base else 0 :]:
        answers = defaultdict(list)
        for row, packed in enumerate(() if domain.votes is None else domain.votes):
            for who, label in json.loads(packed or "[]"):
                answers[who].append((row, label))
        for who, own in answers.items():
            rows, labels = [row for row, _ in own], [label for _, label in own]
            labels = as_classes(labels, dataset.classes, dataset.schema.label_rules).tolist()
            vote = Answer(VOTE, rows, labels, by=who, in_review=False, time=time.time())
            yield Line.about(dataset_id, dataset, domain, vote)


def _store(folder: StudyFolder, manifest: Manifest, dataset: Dataset, base: str | None) -> str:
    """Returns its id: that of an equal one, if the study has one."""
    same = (i for i, digest in manifest.datasets.items() if digest == dataset.digest)
    dataset_id = new_id() if base else next(same, new_id())
    if base:
        manifest.grown[base] = dataset_id
    base = next((i for i, later in manifest.grown.items() if later == dataset_id), None)
    with explaining_write(folder.path):
        (path := folder.dataset_file(dataset_id)).parent.mkdir(exist_ok=True)
    records.write_dataset(path, dataset, folder.dataset_file(base) if base else None)
    if dataset_id not in manifest.datasets:
        log.append(folder, list(_votes(dataset_id, dataset)))
    manifest.datasets[dataset_id] = dataset.digest
    return dataset_id


def latest_dataset(folder: StudyFolder, dataset_id: str) -> tuple[str, Dataset]:
    """The dataset with every batch that was added to it since, and its id."""
    latest = folder.manifest().line_of(dataset_id)[-1]
    return latest, records.read_dataset(folder.dataset_file(latest))


def grow(folder: StudyFolder, base: str, dataset: Dataset, wanted: Sequence[Setup]) -> list[str]:
    """Store `dataset`, which is `base` with one more batch, and return the ids of its setups.

    The last becomes the current one. Until the manifest is replaced, the study is as it was.
    """
    splits = [draw_split(dataset, setup) for setup in wanted]
    for setup, split in zip(wanted, splits, strict=True):
        split_dataset(dataset, setup, split)
    with folder.editing() as manifest:
        dataset_id = _store(folder, manifest, dataset, base)
        made = [SetupRecord(new_id(), dataset_id, resolve_setup(dataset, own)) for own in wanted]
        for record, split in zip(made, splits, strict=True):
            write_setup(folder, record, split)
            manifest.setup = manifest.targets[record.setup.target or ""] = record.id
    return [record.id for record in made]


def targets_of(folder: StudyFolder, dataset_id: str) -> dict[str, SetupRecord]:
    """By target, in order of arrival: its last setup, with this data or with other data."""
    names = {*latest_dataset(folder, dataset_id)[1].names}
    found: dict[str, SetupRecord] = {}
    for name, setup_id in folder.manifest().targets.items():
        with suppress(StudyError):
            found |= {name: read_setup(folder, setup_id)} if name in names else {}
    return found


def use(folder: StudyFolder, dataset: Dataset, setup: Setup, dataset_id: str | None = None) -> str:
    """Make the setup current, and return its id: that of an equal one, if the study has one.

    `dataset_id` is given if the dataset is stored. A refusal changes nothing.
    """
    setup = resolve_setup(dataset, setup)
    split = draw_split(dataset, setup)
    split_dataset(dataset, setup, split)
    with folder.editing() as manifest:
        dataset_id = dataset_id or _store(folder, manifest, dataset, None)
        record = SetupRecord(new_id(), dataset_id, setup)
        if equal := [r for r in all_setups(folder) if (r.dataset, r.setup) == (dataset_id, setup)]:
            record = min(equal, key=lambda r: (r.id != manifest.setup, r.is_superseded))
            split = read_split(folder, record, dataset)[0]
        write_setup(folder, record, split)
        manifest.setup = manifest.targets[setup.target or ""] = record.id
    return record.id


def load(
    folder: StudyFolder, dataset: Dataset, setup: Setup, dataset_id: str | None = None
) -> list[str]:
    """As `use`, for each of the targets that `setup` names. The first becomes the current one."""
    names = named_targets(dataset, setup.target or ())
    if dataset.is_demo and names:  # its target is made when it is chosen
        if names[1:]:
            raise InputError("The demo takes one ⟦target⟧ at a time.")
        return [use(folder, load_demo(names[0]), setup)]
    if not names[1:]:
        return [use(folder, dataset, replace(setup, target=next(iter(names), None)), dataset_id)]
    # Labels that are hidden from one target must not teach another.
    barred, each = names if setup.labels_per_class is not None else [], []
    for name in names:
        own = resolve_setup(dataset, replace(setup, target=name, sources=None)).sources
        chosen = own if setup.sources is None else named_targets(dataset, setup.sources)
        kept = [source for source in chosen or () if source not in (name, *barred)]
        each.append(resolve_setup(dataset, replace(setup, target=name, sources=kept)))
        split_dataset(dataset, each[-1])
    with folder.locked():
        ids = [use(folder, dataset, own, dataset_id) for own in each]
        return [return_to(folder, ids[0]), *ids[1:]]


def _current(folder: StudyFolder) -> tuple[SetupRecord, Dataset]:
    if (manifest := folder.manifest()).setup is None:
        raise InputError(f"The study '{manifest.name}' has no data yet. Load some first.")
    record = read_setup(folder, manifest.setup)
    return record, records.read_dataset(folder.dataset_file(record.dataset))


def configure(folder: StudyFolder, changes: dict[str, Any]) -> list[str]:
    """Apply `changes` to the current setup. A target that had one comes back as it was."""
    with folder.locked():
        record, dataset = _current(folder)
        setup, dataset_id = record.setup, record.dataset
        if changes.get("target", setup.target) != setup.target:
            setup, line = replace(setup, sources=None), folder.manifest().line_of(dataset_id)
            dataset_id, dataset = latest_dataset(folder, dataset_id)
            first, *more = named_targets(dataset, changes["target"] or ()) or [""]
            earlier = targets_of(folder, dataset_id).get(first)
            if earlier is not None and earlier.dataset in line and not more:
                setup, dataset_id = earlier.setup, earlier.dataset
                dataset = records.read_dataset(folder.dataset_file(dataset_id))
        return load(folder, dataset, replace(setup, **known_options(Setup, changes)), dataset_id)


def reread(folder: StudyFolder, options: dict[str, Any]) -> str:
    """Read the current data's columns with these `options`, under the current setup."""
    with folder.locked():
        record = _current(folder)[0]
        return use(folder, revise(latest_dataset(folder, record.dataset)[1], options), record.setup)


def apply_fix(folder: StudyFolder, fix: Fix | None) -> str:
    """Change the option that `fix` names. A list of columns is added to."""
    if fix is None or fix.option == "label":
        raise InputError("This finding has no automatic fix. Its message says what to do.")
    if fix.option not in REVISABLE:
        return configure(folder, {fix.option: fix.value})[0]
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


def before_merging(folder: StudyFolder) -> str:
    """Return to the latest data whose classes had not been merged as far as the current one's."""
    with folder.locked():
        record, dataset = _current(folder)
        for earlier in reversed(dict.fromkeys(own.dataset for own in all_setups(folder))):
            data = records.read_dataset(folder.dataset_file(earlier))
            is_same = [d.ids.tolist() for d in data.domains] == [
                d.ids.tolist() for d in dataset.domains
            ]
            if is_same and data.schema.label_rules.keys() < dataset.schema.label_rules.keys():
                return load(folder, data, record.setup, earlier)[0]
    raise InputError("No classes were merged after the files were read. Load the files again.")


def others(folder: StudyFolder, current: str | None) -> list[SetupRecord]:
    """The setups worth going back to: those with members, and one for each other dataset."""
    every, manifest = all_setups(folder), folder.manifest()
    known = [record for record in every if record.id != current]
    reached = {r.dataset for r in every if r.members or r.id == current}
    reached |= {*manifest.grown, *manifest.grown.values()}
    only_ways = {r.dataset: r for r in known if r.dataset not in reached}
    return [record for record in known if record.members or record in only_ways.values()]
