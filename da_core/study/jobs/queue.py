"""Training in a child process, so that the dashboard stays responsive.

job.json holds the queue and the worker's identity; progress.json holds its latest report. A queue
that was cancelled, or whose worker has died, can be resumed.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import psutil

from da_core.encoders import hub
from da_core.encoders.hub import Permit
from da_core.methods.catalog import method_info
from da_core.study.jobs import training
from da_core.study.store.folder import StudyFolder
from da_core.study.store.results import Results
from da_core.support.errors import StudyError
from da_core.support.storage import read_json, write_json
from da_core.support.wording import worded
from da_core.training.recipes import Plan

WORKER_MODULE = "da_core.study.jobs.worker"
PARENT_VARIABLE, IDLE_VARIABLE = "SHIFTLAB_PARENT", "SHIFTLAB_IDLE_SECONDS"
# About the time that a round of labelling takes.
_IDLE_SECONDS = 300
# The dashboard's clicks come first, but on a busy core the worker keeps a quarter of the time.
_LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 5)
_NO_DOWNLOAD = Permit()
JOB_FILE = "job.json"
PROGRESS_FILE = "progress.json"

# By study, the worker that this process keeps ready.
_standing_by: dict[Path, int] = {}
_standing_by_lock = threading.Lock()


@dataclass(frozen=True)
class JobStatus:
    running: bool = False
    # The members still to train, the current one first.
    waiting: list[str] = field(default_factory=list)
    unfinished: bool = False
    cancelled: bool = False
    error: str | None = None
    fraction: float = 0
    seconds_left: float | None = None
    message: str = ""
    curve: Sequence[float] = ()
    curve_name: str = ""


def _read(path: Path) -> dict[str, Any]:
    """A queue is no result, so a damaged one counts as empty."""
    with suppress(StudyError):
        return read_json(path)
    return {}


def read_job(folder: StudyFolder) -> dict[str, Any]:
    return _read(folder.path / JOB_FILE)


@contextmanager
def editing_job(folder: StudyFolder) -> Iterator[dict[str, Any]]:
    with folder.locked():
        job = read_job(folder)
        yield job
        write_json(folder.path / JOB_FILE, job)


def _worker(folder: StudyFolder, job: dict[str, Any]) -> psutil.Process | None:
    """The job's process, unless its id has since gone to another."""
    with suppress(psutil.Error, KeyError, TypeError, ValueError):
        process = psutil.Process(job["pid"])
        if process.cmdline()[-2:] == [WORKER_MODULE, str(folder.path)]:
            return process
    return None


def _launch(folder: StudyFolder, idle_seconds: float) -> int:
    """Returns the id of a new worker, which waits so long for more work before it ends."""
    # -P keeps the working directory, which may hold anyone's files, off the import path.
    package_parent = str(Path(__file__).resolve().parents[3])
    paths = os.pathsep.join(filter(None, [package_parent, os.environ.get("PYTHONPATH")]))
    given = {PARENT_VARIABLE: str(os.getpid()), IDLE_VARIABLE: str(idle_seconds)}
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", WORKER_MODULE, str(folder.path)],
        stdin=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": paths, **given},
    )

    def reap() -> None:
        process.wait()
        if process.stdin is not None:
            process.stdin.close()

    while process.poll() is None and _worker(folder, {"pid": process.pid}) is None:
        time.sleep(0.005)  # its command line is empty for an instant
    with suppress(psutil.Error):
        psutil.Process(process.pid).nice(_LOW_PRIORITY)
    threading.Thread(target=reap, daemon=True).start()
    return process.pid


def stand_by(folder: StudyFolder) -> int:
    """Have a worker load its libraries now, and keep what it learns of the sources between jobs."""
    with _standing_by_lock:
        if _worker(folder, {"pid": _standing_by.get(folder.path, -1)}) is None:
            _standing_by[folder.path] = _launch(folder, _IDLE_SECONDS)
        return _standing_by[folder.path]


def _start_worker(folder: StudyFolder, job: dict[str, Any]) -> None:
    pid = stand_by(folder) if folder.path in _standing_by else _launch(folder, 0)
    job.update(pid=pid, error=None, cancelled=False, done=0)


def submit(results: Results, plan: Plan, permit: Permit = _NO_DOWNLOAD) -> int:
    """Queue the members that are missing or out of date, and return how many those are."""
    left, names = training.begin(results, plan, permit), results.state().names
    entries: list[dict[str, Any]] = [
        {
            "setup": results.id,
            "part": list(part),
            "permit": asdict(permit),
            "name": f"Embedding with {part.title}",
            "cost": results.spaces.seconds_to_embed(part),
        }
        for part in training.parts_to_embed(results, plan)
    ]
    entries += [
        {
            "setup": results.id,
            "key": key,
            "request": asdict(request),
            "name": names.get(key, request.name),
            "cost": method_info(request.method).cost,
        }
        for key, request in left.items()
    ]
    current = results.state().blend
    if plan.blend is not None and not left:
        training.finish(results, plan.name, plan.blend, current)
    elif plan.blend is not None:
        blends = {"blend": asdict(plan.blend), "replaces": current and asdict(current)}
        entries.append({"setup": results.id, "recipe": plan.name, **blends})
    if entries:
        with editing_job(results.folder) as job:
            is_running = _worker(results.folder, job) is not None
            # What the user cancelled does not come back with the next thing that they start.
            queue = job["queue"] = [] if job.get("cancelled") else job.get("queue", [])
            # The member in training may have begun with older labels, so it can be queued again.
            queue += [entry for entry in entries if entry not in queue[int(is_running) :]]
            if not is_running:
                _start_worker(results.folder, job)
    return len(left)


def resume(folder: StudyFolder) -> None:
    with editing_job(folder) as job:
        if job.get("queue") and _worker(folder, job) is None:
            _start_worker(folder, job)


def _stop(folder: StudyFolder, job: dict[str, Any]) -> None:
    if (process := _worker(folder, job)) is not None:
        with suppress(psutil.Error):
            process.kill()
            process.wait(5)


def cancel(folder: StudyFolder, keeps_queue: bool = True) -> None:
    """Stop at once. Finished members are kept, and no file is left half written."""
    try:
        with editing_job(folder) as job:
            _stop(folder, job)
            queue = job.get("queue", []) if keeps_queue else []
            job.clear()
            job.update(queue=queue, cancelled=bool(queue))
    except StudyError:
        _stop(folder, read_job(folder))
        raise


def status(folder: StudyFolder) -> JobStatus:
    job = read_job(folder)
    queue = job.get("queue", [])
    members = [entry for entry in queue if "cost" in entry]
    waiting = [entry["name"] for entry in members]
    if _worker(folder, job) is None:
        error, cancelled = job.get("error") and worded(job["error"]), bool(job.get("cancelled"))
        return JobStatus(waiting=waiting, unfinished=bool(queue), cancelled=cancelled, error=error)
    progress = _read(folder.path / PROGRESS_FILE)
    if not members or progress.get("of") != [job["pid"], members[0]["name"]]:
        progress = {"fraction": 0, "message": "Starting" if members else "Finishing"}
    partly = progress["fraction"] * members[0]["cost"] if members else 0
    done, left = job["done"] + partly, sum(entry["cost"] for entry in members) - partly
    # The pace so far corrects the catalog's costs for this data and this machine.
    elapsed = progress.get("elapsed")
    return JobStatus(
        running=True,
        waiting=waiting,
        fraction=done / max(done + left, 1e-9),
        seconds_left=None if elapsed is None else left * (elapsed + 1) / (done + 1),
        message=progress["message"],
        curve=progress.get("curve", ()),
        curve_name=progress.get("curve_name", ""),
    )


@dataclass(frozen=True)
class Job:
    """A study's training in the background."""

    _results: Results
    _allowed: Sequence[str] | None

    @property
    def status(self) -> JobStatus:
        return status(self._results.folder)

    def stand_by(self) -> None:
        stand_by(self._results.folder)

    def retraining(self) -> Plan:
        return training.plan_retraining(self._results)

    def downloads(self, plan: Plan) -> dict[str, str]:
        """The size of each model that the plan would have to download, by name."""
        names = [part.encoder for part in training.parts_to_embed(self._results, plan)]
        return hub.downloads(dict.fromkeys(names), self._allowed)

    def start(self, plan: Plan, download: bool = False) -> int:
        """Returns how many members it queued."""
        return submit(self._results, plan, Permit(download, self._allowed))

    def cancel(self) -> None:
        cancel(self._results.folder)

    def resume(self) -> None:
        resume(self._results.folder)

    def discard(self) -> None:
        cancel(self._results.folder, keeps_queue=False)
