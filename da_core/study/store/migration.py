"""Opening a study of an earlier format.

The new files are written beside the old ones, under names that the old format does not use.
Replacing the manifest is the one step that switches over, so an interrupted study stays whole.
"""

import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from da_core.study.store import earlier_log, format_1, format_2, format_3
from da_core.study.store.earlier_data import Stored
from da_core.study.store.folder import FORMAT, MANIFEST, StudyFolder, damaged_manifest, format_of
from da_core.support.errors import StudyError
from da_core.support.storage import explaining_write, write_json


def _earlier_manifest(folder: StudyFolder, stored: Stored) -> Stored:
    """With the fields that format 3 has."""
    tables = {
        name: stored.get(name, {}) for name in ("datasets", "picture_shapes", "targets", "grown")
    }
    if not isinstance(stored.get("setup", ...), str | None) or not all(
        isinstance(own, dict) for own in tables.values()
    ):
        raise damaged_manifest(folder.path)
    return stored | tables


def migrate(folder: StudyFolder) -> None:
    """Bring the study to today's format, unless another program was first."""
    with folder.locked():
        if (version := format_of(folder.path, stored := folder.stored_manifest())) == FORMAT:
            return
        old, replaced = _earlier_manifest(folder, stored), list[Path]()
        queue = format_1.moved_queue(folder) if version == 1 else None
        if version == 1:
            replaced += format_1.upgrade(folder, old)
        lines, files = (
            (list(earlier_log.read(folder)), []) if version == 3 else format_2.upgrade(folder, old)
        )
        manifest, more_files = format_3.upgrade(folder, old, lines)
        write_json(folder.path / MANIFEST, asdict(manifest))
        with suppress(OSError, StudyError):  # what is left over does no harm
            if queue is not None:
                write_json(folder.job_file, queue)
            for path in (*replaced, *files, *more_files):
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            (folder.path / "datasets").rmdir()


def opened(path: Path) -> StudyFolder:
    """The study in today's format. One that cannot be written is read from a migrated copy."""
    folder = StudyFolder(path)
    if format_of(path, folder.stored_manifest()) == FORMAT:
        return folder
    if os.access(path, os.W_OK):
        migrate(folder)
        return folder
    spare = Path(tempfile.mkdtemp(prefix="shiftlab-"))
    folder = StudyFolder(spare, copy_of=path)
    weakref.finalize(folder, shutil.rmtree, spare, ignore_errors=True)
    with explaining_write(spare):
        for file in filter(Path.is_file, path.rglob("*")):
            (spare / file.relative_to(path)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, spare / file.relative_to(path))
    migrate(StudyFolder(spare))
    return folder
