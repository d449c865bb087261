"""A study's folder: its layout, its format version and its lock.

study.json                       format, name, current setup, each dataset's digest
labels.jsonl                     every label given after loading
datasets/<id>.npz                each dataset as it was read
datasets/<id>.zip                its pictures' thumbnails
datasets/<id>.<key>.npz          its text or pictures through one encoder
setups/<id>/setup.json           a dataset's id and the choices that make it a task
setups/<id>/split.npz            which target labels are shown, and their folds
setups/<id>/state.json           members' names, ticks, saved ensembles, failures
setups/<id>/review.json          the review's goal, open questions and progress
setups/<id>/audit.npz            the frozen predictions, and which of them were drawn
setups/<id>/members/<key>.npz    one member, whole
"""

import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from da_core.support.errors import InputError, StudyError
from da_core.support.storage import (
    PARTIAL_SUFFIX,
    content_key,
    explaining_write,
    read_json,
    write_json,
)

FORMAT = 2
MANIFEST = "study.json"
ID_LENGTH = 12
ID = f"[0-9a-f]{{{ID_LENGTH}}}"
MAX_NAME = 120
_LOCK = ".lock"
# No live writer takes this long.
_STALE_SECONDS = 3_600


def new_id() -> str:
    return secrets.token_hex(ID_LENGTH // 2)


def checked_name(name: str) -> str:
    """Names live inside JSON files and never become paths, so any text will do."""
    name = " ".join(str(name).split())
    if not 0 < len(name) <= MAX_NAME:
        raise InputError(f"A name needs 1 to {MAX_NAME} characters.")
    return name


def check_manifest(origin: object, manifest: dict[str, Any]) -> dict[str, Any]:
    version = manifest.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise StudyError(
            f"{origin} has study format {version}, and this ShiftLab reads up to format {FORMAT}. "
            "It was left untouched. Upgrade ShiftLab to open it."
        )
    if (
        version not in range(1, FORMAT + 1)
        or not isinstance(manifest.get("name"), str)
        or "setup" not in manifest
    ):
        raise StudyError(f"{origin} has a damaged {MANIFEST}. Restore it from a copy.")
    return manifest


@dataclass(frozen=True)
class StudyFolder:
    path: Path
    # Set if this is a stand-in for a study that cannot be written.
    copy_of: Path | None = None

    def _key(self, key: object) -> str:
        if not isinstance(key, str) or not re.fullmatch(ID, key):
            raise StudyError(f"{self.path} names a file outside the study. Restore it from a copy.")
        return key

    def dataset_file(self, dataset_id: str) -> Path:
        return self.path / "datasets" / f"{self._key(dataset_id)}.npz"

    def part_file(self, dataset_id: str, part: object) -> Path:
        return self.dataset_file(dataset_id).with_suffix(f".{content_key(part)}.npz")

    def setup_folder(self, setup_id: str) -> Path:
        return self.path / "setups" / self._key(setup_id)

    @property
    def label_log(self) -> Path:
        return self.path / "labels.jsonl"

    def _deleted(self) -> StudyError:
        return StudyError(f"{self.path} was deleted. Open or create another study.")

    def check_not_deleted(self) -> None:
        if not self.path.is_dir():
            raise self._deleted()

    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    def manifest(self) -> dict[str, Any]:
        if not self.exists():
            raise StudyError(f"{self.path} is not a study: it has no {MANIFEST}. Check the path.")
        return check_manifest(self.path, read_json(self.path / MANIFEST))

    def create(self, name: str) -> None:
        with explaining_write(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            is_used = any(not entry.name.startswith(".") for entry in self.path.iterdir())
        if is_used and not self.exists():
            raise StudyError(
                f"{self.path} holds other files and is not a study. Choose a new or empty folder."
            )
        with self._holding_lock():
            if not self.exists():
                manifest = {"format": FORMAT, "name": checked_name(name), "setup": None}
                write_json(self.path / MANIFEST, manifest | {"datasets": {}})

    def delete(self) -> None:
        """The folder is moved aside first, so that no writer meets a half-deleted study."""
        with explaining_write(self.path):
            if self.path.is_symlink():
                self.path.unlink()
            else:
                shutil.rmtree(self.path.rename(self.path.with_name(f".deleted-{new_id()}")))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Writers take turns. Readers need no lock, since files are replaced whole."""
        with self._holding_lock():
            if self.exists():
                yield
                return
        # The study went during the wait, and taking the lock may have made its folder again.
        with suppress(OSError):
            (self.path / _LOCK).unlink(missing_ok=True)
            self.path.rmdir()
        raise self._deleted()

    @contextmanager
    def _holding_lock(self) -> Iterator[None]:
        self.check_not_deleted()
        if self.copy_of is not None:
            raise StudyError(
                f"{self.copy_of} cannot be written. Make its folder writable, or use a copy."
            )
        # One lock for each thread, which may take it again while it holds it.
        lock = FileLock(self.path / _LOCK, timeout=30, is_singleton=True)
        with explaining_write(self.path):
            try:
                lock.acquire()
            except Timeout:
                raise StudyError(f"{self.path} is busy in another program. Try again.") from None
            except FileNotFoundError:
                raise self._deleted() from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def editing(self, file: Path) -> Iterator[dict[str, Any]]:
        """Change a JSON file without losing what another program wrote a moment ago."""
        with self.locked():
            content = read_json(file, {})
            yield content
            write_json(file, content)

    def update(self, **changes: Any) -> None:
        with self.editing(self.path / MANIFEST) as manifest:
            check_manifest(self.path, manifest).update(changes)

    def remove_stale_partials(self) -> None:
        """A killed writer leaves its unfinished file behind."""
        for partial in self.path.rglob(f".*{PARTIAL_SUFFIX}"):
            with suppress(OSError):
                if time.time() - partial.stat().st_mtime > _STALE_SECONDS:
                    partial.unlink()
