"""Setups as files: which dataset and target each is of, and what its seed decided."""

from contextlib import suppress
from dataclasses import asdict
from typing import NamedTuple

from da_core.dataset.dataset import Dataset
from da_core.study.store import datasets
from da_core.study.store.folder import Manifest, StudyFolder, new_id
from da_core.support.errors import InputError, StudyError
from da_core.support.storage import (
    explaining_read,
    explaining_write,
    read_json,
    read_section,
    write_json,
    write_sections,
)
from da_core.support.text import listed
from da_core.task.setup import Setup, SetupRecord, Split, draw_split, resolve_setup, split_dataset


class Checked(NamedTuple):
    """A setup that is known to give a task, with its defaults filled in."""

    setup: Setup
    split: Split


def checked(dataset: Dataset, setup: Setup) -> Checked:
    setup = resolve_setup(dataset, setup)
    split = draw_split(dataset, setup)
    split_dataset(dataset, setup, split)
    return Checked(setup, split)


def read_setup(folder: StudyFolder, setup_id: str) -> SetupRecord:
    folder.check_not_deleted()
    path = folder.setup_folder(setup_id)
    with explaining_read(path / "setup.json"):
        stored = read_json(path / "setup.json")
        members = len(list((path / "members").glob("*.npz")))
        return SetupRecord(setup_id, stored["dataset"], Setup(**stored["setup"]), members)


def write_setup(folder: StudyFolder, record: SetupRecord, split: Split) -> None:
    path = folder.setup_folder(record.id)
    with explaining_write(folder.path):
        for level in (path.parent, path, path / "members"):  # never a deleted study's own folder
            level.mkdir(exist_ok=True)
    write_sections(path / "split.npz", split=vars(split))
    write_json(path / "setup.json", {"dataset": record.dataset, "setup": asdict(record.setup)})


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


def target_of(folder: StudyFolder, record: SetupRecord) -> str:
    """The id of the domain that is its target."""
    with explaining_read(folder.setup_folder(record.id) / "setup.json"):
        domain_id = datasets.read_record(folder, record.dataset).domain_id(record.setup.target)
        assert domain_id is not None
        return domain_id


def use(
    folder: StudyFolder, manifest: Manifest, dataset_id: str, dataset: Dataset, wanted: Checked
) -> SetupRecord:
    """Give its target this setup: an equal one, if the study has one."""
    record, split = SetupRecord(new_id(), dataset_id, wanted.setup), wanted.split
    if equal := [
        r for r in all_setups(folder) if (r.dataset, r.setup) == (dataset_id, record.setup)
    ]:
        record = max(equal, key=lambda own: (own.id in manifest.targets.values(), own.members))
        split = read_split(folder, record, dataset)[0]
    write_setup(folder, record, split)
    manifest.targets[target_of(folder, record)] = record.id
    return record


def return_to(folder: StudyFolder, setup_id: str) -> None:
    """Make an earlier setup the current one."""
    known = {record.id: record for record in all_setups(folder)}
    if setup_id not in known:
        raise InputError(f"There is no setup '{setup_id}'. Choose from {listed(known, 20)}.")
    datasets.read_dataset(folder, known[setup_id].dataset)  # it must be whole
    with folder.editing() as manifest:
        manifest.current = [target_of(folder, known[setup_id])]
        manifest.targets[manifest.current[0]] = setup_id


def others(folder: StudyFolder, own: SetupRecord) -> list[SetupRecord]:
    """The setups worth going back to: those with members, and one for each other dataset.

    Where batches were added, every other target is reached by its name, and has its own list.
    """
    known = [record for record in all_setups(folder) if record.id != own.id]
    head = datasets.with_all_batches(folder, own.dataset)
    if head.about["added"]:
        batches = {domain.name for domain in head.domains} - {own.setup.target}
        known = [record for record in known if record.setup.target not in batches]
    reached = {own.dataset, *(record.dataset for record in known if record.members)}
    only_ways = {record.dataset: record for record in known if record.dataset not in reached}
    return [record for record in known if record.members or record in only_ways.values()]
