"""The datasets and setups that a study has had, each under a stored id."""

from contextlib import suppress
from dataclasses import asdict, dataclass

from da_core.data.dataset import Dataset
from da_core.data.setup import Setup, Split, draw_split, resolve_setup, split_dataset
from da_core.study.store import records
from da_core.study.store.folder import MANIFEST, StudyFolder, new_id
from da_core.support.errors import StudyError
from da_core.support.storage import (
    explaining_read,
    explaining_write,
    read_json,
    read_section,
    write_json,
    write_sections,
)


@dataclass(frozen=True)
class SetupRecord:
    """`is_superseded` marks one that format 1 had split off when labels were added."""

    id: str
    dataset: str
    setup: Setup
    is_superseded: bool = False
    members: int = 0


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


def use(
    folder: StudyFolder, dataset: Dataset, setup: Setup, current: str | None, is_stored: bool
) -> str:
    """Make the setup current, and return its id: that of an equal one, if the study has one.

    It is checked before anything is written, so that a refusal changes nothing.
    """
    setup = resolve_setup(dataset, setup)
    split = draw_split(dataset, setup)
    split_dataset(dataset, setup, split)
    with folder.locked():
        digests = folder.manifest()["datasets"]
        earlier = all_setups(folder)
        known = [r.dataset for r in earlier if is_stored and r.id == current]
        known += [i for i, digest in digests.items() if not known and digest == dataset.digest]
        dataset_id = known[0] if known else new_id()
        if not (is_stored and known):
            with explaining_write(folder.path):
                folder.dataset_file(dataset_id).parent.mkdir(exist_ok=True)
            records.write_dataset(folder.dataset_file(dataset_id), dataset)
            digests[dataset_id] = dataset.digest
        equal = [r for r in earlier if (r.dataset, r.setup) == (dataset_id, setup)]
        if equal:
            record = min(equal, key=lambda r: (r.id != current, r.is_superseded))
            split = read_split(folder, record, dataset)[0]
        else:
            record = SetupRecord(new_id(), dataset_id, setup)
        write_setup(folder, record, split)
        manifest = folder.manifest() | {"setup": record.id, "datasets": digests}
        write_json(folder.path / MANIFEST, manifest)
    return record.id
