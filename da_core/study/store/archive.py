"""A whole study as one zip file."""

import json
import re
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from da_core.predict.predictor import is_model_file
from da_core.readers.containers import checked_entries
from da_core.study.store.folder import MANIFEST, StudyFolder, check_manifest
from da_core.study.store.label_log import line_of
from da_core.study.store.migration import migrate
from da_core.study.store.results import Results, open_results
from da_core.support.errors import StudyError
from da_core.support.storage import WriteError, explaining_read, explaining_write
from da_core.support.text import counted

# Only these travel: no job, no lock, and nothing that an archive might bring along.
_KEY = "[0-9a-f]{12,16}"
_STUDY_FILE = re.compile(
    rf"study\.json|labels\.jsonl|(data|datasets)/{_KEY}(\.{_KEY})?\.(npz|zip)"
    rf"|setups/{_KEY}/((setup|state|review)\.json|(split|audit|members/{_KEY})\.npz)"
)


def _current_only(results: Results) -> dict[str, bytes]:
    """The manifest and the label log, with no trace of other data. Labels in use carry over."""
    manifest, own = results.folder.manifest(), results.dataset_id
    for name in ("datasets", "picture_shapes"):
        manifest[name] = {key: value for key, value in manifest.get(name, {}).items() if key == own}
    batches = [
        replace(
            answer.batch, dataset=own, target=results.target.name, labels={answer.id: answer.label}
        )
        for answer in results.answers.used.values()
    ]
    return {
        MANIFEST: json.dumps(manifest | {"setup": results.id}).encode(),
        results.folder.label_log.name: b"".join(map(line_of, batches)),
    }


def pack(folder: StudyFolder, stream: IO[bytes], only: Results | None = None) -> None:
    # The manifest is read first, so whatever it names is already on disk.
    made = (
        {MANIFEST: (folder.path / MANIFEST).read_bytes()} if only is None else _current_only(only)
    )
    wanted = ("",) if only is None else (f"datasets/{only.dataset_id}.", f"setups/{only.id}/")
    with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for name, content in made.items():
            archive.writestr(name, content)
        for path in sorted(folder.path.rglob("*")):
            name = path.relative_to(folder.path).as_posix()
            if name not in made and name.startswith(wanted) and _STUDY_FILE.fullmatch(name):
                archive.write(path, name)


def contents(folder: StudyFolder, current_only: bool) -> str:
    earlier = 0 if current_only else max(0, len(folder.manifest()["datasets"]) - 1)
    data = (
        f"the current data and of {counted(earlier, 'earlier data set')}"
        if earlier
        else "the current data"
    )
    return (
        f"The study file holds every raw row of {data}: all columns, ids, labels, truth, texts and "
        "thumbnails, and the files' names as they were given."
    )


def _extract(origin: str, archive: ZipFile, scratch: Path) -> None:
    entries = checked_entries(origin, archive)
    if is_model_file(archive):
        raise StudyError(f"{origin} holds a model and no study. Give it to shiftlab predict.")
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
