"""The child process that works through a study's queue."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import psutil

from da_core.encoders.catalog import Part
from da_core.encoders.hub import Permit
from da_core.ensemble.combine import Blend
from da_core.methods.base import Progress
from da_core.methods.request import Request
from da_core.study.jobs.queue import (
    IDLE_VARIABLE,
    JOB_FILE,
    PARENT_VARIABLE,
    PROGRESS_FILE,
    editing_job,
    read_job,
)
from da_core.study.jobs.training import embed, explain_failure, finish, train_one
from da_core.study.store.folder import StudyFolder
from da_core.study.store.results import open_results
from da_core.support.errors import NotApplicableError, StudyError
from da_core.support.parallel import workers
from da_core.support.preloading import preload
from da_core.support.storage import stamp_of, write_json

_REPORT_SECONDS, _POLL_SECONDS = 0.15, 0.03


def _end_with_parent() -> None:
    """The parent holds the other end of stdin, so its death, however sudden, ends the read."""
    if os.name == "nt":  # there, a blocked read of stdin stalls the loading of libraries
        with suppress(psutil.Error):
            psutil.Process(int(os.environ[PARENT_VARIABLE])).wait()
    else:
        os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _is_ours(job: dict[str, Any]) -> bool:
    """On Windows the recorded process may be a launcher."""
    return job.get("pid") in (os.getpid(), os.getppid())


def _next_entry(folder: StudyFolder, finished: dict[str, Any] | None) -> dict[str, Any] | None:
    with editing_job(folder) as job:
        if not _is_ours(job):
            return None
        if finished is not None:
            job["queue"].remove(finished)
            job["done"] += finished.get("cost", 0)
        if job["queue"]:
            return dict(job["queue"][0], pid=job["pid"])
        job.clear()
        return None


def _run(folder: StudyFolder, entry: dict[str, Any], pid: int, start: float) -> None:
    results = open_results(folder, entry["setup"])
    if "recipe" in entry:
        with suppress(NotApplicableError):  # each member's own failure is on record
            replaces = entry["replaces"] and Blend(**entry["replaces"])
            finish(results, entry["recipe"], Blend(**entry["blend"]), replaces)
        return
    reported = 0.0

    def report(progress: Progress) -> None:
        nonlocal reported
        if (now := time.monotonic()) - reported > _REPORT_SECONDS:
            reported = now
            about = {"of": [pid, entry["name"]], "elapsed": now - start}
            with suppress(StudyError):
                write_json(folder.path / PROGRESS_FILE, asdict(progress) | about, durable=False)

    report(Progress(0, "Preparing"))
    if "part" in entry:
        embed(results, Part(*entry["part"]), Permit(**entry["permit"]), report)
        return
    train_one(results, entry["key"], Request.read(entry["request"]), report)


def _work(folder: StudyFolder) -> None:
    start, entry = time.monotonic(), None
    folder.remove_stale_partials()
    with workers(scheduler=os.environ.get("SHIFTLAB_SCHEDULER")):
        while (entry := _next_entry(folder, entry)) is not None:
            _run(folder, entry, entry.pop("pid"), start)


def _wait_for_work(folder: StudyFolder, seconds: float) -> None:
    """Return when the queue is given to this process. End the process if it is not in time."""
    deadline, seen = time.monotonic() + seconds, None
    while folder.exists():
        is_late, stamp = time.monotonic() > deadline, stamp_of(folder.path / JOB_FILE)
        if is_late or stamp != seen:
            seen = stamp
            # Under the lock, so that no work is given to a process that is just ending.
            with folder.locked():
                if _is_ours(read_job(folder)):
                    return
                if is_late:
                    os._exit(0)
        time.sleep(_POLL_SECONDS)
    os._exit(0)


def main(path: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    preload("sklearn.svm")
    folder = StudyFolder(Path(path))
    try:
        while True:
            _wait_for_work(folder, float(os.environ[IDLE_VARIABLE]))
            _work(folder)
    except Exception as error:  # the queue stays, so the user can resume
        with suppress(StudyError), editing_job(folder) as job:
            if _is_ours(job):
                job["error"] = explain_failure(error)


if __name__ == "__main__":
    main(sys.argv[1])
