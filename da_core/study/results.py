"""What has been trained under one setup. Setups never share members."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from da_core.data.dataset import Dataset
from da_core.data.setup import Setup, Split, draw_split, resolve_setup, split_dataset
from da_core.ensemble.combine import Blend
from da_core.errors import StudyError
from da_core.methods.member import Member, with_distinct_names
from da_core.storage import (
    content_key,
    explaining_read,
    explaining_write,
    read_json,
    read_section,
    write_json,
    write_sections,
)
from da_core.study import records
from da_core.study.folder import StudyFolder


@dataclass
class State:
    """The user's choices, by member key. `blend` is None until members have been ticked."""

    names: dict[str, str] = field(default_factory=dict)
    blend: Blend | None = None
    saved: dict[str, Blend] = field(default_factory=dict)
    failures: dict[str, tuple[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class SetupRecord:
    key: str
    setup: Setup
    digest: str
    members: int


def _stamp(path: Path) -> tuple[int, int]:
    facts = path.stat()
    return facts.st_mtime_ns, facts.st_size


@lru_cache(maxsize=2)
def _dataset(path: Path, stamp: tuple[int, int]) -> Dataset:
    return records.read_dataset(path)


def read_setup(folder: StudyFolder, key: str) -> SetupRecord:
    path = folder.setup_folder(key)
    with explaining_read(path / "setup.json"):
        stored = read_json(path / "setup.json")
        members = len(list((path / "members").glob("*.npz")))
        return SetupRecord(key, Setup(**stored["setup"]), stored["data"], members)


def all_setups(folder: StudyFolder) -> list[SetupRecord]:
    records = []
    for path in sorted(folder.path.glob("setups/*/setup.json")):
        with suppress(StudyError):
            records.append(read_setup(folder, path.parent.name))
    return records


def _stored_split(path: Path) -> Split | None:
    if not (path / "setup.json").exists():
        return None
    with explaining_read(path / "split.npz"):
        return Split(**read_section(path / "split.npz", "split"))


class Results:
    def __init__(self, folder: StudyFolder, key: str, dataset: Dataset, setup: Setup) -> None:
        self.folder, self.key, self.dataset, self.setup = folder, key, dataset, setup
        self.path = folder.setup_folder(key)
        self._split = _stored_split(self.path) or draw_split(dataset, setup)
        self.task, self.truth = split_dataset(dataset, setup, self._split)
        self._read: dict[Path, tuple[tuple[int, int], Member | StudyError]] = {}

    @classmethod
    def create(cls, folder: StudyFolder, dataset: Dataset, setup: Setup, is_new: bool) -> "Results":
        """Check the setup before anything is written, so that a failure changes nothing."""
        setup = resolve_setup(dataset, setup)
        # Without the defaults, so that a later version can add a setting and keep the keys.
        chosen = {k: value for k, value in vars(setup).items() if value != vars(Setup())[k]}
        stored = {"data": dataset.digest, "setup": chosen}
        results = cls(folder, content_key(stored), dataset, setup)
        data_file = folder.dataset_file(dataset.digest)
        with explaining_write(folder.path):
            data_file.parent.mkdir(exist_ok=True)
            results.path.mkdir(parents=True, exist_ok=True)
        if is_new or not data_file.exists():
            records.write_dataset(data_file, dataset)
        write_sections(results.path / "split.npz", split=vars(results._split))
        write_json(results.path / "setup.json", stored)
        return results

    def _member_file(self, key: str) -> Path:
        return self.path / "members" / f"{key}.npz"

    def _files(self) -> list[Member | StudyError]:
        """Each member's file, read again only if it has changed."""
        found = {}
        for path in (self.path / "members").glob("*.npz"):
            try:
                stamp = _stamp(path)
            except FileNotFoundError:
                continue
            found[path] = self._read.get(path, ((0, 0), StudyError()))
            if found[path][0] != stamp:
                try:
                    found[path] = (
                        stamp,
                        records.read_member(path, self.task, self.truth, self.folder),
                    )
                except StudyError as error:
                    is_passing = isinstance(error.__cause__, OSError)  # worth trying again
                    found[path] = (0, 0) if is_passing else stamp, error
        self._read = found
        return [content for _, content in found.values()]

    def members(self) -> dict[str, Member]:
        """By key, in the order they finished."""
        names = self.state().names
        whole = sorted(
            (m for m in self._files() if isinstance(m, Member)), key=lambda m: m.finished
        )
        return with_distinct_names(whole, names)

    def damaged(self) -> list[str]:
        return [str(content) for content in self._files() if isinstance(content, StudyError)]

    def add(self, member: Member) -> None:
        path = self._member_file(member.key)
        with explaining_write(path):
            path.parent.mkdir(exist_ok=True)
        records.write_member(path, member)
        if member.key in self.state().failures:
            with self.editing() as state:
                state.failures.pop(member.key, None)

    def remove(self, key: str) -> None:
        with self.editing() as state, explaining_write(self.path):
            self._member_file(key).unlink(missing_ok=True)
            state.names.pop(key, None)
            if state.blend is not None:
                kept = [other for other in state.blend.members if other != key]
                state.blend = replace(state.blend, members=kept)

    def _parse(self, stored: dict[str, Any]) -> State:
        with explaining_read(self.path / "state.json", "Delete it to reset names and ticks."):
            return State(
                {key: str(name) for key, name in stored.get("names", {}).items()},
                Blend(**stored["blend"]) if stored.get("blend") else None,
                {name: Blend(**blend) for name, blend in stored.get("saved", {}).items()},
                {key: (name, why) for key, (name, why) in stored.get("failures", {}).items()},
            )

    def state(self) -> State:
        return self._parse(read_json(self.path / "state.json", {}))

    def blend(self) -> Blend:
        return self.state().blend or Blend(members=list(self.members()), suggest=True)

    @contextmanager
    def editing(self) -> Iterator[State]:
        with self.folder.editing(self.path / "state.json") as stored:
            state = self._parse(stored)
            yield state
            stored.update(asdict(state))


@lru_cache(maxsize=3)
def _results(folder: StudyFolder, key: str, data_file: Path, stamp: tuple[int, int]) -> Results:
    dataset, setup = _dataset(data_file, stamp), read_setup(folder, key).setup
    with explaining_read(folder.setup_folder(key) / "setup.json"):
        return Results(folder, key, dataset, setup)


def open_results(folder: StudyFolder, key: str) -> Results:
    """Cheap when repeated, as it is on every click in the dashboard."""
    data_file = folder.dataset_file(read_setup(folder, key).digest)
    with explaining_read(data_file, "Load the same data again; the members are kept."):
        return _results(folder, key, data_file, _stamp(data_file))
