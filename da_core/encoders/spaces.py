"""A dataset's spaces: each part is encoded once, and tasks and new rows are put into them."""

import re
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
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
from da_core.schema.schema import Schema
from da_core.support.errors import StudyError
from da_core.support.notebook import Reporter
from da_core.support.storage import explaining_read, read_section, write_sections
from da_core.support.text import time_left
from da_core.task.preprocessing import Scaling, apply_scaling, fit_scaling, resolve_steps
from da_core.task.task import Task


@dataclass(frozen=True)
class Encoded:
    """A vector for each row, or for each class name, and what new rows need."""

    matrix: np.ndarray
    revision: str | None = None
    model: dict[str, Any] | None = None


class Files(NamedTuple):
    """Each gives the path for what is derived from one table, or from the whole dataset."""

    tables: Sequence[Callable[[object], Path]]
    dataset: Callable[[object], Path]


def key_of_rows(part: Part, schema: Schema) -> object:
    """Names the file of one table's vectors."""
    return [part, [schema.titles[name] for name in _columns(part, schema)]]


def key_of_names(part: Part, schema: Schema) -> object:
    """Names the file of the class names' vectors, which lies beside the first table."""
    return [part, len(_columns(part, schema)), list(schema.classes.items())]


def _columns(part: Part, schema: Schema) -> list[str]:
    return {"text": schema.texts, "pictures": schema.pictures}.get(part.kind, [])


def _read(path: Path, rows: int) -> Encoded | None:
    """A damaged file is made again, from the cache if that still has the rows."""
    with suppress(StudyError), explaining_read(path):
        stored = read_section(path, "encoded")
        if len(stored["matrix"]) == rows:
            return Encoded(stored["matrix"], stored["revision"], stored["model"])
    return None


def _silent(*_: object) -> None:
    pass


def _wording(part: Part, name: str, description: str) -> str:
    words = " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).split()).lower()
    text = f"{words}: {description}" if description else words
    return text if part.kind == "text" else f"a picture of a {text}"


class Spaces:
    """A row's embedding is stored once, with its table. N-grams are fitted to the whole dataset.

    Without `files`, parts stay in memory. `base` is of the first domains, if the n-grams must keep
    the vocabulary of those, as members of an earlier release need.
    """

    def __init__(
        self, dataset: Dataset, files: Files | None = None, base: "Spaces | None" = None
    ) -> None:
        self.dataset, self._files, self._base = dataset, files, base
        self._parts: dict[Part, Encoded] = {}
        self._class_names: dict[Part, np.ndarray] = {}
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: getattr(self, name) for name in ("dataset", "_parts", "_class_names")}
        return kept | {"_files": None, "_base": None}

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

    def has_columns_for(self, space: Space) -> bool:
        return {part.kind for part in space} <= {*kinds_of(self.dataset)}

    def _cells(self, part: Part, domains: Sequence[Domain]) -> list[np.ndarray]:
        names = _columns(part, self.dataset.schema)
        return [np.concatenate([d.content[name] for d in domains]) for name in names]

    def _has_names(self, part: Part) -> bool:
        return part.reads_names and bool(self.dataset.schema.classes)

    def _paths(self, part: Part) -> list[tuple[Path | None, int]]:
        """The file and the length of each piece: the domains' rows, and then the class names."""
        schema, sizes, files = (
            self.dataset.schema,
            list(map(len, self.dataset.domains)),
            self._files,
        )
        if part.encoder == NGRAMS:
            return [(files and files.dataset(part), sum(sizes))]
        paths = [
            (files and files.tables[place](key_of_rows(part, schema)), size)
            for place, size in enumerate(sizes)
        ]
        names = files and files.tables[0](key_of_names(part, schema)), len(schema.classes)
        return [*paths, names] if self._has_names(part) else paths

    def _pieces(self, part: Part) -> list[Encoded | None]:
        """None for one that is not stored, or comes from another revision than the first."""
        pieces = [path and _read(path, rows) for path, rows in self._paths(part)]
        revision = next((own.revision for own in pieces if own), None)
        return [own if own and own.revision == revision else None for own in pieces]

    def _keep(self, part: Part, pieces: list[Encoded]) -> Encoded:
        if self._has_names(part):
            self._class_names[part] = pieces.pop().matrix
        matrix = np.concatenate([own.matrix for own in pieces]) if pieces[1:] else pieces[0].matrix
        return self._parts.setdefault(part, replace(pieces[0], matrix=matrix))

    def _stored(self, part: Part) -> Encoded | None:
        if part not in self._parts and all(pieces := self._pieces(part)):
            self._keep(part, list(filter(None, pieces)))
        return self._parts.get(part)

    def missing(self, space: Sequence[Part]) -> list[Part]:
        """The parts that a pretrained model has yet to embed."""
        return [part for part in space if part.is_pretrained and self._stored(part) is None]

    def seconds_to_embed(self, part: Part) -> float:
        pieces = zip(self.dataset.domains, self._paths(part), strict=False)
        new = [domain for domain, (path, _) in pieces if not (path and path.exists())]
        cells = np.concatenate(self._cells(part, new)).tolist() if new else []
        return max(seconds_to_embed(part, cells), 0.01)

    def cost(self, part: Part) -> str:
        """What embedding all rows through `part` takes: its download, and the time."""
        size = hub.download_size(part.encoder) if hub.needs_download(part.encoder) else ""
        time = time_left(self.seconds_to_embed(part)).removesuffix(" left")
        return (f"a download of {size}, then " if size else "") + f"{time} on two cores"

    def revisions(self, space: Space) -> dict[str, str]:
        stored = {part.encoder: self._stored(part) for part in space if part.is_pretrained}
        return {name: each.revision for name, each in stored.items() if each and each.revision}

    def _counted(self, part: Part, report: Reporter) -> Encoded:
        report(0, "Counting n-grams")
        if self._base is None:
            matrix, model = ngrams.fit(self._cells(part, self.dataset.domains))
            return Encoded(matrix, model=model)
        known, later = (
            self._base.encoded(part),
            self.dataset.domains[len(self._base.dataset.domains) :],
        )
        added = ngrams.apply(self._ngrams(part, known) or {}, self._cells(part, later))
        return replace(known, matrix=np.concatenate([known.matrix, added]))

    def _ngrams(self, part: Part, known: Encoded) -> dict[str, Any] | None:
        return known.model and ngrams.standalone(
            known.model, self._cells(part, self.dataset.domains)
        )

    def _embedded(
        self,
        part: Part,
        domains: Sequence[Domain],
        like: Encoded | None,
        permit: Permit,
        report: Reporter,
    ) -> Encoded:
        """The rows of `domains`, in the space of the rows that there are, if there are any."""
        columns = self._cells(part, domains)
        cells = np.concatenate(columns).tolist()
        if part.encoder == PIXELS:
            return Encoded(unstacked(pixels(self.dataset.thumbnails(cells)), len(columns)))
        if like is not None and not any(cells):
            return replace(
                like, matrix=np.full((len(columns[0]), like.matrix.shape[1]), np.nan, np.float32)
            )
        if hub.needs_download(part.encoder) and permit.download:
            report(0, f"Downloading {part.encoder}, {hub.download_size(part.encoder)}")
        files = hub.find(part.encoder, permit, like.revision if like else None)
        stacked = embedding.embed(part.kind, files, cells, report)
        return Encoded(unstacked(stacked, len(columns)), files.revision)

    def _embedded_names(self, part: Part, revision: str | None, permit: Permit) -> Encoded:
        schema, files = self.dataset.schema, hub.find(part.encoder, permit, revision)
        texts = [_wording(part, name, description) for name, description in schema.classes.items()]
        vectors = embedding.embed("text", files, texts, _silent)
        return Encoded(np.tile(vectors, len(_columns(part, schema))), revision)

    def _made(
        self, part: Part, pieces: list[Encoded | None], permit: Permit, report: Reporter
    ) -> dict[int, Encoded]:
        """The pieces that are lacking, by place."""
        if part.encoder == NGRAMS:
            return {0: self._counted(part, report)}
        domains, made = self.dataset.domains, dict[int, Encoded]()
        like = next(filter(None, pieces), None)
        if new := [place for place in range(len(domains)) if pieces[place] is None]:
            like = self._embedded(part, [domains[place] for place in new], like, permit, report)
            blocks = np.split(like.matrix, np.cumsum([len(domains[place]) for place in new])[:-1])
            made = {
                place: replace(like, matrix=own) for place, own in zip(new, blocks, strict=True)
            }
        if self._has_names(part) and pieces[-1] is None:
            made[len(domains)] = self._embedded_names(part, like.revision if like else None, permit)
        return made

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
            pieces = self._pieces(part)
            for place, own in self._made(part, pieces, permit or Permit(), report).items():
                pieces[place], path = own, self._paths(part)[place][0]
                self._unstored |= {} if path is None else {path: own}
            if permit is not None:
                self.store()
            return self._keep(part, list(filter(None, pieces)))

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
                names = self._class_names.get(space[0]) if len(space) == 1 else None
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
        columns = _columns(part, self.dataset.schema)
        return FittedPart(columns, known.matrix.shape[1], known.revision, model, scaling)
