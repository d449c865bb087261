"""history.jsonl: every aim, question, answer and audit, a line each. The file only grows.

Rows and classes are named by their permanent ids, so a line means the same under any later data.
"""

import base64
import json
import os
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from da_core.review.accuracy import Accuracy
from da_core.review.aim import Aim
from da_core.review.counting import Shares
from da_core.review.recall import Recall
from da_core.review.records import LABEL, Answer, Audit, Entry, Question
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
from da_core.tables.classes import Lineage, Nesting

# Sets of rows, stored as one bit a row.
ROW_SETS = ("pool", "was_right", "was_wrong")
# An audit's line has just these, so that its risk stays spent if its file is lost.
_AUDIT_FACTS = ("entry", "domain", "attempt")
_ABOUT = ("domain", "ids", "classes", "added")


@dataclass(frozen=True)
class Regrouping:
    """Classes were merged or split. Each pair has the ids of a part and of its whole."""

    nestings: Sequence[Nesting]


@dataclass(frozen=True)
class Score:
    """Of the `total` labels that a batch came with, the model before it got `correct` right."""

    correct: int
    total: int


_KINDS: dict[str, Any] = {
    "no aim": Aim,
    "accuracy": Accuracy,
    "recall": Recall,
    "shares": Shares,
    "question": Question,
    "answer": Answer,
    "audit": Audit,
    "regrouping": Regrouping,
    "score": Score,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}


@dataclass(frozen=True, eq=False)
class Line:
    """An entry whose rows are permanent ids in `domain`. A row that it never had is -1."""

    domain: str
    entry: Entry | Aim | Regrouping | Score
    # For an answer, the user's own id of each row.
    ids: Sequence[str] = ()
    # The id of each class that it names; and those of them that the data did not have.
    classes: Mapping[str, str] = field(default_factory=dict)
    added: Sequence[str] = ()


@dataclass(frozen=True)
class Log:
    # By their numbers in the file, which has `length` lines.
    lines: dict[int, Line]
    length: int
    # A message for each line or audit that cannot be read.
    damaged: list[str]
    # By domain, the last attempt among those audits.
    lost_attempts: dict[str, int]

    @cached_property
    def by_domain(self) -> dict[str, list[Line]]:
        found = defaultdict(list)
        for line in self.lines.values():
            found[line.domain].append(line)
        return dict(found)

    @cached_property
    def actions(self) -> dict[str, list[tuple[Line, Answer]]]:
        """By id, oldest first: the lines of each action, with their answers."""
        found = defaultdict(list)
        for line in self.lines.values():
            if isinstance(line.entry, Answer) and line.entry.action:
                found[line.entry.action].append((line, line.entry))
        return dict(found)

    @cached_property
    def scores(self) -> dict[str, Score]:
        """By domain."""
        return {
            own.domain: own.entry for own in self.lines.values() if isinstance(own.entry, Score)
        }

    @cached_property
    def nestings(self) -> list[Nesting]:
        entries = (line.entry for line in self.by_domain.get("", ()))
        return [pair for own in entries if isinstance(own, Regrouping) for pair in own.nestings]

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage(self.nestings)

    @cached_property
    def added_classes(self) -> dict[str, str]:
        """By name, the ids of the classes that answers brought in."""
        return {name: line.classes[name] for line in self.lines.values() for name in line.added}


def _packed(rows: np.ndarray) -> str:
    bits = np.packbits(np.bincount(rows) > 0)
    return base64.b64encode(zlib.compress(bits.tobytes())).decode()


def unpacked(text: str) -> np.ndarray:
    bits = np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8)
    return np.flatnonzero(np.unpackbits(bits))


def _is_empty(value: object) -> bool:
    return isinstance(value, tuple | list | dict | np.ndarray) and not len(value)


def encoded(folder: StudyFolder, line: Line, audit_id: str | None = None) -> bytes:
    """The line's text. An audit's arrays are first written to a file, which the text names."""
    stored: dict[str, Any] = {"entry": _NAMES[type(line.entry)]}
    stored |= {name: getattr(line, name) for name in _ABOUT}
    stored |= {each.name: getattr(line.entry, each.name) for each in fields(line.entry)}
    stored = {name: value for name, value in stored.items() if not _is_empty(value)}
    if isinstance(line.entry, Audit):
        write_sections(path := folder.made(folder.audit_file(audit_id or new_id())), audit=stored)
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


def classes_of(entry: Entry | Aim | Regrouping | Score) -> list[str]:
    """The names that it holds."""
    if isinstance(entry, Answer):
        return list(dict.fromkeys(entry.labels))
    if isinstance(entry, Audit):
        return list(filter(None, {*np.unique(entry.predictions).tolist(), entry.find}))
    return entry.classes if isinstance(entry, Aim) else []


def _line(stored: dict[str, Any]) -> Line:
    kind = _KINDS[stored.pop("entry")]
    about = {name: stored.pop(name) for name in _ABOUT if name in stored}
    stored |= {name: unpacked(stored[name]) for name in ROW_SETS if name in stored}
    line = Line(entry=(entry := kind(**stored)), **about)
    if isinstance(entry, Answer):
        has_labels = entry.kind == LABEL or entry.labels
        if len({len(line.ids), len(entry.rows), len(entry.labels if has_labels else line.ids)}) > 1:
            raise ValueError("Each row needs an id and an answer.")
    if not {*classes_of(entry), *line.added} <= line.classes.keys():
        raise ValueError("Each class needs an id.")
    return line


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
            return {name: stored[name] for name in ("domain", "attempt", "file")}
        return _line(stored)
    return None


def read(folder: StudyFolder, length: int | None = None) -> Log:
    """Whatever can be read, of all lines or the first `length`. A damaged line costs no other."""
    # The last piece is empty, or is just being written.
    *texts, last = read_bytes(folder.log_file, b"").split(b"\n")
    texts = [*texts, *([last] if _parsed(last) else [])][:length]
    log = Log({}, len(texts), [], {})
    for number, text in enumerate(texts, 1):
        if isinstance(found := _parsed(text), Line):
            log.lines[number] = found
        elif found is not None:
            try:
                path = folder.audit_file(found["file"])
                log.lines[number] = _audit(path, stamp_of(path))
            except StudyError as error:
                log.damaged.append(error.text)
                log.lost_attempts[found["domain"]] = found["attempt"]
        elif text.strip():
            log.damaged.append(
                f"{folder.log_file}, line {number}, is damaged. The answers on the other lines "
                "are used. Correct or remove that line."
            )
    return log
