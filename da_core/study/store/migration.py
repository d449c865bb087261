"""Opening a study of an earlier format.

The new files are written beside the old ones, under names that the old format does not use.
Replacing the manifest is the one step that switches over, so an interrupted study stays whole.
"""

import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from da_core.study.store import format_1, format_2
from da_core.study.store.folder import FORMAT, MANIFEST, StudyFolder
from da_core.support.errors import StudyError
from da_core.support.storage import explaining_write, write_json

_UPGRADES = {1: format_1.upgrade, 2: format_2.upgrade}


def migrate(folder: StudyFolder) -> None:
    """Bring the study to today's format, unless another program was first."""
    with folder.locked():
        if (manifest := folder.manifest()).format == FORMAT:
            return
        queue = format_1.moved_queue(folder) if manifest.format == 1 else None
        versions = range(manifest.format, FORMAT)
        replaced = [path for old in versions for path in _UPGRADES[old](folder, manifest)]
        write_json(folder.path / MANIFEST, asdict(replace(manifest, format=FORMAT)))
        with suppress(OSError, StudyError):  # what is left over does no harm
            if queue is not None:
                write_json(folder.job_file, queue)
            for path in replaced:
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            (folder.path / "data").rmdir()


def opened(path: Path) -> StudyFolder:
    """The study in today's format. One that cannot be written is read from a migrated copy."""
    folder = StudyFolder(path)
    if folder.manifest().format == FORMAT:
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
