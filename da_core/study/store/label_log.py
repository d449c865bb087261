"""Every label given after loading, in order. The file only grows, a line for each batch."""

import json
import os
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache

from da_core.data.dataset import Dataset, Domain
from da_core.data.labels import renamed
from da_core.data.matching import same_rows
from da_core.study.store import records
from da_core.study.store.folder import StudyFolder
from da_core.support.errors import StudyError
from da_core.support.findings import Finding, note, warning
from da_core.support.storage import explaining_read, explaining_write
from da_core.support.text import counted, listed

# Rows that were drawn at random can be scored. Any others were picked for a reason.
PICKED, RANDOM = "picked", "random"


@dataclass(frozen=True)
class Batch:
    """Answers for rows of `target` in a stored dataset, by id. None clears a row's label.

    `how` says how the rows were chosen, which decides what their labels can vouch for.
    """

    dataset: str
    target: str
    labels: Mapping[str, str | None]
    how: str = PICKED
    time: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Answer:
    id: str
    label: str
    batch: Batch


@dataclass(frozen=True)
class Answers:
    """What the log says about one target: the labels in use by id, and those that are not."""

    used: dict[str, Answer]
    aside: list[Answer]
    findings: list[Finding]


def line_of(batch: Batch) -> bytes:
    return json.dumps(asdict(batch), separators=(",", ":")).encode() + b"\n"


def append(folder: StudyFolder, batch: Batch) -> None:
    path = folder.label_log
    with folder.locked(), explaining_write(path):
        size = path.stat().st_size if path.exists() else 0
        try:
            with path.open("a+b") as log:
                log.seek(max(0, size - 1))
                # A writer that was killed may have left half a line.
                start = b"" if log.read(1) in (b"", b"\n") else b"\n"
                log.write(start + line_of(batch))
                log.flush()
                os.fsync(log.fileno())
        except OSError:
            with suppress(OSError):  # a full disk must leave no half line
                os.truncate(path, size)
            raise


def read(folder: StudyFolder) -> tuple[list[Batch], list[int]]:
    """The batches, and the numbers of the lines that cannot be read."""
    batches, damaged = [], []
    with explaining_read(folder.label_log):
        content = folder.label_log.read_bytes() if folder.label_log.exists() else b""
    lines = content.split(b"\n")
    for number, line in enumerate(lines, 1):
        try:
            stored = json.loads(line)
            batches.append(Batch(**stored | {"labels": dict(stored["labels"])}))
        except (ValueError, TypeError, KeyError):
            if line.strip() and number < len(lines):  # the last may be in the writing
                damaged.append(number)
    return batches, damaged


@lru_cache(maxsize=16)
def _carried(
    folder: StudyFolder, origin: tuple[str, str], ids: frozenset[str], dataset_id: str, target: str
) -> tuple[set[str], set[str]]:
    """The ids from another dataset that hold in this one, and the classes that only it had."""
    try:
        old = records.read_dataset(folder.dataset_file(origin[0]))
        new = records.read_dataset(folder.dataset_file(dataset_id))
    except StudyError:
        return set(), set()
    same = same_rows(ids, old, old.domain(origin[1]), new, new.domain(target))
    return same, set(old.classes) - set(new.classes)


def _findings(aside: list[Answer], overruled: list[Answer]) -> list[Finding]:
    findings = []
    if aside:
        text = (
            f"{counted(len(aside), 'label')} that you gave to other data cannot be matched safely "
            f"to this data (id {listed((answer.id for answer in aside), 3)}): the ids are row "
            "numbers and the rows have moved, or the rows or classes are gone. They are kept "
            "aside (see ⟦list_labels⟧), and count again with the data that they were given to. "
            "Give the files an id column, or keep their order."
        )
        findings.append(warning("labels-aside", text))
    if overruled:
        text = (
            f"The data itself now gives another label than yours to id "
            f"{listed(answer.id for answer in overruled)}. The data's label is used."
        )
        findings.append(note("labels-overruled", text))
    return findings


def answers_for(
    folder: StudyFolder, dataset_id: str, dataset: Dataset, target: Domain, shown: set[str]
) -> Answers:
    """The last answer for each row. `shown` are the ids whose label comes with the data."""
    batches, damaged = read(folder)
    # A target that the data no longer has may be this one, from a renamed file.
    batches = [b for b in batches if b.target == target.name or b.target not in dataset.names]
    ids: dict[tuple[str, str], set[str]] = defaultdict(set)
    for batch in batches:
        ids[batch.dataset, batch.target].update(batch.labels)
    carried = {
        origin: (own & target.position_of.keys(), set[str]())
        if origin == (dataset_id, target.name)
        else _carried(folder, origin, frozenset(own), dataset_id, target.name)
        for origin, own in ids.items()
    }
    used: dict[str, Answer] = {}
    aside: dict[tuple[str, str, str], Answer] = {}
    for batch in batches:
        same, gone_classes = carried[batch.dataset, batch.target]
        for row_id, label in batch.labels.items():
            aside.pop((batch.dataset, batch.target, row_id), None)
            earlier = used.pop(row_id, None) if row_id in same else None
            if label is None:
                continue
            if label not in dataset.classes and label in gone_classes:  # perhaps merged since
                label = renamed(label, dataset.schema.label_rules)
            if row_id in same and label not in gone_classes:
                # A correction does not change how the row was chosen.
                used[row_id] = Answer(
                    row_id, label, replace(batch, how=earlier.batch.how) if earlier else batch
                )
            else:
                aside[batch.dataset, batch.target, row_id] = Answer(row_id, label, batch)
    given = [used.pop(row_id) for row_id in list(used) if row_id in shown]
    overruled = [a for a in given if a.label != target.labels[target.position_of[a.id]]]
    # One that the user has given again needs no more attention.
    waiting = [a for a in aside.values() if a.id not in used or used[a.id].label != a.label]
    findings = _findings(waiting, overruled)
    if damaged:
        text = (
            f"{folder.label_log}, line {damaged[0]}, is damaged. The labels on the other lines "
            "are used. Correct or remove that line."
        )
        findings.append(warning("damaged", text))
    return Answers(used, waiting, findings)
