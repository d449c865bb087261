"""From study format 2 to 3: labels.jsonl, and each setup's review and audit, become one log."""

import itertools
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from da_core.review.aim import Aim
from da_core.review.records import (
    CLEAR,
    LABEL,
    PICKED,
    RANDOM,
    SKIP,
    TEACH,
    Answer,
    Audit,
    Entry,
    Question,
)
from da_core.study.store import earlier_data, setups
from da_core.study.store.earlier_data import Stored
from da_core.study.store.earlier_log import EarlierLine, aim_of
from da_core.study.store.folder import StudyFolder
from da_core.support.errors import StudyError
from da_core.support.storage import explaining_read, read_bytes, read_json, read_section
from da_core.task.setup import SetupRecord

LABELS_FILE, _REVIEW_FILE, _AUDIT_FILE = "labels.jsonl", "review.json", "audit.npz"


class _Version(NamedTuple):
    """A target as one of the study's datasets has it."""

    study: Path
    dataset_id: str
    name: str

    def line(self, entry: Entry | Aim) -> EarlierLine:
        ids = _ids(self)[np.asarray(getattr(entry, "rows", ()), int)]
        return EarlierLine(self.dataset_id, self.name, entry, ids.tolist())


@lru_cache(maxsize=2)
def _ids(version: _Version) -> np.ndarray:
    with explaining_read(path := earlier_data.dataset_file(version.study, version.dataset_id)):
        return {own["name"]: own["ids"] for own in read_section(path, "domains")}[version.name]  # type: ignore[no-any-return]


def _rows(version: _Version, ids: Any) -> list[int]:
    single = pd.Series(_ids(version)).drop_duplicates(keep=False)
    known = dict(zip(single, single.index, strict=True))
    return [known[row_id] for row_id in ids if row_id in known]


def _question(version: _Version, why: str, ids: Any, before: dict[str, bool]) -> list[EarlierLine]:
    question = Question(why, _rows(version, ids))
    if why == RANDOM:
        question = replace(question, pool=np.arange(len(_ids(version))))
    elif why == TEACH:
        right = _rows(version, (row_id for row_id, is_right in before.items() if is_right))
        wrong = [row for row in _rows(version, before) if row not in right]
        question = replace(question, was_right=right, was_wrong=wrong)
    return [version.line(question)] if question.rows else []


def _answers(version: _Version, batch: Stored, review: Stored) -> Iterator[EarlierLine]:
    asked_for = batch["how"] != PICKED or {*batch["labels"]} <= {*review.get("answered", ())}
    for kind in (CLEAR, LABEL):
        given = {i: own for i, own in batch["labels"].items() if (own is None) == (kind == CLEAR)}
        labels = list(given.values()) if kind == LABEL else ()
        answer = Answer(kind, [-1] * len(given), labels, in_review=asked_for, time=batch["time"])
        answer = replace(answer, expected=batch.get("expected"))
        line = EarlierLine(version.dataset_id, version.name, answer, list(given), [""] * len(given))
        with suppress(StudyError):  # without its data, a label is kept aside
            if len(rows := _rows(version, given)) == len(given):
                line = version.line(replace(answer, rows=rows))
        yield from [line] if given else []


def _batches(folder: StudyFolder) -> tuple[list[Stored], list[bytes]]:
    """The batches of labels, and the lines that cannot be read."""
    batches, damaged = [], []
    for text in filter(bytes.strip, read_bytes(folder.path / LABELS_FILE, b"").split(b"\n")):
        try:
            stored = {"how": PICKED} | json.loads(text)
            origin = _Version(folder.path, stored["dataset"], stored["target"])
            batches.append(stored | {"origin": origin, "labels": dict(stored["labels"])})
        except (ValueError, TypeError, KeyError):
            damaged.append(text + b"\n")
    return batches, damaged


def _label_lines(batches: list[Stored], reviews: dict[str, Stored]) -> Iterator[EarlierLine]:
    """Batches in a row that were chosen alike were the answers to one question."""
    labelled = set[str]()
    for (version, how), run in itertools.groupby(batches, lambda b: (b["origin"], b["how"])):
        own, review = list(run), reviews.get(version.name, {})
        if how != PICKED:
            with suppress(StudyError):
                ids = dict.fromkeys(row_id for batch in own for row_id in batch["labels"])
                yield from _question(version, how, ids, review.get("before", {}))
        expected = {count: share for count, _, share in review.get("history", ())}
        for batch in own:
            labelled |= batch["labels"].keys()
            yield from _answers(version, batch | {"expected": expected.get(len(labelled))}, review)


def _review_lines(version: _Version, path: Path, review: Stored) -> Iterator[EarlierLine]:
    if (path / _AUDIT_FILE).exists():
        with explaining_read(path / _AUDIT_FILE, "Restore it from a copy, or delete it."):
            frozen = read_section(path / _AUDIT_FILE, "audit")
            yield version.line(Audit(rows=frozen.pop("positions"), **frozen))
    if review:
        yield version.line(aim_of(review["goal"], review["budget"]))
        yield from _question(version, review["step"], review["asked"], review["before"])
        if skipped := _rows(version, review["skipped"]):
            yield version.line(Answer(SKIP, skipped))


def upgrade(folder: StudyFolder, manifest: Stored) -> tuple[list[EarlierLine | bytes], list[Path]]:
    """Fill in `manifest`. Returns the lines of format 3's log, and the files that they replace."""
    earlier = [record for record in setups.all_setups(folder) if record.id != manifest["setup"]]
    current: list[SetupRecord] = (
        [setups.read_setup(folder, manifest["setup"])] if manifest["setup"] else []
    )
    reviews, later, moved = dict[str, Stored](), list[EarlierLine](), [folder.path / LABELS_FILE]
    for record in [*earlier, *current]:
        path, target = folder.setup_folder(record.id), record.setup.target or ""
        try:
            _ids(_Version(folder.path, record.dataset, target))  # its data must be whole
            with explaining_read(path / _REVIEW_FILE, "Restore it from a copy, or delete it."):
                review = read_json(path / _REVIEW_FILE, {})
                later += list(
                    _review_lines(_Version(folder.path, record.dataset, target), path, review)
                )
        except StudyError:
            if record in current:
                raise
            continue  # its files stay where they are
        reviews[target] = review or reviews.get(target, {})
        manifest["targets"][target] = record.id
        moved += [path / _REVIEW_FILE, path / _AUDIT_FILE]
    batches, damaged = _batches(folder)
    return [*_label_lines(batches, reviews), *later, *damaged], moved
