"""A whole study as one zip file."""

import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from da_core.errors import StudyError
from da_core.readers.containers import checked_entries
from da_core.storage import WriteError, explaining_read, explaining_write
from da_core.study.folder import MANIFEST, StudyFolder, check_manifest
from da_core.study.migration import migrate
from da_core.study.results import open_results

# Only these travel: no job, no lock, and nothing that an archive might bring along.
_KEY = "[0-9a-f]{12,16}"
_STUDY_FILE = re.compile(
    rf"study\.json|labels\.jsonl|(data|datasets)/{_KEY}(\.{_KEY})?\.(npz|zip)"
    rf"|setups/{_KEY}/((setup|state|review)\.json|(split|audit|members/{_KEY})\.npz)"
)


def pack(folder: StudyFolder, stream: IO[bytes]) -> None:
    with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        # The manifest goes first, so whatever it names is already on disk.
        archive.write(folder.path / MANIFEST, MANIFEST)
        for path in sorted(folder.path.rglob("*")):
            name = path.relative_to(folder.path).as_posix()
            if name != MANIFEST and _STUDY_FILE.fullmatch(name):
                archive.write(path, name)


def _extract(origin: str, archive: ZipFile, scratch: Path) -> None:
    entries = checked_entries(origin, archive)
    if MANIFEST not in archive.namelist():
        raise StudyError(f"{origin} is not an exported study: it has no {MANIFEST}.")
    check_manifest(origin, json.loads(archive.read(MANIFEST)))
    for entry in entries:
        if _STUDY_FILE.fullmatch(entry.filename):
            path = scratch / entry.filename
            with archive.open(entry) as packed, explaining_write(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as copy:
                    shutil.copyfileobj(packed, copy)


def unpack(source: str | Path | IO[bytes], path: Path) -> None:
    """Import into the new or empty folder `path`: all of the study, or nothing."""
    origin = str(source if isinstance(source, str | Path) else getattr(source, "name", "The file"))
    with explaining_write(path):
        if path.exists() and any(path.iterdir()):
            raise StudyError(f"{path} is not empty. Import into a new folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".import-", dir=path.parent) as holder:
            scratch = StudyFolder(Path(holder) / "study")
            with explaining_read(Path(origin), "Export it again."), ZipFile(source) as archive:
                _extract(origin, archive, scratch.path)
            try:
                migrate(scratch)
                if (setup_id := scratch.manifest()["setup"]) is not None:
                    open_results(scratch, setup_id)
            except WriteError:
                raise
            except StudyError:
                raise StudyError(f"{origin} holds a damaged study. Export it again.") from None
            if path.exists():
                path.rmdir()
            scratch.path.rename(path)
