"""A whole study as one zip file."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from da_core.predict.model_file import is_model_file
from da_core.readers.containers import checked_entries
from da_core.review.aim import Aim
from da_core.review.ledger import Ledger
from da_core.review.records import Answer, Audit, Entry, Question
from da_core.study.store import datasets, log
from da_core.study.store.folder import MANIFEST, KnownDomain, StudyFolder, format_of
from da_core.study.store.history import line_about, with_class_ids
from da_core.study.store.log import Line, Score
from da_core.study.store.migration import migrate
from da_core.study.store.results import Results, open_results
from da_core.support.errors import StudyError
from da_core.support.storage import WriteError, explaining_read, explaining_write, write_json
from da_core.support.text import counted
from da_core.tables.classes import Lineage

# Only these travel: no job, no lock, and nothing that an archive might bring along.
_KEY = "[0-9a-f]{12,16}"
_STUDY_FILE = re.compile(
    rf"study\.json|(labels|log|history)\.jsonl"
    rf"|(data|datasets|tables|audits)/{_KEY}(\.{_KEY})?\.(npz|zip)"
    rf"|setups/{_KEY}/((setup|state|review)\.json|(split|audit)\.npz)"
    rf"|setups/{_KEY}/(members|models)/{_KEY}(\.{_KEY})?\.npz"
)


def _without_gone_rows(ledger: Ledger, turn: int) -> Entry:
    entry = ledger.entries[turn]
    rows = np.asarray(entry.rows, int)
    kept = rows < ledger.size
    if isinstance(entry, Question):
        sets = {name: np.asarray(getattr(entry, name), int) for name in log.ROW_SETS}
        sets = {name: own[own < ledger.size] for name, own in sets.items()}
        return replace(entry, rows=rows[kept], **sets)  # type: ignore[arg-type]
    if isinstance(entry, Answer):
        kept[list(entry.outdated)] = False
        # A label that an outdated one had replaced must not take its place again.
        for place, row in enumerate(rows.tolist() if entry.labels else ()):
            later = (mark for mark in ledger.marks.get(row, ()) if mark.turn > turn)
            kept[place] &= all(mark.is_usable or not mark.label for mark in later)
        labels = np.array(entry.labels)[kept].tolist() if entry.labels else ()
        return replace(entry, rows=rows[kept], labels=labels, outdated={})
    # A drawn row that counted against the predictions goes on doing so, without a name.
    known = ledger.known(rows)
    is_error = (
        (known == "") | ledger.are_of(known, entry.find)
        if entry.find
        else known != entry.predictions
    )
    nameless = ~kept & entry.is_drawn & is_error
    entry = replace(entry, rows=np.where(kept, rows, -1))
    arrays = {name: own for name, own in vars(entry).items() if isinstance(own, np.ndarray)}
    return replace(entry, **{name: own[kept | nameless] for name, own in arrays.items()})  # type: ignore[arg-type]


def _current_lines(results: Results) -> Iterator[tuple[int, Line]]:
    """By number, the lines that bear on this data, with no trace of rows that it lacks."""
    for domain in results.dataset.domains:
        history = results.history_of(domain)
        ledger, lines = history.ledger, results.log.lines
        own = [number for number in lines if lines[number].domain == domain.stored.domain]
        for number in [n for n in own if isinstance(lines[n].entry, Aim)][-1:]:
            yield number, line_about(domain, history.aim)
        yield from ((n, lines[n]) for n in own if isinstance(lines[n].entry, Score))
        numbers = [n for n in own if isinstance(lines[n].entry, Entry)]
        standing = [*ledger.audits.values(), *ledger.fallen]
        for turn, (number, entry) in enumerate(zip(numbers, ledger.entries, strict=True)):
            is_foreign = isinstance(entry, Audit) and entry not in standing
            left = _without_gone_rows(ledger, turn)
            if not is_foreign and (len(left.rows) or not len(entry.rows)):
                yield number, line_about(domain, left)


def _write_current(results: Results, scratch: StudyFolder) -> tuple[str, ...]:
    """A manifest, a dataset and a log for one setup. Returns how its other files' names begin."""
    folder, manifest = results.folder, results.folder.manifest()
    record = datasets.read_record(folder, results.dataset_id)
    manifest.current, manifest.targets = [results.target_id], {results.target_id: results.id}
    manifest.datasets = list(dict.fromkeys(filter(None, [record.vocabulary, record.id])))
    manifest.domains = {
        own.domain: KnownDomain(
            own.name, {own.table: manifest.domains[own.domain].tables[own.table]}
        )
        for own in record.domains
    }
    write_json(scratch.path / MANIFEST, asdict(manifest))
    for dataset_id in manifest.datasets:
        datasets.write_record(
            scratch, replace(datasets.read_record(folder, dataset_id), before_merge=None)
        )
    # A member knows its labels by the number of lines that there were, so each keeps its number.
    texts = [b"\n"] * results.log.length
    for number, line in _current_lines(results):
        texts[number - 1] = log.encoded(
            scratch, with_class_ids(line, results.dataset.class_ids, {}, Lineage())
        )
    scratch.log_file.write_bytes(b"".join(texts))
    tables = (f"tables/{own.table}." for own in record.domains)
    return *tables, *(f"data/{own}." for own in manifest.datasets), f"setups/{results.id}/"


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
            wanted = _write_current(only, scratch)
        for name, path in (_files(folder.path, wanted) | _files(scratch.path)).items():
            archive.write(path, name)


def contents(folder: StudyFolder, current_only: bool) -> str:
    known = [] if current_only else list(datasets.records(folder, folder.manifest()))
    # One that only lacks some batches holds no other row.
    whole = [
        own for own in known if not any(own.leads_to(other) for other in known if other is not own)
    ]
    earlier = max(0, len(whole) - 1)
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
    format_of(origin, json.loads(archive.read(MANIFEST)))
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
                for setup_id in scratch.manifest().current_setups:
                    open_results(scratch, setup_id)
            except WriteError:
                raise
            except StudyError:
                raise StudyError(f"{origin} holds a damaged study. Export it again.") from None
            if path.exists():
                path.rmdir()
            scratch.path.rename(path)
