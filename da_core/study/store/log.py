"""log.jsonl: every aim, question, answer and audit, a line each. The file only grows."""

import base64
import json
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from da_core.data.dataset import Dataset, Domain
from da_core.data.matching import row_digests
from da_core.review.records import LABEL, Aim, Answer, Audit, Entry, Question
from da_core.study.store.folder import StudyFolder, new_id
from da_core.support.errors import StudyError
from da_core.support.storage import (
    Stamp,
    explaining_read,
    explaining_write,
    read_bytes,
    read_section,
    stamp_of,
    write_sections,
)

_KINDS: dict[str, Any] = {"aim": Aim, "question": Question, "answer": Answer, "audit": Audit}
# Sets of rows, stored as one bit a row.
ROW_SETS = ("pool", "was_right", "was_wrong")
# An audit's line has just these, so that its risk stays spent if its file is lost.
_AUDIT_FACTS = ("entry", "dataset", "target", "attempt")


@dataclass(frozen=True, eq=False)
class Line:
    """An entry whose rows are places in `target` of a stored dataset, with their ids and digests.

    `dataset` is '' for answers to rows that the study has never had.
    """

    dataset: str
    target: str
    entry: Entry
    ids: Sequence[str] | np.ndarray = ()
    digests: Sequence[str] | np.ndarray = ()

    @classmethod
    def about(cls, dataset_id: str, dataset: Dataset, target: Domain, entry: Entry) -> "Line":
        if isinstance(entry, Aim):
            return cls(dataset_id, target.name, entry)
        rows = np.asarray(entry.rows, int)
        names = (
            np.where(rows < 0, "", own[rows]) for own in (target.ids, row_digests(dataset, target))
        )
        return cls(dataset_id, target.name, entry, *names)


@dataclass(frozen=True)
class Log:
    lines: list[Line]
    # A message for each line or audit that cannot be read.
    damaged: list[str]
    # By target, the last attempt among those audits.
    lost_attempts: dict[str, int]


def _packed(rows: np.ndarray) -> str:
    bits = np.packbits(np.bincount(rows) > 0)
    return base64.b64encode(zlib.compress(bits.tobytes())).decode()


def _unpacked(text: str) -> np.ndarray:
    bits = np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8)
    return np.flatnonzero(np.unpackbits(bits))


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, tuple | list | np.ndarray) and not len(value))


def encoded(folder: StudyFolder, line: Line) -> bytes:
    """The line's text. An audit's arrays are first written to a file, which the text names."""
    kind = next(name for name, own in _KINDS.items() if isinstance(line.entry, own))
    stored: dict[str, Any] = {"entry": kind, "dataset": line.dataset, "target": line.target}
    stored |= {"ids": line.ids, "digests": line.digests}
    stored |= {each.name: getattr(line.entry, each.name) for each in fields(line.entry)}
    stored = {name: value for name, value in stored.items() if not _is_empty(value)}
    if kind == "audit":
        path = folder.audit_file(new_id())
        with explaining_write(path):
            path.parent.mkdir(exist_ok=True)
        write_sections(path, audit=stored)
        stored = {name: stored[name] for name in _AUDIT_FACTS} | {"file": path.stem}
    stored |= {name: _packed(np.asarray(stored[name])) for name in ROW_SETS if name in stored}
    text = json.dumps(stored, separators=(",", ":"), default=lambda array: array.tolist())
    return text.encode() + b"\n"


def append(folder: StudyFolder, lines: Sequence[Line]) -> None:
    """All of `lines` in one write. On a full disk, none of them."""
    path = folder.log_file
    with folder.locked(), explaining_write(path):
        if not (content := b"".join(encoded(folder, line) for line in lines)):
            return
        size = path.stat().st_size if path.exists() else 0
        try:
            with path.open("a+b") as log:
                log.seek(max(0, size - 1))
                # A writer that was killed may have left half a line.
                log.write(content if log.read(1) in (b"", b"\n") else b"\n" + content)
                log.flush()
                os.fsync(log.fileno())
        except OSError:
            with suppress(OSError):
                os.truncate(path, size)
            raise


def _line(stored: dict[str, Any]) -> Line:
    kind, dataset, target = (stored.pop(name) for name in ("entry", "dataset", "target"))
    ids, digests = stored.pop("ids", ()), stored.pop("digests", ())
    stored |= {name: _unpacked(stored[name]) for name in ROW_SETS if name in stored}
    entry = _KINDS[kind](**stored)
    lengths = {len(ids), len(digests), len(getattr(entry, "rows", ()))}
    if isinstance(entry, Answer) and (entry.kind == LABEL or entry.labels):
        lengths.add(len(entry.labels))
    if len(lengths) > 1:
        raise ValueError("Each row needs an id, a digest and an answer.")
    return Line(str(dataset), str(target), entry, ids, digests)


@lru_cache(maxsize=128)
def _audit(path: Path, stamp: Stamp) -> Line:
    with explaining_read(path, "Restore it from a copy, or let the review audit again."):
        return _line(read_section(path, "audit"))


@lru_cache(maxsize=2**15)
def _parsed(text: bytes) -> Line | dict[str, Any] | None:
    """An audit's facts in place of its line, and None for a damaged one."""
    with suppress(ValueError, TypeError, KeyError, AttributeError, zlib.error):
        stored = json.loads(text)
        if stored["entry"] == "audit":
            return {name: stored[name] for name in ("target", "attempt", "file")}
        return _line(stored)
    return None


def read(folder: StudyFolder) -> Log:
    """Whatever can be read. A damaged line costs no other."""
    log = Log([], [], {})
    # The last piece is empty, or is just being written.
    for number, text in enumerate((texts := read_bytes(folder.log_file, b"").split(b"\n")), 1):
        if isinstance(found := _parsed(text), Line):
            log.lines.append(found)
        elif found is not None:
            try:
                path = folder.audit_file(found["file"])
                log.lines.append(_audit(path, stamp_of(path)))
            except StudyError as error:
                log.damaged.append(error.text)
                log.lost_attempts[found["target"]] = found["attempt"]
        elif text.strip() and number < len(texts):
            log.damaged.append(
                f"{folder.log_file}, line {number}, is damaged. The answers on the other lines "
                "are used. Correct or remove that line."
            )
    return log
