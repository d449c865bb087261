"""The user's choices under one setup: names, ticks and saved ensembles."""

import copy
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path

from da_core.ensemble.combine import Blend
from da_core.methods.request import Request
from da_core.study.store.folder import StudyFolder
from da_core.support.errors import StudyError
from da_core.support.storage import explaining_read, explaining_write, read_bytes, write_json

STATE_FILE, _SPARE_FILE, _DAMAGED_FILE = "state.json", "state.spare.json", "state.damaged.json"


@dataclass
class State:
    """Members are named by their keys. `blend` is None until members have been ticked."""

    names: dict[str, str] = field(default_factory=dict)
    blend: Blend | None = None
    saved: dict[str, Blend] = field(default_factory=dict)
    # Each failed member's name, and the reason.
    failures: dict[str, tuple[str, str]] = field(default_factory=dict)
    # What each member is, so that an ensemble can name and retrain one whose file is not there.
    requests: dict[str, Request] = field(default_factory=dict)
    deleted: list[str] = field(default_factory=list)
    # The sets of codes that members can predict, though no row may have them.
    proposed: list[str] = field(default_factory=list)


def _read(path: Path) -> State:
    """Not to be changed: equal files share one."""
    return _parsed(path, read_bytes(path, b"{}"))


@lru_cache(maxsize=4)
def _parsed(path: Path, content: bytes) -> State:
    with explaining_read(path):
        stored = json.loads(content)
        return State(
            {key: str(name) for key, name in stored.get("names", {}).items()},
            Blend(**stored["blend"]) if stored.get("blend") else None,
            {name: Blend(**blend) for name, blend in stored.get("saved", {}).items()},
            {key: (name, why) for key, (name, why) in stored.get("failures", {}).items()},
            {key: Request.read(each) for key, each in stored.get("requests", {}).items()},
            list(stored.get("deleted", [])),
            list(stored.get("proposed", [])),
        )


def read_state(setup_folder: Path) -> tuple[State, str | None]:
    """The state, and what to tell the user if its file is damaged."""
    path, spare = setup_folder / STATE_FILE, setup_folder / _SPARE_FILE
    try:
        return _read(path), None
    except StudyError:
        try:
            if spare.exists():
                return _read(spare), f"{path} is damaged, so its spare copy is used."
        except StudyError:
            pass
    return State(), (
        f"{path} is damaged, so names, ticks and saved ensembles start afresh. The members are "
        "intact. Restore the file from a copy, or tick and save again."
    )


def write_state(setup_folder: Path, state: State) -> None:
    write_json(setup_folder / STATE_FILE, stored := asdict(state))
    write_json(setup_folder / _SPARE_FILE, stored, durable=False)


@contextmanager
def editing_state(folder: StudyFolder, setup_folder: Path) -> Iterator[State]:
    with folder.locked():
        before, damage = read_state(setup_folder)
        # What its tables hold is never changed in place.
        yield (state := State(**{name: copy.copy(own) for name, own in vars(before).items()}))
        if state == before and not damage:
            return
        if damage:  # someone may be able to mend it by hand
            with explaining_write(setup_folder):
                shutil.copyfile(setup_folder / STATE_FILE, setup_folder / _DAMAGED_FILE)
        write_state(setup_folder, state)
