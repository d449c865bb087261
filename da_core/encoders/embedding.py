"""Texts and pictures through a pretrained network, each distinct one only once."""

import hashlib
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import numpy as np

from da_core.cache import opened_cache
from da_core.encoders.catalog import Kind
from da_core.encoders.hub import ModelFiles
from da_core.readers import pictures
from da_core.text import time_left

# Called with the fraction done and a message.
Report = Callable[[float, str], object]

# Raise it when a change gives other vectors for the same model.
VERSION = 1
_PICTURES_A_BATCH = 8
_TEXTS_A_BATCH, _CHARACTERS_A_BATCH = 64, 8_000
# Far more than any model's tokens cover. It keeps a huge cell from stalling the tokenizer.
_MOST_CHARACTERS = 8_000


@lru_cache(maxsize=1)
def _network(kind: Kind, files: ModelFiles) -> Any:
    from da_core.encoders import networks  # PyTorch takes seconds to import

    return (networks.TextNetwork if kind == "text" else networks.PictureNetwork)(files)


def _batches(kind: Kind, cells: list[str]) -> list[list[str]]:
    if kind == "pictures":
        return [cells[i : i + _PICTURES_A_BATCH] for i in range(0, len(cells), _PICTURES_A_BATCH)]
    # Texts of like length go together, so that little is padding.
    batches: list[list[str]] = []
    for text in sorted(cells, key=len, reverse=True):
        if not batches or len(batches[-1]) >= min(
            _TEXTS_A_BATCH, _CHARACTERS_A_BATCH / len(batches[-1][0])
        ):
            batches.append([])
        batches[-1].append(text)
    return batches


def embed(kind: Kind, files: ModelFiles, cells: Sequence[str], report: Report) -> np.ndarray:
    """A row for each text or picture digest; NaN where the cell is blank."""
    if kind == "text":
        cells = [cell[:_MOST_CHARACTERS] for cell in cells]
    shelf, noun = f"{kind} {files.revision} {VERSION}", "texts" if kind == "text" else "pictures"
    digests = {
        cell: cell
        if kind == "pictures"
        else hashlib.sha256(cell.encode(errors="replace")).hexdigest()[:32]
        for cell in filter(None, cells)
    }
    with opened_cache() as cache:
        if missing := [
            cell for cell, digest in digests.items() if cache.get(shelf, digest) is None
        ]:
            report(0, "Loading the encoder")
            network, batches = _network(kind, files), _batches(kind, missing)
            weight = len if kind == "text" else lambda _: 1
            total, done, count, start = (
                sum(map(weight, missing)),
                0,
                len(digests) - len(missing),
                time.monotonic(),
            )

            def prepared(batch: list[str]) -> Any:
                if kind == "text":
                    return pool.submit(network.prepare, batch)
                places = [pictures.place_of(cache, digest) for digest in batch]
                return pool.submit(
                    lambda: network.prepare(list(map(pictures.original, places, batch)))
                )

            # The next batch is decoded while this one runs.
            with ThreadPoolExecutor(1) as pool:
                ahead = prepared(batches[0])
                for position, batch in enumerate(batches, 1):
                    ready = ahead.result()
                    if position < len(batches):
                        ahead = prepared(batches[position])
                    vectors = network.run(ready).astype(np.float32)
                    cache.put(
                        shelf,
                        [(digests[c], v.tobytes()) for c, v in zip(batch, vectors, strict=True)],
                    )
                    done, count = done + sum(map(weight, batch)), count + len(batch)
                    left = time_left((time.monotonic() - start) * (total - done) / done)
                    report(done / total, f"Embedding {count:,} of {len(digests):,} {noun}, {left}")
        matrix = np.empty((len(cells), 0), np.float32)
        for row, cell in enumerate(cells):
            if cell:
                vector = np.frombuffer(cache.get(shelf, digests[cell]) or b"", np.float32)
                if not matrix.size:
                    matrix = np.full((len(cells), len(vector)), np.nan, np.float32)
                matrix[row] = vector
    return matrix
