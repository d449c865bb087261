"""The studies that the dashboard lists."""

import os
import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import platformdirs

from da_core.data.dataset import Dataset
from da_core.data.demo import load_demo
from da_core.errors import ShiftLabError, StudyError
from da_core.storage import content_key, explaining_write, read_json, write_json
from da_core.study import jobs
from da_core.study.folder import MANIFEST, StudyFolder
from da_core.study.study import Study

DEMO_NAME = "Demo: digits"
_LAST_OPENED = "last-opened.json"


def home() -> Path:
    given = os.environ.get("SHIFTLAB_HOME")
    return Path(given).expanduser().resolve() if given else platformdirs.user_data_path("shiftlab")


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

    def last_opened(self) -> str:
        """The study to show first. A new library starts with the demo."""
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
        study = Study(self.path / secrets.token_hex(4), name=name)
        try:
            if dataset is not None:
                study.load(dataset, **setup)
        except ShiftLabError:
            shutil.rmtree(study.path, ignore_errors=True)
            raise
        return study.path.name

    def add(self, archive: IO[bytes]) -> str:
        return Study.import_from(archive, self.path / secrets.token_hex(4)).path.name

    def delete(self, study_id: str) -> None:
        if study_id in self.names():
            folder = StudyFolder(self.path / study_id)
            jobs.cancel(folder)
            with explaining_write(folder.path):
                if folder.path.is_symlink():
                    folder.path.unlink()
                else:
                    shutil.rmtree(folder.path)
