"""The child process that works through a study's queue."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import psutil

from da_core.methods.base import Progress
from da_core.study.jobs.job import IDLE_VARIABLE, PARENT_VARIABLE, PROGRESS_FILE
from da_core.study.jobs.queue import Entry, Queue, editing_queue, read_queue
from da_core.study.jobs.training import StudyShelf, drop_earlier_models, explain_failure, finish
from da_core.study.store.folder import StudyFolder
from da_core.study.store.results import open_results
from da_core.support.errors import NotApplicableError, StudyError
from da_core.support.parallel import workers
from da_core.support.preloading import preload
from da_core.support.storage import stamp_of, write_json
from da_core.training.loop import take_step

_REPORT_SECONDS, _POLL_SECONDS = 0.15, 0.03


def _end_with_parent() -> None:
    """The parent holds the other end of stdin, so its death, however sudden, ends the read."""
    if os.name == "nt":  # there, a blocked read of stdin stalls the loading of libraries
        with suppress(psutil.Error):
            psutil.Process(int(os.environ[PARENT_VARIABLE])).wait()
    else:
        os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _is_ours(job: Queue) -> bool:
    """On Windows the recorded process may be a launcher."""
    return job.pid in (os.getpid(), os.getppid())


def _entries(folder: StudyFolder) -> Iterator[tuple[Entry, int | None]]:
    """Each entry with the worker's recorded id. It leaves the queue when the next is asked for."""
    finished: Entry | None = None
    while True:
        with editing_queue(folder) as job:
            if not _is_ours(job):
                return
            if finished is not None:
                job.queue.remove(finished)
                job.done += finished.cost
            job.pid = job.pid if job.queue else None
        if not job.queue:
            return
        yield (finished := job.queue[0]), job.pid


def _run(folder: StudyFolder, entry: Entry, pid: int | None, start: float) -> None:
    results = open_results(folder, entry.setup)
    if entry.blend is not None:
        with suppress(NotApplicableError):  # each member's own failure is on record
            finish(results, entry.recipe, entry.blend, entry.replaces)
        drop_earlier_models(results)
        return
    reported = 0.0

    def report(progress: Progress) -> None:
        nonlocal reported
        if (now := time.monotonic()) - reported > _REPORT_SECONDS:
            reported = now
            about = {"of": [pid, entry.name], "elapsed": now - start}
            with suppress(StudyError):
                write_json(folder.path / PROGRESS_FILE, asdict(progress) | about, durable=False)

    report(Progress(0, "Preparing"))
    take_step(entry, StudyShelf(results), report)


def _work(folder: StudyFolder) -> None:
    start = time.monotonic()
    folder.remove_stale_partials()
    with workers(scheduler=os.environ.get("SHIFTLAB_SCHEDULER")):
        for entry, pid in _entries(folder):
            _run(folder, entry, pid, start)


def _wait_for_work(folder: StudyFolder, seconds: float) -> None:
    """Return when the queue is given to this process. End the process if it is not in time."""
    deadline, seen = time.monotonic() + seconds, None
    while folder.exists():
        is_late, stamp = time.monotonic() > deadline, stamp_of(folder.job_file)
        if is_late or stamp != seen:
            seen = stamp
            # Under the lock, so that no work is given to a process that is just ending.
            with folder.locked():
                if _is_ours(read_queue(folder)):
                    return
                if is_late:
                    os._exit(0)
        time.sleep(_POLL_SECONDS)
    os._exit(0)


def main(path: str) -> None:
    """Work for the study at `path`, until none has come for a while."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    preload("sklearn.svm")
    folder = StudyFolder(Path(path))
    try:
        while True:
            _wait_for_work(folder, float(os.environ[IDLE_VARIABLE]))
            _work(folder)
    except Exception as error:  # the queue stays, so the user can resume
        with suppress(StudyError), editing_queue(folder) as job:
            if _is_ours(job):
                job.error = explain_failure(error)


if __name__ == "__main__":
    main(sys.argv[1])
