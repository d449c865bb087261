"""From study format 1 to 2."""

import copy
import json
import shutil
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from da_core.dataset.dataset import Dataset
from da_core.methods.catalog import make_method
from da_core.methods.member import Trained, labels_in_file_order, scores_in_file_order
from da_core.methods.request import Request
from da_core.study.store import earlier_data
from da_core.study.store.earlier_data import Stored
from da_core.study.store.folder import ID_LENGTH, StudyFolder
from da_core.study.store.format_2 import LABELS_FILE
from da_core.study.store.members import write_member
from da_core.study.store.setups import write_setup
from da_core.study.store.state import STATE_FILE, State, read_state, write_state
from da_core.support.errors import StudyError
from da_core.support.storage import (
    content_key,
    explaining_read,
    explaining_write,
    read_json,
    read_section,
    replacing,
    write_sections,
)
from da_core.task.setup import Setup, SetupRecord, Split, draw_split, split_dataset

_OLD_KEY = "[0-9a-f]" * 16


@dataclass
class _OldSetup:
    """Format 1 made a setup for every set of added labels."""

    path: Path
    digest: str
    setup: Setup
    labels: dict[str, str]

    @property
    def member_files(self) -> list[Path]:
        return sorted(self.path.glob("members/*.npz"))


def _old_setups(folder: StudyFolder, current: str | None) -> list[_OldSetup]:
    """From the fewest labels to the most, and the current one last."""
    found = []
    for path in folder.path.glob(f"setups/{_OLD_KEY}/setup.json"):
        try:
            with explaining_read(path):
                stored = read_json(path)
                labels = stored["setup"].pop("added_labels", {})
                found.append(
                    _OldSetup(path.parent, stored["data"], Setup(**stored["setup"]), labels)
                )
        except StudyError:
            if path.parent.name == current:
                raise

    def order(old: _OldSetup) -> tuple[bool, int, float]:
        return old.path.name == current, len(old.labels), (old.path / "setup.json").stat().st_mtime

    return sorted(found, key=order)


def _as_format_2(path: Path) -> Stored:
    """The sections of a dataset's file."""
    with explaining_read(path):
        about = read_section(path, "about")
        about["findings"] = [
            {
                "kind": "reading",
                "severity": "warning" if text.startswith("Warning: ") else "note",
                "text": text.removeprefix("Warning: "),
            }
            for text in about["notes"]
        ]
        return {"about": about} | {name: read_section(path, name) for name in ("domains", "schema")}


def _old_split(old: _OldSetup, dataset: Dataset) -> Split:
    with suppress(StudyError), explaining_read(old.path):
        return Split(**read_section(old.path / "split.npz", "split"))
    return draw_split(dataset, old.setup)


def _old_request(path: Path) -> Request:
    method = read_section(path, "request")["method"]
    return Request.read({"method": method, "settings": read_section(path, "scores")["settings"]})


def _move_members(old: _OldSetup, dataset: Dataset, into: Path) -> None:
    split = _old_split(old, dataset)
    rows = dataset.domain(old.setup.target or "").position_of
    added = {rows[row_id]: label for row_id, label in old.labels.items() if row_id in rows}
    task = split_dataset(dataset, old.setup, split, added)[0]
    for path in old.member_files:
        try:
            with explaining_read(path):
                request, facts = _old_request(path), read_section(path, "scores")
                method = make_method(request.method, **request.settings)
                method.restore(read_section(path, "state"))
                scores = facts["probabilities"], facts["out_of_fold"]
                trained = Trained(
                    key=path.stem,
                    name=request.name,
                    request=request,
                    classes=task.classes,
                    scores=scores_in_file_order(task, method, *scores),
                    seen=labels_in_file_order(task),
                    created=facts["finished"],
                    load_model=method.fitted_state,
                    **{name: facts[name] for name in ("notes", "seconds", "finished")},
                )
        except StudyError:  # it stays what it was: a damaged member
            with explaining_write(into):
                shutil.copyfile(path, into / path.name)
        else:
            write_member(into / path.name, trained, split)


def _state(old: _OldSetup, earlier: list[_OldSetup]) -> State:
    """With what the members of earlier label sets were, so that retraining brings them back."""
    state = copy.deepcopy(read_state(old.path)[0])
    for each in (*earlier, old):
        for path in each.member_files:
            with suppress(StudyError), explaining_read(path):
                state.requests[path.stem] = _old_request(path)
    return state


def _move_setups(folder: StudyFolder, olds: list[_OldSetup], dataset: Dataset) -> None:
    for place, old in enumerate(olds):
        earlier = [other for other in olds[:place] if other.setup == old.setup]
        is_superseded = any(other.setup == old.setup for other in olds[place + 1 :])
        record = SetupRecord(old.path.name[:ID_LENGTH], old.digest[:ID_LENGTH], old.setup)
        write_setup(folder, record, _old_split(old, dataset))
        into = folder.setup_folder(record.id)
        # Labels that were added and never trained on had hidden every member.
        holders = [each for each in (*earlier, old) if each.member_files]
        if holders and (holders[-1] is old or not is_superseded):
            _move_members(holders[-1], dataset, into / "members")
        write_state(into, _state(old, earlier))
        if read_state(old.path)[1]:
            with explaining_write(into):
                shutil.copyfile(old.path / STATE_FILE, into / "state.damaged.json")


def _log_labels(folder: StudyFolder, olds: list[_OldSetup]) -> None:
    """Each set of labels as its difference from the one before."""
    lines = []
    standing: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for old in olds:
        origin = old.digest[:ID_LENGTH], old.setup.target or ""
        before, standing[origin] = standing[origin], old.labels
        changes = {
            i: old.labels.get(i) for i in before | old.labels if before.get(i) != old.labels.get(i)
        }
        if changes:
            batch = {"dataset": origin[0], "target": origin[1], "labels": changes}
            lines.append(json.dumps(batch | {"time": (old.path / "setup.json").stat().st_mtime}))
    with replacing(folder.path / LABELS_FILE) as stream:
        stream.write("".join(f"{line}\n" for line in lines).encode())


def moved_queue(folder: StudyFolder) -> dict[str, object]:
    """The work that waited, as later formats keep it."""
    queue = []
    with suppress(StudyError), explaining_read(folder.path):
        for entry in read_json(folder.job_file, {}).get("queue", []):
            entry["setup"] = entry["setup"][:ID_LENGTH]
            if stored := entry.get("request"):
                entry["key"] = content_key([stored["method"], stored["params"]])
                entry["request"] = {"method": stored["method"], "settings": stored["params"]}
            queue.append(entry)
    return {"queue": queue}


def upgrade(folder: StudyFolder, manifest: Stored) -> list[Path]:
    """Write format 2's files and fill in `manifest`. Returns the files that it replaces."""
    olds, moved = _old_setups(folder, manifest["setup"]), []
    if manifest["setup"] not in (None, *(old.path.name for old in olds)):
        raise StudyError(f"{folder.path} lacks the setup that it names. Restore it from a copy.")
    for digest in dict.fromkeys(old.digest for old in reversed(olds)):  # the current one first
        own = [old for old in olds if old.digest == digest]
        path = folder.path / "data" / f"{Path(digest).name}.npz"
        try:
            sections = _as_format_2(path)
        except StudyError:
            if own[-1].path.name == manifest["setup"]:
                raise
            continue  # its files stay where they are
        with explaining_write(folder.path):
            (folder.path / "datasets").mkdir(exist_ok=True)
        write_sections(
            file := earlier_data.dataset_file(folder.path, digest[:ID_LENGTH]), **sections
        )
        manifest["datasets"] = {file.stem: digest} | manifest["datasets"]
        _move_setups(folder, own, earlier_data.read_dataset(file))
        moved += [path, *(old.path for old in own)]
    _log_labels(folder, olds)
    manifest["picture_shapes"] = {i[:ID_LENGTH]: s for i, s in manifest["picture_shapes"].items()}
    manifest["setup"] = manifest["setup"] and manifest["setup"][:ID_LENGTH]
    return moved
