"""One setup as it stands: its task under today's labels, and what has been trained for it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path

import numpy as np

from da_core.checks.overview import Checks
from da_core.checks.unfamiliar import unfamiliar_scores
from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.encoders.catalog import PIXELS, Space
from da_core.encoders.spaces import Files, Spaces
from da_core.ensemble.combine import Blend, Ensemble, combine
from da_core.explain.overview import Shift
from da_core.methods.base import NO_TARGET_LABELS, Plain
from da_core.methods.member import Member, Trained, over_classes, train, with_distinct_names
from da_core.methods.request import Request
from da_core.review.aim import Aim
from da_core.review.ledger import Ledger
from da_core.review.records import Answer, Entry
from da_core.review.sample import random_given, sample_of
from da_core.study.store import datasets, log, setups
from da_core.study.store.added_drafts import added_drafts, prediction_files
from da_core.study.store.folder import StudyFolder, beside, new_id
from da_core.study.store.history import History, line_about, with_class_ids
from da_core.study.store.log import Line
from da_core.study.store.members import member_file, read_member, remove_member, write_member
from da_core.study.store.state import State, editing_state, read_state
from da_core.support.errors import StudyError
from da_core.support.storage import (
    Stamp,
    content_key,
    explaining_read,
    stamp_of,
    stamps_in,
)
from da_core.task.setup import split_dataset
from da_core.task.task import Task

# A model that is fitted again must give nearly the probabilities that it gave.
_MOST_REFIT_ERROR = 0.01


@lru_cache(maxsize=2)
def _spaces(folder: StudyFolder, dataset_id: str, dataset: Dataset) -> Spaces:
    tables = [partial(beside, folder.table_file(own.stored.table)) for own in dataset.domains]
    first, base = datasets.read_record(folder, dataset_id).vocabulary, None
    if first is not None and first != dataset_id:
        base = _spaces(folder, first, datasets.read_dataset(folder, first))
    return Spaces(dataset, Files(tables, partial(beside, folder.dataset_file(dataset_id))), base)


def _refit(folder: StudyFolder, setup_id: str, trained: Trained) -> Plain:
    """An earlier batch's model is not kept, but the log still has the labels that it saw."""
    then = Results(folder, setup_id, trained.as_of)
    again = train(then.task, trained.key, trained.request, then.spaces)
    scores = over_classes(again.scores, again.classes, trained.classes)
    if (
        len(scores) != len(trained.scores)
        or np.abs(scores - trained.scores).mean() > _MOST_REFIT_ERROR
    ):
        raise StudyError(
            f"The model of '{trained.name}' cannot be made again as it was. Delete that member "
            "and train it again."
        )
    assert again.load_model is not None
    return again.load_model()


@lru_cache(maxsize=3)
def _member_files(folder: StudyFolder, setup_id: str) -> dict[str, tuple[Stamp, Trained]]:
    """What has been read, which no new label changes."""
    return {}


class Results:
    """A new line in the log gives a new `Results`. Members and the state are read on every call."""

    def __init__(self, folder: StudyFolder, setup_id: str, log_length: int | None = None) -> None:
        self.record = record = setups.read_setup(folder, setup_id)
        self.folder, self.id, self.path = folder, setup_id, folder.setup_folder(setup_id)
        self.setup, self.dataset_id = record.setup, record.dataset
        self.dataset = datasets.read_dataset(folder, record.dataset)
        with explaining_read(self.path / "setup.json"):
            self.target = self.dataset.domain(self.setup.target or "")
            self.split, self._split_damage = setups.read_split(folder, record, self.dataset)
        self.log, self.target_id = log.read(folder, log_length), self.target.stored.domain
        self._histories: dict[str, History] = {}
        self.history = self.history_of(self.target)
        self.ledger, self.aim = self.history.ledger, self.history.aim
        self.sample, self.taught = sample_of(self.ledger), self._taught()
        added = {row: mark.label for row, mark in self.ledger.labels.items()}
        self.added_labels = {str(self.target.ids[row]): label for row, label in added.items()}
        answers = self.taught | {self.target.name: self.ledger.corrections}
        sampled = [*self.sample.rows, *random_given(self.ledger).tolist()]
        drafts = added_drafts(folder, setup_id, self.dataset, self.target)
        task, self.truth = split_dataset(
            self.dataset,
            self.setup,
            self.split,
            added,
            sampled,
            answers,
            drafts,
            self.state().proposed,
        )
        used = [sorted(self.taught[name].items()) for name in task.sources if name in self.taught]
        self.task = replace(
            task,
            unknown_rows=self.sample.unknown(len(task.drawn)),
            taught=content_key(used) if used else "",
            as_of=self.log.length,
        )
        self._shifts: dict[Space, Shift] = {}
        self._checks: dict[Space, Checks] = {}
        self._latest: dict[str, tuple[object, Ensemble | None]] = {}
        self._members: dict[Trained, Member] = {}

    def latest(self) -> "Results":
        """The same setup, with whatever has been answered since."""
        return open_results(self.folder, self.id)

    def history_of(self, domain: Domain) -> History:
        """The log as it bears on one of the dataset's domains."""
        if domain.name not in self._histories:
            shown = self.split.shown if domain is self.target else domain.labelled
            given = np.where(shown, domain.labels, "")
            self._histories[domain.name] = History(self.log, self.dataset, domain, given)
        return self._histories[domain.name]

    def ledger_row(self, domain_id: str, row_id: int) -> tuple[Ledger, int] | None:
        """The ledger and the place of the row with these permanent ids, if this data has it."""
        for domain in (own for own in self.dataset.domains if own.stored.domain == domain_id):
            if (place := int(domain.stored.places_of(np.array(row_id)))) >= 0:
                return self.history_of(domain).ledger, place
        return None

    def _taught(self) -> dict[str, dict[int, str]]:
        """By name, the labels that the other domains were given."""
        taught: dict[str, dict[int, str]] = {}
        for domain in self.dataset.domains:
            if domain is not self.target and domain.stored.domain in self.log.by_domain:
                ledger = self.history_of(domain).ledger
                labels = {
                    row: mark.label for row, mark in ledger.labels.items()
                } | ledger.corrections
                taught |= {domain.name: labels} if labels else {}
        return taught

    def write(self, lines: Sequence[Line]) -> None:
        """Append to the log, as one action. The lines name their classes as this data does."""
        action = new_id()
        lines = [
            replace(line, entry=replace(line.entry, action=line.entry.action or action))
            if isinstance(line.entry, Answer)
            else line
            for line in lines
        ]
        with self.folder.locked():
            now = self.latest().log
            ids = self.dataset.class_ids, now.added_classes, now.lineage
            log.append(self.folder, [with_class_ids(line, *ids) for line in lines])

    def record_entries(self, *entries: Entry | Aim) -> None:
        """The same for entries whose rows are places in the target."""
        self.write([line_about(self.target, entry) for entry in entries])

    @cached_property
    def spaces(self) -> Spaces:
        return _spaces(self.folder, self.dataset_id, self.dataset)

    def known_spaces(self) -> list[Space]:
        """Those that members use, the best first; then the one that needs no model."""
        members = sorted(self.members().values(), key=lambda m: -(m.trained.space_merit or 0))
        fitting = [member.space for member in members if self.spaces.has_columns_for(member.space)]
        usable = [space for space in dict.fromkeys(fitting) if not self.spaces.missing(space)]
        return list(dict.fromkeys([*usable, self.spaces.plainest]))

    def spaces_to_show(self) -> list[Space]:
        """Texts and pictures first stand alone: a few categories beside them would decide a map."""
        known = self.known_spaces()
        content = [tuple(part for part in space if part.kind != "columns") for space in known]
        return list(dict.fromkeys([*filter(None, content), *known]))

    def task_in(self, space: Space | None = None) -> Task:
        """The task in a space; by default, the best known."""
        return self.spaces.task_in(self.task, space or self.known_spaces()[0])

    def shift(self, space: Space | None = None) -> Shift:
        space = space or self.spaces_to_show()[0]
        if space not in self._shifts:
            self._shifts[space] = Shift(self.task_in(space), self.dataset)
        return self._shifts[space]

    def checks(self) -> Checks:
        """In the best known space."""
        space = self.known_spaces()[0]
        if space not in self._checks:
            by_pixels = any(part.encoder == PIXELS for part in space)
            self._checks[space] = Checks(
                self.dataset, self.setup, self.split, self.shift(space), by_pixels
            )
        return self._checks[space]

    def unfamiliar(self, model: Member | Ensemble) -> np.ndarray:
        """For each row to predict, how unlike the labelled rows it is."""
        checks, places = self.checks(), self.task.positions[self.task.unlabelled_rows]
        scores = unfamiliar_scores(self.shift(self.known_spaces()[0]), model.probabilities)
        return np.where(np.isin(places, checks.wild_rows), 1, scores)

    def _member_file(self, key: str) -> Path:
        return member_file(self.path, key)

    def _files(self) -> list[Member | StudyError]:
        """Each member's file, read again only if it has changed."""
        read, members = _member_files(self.folder, self.id), {}
        measure = (self.state().blend or Blend()).measure(self.task)
        found: list[Member | StudyError] = []
        for name, stamp in stamps_in(folder := self.path / "members", ".npz").items():
            try:
                if name not in read or read[name][0] != stamp:
                    refit = cache(partial(_refit, self.folder, self.id))
                    trained = read_member(folder / name, len(self.target), refit)
                    read[name] = stamp, trained
            except StudyError as error:
                found.append(error)
                continue
            trained = read[name][1]
            member = self._members.get(trained) or Member.of(trained, self.task, self.truth)
            members[trained] = member.deciding_by(measure)
            found.append(members[trained])
        self._members = members
        return found

    def members(self) -> dict[str, Member]:
        """By key, in the order they were first trained. They decide by the current measure."""
        whole = [content for content in self._files() if isinstance(content, Member)]
        whole.sort(key=lambda member: member.trained.created)
        return with_distinct_names(whole, self.state().names)

    def damaged(self) -> list[str]:
        members = [str(content) for content in self._files() if isinstance(content, StudyError)]
        own = filter(None, [read_state(self.path)[1], self._split_damage])
        return [*members, *own, *self.log.damaged]

    def key_of(self, request: Request) -> str:
        """The id under which this request was trained or asked for, or else a new one."""
        known = {key: member.request for key, member in self.members().items()}
        known |= self.state().requests
        return next((key for key, own in known.items() if own == request), request.new_key())

    def add(self, trained: Trained) -> None:
        """Store a member, in place of the one with its key."""
        if (before := self.members().get(trained.key)) is not None:
            trained = replace(trained, name=before.trained.name, created=before.trained.created)
        with self.editing() as state:
            if trained.key not in state.deleted:  # it may have been, while it was retrained
                write_member(self._member_file(trained.key), trained, self.split)
                state.failures.pop(trained.key, None)
                state.requests[trained.key] = trained.request
                if self.task.has_codes:
                    predicted = np.array(trained.classes)[np.unique(trained.scores.argmax(axis=1))]
                    state.proposed = sorted({*state.proposed, *predicted.tolist()})

    def remove(self, member: Member) -> None:
        with self.editing() as state:
            remove_member(self._member_file(member.key))
            state.requests[member.key] = member.request
            state.deleted.append(member.key)
            if state.blend is not None:
                kept = [key for key in state.blend.members if key != member.key]
                state.blend = replace(state.blend, members=kept)

    def state(self) -> State:
        return read_state(self.path)[0]

    def failures(self) -> dict[str, tuple[str, str]]:
        """By key, the name of each member that failed and why, for as long as that holds."""
        has_labels = bool(len(self.task.labelled_target_rows))
        return {
            key: (name, why)
            for key, (name, why) in self.state().failures.items()
            if not (has_labels and why.endswith(NO_TARGET_LABELS))
        }

    def editing(self) -> AbstractContextManager[State]:
        return editing_state(self.folder, self.path)

    def blend(self) -> Blend:
        return self.state().blend or Blend(members=list(self.members()), suggest=True)

    def combine(self, blend: Blend, name: str = "Ensemble") -> Ensemble | None:
        """None if none of its members is there."""
        members = self.members()
        absent = [key for key in blend.members if key not in members]
        lacking = [self._describe_absent(key) for key in absent]
        # A page asks for the current ensemble many times, and its groups are kept with it.
        inputs = blend, lacking, [(m.trained, m.name) for m in members.values()]
        latest = self._latest.get(name)
        if latest is None or latest[0] != inputs:
            latest = self._latest[name] = inputs, combine(blend, members, name, lacking)
        return latest[1]

    def _describe_absent(self, key: str) -> str:
        state = self.state()
        name = state.names.get(key) or (state.requests[key].name if key in state.requests else key)
        if key in state.deleted:
            return f"{name} (deleted)"
        if key in state.failures:
            return f"{name} (could not be trained)"
        return f"{name} ({'damaged' if self._member_file(key).exists() else 'not trained yet'})"


@lru_cache(maxsize=3)
def _results(folder: StudyFolder, setup_id: str, *stamps: object) -> Results:
    return Results(folder, setup_id)


@lru_cache(maxsize=3)
def _dataset_id(folder: StudyFolder, setup_id: str, stamp: Stamp) -> str:
    return setups.read_setup(folder, setup_id).dataset


@lru_cache(maxsize=3)
def _data_files(folder: StudyFolder, dataset_id: str) -> tuple[Path, Path]:
    """A table is written only together with a dataset, so the last of them stands for all."""
    last = datasets.read_record(folder, dataset_id).domains[-1]
    return folder.dataset_file(dataset_id), folder.table_file(last.table)


@lru_cache(maxsize=64)
def _setup_files(folder: StudyFolder, setup_id: str) -> tuple[Path, Path, Path]:
    """Joining paths costs more than asking the disk about them."""
    own = folder.setup_folder(setup_id)
    return own / "setup.json", folder.log_file, own / "split.npz"


def open_results(folder: StudyFolder, setup_id: str) -> Results:
    """Cheap when repeated, as it is on every click in the dashboard."""
    folder.check_not_deleted()
    setup, *others = _setup_files(folder, setup_id)
    data = _data_files(folder, _dataset_id(folder, setup_id, stamp_of(setup)))
    drafts = prediction_files(folder.setup_folder(setup_id))
    stamps = map(stamp_of, (*data, *others, *drafts.values()))
    return _results(folder, setup_id, *stamps, *drafts, len(read_state(setup.parent)[0].proposed))
