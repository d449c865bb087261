"""Training in a child process, so that the dashboard stays responsive.

progress.json holds the worker's latest report. A queue that was cancelled, or whose worker has
died, can be resumed.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from da_core.encoders import hub
from da_core.encoders.hub import Permit
from da_core.study.jobs import training
from da_core.study.jobs.queue import Entry, Queue, editing_queue, read_queue
from da_core.study.store.folder import StudyFolder
from da_core.study.store.results import Results
from da_core.support.errors import StudyError
from da_core.support.storage import read_json
from da_core.support.wording import worded
from da_core.training.recipes import Plan

WORKER_MODULE = "da_core.study.jobs.worker"
PARENT_VARIABLE, IDLE_VARIABLE = "SHIFTLAB_PARENT", "SHIFTLAB_IDLE_SECONDS"
# About the time that a round of labelling takes.
_IDLE_SECONDS = 300
# The dashboard's clicks come first, but on a busy core the worker keeps a quarter of the time.
_LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 5)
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


def _worker(folder: StudyFolder, pid: int | None) -> psutil.Process | None:
    """The study's worker with this process id, unless the id has since gone to another."""
    with suppress(psutil.Error, TypeError, ValueError):
        process = psutil.Process(pid or -1)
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

    while process.poll() is None and _worker(folder, process.pid) is None:
        time.sleep(0.005)  # its command line is empty for an instant
    with suppress(psutil.Error):
        psutil.Process(process.pid).nice(_LOW_PRIORITY)
    threading.Thread(target=reap, daemon=True).start()
    return process.pid


def _stand_by(folder: StudyFolder) -> int:
    with _standing_by_lock:
        if _worker(folder, _standing_by.get(folder.path)) is None:
            _standing_by[folder.path] = _launch(folder, _IDLE_SECONDS)
        return _standing_by[folder.path]


def _start_worker(folder: StudyFolder, job: Queue) -> None:
    job.pid = _stand_by(folder) if folder.path in _standing_by else _launch(folder, 0)
    job.error, job.cancelled, job.done = None, False, 0


def _stop(folder: StudyFolder, job: Queue) -> None:
    if (process := _worker(folder, job.pid)) is not None:
        with suppress(psutil.Error):
            process.kill()
            process.wait(5)


def cancel(folder: StudyFolder, keeps_queue: bool = True) -> None:
    """Stop at once. Finished members are kept, and no file is left half written."""
    try:
        with editing_queue(folder) as job:
            _stop(folder, job)
            job.queue, job.parked = job.queue + job.parked if keeps_queue else [], []
            job.pid, job.error, job.cancelled = None, None, bool(job.queue)
    except StudyError:
        _stop(folder, read_queue(folder))
        raise


def _running_status(folder: StudyFolder, job: Queue, steps: list[Entry]) -> JobStatus:
    progress: dict[str, Any] = {}
    with suppress(StudyError):
        progress = read_json(folder.path / PROGRESS_FILE)
    if not steps or progress.get("of") != [job.pid, steps[0].name]:
        progress = {"fraction": 0, "message": "Starting" if steps else "Finishing"}
    partly = progress["fraction"] * steps[0].cost if steps else 0
    done, left = job.done + partly, sum(step.cost for step in steps) - partly
    # The pace so far corrects the catalog's costs for this data and this machine.
    elapsed = progress.get("elapsed")
    return JobStatus(
        running=True,
        waiting=[step.name for step in steps],
        fraction=done / max(done + left, 1e-9),
        seconds_left=None if elapsed is None else left * (elapsed + 1) / (done + 1),
        message=progress["message"],
        curve=progress.get("curve", ()),
        curve_name=progress.get("curve_name", ""),
    )


@dataclass(frozen=True)
class Job:
    """A study's training in the background, with only the `_allowed` encoders if there are any."""

    _results: Results
    _allowed: Sequence[str] | None

    @property
    def status(self) -> JobStatus:
        folder = self._results.folder
        job = read_queue(folder)
        steps = [entry for entry in job.queue if entry.blend is None]
        if _worker(folder, job.pid) is not None:
            return _running_status(folder, job, steps)
        return JobStatus(
            waiting=[entry.name for entry in job.queue + job.parked if entry.blend is None],
            unfinished=bool(job.queue or job.parked),
            cancelled=job.cancelled if job.queue else bool(job.parked),
            error=job.error and worded(job.error),
        )

    def stand_by(self) -> None:
        """Have a worker load its libraries now, and keep what it learns of the sources."""
        _stand_by(self._results.folder)

    def retraining(self) -> Plan:
        """The plan that brings every member up to date."""
        return training.plan_retraining(self._results)

    def downloads(self, plan: Plan) -> dict[str, str]:
        """The size of each model that the plan would have to download, by name."""
        steps = training.steps_left(self._results, plan, Permit())
        names = dict.fromkeys(step.part.encoder for step in steps if step.part)
        return hub.downloads(names, self._allowed)

    def start(self, plan: Plan, download: bool = False) -> int:
        """Queue the members that are missing or out of date, and return how many those are."""
        results, current = self._results, self._results.state().blend
        steps = training.begin(results, plan, Permit(download, self._allowed))
        entries = [Entry(**vars(step), setup=results.id) for step in steps]
        if not steps:
            if plan.blend is not None:
                # Nothing is redone, so the user's own ensemble stays the current one.
                is_kept = training.is_the_users(results.state())
                training.finish(results, plan.name, plan.blend, None if is_kept else current)
            return 0
        if plan.blend is not None:
            ending = Entry(setup=results.id, recipe=plan.name, blend=plan.blend, replaces=current)
            entries.append(ending)
        with editing_queue(results.folder) as job:
            is_running = _worker(results.folder, job.pid) is not None
            # What the user cancelled waits for Resume, and not for the next thing that they start.
            if job.cancelled:
                job.queue, job.parked = [], job.parked + job.queue
            again = {entry.name or entry.recipe for entry in entries}
            job.parked = [own for own in job.parked if (own.name or own.recipe) not in again]
            # The member in training may have begun with older labels, so it can be queued again.
            job.queue += [entry for entry in entries if entry not in job.queue[int(is_running) :]]
            if not is_running:
                _start_worker(results.folder, job)
        return sum(step.request is not None for step in steps)

    def cancel(self) -> None:
        """Stop at once. What is left can be resumed."""
        cancel(self._results.folder)

    def resume(self) -> None:
        """Go on with a queue that was cancelled or interrupted."""
        with editing_queue(folder := self._results.folder) as job:
            job.queue, job.parked = job.queue + job.parked, []
            if job.queue and _worker(folder, job.pid) is None:
                _start_worker(folder, job)

    def discard(self) -> None:
        """Stop, and forget what is left."""
        cancel(self._results.folder, keeps_queue=False)
