"""The log of study format 3, whose rows were places in a dataset, and its lines in today's form."""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.review.accuracy import Accuracy
from da_core.review.aim import Aim
from da_core.review.counting import Shares
from da_core.review.proof import DEFAULT_GOAL
from da_core.review.recall import Recall
from da_core.review.records import Answer, Audit, Entry, Question
from da_core.study.store import log
from da_core.study.store.folder import ID_LENGTH, StudyFolder
from da_core.study.store.history import line_about, with_class_ids, with_rows
from da_core.study.store.intake import Intake
from da_core.study.store.log import Line, Regrouping
from da_core.support.errors import InputError, StudyError
from da_core.support.storage import (
    content_key,
    explaining_read,
    read_bytes,
    read_section,
    replacing,
)
from da_core.tables.identity import key_text
from da_core.tables.matching import text_hash

LOG_FILE = "log.jsonl"
_KINDS: dict[str, Any] = {"question": Question, "answer": Answer, "audit": Audit}


class EarlierLine(NamedTuple):
    """Each row has its id and a digest of its features. A lost audit has just its attempt."""

    dataset: str
    target: str
    entry: Entry | Aim | dict[str, Any]
    ids: Sequence[str] = ()
    digests: Sequence[str] = ()


def aim_of(
    goal: float | None = None,
    budget: int | None = None,
    find: str = "",
    margin: float | None = None,
    ask_twice: float = 0,
) -> Aim:
    if margin is not None:
        return Shares(margin, budget=budget, ask_twice=ask_twice)
    if find:
        return Recall(find, goal or DEFAULT_GOAL, budget=budget, ask_twice=ask_twice)
    if goal is None and budget is None:
        return Aim(ask_twice=ask_twice)
    return Accuracy(goal, budget=budget, ask_twice=ask_twice)


def _parsed(folder: StudyFolder, stored: dict[str, Any]) -> EarlierLine:
    if stored["entry"] == "audit":
        try:
            with explaining_read(path := folder.audit_file(stored["file"])):
                stored = read_section(path, "audit")
        except StudyError:
            facts = {name: stored[name] for name in ("entry", "attempt", "file")}
            return EarlierLine(stored["dataset"], stored["target"], facts)
    kind, dataset, target = (stored.pop(name) for name in ("entry", "dataset", "target"))
    ids, digests = list(stored.pop("ids", ())), list(stored.pop("digests", ()))
    stored |= {name: log.unpacked(stored[name]) for name in log.ROW_SETS if name in stored}
    entry = aim_of(**stored) if kind == "aim" else _KINDS[kind](**stored)
    if not len(ids) == len(digests) == len(getattr(entry, "rows", ())):
        raise ValueError("Each row needs an id and a digest.")
    return EarlierLine(dataset, target, entry, ids, digests)


def read(folder: StudyFolder) -> Iterator[EarlierLine | bytes]:
    """A line that cannot be read comes as it is. Votes are left out, as the cells have them."""
    for text in filter(bytes.strip, read_bytes(folder.path / LOG_FILE, b"").split(b"\n")):
        try:
            if (stored := json.loads(text)).get("kind") != "vote":
                yield _parsed(folder, stored)
        except (ValueError, TypeError, KeyError, AttributeError, zlib.error):
            yield text + b"\n"


def _by_key(old: EarlierLine, entry: Entry, domain: Domain) -> Entry:
    """For a line whose own dataset is lost."""
    pairs = zip(old.digests, old.ids, strict=True)
    keys = [key_text(text_hash(f"{digest} {row_id}") >> 16) for digest, row_id in pairs]
    places = np.array([domain.stored.place_by_key.get(key, -1) for key in keys], int)
    return replace(with_rows(entry, lambda rows: rows[:0]), rows=places)


def write(
    intake: Intake,
    lines: Sequence[EarlierLine | bytes],
    datasets: Mapping[str, Dataset],
    current: tuple[Dataset, Domain],
) -> None:
    """Write today's log. `datasets` are the migrated ones by id, and `current` has the target."""
    folder, added, lineage = intake.folder, dict[str, str](), intake.lineage
    texts = [log.encoded(folder, Line("", Regrouping(intake.nestings)))] if intake.nestings else []
    for number, old in enumerate(lines):
        if isinstance(old, bytes):
            texts.append(old)
            continue
        (dataset, domain), entry, has_data = current, old.entry, False
        with suppress(InputError):
            dataset = datasets.get(old.dataset, dataset)
            domain, has_data = dataset.domain(old.target), old.dataset in datasets
        if isinstance(entry, dict):
            texts.append(json.dumps(entry | {"domain": domain.stored.domain}).encode() + b"\n")
            continue
        line = line_about(
            domain, entry if has_data or isinstance(entry, Aim) else _by_key(old, entry, domain)
        )
        line = replace(line, ids=old.ids if isinstance(entry, Answer) else ())
        line = with_class_ids(line, dataset.class_ids, added, lineage)
        added |= {name: line.classes[name] for name in line.added}
        # The same name each time, in case the migration is cut short.
        texts.append(log.encoded(folder, line, content_key(["audit", number])[:ID_LENGTH]))
    with replacing(folder.log_file) as stream:
        stream.write(b"".join(texts))
