"""A study's folder: its layout, its manifest and its lock. docs/architecture.md lists the files."""

import itertools
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from da_core.support.errors import StudyError
from da_core.support.storage import (
    PARTIAL_SUFFIX,
    content_key,
    explaining_write,
    read_json,
    write_json,
)
from da_core.support.text import checked_name

FORMAT = 4
MANIFEST = "study.json"
ID_LENGTH = 12
ID = f"[0-9a-f]{{{ID_LENGTH}}}"
_LOCK = ".lock"
# No live writer takes this long.
_STALE_SECONDS = 3_600


def beside(file: Path, about: object) -> Path:
    """The file for something that is derived from `file`."""
    return file.with_suffix(f".{content_key(about)}.npz")


def new_id() -> str:
    return secrets.token_hex(ID_LENGTH // 2)


@dataclass
class KnownDomain:
    """A domain that the study has had, under its latest name."""

    name: str
    # Its tables in order of arrival, each with the first row id that was still free after it.
    tables: dict[str, int] = field(default_factory=dict)

    def first_new_row(self, table: str) -> int:
        """The id for the first row of `table` that no table before it had."""
        earlier = itertools.takewhile(lambda pair: pair[0] != table, self.tables.items())
        return max((free for _, free in earlier), default=0)


def damaged_manifest(origin: object) -> StudyError:
    return StudyError(f"{origin} has a damaged {MANIFEST}. Restore it from a copy.")


def format_of(origin: object, stored: dict[str, Any]) -> int:
    """That of a manifest, if this ShiftLab can read it."""
    version = stored.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise StudyError(
            f"{origin} has study format {version}, and this ShiftLab reads up to format "
            f"{FORMAT}. It was left untouched. Upgrade ShiftLab to open it."
        )
    if version not in range(1, FORMAT + 1) or not isinstance(stored.get("name"), str):
        raise damaged_manifest(origin)
    return int(stored["format"])


@dataclass
class Manifest:
    """study.json. Domains, datasets and setups are named by their ids."""

    name: str
    format: int = FORMAT
    # The targets that are meant where none is named. It is empty until there is data.
    current: list[str] = field(default_factory=list)
    # By target, in order of arrival: the setup that it has now.
    targets: dict[str, str] = field(default_factory=dict)
    datasets: list[str] = field(default_factory=list)
    domains: dict[str, KnownDomain] = field(default_factory=dict)
    # By number of features, the shape in which such a row is a picture.
    picture_shapes: dict[str, str] = field(default_factory=dict)

    @property
    def current_setups(self) -> list[str]:
        return [self.targets[domain] for domain in self.current]

    @classmethod
    def read(cls, origin: object, stored: dict[str, Any]) -> "Manifest":
        format_of(origin, stored)
        with suppress(TypeError, KeyError, AttributeError):
            domains = {key: KnownDomain(**own) for key, own in stored["domains"].items()}
            manifest = replace(cls(**stored), domains=domains)
            if {*manifest.current} <= manifest.targets.keys() <= domains.keys():
                return manifest
        raise damaged_manifest(origin)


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
        return self.path / "data" / f"{self._key(dataset_id)}.npz"

    def table_file(self, table_id: str) -> Path:
        return self.path / "tables" / f"{self._key(table_id)}.npz"

    def made(self, path: Path) -> Path:
        """The same `path`, once the folder for it is there. A deleted study stays deleted."""
        with explaining_write(self.path):
            path.parent.mkdir(exist_ok=True)
        return path

    def setup_folder(self, setup_id: str) -> Path:
        return self.path / "setups" / self._key(setup_id)

    def audit_file(self, audit_id: str) -> Path:
        return self.path / "audits" / f"{self._key(audit_id)}.npz"

    @property
    def log_file(self) -> Path:
        return self.path / "history.jsonl"

    @property
    def job_file(self) -> Path:
        return self.path / "job.json"

    def _deleted(self) -> StudyError:
        return StudyError(f"{self.path} was deleted. Open or create another study.")

    def check_not_deleted(self) -> None:
        if not self.path.is_dir():
            raise self._deleted()

    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    def stored_manifest(self) -> dict[str, Any]:
        """In whichever format it has."""
        if not self.exists():
            raise StudyError(f"{self.path} is not a study: it has no {MANIFEST}. Check the path.")
        return read_json(self.path / MANIFEST)

    def manifest(self) -> Manifest:
        return Manifest.read(self.path, self.stored_manifest())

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
                write_json(self.path / MANIFEST, asdict(Manifest(checked_name(name))))

    def delete(self) -> None:
        """The folder is moved aside first, so that no writer meets a half-deleted study."""
        with explaining_write(self.path):
            if self.path.is_symlink():
                self.path.unlink()
            else:
                aside = self.path.rename(self.path.with_name(f".deleted-{new_id()}"))
                shutil.rmtree(aside, ignore_errors=True)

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
    def editing(self) -> Iterator[Manifest]:
        """Change the manifest as it is now, whatever another program wrote a moment ago."""
        with self.locked():
            yield (manifest := self.manifest())
            write_json(self.path / MANIFEST, asdict(manifest))

    def remove_stale_partials(self) -> None:
        """A killed writer leaves its unfinished file behind."""
        for partial in self.path.rglob(f".*{PARTIAL_SUFFIX}"):
            with suppress(OSError):
                if time.time() - partial.stat().st_mtime > _STALE_SECONDS:
                    partial.unlink()
