"""A dataset's spaces: each part is encoded once, and tasks and new rows are put into them."""

import itertools
import re
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from da_core.data.dataset import Dataset, Domain
from da_core.data.preprocessing import Scaling, apply_scaling, fit_scaling, resolve_steps
from da_core.data.task import Task
from da_core.encoders import embedding, hub, ngrams
from da_core.encoders.catalog import (
    COLUMNS,
    NGRAMS,
    PIXELS,
    Part,
    Space,
    kinds_of,
    seconds_to_embed,
)
from da_core.encoders.fitted import FittedPart, pixels, unstacked
from da_core.encoders.hub import Permit
from da_core.support.errors import StudyError
from da_core.support.notebook import Reporter
from da_core.support.storage import explaining_read, read_section, write_sections
from da_core.support.text import time_left


@dataclass(frozen=True)
class Encoded:
    """A row for each row of the dataset, domain after domain, and what new rows need."""

    matrix: np.ndarray
    revision: str | None = None
    model: dict[str, Any] | None = None
    # A row for each of the schema's classes, from its name or description.
    names: np.ndarray | None = None


def _stacked(batches: Sequence[Encoded]) -> Encoded:
    if len(batches) == 1:
        return batches[0]
    return replace(batches[0], matrix=np.concatenate([own.matrix for own in batches]))


def _silent(*_: object) -> None:
    pass


def _wording(part: Part, name: str, description: str) -> str:
    words = " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).split()).lower()
    text = f"{words}: {description}" if description else words
    return text if part.kind == "text" else f"a picture of a {text}"


class Spaces:
    """A dataset that has grown is encoded a batch at a time, and each batch is stored once.

    `files` say where a part is stored, for the first dataset and for each batch. Without them,
    parts stay in memory.
    """

    def __init__(self, dataset: Dataset, files: Sequence[Callable[[Part], Path]] = ()) -> None:
        self.dataset, self._files = dataset, files
        self._parts: dict[Part, Encoded] = {}
        ends, base = [len(dataset.domains)], dataset.base
        while base is not None and files:
            ends, base = [len(base.domains), *ends], base.base
        self._batches = [dataset.domains[a:b] for a, b in itertools.pairwise([0, *ends])]
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: getattr(self, name) for name in ("dataset", "_parts", "_batches")}
        return kept | {"_files": ()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._lock = threading.RLock()
        self._unstored: dict[Path, Encoded] = {}
        self._scaled: tuple[Space, np.ndarray] | None = None
        self._tasks: weakref.WeakKeyDictionary[Task, dict[Space, Task]] = (
            weakref.WeakKeyDictionary()
        )

    @property
    def plainest(self) -> Space:
        """A space of all columns that needs no model."""
        encoders = {"columns": "", "text": NGRAMS, "pictures": PIXELS}
        return tuple(sorted(Part(kind, encoders[kind]) for kind in kinds_of(self.dataset)))

    def _names(self, part: Part) -> list[str]:
        schema = self.dataset.schema
        return {"text": schema.texts, "pictures": schema.pictures}.get(part.kind, [])

    def _cells(self, part: Part, domains: Sequence[Domain]) -> list[np.ndarray]:
        return [np.concatenate([d.content[name] for d in domains]) for name in self._names(part)]

    def _stored_batches(self, part: Part) -> Iterator[Encoded | None]:
        """A damaged file is made again, from the cache if that still has the rows."""
        for domains, file_of in itertools.zip_longest(self._batches, self._files):
            stored = None
            if domains and file_of:
                with suppress(StudyError), explaining_read(path := file_of(part)):
                    stored = Encoded(**read_section(path, "encoded"))
            if domains:
                yield stored if stored and len(stored.matrix) == sum(map(len, domains)) else None

    def _stored(self, part: Part) -> Encoded | None:
        if part not in self._parts:
            batches = list(itertools.takewhile(bool, self._stored_batches(part)))
            if len(batches) == len(self._batches):
                self._parts[part] = _stacked(list(filter(None, batches)))
        return self._parts.get(part)

    def missing(self, space: Sequence[Part]) -> list[Part]:
        """The parts that a pretrained model has yet to embed."""
        return [part for part in space if part.is_pretrained and self._stored(part) is None]

    def seconds_to_embed(self, part: Part) -> float:
        cells = np.concatenate(self._cells(part, self._batches[-1])).tolist()
        return max(seconds_to_embed(part, cells), 0.01)

    def cost(self, part: Part) -> str:
        """What embedding all rows through `part` takes: its download, and the time."""
        size = hub.download_size(part.encoder) if hub.needs_download(part.encoder) else ""
        time = time_left(self.seconds_to_embed(part)).removesuffix(" left")
        return (f"a download of {size}, then " if size else "") + f"{time} on two cores"

    def revisions(self, space: Space) -> dict[str, str]:
        stored = {part.encoder: self._stored(part) for part in space if part.is_pretrained}
        return {name: each.revision for name, each in stored.items() if each and each.revision}

    def _encode(
        self,
        part: Part,
        domains: Sequence[Domain],
        first: Encoded | None,
        permit: Permit,
        report: Reporter,
    ) -> Encoded:
        """A later batch goes into the space of the `first`."""
        columns = self._cells(part, domains)
        if part.encoder == NGRAMS:
            report(0, "Counting n-grams")
            if first is not None:
                return Encoded(ngrams.apply(self._ngrams(part, first) or {}, columns))
            matrix, model = ngrams.fit(columns)
            return Encoded(matrix, model=model)
        cells = np.concatenate(columns).tolist()
        if part.encoder == PIXELS:
            return Encoded(unstacked(pixels(self.dataset.thumbnails(cells)), len(columns)))
        if first is not None and not any(cells):
            return Encoded(np.full((len(columns[0]), first.matrix.shape[1]), np.nan, np.float32))
        if hub.needs_download(part.encoder) and permit.download:
            report(0, f"Downloading {part.encoder}, {hub.download_size(part.encoder)}")
        files = hub.find(part.encoder, permit, first.revision if first else None)
        stacked = embedding.embed(part.kind, files, cells, report)
        names = None
        if part.reads_names and (classes := self.dataset.schema.classes) and first is None:
            texts = [_wording(part, name, description) for name, description in classes.items()]
            names = np.tile(embedding.embed("text", files, texts, _silent), len(columns))
        return Encoded(unstacked(stacked, len(columns)), files.revision, names=names)

    def _ngrams(self, part: Part, known: Encoded) -> dict[str, Any] | None:
        return known.model and ngrams.standalone(known.model, self._cells(part, self._batches[0]))

    def encoded(
        self, part: Part, permit: Permit | None = None, report: Reporter = _silent
    ) -> Encoded:
        """Without a permit, nothing pretrained is run, and nothing is written."""
        if part.kind == "columns":
            return Encoded(np.concatenate([domain.features for domain in self.dataset.domains]))
        with self._lock:
            if (known := self._stored(part)) is not None:
                return known
            if part.is_pretrained and permit is None:
                raise StudyError(
                    f"The embeddings from '{part.encoder}' are damaged or missing. "
                    "Train a member with that encoder again."
                )
            batches: list[Encoded] = []
            for place, own in enumerate(list(self._stored_batches(part))):
                if own is None:
                    first, domains = next(iter(batches), None), self._batches[place]
                    own = self._encode(part, domains, first, permit or Permit(), report)
                    self._unstored |= {self._files[place](part): own} if self._files else {}
                batches.append(own)
            if permit is not None:
                self.store()
            return self._parts.setdefault(part, _stacked(batches))

    def store(self) -> None:
        """Write what has been encoded and is not on disk yet."""
        with self._lock:
            for path in list(self._unstored):
                write_sections(path, encoded=vars(self._unstored[path]))
                del self._unstored[path]

    def _scaling(self, part: Part) -> list[Scaling]:
        """Beside others, each part is scaled to the same spread, so that each has its say."""
        known, step = self.encoded(part).matrix, "standardise" if part.kind == "columns" else "unit"
        return fit_scaling(known, np.zeros(len(known), int), [step])[1]

    def joined(self, space: Space, blocks: Sequence[np.ndarray]) -> np.ndarray:
        if len(space) == 1:
            return blocks[0]
        return np.hstack(list(map(apply_scaling, map(self._scaling, space), blocks)))

    def rows_of(self, task: Task) -> np.ndarray:
        """Where the task's rows are among all rows of the dataset."""
        starts = dict(
            zip(self.dataset.names, np.cumsum([0, *map(len, self.dataset.domains)]), strict=False)
        )
        return np.asarray(
            np.array([starts[name] for name in task.domain_names])[task.domains] + task.positions
        )

    def scaled(self, space: Space) -> np.ndarray:
        """All rows of the dataset, for finding alike ones. It is kept, whatever labels come."""
        with self._lock:
            if self._scaled is None or self._scaled[0] != space:
                matrix = self.joined(space, [self.encoded(part).matrix for part in space])
                steps = resolve_steps("auto" if space == COLUMNS else "unit", matrix)
                self._scaled = space, fit_scaling(matrix, np.zeros(len(matrix), int), steps)[0]
            return self._scaled[1]

    def task_in(self, task: Task, space: Space) -> Task:
        if space == COLUMNS:
            return task
        with self._lock:
            known = self._tasks.setdefault(task, {})
            if space not in known:
                rows = self.rows_of(task)
                blocks = [self.encoded(part).matrix[rows] for part in space]
                steps = task.preprocessing
                # Standardising would undo the parts' balance, and blow up n-grams' weak directions.
                if steps == "auto" and (len(space) > 1 or space[0].encoder == NGRAMS):
                    steps = "unit"
                names = self.encoded(space[0]).names if len(space) == 1 else None
                known[space] = replace(
                    task,
                    features=self.joined(space, blocks),
                    preprocessing=steps,
                    categories=(),
                    quantiles=None,
                    names={}
                    if names is None
                    else dict(zip(self.dataset.schema.classes, names, strict=True)),
                )
            return known[space]

    def fitted(self, part: Part, is_joined: bool) -> FittedPart:
        scaling = self._scaling(part) if is_joined else None
        if part.kind == "columns":
            return FittedPart(scaling=scaling)
        known = self.encoded(part)
        model = self._ngrams(part, known)
        return FittedPart(self._names(part), known.matrix.shape[1], known.revision, model, scaling)
