"""Texts and pictures through a pretrained network, each distinct one only once."""

import hashlib
import itertools
import os
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from joblib import cpu_count

from da_core.encoders.catalog import Kind
from da_core.encoders.hub import ModelFiles, Permit, find
from da_core.readers import pictures
from da_core.support.cache import Cache, opened_cache
from da_core.support.notebook import Reporter
from da_core.support.parallel import has_cluster, run_tasks
from da_core.support.text import time_left

if TYPE_CHECKING:
    from da_core.encoders.device import Runner

# On a CPU, small batches are as fast, and little is lost when a run is cut short.
_PICTURES_A_BATCH = 8
_TEXTS_A_BATCH, _CHARACTERS_A_BATCH = 64, 8_000
_TIMES_ON_A_GPU, _MOST_DECODERS = 16, 16
# Far more than any model's tokens cover. It keeps a huge cell from stalling the tokenizer.
_MOST_CHARACTERS = 8_000
# Enough to keep a cluster busy, and few enough for their files to fit in memory.
_BATCHES_IN_FLIGHT = 32

_one_at_a_time = threading.Lock()


@lru_cache(maxsize=1)
def _runner_on(device: str, kind: Kind, files: ModelFiles) -> "Runner":
    from da_core.encoders import earlier, networks
    from da_core.encoders.device import Runner

    network = (earlier if files.is_earlier else networks).network_for(kind, files)
    return Runner(network, device, is_exact=files.is_earlier)


def _runner(kind: Kind, files: ModelFiles) -> "Runner":
    # Threads that spin while they wait make PyTorch two to three times slower on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from da_core.encoders.device import chosen_device  # PyTorch takes seconds to import

    return _runner_on(chosen_device(), kind, files)


def _batches(kind: Kind, cells: list[str], times: int) -> list[list[str]]:
    if kind == "pictures":
        size = times * _PICTURES_A_BATCH
        return [cells[start : start + size] for start in range(0, len(cells), size)]
    # Texts of like length go together, so that little is padding.
    batches: list[list[str]] = []
    for text in sorted(cells, key=len, reverse=True):
        if not batches or len(batches[-1]) >= times * min(
            _TEXTS_A_BATCH, _CHARACTERS_A_BATCH / len(batches[-1][0])
        ):
            batches.append([])
        batches[-1].append(text)
    return batches


def _locally(kind: Kind, files: ModelFiles, batches: Iterator[list[Any]]) -> Iterator[np.ndarray]:
    """Every core decodes one of the next batches while this one runs."""
    runner, cores = _runner(kind, files), min(cpu_count(), _MOST_DECODERS)
    with ThreadPoolExecutor(cores) as pool:
        ahead: deque[Future[Any]] = deque()
        for batch in batches:
            ahead.append(pool.submit(runner.network.prepare, batch))
            if len(ahead) > cores:
                yield runner.run(ahead.popleft().result())
        yield from (runner.run(ready.result()) for ready in ahead)


def _embed_there(files: ModelFiles, job: tuple[Kind, list[Any]]) -> np.ndarray:
    """On a worker, with the revision that the user already has. A network uses every core."""
    kind, batch = job
    with _one_at_a_time:
        runner = _runner(kind, find(files.name, Permit(download=True), files.revision))
        return runner.run(runner.network.prepare(batch))


def _on_cluster(
    kind: Kind, files: ModelFiles, batches: Iterator[list[Any]]
) -> Iterator[np.ndarray]:
    while some := list(itertools.islice(batches, _BATCHES_IN_FLIGHT)):
        yield from run_tasks(_embed_there, files, [(kind, batch) for batch in some])


def _embed_missing(
    kind: Kind,
    files: ModelFiles,
    digests: dict[str, str],
    cache: Cache,
    shelf: str,
    report: Reporter,
) -> None:
    """Each batch is cached as it is done. `digests` has each distinct cell's."""
    missing = [cell for cell, digest in digests.items() if cache.get(shelf, digest) is None]
    if not missing:
        return
    report(0, "Loading the encoder")
    has_gpu = not has_cluster() and _runner(kind, files).device != "cpu"
    batches = _batches(kind, missing, _TIMES_ON_A_GPU if has_gpu else 1)
    noun = "texts" if kind == "text" else "pictures"
    contents: Iterator[list[Any]] = iter(batches)
    if kind == "pictures":
        contents = ([pictures.original(pictures.place_of(cache, d), d) for d in b] for b in batches)
    embedded = (_on_cluster if has_cluster() else _locally)(kind, files, contents)
    # A digest has one length, and a text takes time by its own.
    work = np.cumsum([sum(map(len, batch)) for batch in batches])
    count, start = len(digests) - len(missing), time.monotonic()
    for batch, vectors, done in zip(batches, embedded, work / work[-1], strict=True):
        rows = (vector.tobytes() for vector in vectors.astype(np.float32))
        cache.put(shelf, zip(map(digests.__getitem__, batch), rows, strict=True))
        count += len(batch)
        left = time_left((time.monotonic() - start) * (1 - done) / done)
        report(float(done), f"Embedding {count:,} of {len(digests):,} {noun}, {left}")


def embed(kind: Kind, files: ModelFiles, cells: Sequence[str], report: Reporter) -> np.ndarray:
    """A row for each text or picture digest; NaN where the cell is blank."""
    digests = {cell: cell for cell in cells if cell}
    if kind == "text":
        cells = [cell[:_MOST_CHARACTERS] for cell in cells]
        digests = {
            c: hashlib.sha256(c.encode(errors="replace")).hexdigest()[:32] for c in cells if c
        }
    shelf, matrix = f"{kind} vectors {files.revision}", np.empty((len(cells), 0), np.float32)
    if files.is_earlier:
        shelf += f" {files.name}"
    with opened_cache() as cache:
        _embed_missing(kind, files, digests, cache, shelf, report)
        for row, cell in enumerate(cells):
            if cell:
                vector = np.frombuffer(cache.get(shelf, digests[cell]) or b"", np.float32)
                if not matrix.size:
                    matrix = np.full((len(cells), len(vector)), np.nan, np.float32)
                matrix[row] = vector
    return matrix
