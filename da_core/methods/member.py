"""A trained method: as it is kept, and as it stands against today's labels."""

import itertools
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from da_core.encoders.catalog import COLUMNS, Space, space_title
from da_core.encoders.hub import commit_of
from da_core.encoders.spaces import Spaces
from da_core.evaluation.measures import ACCURACY, Measure
from da_core.evaluation.scorecard import Scorecard
from da_core.methods.base import Method, Plain, Progress, source_positions
from da_core.methods.catalog import (
    DRAFTS,
    ONE_DRAFT,
    OWN,
    OWN_PREDICTIONS,
    make_method,
    method_info,
)
from da_core.methods.request import Request
from da_core.methods.transfer import source_guess, space_merit
from da_core.support.errors import NotApplicableError
from da_core.support.findings import Finding, note, warning
from da_core.support.notebook import summary_html
from da_core.support.text import listed
from da_core.task.setup import Truth
from da_core.task.task import Task


@dataclass(frozen=True, eq=False)
class Trained:
    """What training left. It holds whatever labels are given or cleared afterwards.

    `scores` has a row for every target row in its file's order, out of fold where the row was
    scored. `seen` is the label that each of those rows had, or ''.
    """

    key: str
    name: str
    request: Request
    classes: Sequence[str]
    scores: np.ndarray
    seen: np.ndarray
    notes: list[str]
    seconds: float
    # When it was first trained, which orders the members, and when last.
    created: float
    finished: float
    # None for a member that has its scores alone.
    load_model: Callable[[], Plain] | None
    # Where the data has several spaces to choose from, how well this one serves the sources.
    space_merit: float | None = None
    # With too few target labels for an estimate, the accuracy that the sources suggest.
    source_guess: float | None = None
    # What the sources say for or against the method here, as a log-likelihood.
    leaning: float = 0
    # Of each pretrained encoder.
    revisions: Mapping[str, str] = field(default_factory=dict)
    # For predictions made elsewhere: the target rows that they lack, or whose labels they saw.
    unscorable: np.ndarray | None = None
    # These two are the task's, when it was trained.
    taught: str = ""
    as_of: int | None = None
    # For a member that reads drafts, the task's `drafted`.
    drafted: str = ""

    def __getstate__(self) -> dict[str, Any]:
        """A pickle takes the model along, as it may outlive the study's folder."""
        return vars(self) | {"load_model": self.load_model and partial(dict, self.load_model())}


def labels_in_file_order(task: Task) -> np.ndarray:
    rows, classes = task.labelled_target_rows, np.array(task.classes)
    labels = np.full(task.target_size, "", classes.dtype)
    labels[task.positions[rows]] = classes[task.labels[rows]]
    return labels


def scores_in_file_order(
    task: Task, method: Method, unlabelled: np.ndarray, out_of_fold: np.ndarray
) -> np.ndarray:
    """Picked rows are predicted too, in case their labels are cleared."""
    picked = np.arange(task.n_source_rows, len(task.labels) - len(task.folds))
    rows = task.features[picked], task.drafts.take(picked)
    parts = [method.predict_proba(*rows)] if len(picked) else []
    scores = np.full((task.target_size, unlabelled.shape[1]), 1 / unlabelled.shape[1])
    scores[task.positions[task.target_rows]] = np.concatenate([*parts, out_of_fold, unlabelled])
    return scores


def over_classes(scores: np.ndarray, known: Sequence[str], classes: Sequence[str]) -> np.ndarray:
    """A class that came later gets 0, and one that has gone gives way to the others."""
    if list(known) == list(classes):
        return scores
    columns = {name: scores[:, place] + 1e-12 for place, name in enumerate(known)}
    moved = np.column_stack([columns.get(name, np.zeros(len(scores))) for name in classes])
    return np.asarray(moved / moved.sum(axis=1, keepdims=True))


def no_model_message(members: Sequence["Member"]) -> str:
    if moved := [member.name for member in members if member.family != OWN]:
        return (
            f"{listed(moved)} was trained before the data changed, so it cannot label new rows. "
            "To bring it up to date, ⟦retrain⟧."
        )
    return (
        f"{listed(member.name for member in members)} has no stored model, so it cannot label new "
        "rows: of your own models, a study keeps only the probabilities. Choose a model without "
        "it, or pass the estimator to add_estimator again."
    )


def unscored_finding(names: Sequence[str], subject: str) -> Finding:
    text = (
        f"{subject} has no estimate of its accuracy, as {listed(names)} saw the labelled target "
        "rows or does not predict them. For an estimate, add predictions of those rows from "
        "models that did not train on them. A review's claim holds either way."
    )
    return warning("no-estimate", text)


@dataclass(frozen=True, eq=False, repr=False)
class Member(Scorecard):
    """A trained method: its settings, its probabilities and, on demand, its fitted model."""

    trained: Trained
    # The target rows whose label is not the one that it was trained with.
    changed_labels: int
    # The one that it decides by, as its ensemble does, or else the target's current one.
    measure: Measure = Measure()

    @cached_property
    def class_weights(self) -> np.ndarray | None:
        return self.measure.class_weights(self.probabilities)

    def deciding_by(self, measure: Measure) -> "Member":
        measure = Measure() if measure.name == ACCURACY else measure
        return self if measure == self.measure else replace(self, measure=measure)

    @classmethod
    def of(cls, trained: Trained, task: Task, truth: Truth | None) -> "Member":
        scores = over_classes(trained.scores, trained.classes, task.classes)
        return cls(
            name=trained.name,
            probabilities=scores[task.positions[task.unlabelled_rows]],
            out_of_fold=scores[task.positions[task.scored_rows]],
            task=task,
            truth=truth,
            trained=trained,
            changed_labels=int((trained.seen != labels_in_file_order(task)).sum()),
        )

    @property
    def key(self) -> str:
        return self.trained.key

    @property
    def request(self) -> Request:
        return self.trained.request

    @property
    def method(self) -> str:
        return self.request.method

    @property
    def params(self) -> dict[str, Any]:
        """The parameters that differ from the method's defaults."""
        return self.request.params

    @property
    def space(self) -> Space:
        return self.request.space

    @property
    def family(self) -> str:
        return self.request.family

    @property
    def notes(self) -> list[str]:
        return [note("training", text).message for text in self.trained.notes]

    @property
    def seconds(self) -> float:
        return self.trained.seconds

    @property
    def finished(self) -> float:
        return self.trained.finished

    def is_version_of(self, other: "Member") -> bool:
        """Whether they are one member, perhaps before and after retraining."""
        return (self.key, self.trained.created) == (other.key, other.trained.created)

    @property
    def learns(self) -> bool:
        """Whether labels could change it."""
        return self.method not in (OWN_PREDICTIONS, ONE_DRAFT)

    @property
    def out_of_date(self) -> bool:
        if self.trained.drafted and (
            self.trained.drafted != self.task.drafted or not self.has_model
        ):
            return True
        return self.learns and (self.changed_labels > 0 or self.trained.taught != self.task.taught)

    @cached_property
    def can_be_scored(self) -> bool:
        unscorable, task = self.trained.unscorable, self.task
        return unscorable is None or not unscorable[task.positions[task.scored_rows]].any()

    @property
    def has_model(self) -> bool:
        """Whether it can label new rows."""
        return self.trained.load_model is not None

    @property
    def how_to_update(self) -> str:
        return "pass its estimator to add_estimator again" if self.family == OWN else "⟦retrain⟧"

    @property
    def findings(self) -> list[Finding]:
        text = (
            f"'{self.name}' is out of date: labels or data have changed since it was trained. "
            f"It still predicts; to let it learn from them, {self.how_to_update}."
        )
        findings = [warning("out-of-date", text)] if self.out_of_date else []
        return findings + ([] if self.can_be_scored else [unscored_finding([self.name], "It")])

    @property
    def estimator(self) -> Method:
        if self.trained.load_model is None:
            raise NotApplicableError(no_model_message([self]))
        return make_method(self.method, **self.request.settings).restore(self.trained.load_model())

    @cached_property
    def history(self) -> Plain:
        """What the method recorded: search tables, curves, row weights."""
        return {} if self.trained.load_model is None else self.estimator.history_

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        estimator = self.estimator
        known = estimator.classes_.tolist()
        return over_classes(estimator.predict_proba(features), known, self.task.classes)

    def _repr_html_(self) -> str:
        facts = {
            "Method": method_info(self.method).description,
            "Trained in": f"{self.seconds:.1f} s",
        }
        messages = [*map(str, self.findings), *self.notes]
        return summary_html(f"Member: {self.name}", self.readouts() | facts, messages)

    @property
    def encoders(self) -> dict[str, str]:
        """The revision of each pretrained model that it learned through."""
        return {name: commit_of(own) for name, own in self.trained.revisions.items()}

    def summary(self) -> dict[str, Any]:
        about = {"method": self.method, "params": self.params, "family": self.family}
        state = {"notes": self.notes, "seconds": self.seconds, "out_of_date": self.out_of_date}
        return (
            super().summary()
            | about
            | state
            | {"space": space_title(self.space), "encoders": self.encoders}
        )


def with_distinct_names(members: Iterable[Member], names: Mapping[str, str]) -> dict[str, Member]:
    """By key, under the names given for some keys. A name that is taken gets a number."""
    named, taken, members = {}, set(), list(members)
    is_light = {m.key: m.request.settings.get("effort") == "light" for m in members}
    in_full = {member.name for member in members if not is_light[member.key]}
    for member in members:
        own = (
            f"{member.name} · light"
            if is_light[member.key] and member.name in in_full
            else member.name
        )
        name = wanted = names.get(member.key, own)
        for number in itertools.count(2):
            if name not in taken:
                break
            name = f"{wanted} ({number})"
        taken.add(name)
        named[member.key] = member if name == member.name else replace(member, name=name)
    return named


def _unscorable(task: Task, request: Request, model: Plain) -> np.ndarray | None:
    """Where it has no drafts, a model of them can still be ranked, but gives no estimate."""
    rows = task.scored_rows if request.method == ONE_DRAFT else task.scored_rows[task.is_drawn]
    if request.family != DRAFTS or not task.lack_drafts(rows, model["drafts"]):
        return None
    return np.isin(np.arange(task.target_size), task.positions[rows])


def train(
    task: Task,
    key: str,
    request: Request,
    spaces: Spaces,
    progress: Callable[[Progress], object] | None = None,
    method: Method | None = None,
) -> Trained:
    """`method` takes the place of the catalog's, where it holds what a request cannot."""
    if not len(task.unlabelled):
        raise NotApplicableError("Every target row has a label, so there is nothing to predict.")
    start, task = time.perf_counter(), spaces.task_in(task, request.space)
    method = method or make_method(request.method, **request.settings)
    unlabelled = method.fit_predict_proba(task, progress)
    sources = source_positions(task, method.sources)
    # How the sources predict each other says nothing of a draft.
    is_of_sources = bool(task.sources) and request.family != DRAFTS
    guess = method.history_.get("guess")
    if guess is None and is_of_sources and sources and task.n_folds < 2:
        guess = source_guess(task, sources)
    # The sources' trial takes each set of codes as a class, which says little.
    has_choice = is_of_sources and spaces.plainest != COLUMNS and not task.has_codes
    return Trained(
        key=key,
        name=request.name,
        request=request,
        classes=tuple(method.classes_.tolist()),
        scores=scores_in_file_order(task, method, unlabelled, method.out_of_fold_),
        seen=labels_in_file_order(task),
        notes=method.notes_,
        seconds=time.perf_counter() - start,
        created=time.time(),
        finished=time.time(),
        load_model=method.fitted_state,
        space_merit=space_merit(task) if has_choice else None,
        source_guess=guess,
        leaning=method.history_.get("leaning", 0),
        revisions=spaces.revisions(request.space),
        unscorable=_unscorable(task, request, method.model_),
        taught=task.taught,
        as_of=task.as_of,
        drafted=task.drafted if request.family == DRAFTS else "",
    )
