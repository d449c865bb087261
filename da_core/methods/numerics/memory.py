"""Estimating a fit's memory first, so that it shrinks or is refused instead of being killed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from da_core.methods.numerics.view import forget_views
from da_core.support.errors import NotApplicableError
from da_core.support.parallel import local_jobs, workers
from da_core.task.task import Task

# Past this many source rows, SVMs take a sample and kernel ridge a low-rank kernel.
MAX_SOURCE_ROWS = 6_000
_GB = 2**30
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def _limit_files() -> Iterator[Path]:
    """Those of this process's control group and of each group above it, in both versions."""
    own = []
    with suppress(OSError):
        own = [line.split(":", 2) for line in _OWN_CGROUPS.read_text().splitlines()]
    for controller, file in (("", "memory.max"), ("memory", "memory.limit_in_bytes")):
        paths = (path for _, names, path in own if controller in names.split(","))
        group = Path(next(paths, "").lstrip("/"))
        yield from (_CGROUPS / controller / each / file for each in (group, *group.parents))


def available_bytes() -> float:
    """Free memory, within a container's limit and within SHIFTLAB_MEMORY_GB."""
    limits = [float(psutil.virtual_memory().available)]
    used = psutil.Process().memory_info().rss
    for file in _limit_files():
        with suppress(OSError, ValueError):
            limits.append(int(file.read_text()) - used)
    with suppress(KeyError, ValueError):
        limits.append(float(os.environ["SHIFTLAB_MEMORY_GB"]) * _GB - used)
    return max(0, min(limits))


def kernel_bytes(task: Task) -> int:
    return 4 * (min(task.n_source_rows, MAX_SOURCE_ROWS) + len(task.labelled_target_rows)) ** 2


@contextmanager
def within_memory(task: Task, shared: int, each: int, notes: list[str]) -> Iterator[None]:
    shared += 2 * task.features.nbytes + 24 * len(task.features) * len(task.classes)
    if shared + each * local_jobs() > (free := available_bytes()):
        forget_views(task)
        free = available_bytes()
    if shared + each > free:
        raise NotApplicableError(
            f"It needs about {(shared + each) / _GB:.2g} GB of memory, and {free / _GB:.2g} GB is "
            "free. Close other programs, or use fewer rows or features."
        )
    jobs = int((free - shared) // max(1, each))
    if jobs < local_jobs():
        notes.append(f"It ran on {jobs} of {local_jobs()} cores, to fit in memory.")
    with workers(jobs if jobs < local_jobs() else None):
        yield
