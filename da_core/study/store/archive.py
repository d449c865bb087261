"""A whole study as one zip file."""

import itertools
import json
import re
import shutil
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from da_core.predict.predictor import is_model_file
from da_core.readers.containers import checked_entries
from da_core.review.ledger import Ledger
from da_core.review.records import Aim, Answer, Audit, Entry, Question
from da_core.study.store import log
from da_core.study.store.folder import MANIFEST, Manifest, StudyFolder
from da_core.study.store.log import Line
from da_core.study.store.migration import migrate
from da_core.study.store.results import Results, open_results
from da_core.support.errors import StudyError
from da_core.support.storage import WriteError, explaining_read, explaining_write, write_json
from da_core.support.text import counted

# Only these travel: no job, no lock, and nothing that an archive might bring along.
_KEY = "[0-9a-f]{12,16}"
_STUDY_FILE = re.compile(
    rf"study\.json|(labels|log)\.jsonl|(data|datasets|audits)/{_KEY}(\.{_KEY})?\.(npz|zip)"
    rf"|setups/{_KEY}/((setup|state|review)\.json|(split|audit|members/{_KEY})\.npz)"
)


def _without_gone_rows(entry: Entry, ledger: Ledger) -> Entry:
    if isinstance(entry, Aim):
        return entry
    rows = np.asarray(entry.rows, int)
    kept = rows < ledger.size
    if isinstance(entry, Question):
        sets = {name: np.asarray(getattr(entry, name), int) for name in log.ROW_SETS}
        sets = {name: own[own < ledger.size] for name, own in sets.items()}
        return replace(entry, rows=rows[kept], **sets)  # type: ignore[arg-type]
    if isinstance(entry, Answer):
        if entry.labels:
            kept &= ~np.isin(entry.labels, list(entry.gone_classes))
        labels = np.array(entry.labels)[kept].tolist() if entry.labels else ()
        return replace(entry, rows=rows[kept], labels=labels, gone_classes=())
    # A drawn row that counted against the predictions goes on doing so, without a name.
    known = ledger.known(rows)
    is_error = np.isin(known, ["", entry.find]) if entry.find else known != entry.predictions
    nameless = ~kept & entry.is_drawn & is_error
    entry = replace(entry, rows=np.where(kept, rows, -1))
    arrays = {name: own for name, own in vars(entry).items() if isinstance(own, np.ndarray)}
    return replace(entry, **{name: own[kept | nameless] for name, own in arrays.items()})  # type: ignore[arg-type]


def _with_bases(results: Results) -> list[str]:
    line = results.folder.manifest().line_of(results.dataset_id)
    return line[: line.index(results.dataset_id) + 1]


def _write_current(results: Results, scratch: StudyFolder) -> None:
    """A manifest and a log with no trace of other data. What bears on this data carries over."""
    manifest, own = results.folder.manifest(), results.dataset_id
    manifest.setup, manifest.targets = results.id, {results.target.name: results.id}
    kept = _with_bases(results)
    manifest.datasets = {i: manifest.datasets[i] for i in kept}
    manifest.picture_shapes = {i: s for i, s in manifest.picture_shapes.items() if i in kept}
    manifest.grown = dict(itertools.pairwise(kept))
    write_json(scratch.path / MANIFEST, asdict(manifest))
    for domain in results.dataset.domains:
        ledger = results.history_of(domain).ledger
        entries = [
            _without_gone_rows(entry, ledger)
            for turn, entry in enumerate(ledger.entries)
            if not isinstance(entry, Audit) or turn in ledger.audits
        ]
        left = [entry for entry in entries if isinstance(entry, Aim) or len(entry.rows)]
        log.append(scratch, [Line.about(own, results.dataset, domain, entry) for entry in left])


def _files(folder: Path, wanted: tuple[str, ...] = ("",)) -> dict[str, Path]:
    named = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    return {
        n: path for n, path in named.items() if n.startswith(wanted) and _STUDY_FILE.fullmatch(n)
    }


def pack(folder: StudyFolder, stream: IO[bytes], only: Results | None = None) -> None:
    """Write the study to `stream`: all of it, or `only` one setup with its data."""
    with (
        tempfile.TemporaryDirectory(prefix="shiftlab-") as holder,
        ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive,
    ):
        # The manifest and the log are taken first, so whatever they name is already on disk.
        scratch = StudyFolder(Path(holder))
        wanted: tuple[str, ...] = ("",)
        if only is None:
            for path in filter(Path.exists, [folder.path / MANIFEST, folder.log_file]):
                shutil.copyfile(path, scratch.path / path.name)
        else:
            _write_current(only, scratch)
            wanted = *(f"datasets/{own}." for own in _with_bases(only)), f"setups/{only.id}/"
        for name, path in (_files(folder.path, wanted) | _files(scratch.path)).items():
            archive.write(path, name)


def contents(folder: StudyFolder, current_only: bool) -> str:
    manifest = folder.manifest()
    earlier = 0 if current_only else max(0, len(manifest.datasets) - len(manifest.grown) - 1)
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
    Manifest.read(origin, json.loads(archive.read(MANIFEST)))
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
                if (setup_id := scratch.manifest().setup) is not None:
                    open_results(scratch, setup_id)
            except WriteError:
                raise
            except StudyError:
                raise StudyError(f"{origin} holds a damaged study. Export it again.") from None
            if path.exists():
                path.rmdir()
            scratch.path.rename(path)
