"""job.json: the work that waits, and the worker that has it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from da_core.encoders.catalog import Part
from da_core.encoders.hub import Permit
from da_core.ensemble.combine import Blend
from da_core.methods.request import Request
from da_core.study.store.folder import StudyFolder
from da_core.support.errors import StudyError
from da_core.support.storage import explaining_read, read_json, write_json
from da_core.training.loop import Step

_READERS: dict[str, Any] = {
    "part": lambda stored: Part(*stored),
    "permit": lambda stored: Permit(**stored),
    "request": Request.read,
    "blend": lambda stored: Blend(**stored),
    "replaces": lambda stored: Blend(**stored),
}


@dataclass(frozen=True)
class Entry(Step):
    """A step under a setup; or the `blend` to save as `recipe`, once the steps before are done."""

    setup: str = ""
    recipe: str = ""
    blend: Blend | None = None
    replaces: Blend | None = None

    @classmethod
    def read(cls, stored: dict[str, Any]) -> "Entry":
        typed = {name: read(stored[name]) for name, read in _READERS.items() if stored.get(name)}
        return cls(**stored | typed)


@dataclass
class Queue:
    """`pid` is the worker's process id, and `done` the cost of what it has finished."""

    queue: list[Entry] = field(default_factory=list)
    pid: int | None = None
    done: float = 0
    cancelled: bool = False
    error: str | None = None
    # What was cancelled before other work was started. It waits to be resumed.
    parked: list[Entry] = field(default_factory=list)


def read_queue(folder: StudyFolder) -> Queue:
    """A queue is no result, so a damaged one counts as empty."""
    with suppress(StudyError), explaining_read(folder.job_file):
        stored = read_json(folder.job_file)
        lists = {name: list(map(Entry.read, stored.pop(name, []))) for name in ("queue", "parked")}
        return Queue(lists["queue"], parked=lists["parked"], **stored)
    return Queue()


@contextmanager
def editing_queue(folder: StudyFolder) -> Iterator[Queue]:
    """Under the study's lock."""
    with folder.locked():
        yield (job := read_queue(folder))
        write_json(folder.job_file, asdict(job))
