"""The studies that the dashboard lists."""

import itertools
import os
import re
import secrets
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import platformdirs

from da_core.dataset.dataset import Dataset
from da_core.dataset.demo import load_demo
from da_core.study.jobs import job as jobs
from da_core.study.store.folder import MANIFEST, StudyFolder
from da_core.study.study import Study
from da_core.support.errors import ShiftLabError, StudyError
from da_core.support.storage import content_key, read_json, write_json

DEMO_NAME = "Demo: digits"
_LAST_OPENED = "last-opened.json"


def home() -> Path:
    given = os.environ.get("SHIFTLAB_HOME")
    return Path(given).expanduser().resolve() if given else platformdirs.user_data_path("shiftlab")


def _added_at(folder: Path) -> str:
    """New folders are named by the time. Any other was there before them."""
    return folder.name if re.fullmatch(r"[0-9a-f]{12}-[0-9a-f]{4}", folder.name) else ""


@dataclass(frozen=True)
class Library:
    """A folder of studies, each known by the name of its own folder."""

    path: Path

    @classmethod
    def of(cls, visitor: str | None = None) -> "Library":
        return cls(home() / "visitors" / content_key(visitor) if visitor else home() / "studies")

    def names(self) -> dict[str, str]:
        """A damaged or newer study is listed too; opening it says what is wrong."""
        names = {}
        for manifest in sorted(self.path.glob(f"[!.]*/{MANIFEST}")):
            try:
                names[manifest.parent.name] = str(read_json(manifest)["name"])
            except (StudyError, KeyError):
                names[manifest.parent.name] = manifest.parent.name
        return names

    def titles(self) -> dict[str, str]:
        """The names, with a number after one that an older study has too."""
        names = self.names()
        created = {study_id: _added_at(self.path / study_id) for study_id in names}
        titles: dict[str, str] = {}
        for study_id in sorted(names, key=created.__getitem__):
            numbered = (f"{names[study_id]} ({number})" for number in itertools.count(2))
            options = itertools.chain([names[study_id]], numbered)
            titles[study_id] = next(title for title in options if title not in titles.values())
        return titles

    def open(self, study_id: str, **how: Any) -> Study:
        """`how` is as in `Study.open`."""
        if study_id not in self.names():
            raise StudyError(
                "This study was deleted, or is not yours. Choose another in the sidebar."
            )
        return Study.open(self.path / study_id, **how)

    def _new_folder(self) -> Path:
        return self.path / f"{time.time_ns() // 1_000_000:012x}-{secrets.token_hex(2)}"

    def _sweep(self) -> None:
        """Remove what a deletion that was cut short has left."""
        for folder in self.path.glob(".deleted-*"):
            shutil.rmtree(folder, ignore_errors=True)

    def last_opened(self) -> str:
        """The study to show first. A new library starts with the demo."""
        self._sweep()
        names = self.names()
        if not names:
            Study(self.path / "demo", name=DEMO_NAME).load(load_demo())
            return "demo"
        try:
            last = read_json(self.path / _LAST_OPENED, {}).get("study")
        except StudyError:
            last = None
        return last if last in names else next(iter(names))

    def remember(self, study_id: str) -> None:
        write_json(self.path / _LAST_OPENED, {"study": study_id})

    def create(self, name: str, dataset: Dataset | None = None, **setup: Any) -> str:
        study = Study(self._new_folder(), name=name)
        try:
            if dataset is not None:
                study.load(dataset, **setup)
        except ShiftLabError:
            shutil.rmtree(study.path, ignore_errors=True)
            raise
        return study.path.name

    def create_demo(self) -> str:
        return self.create(DEMO_NAME, load_demo())

    def add(self, archive: IO[bytes]) -> str:
        return Study.import_from(archive, self._new_folder()).path.name

    def delete(self, study_id: str) -> None:
        if study_id in self.names():
            folder = StudyFolder(self.path / study_id)
            jobs.cancel(folder, keeps_queue=False)
            folder.delete()
        self._sweep()
