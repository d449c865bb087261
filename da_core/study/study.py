"""The one interface that the pages, the command line and Python callers share."""

import copy
import shutil
import tempfile
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, Self

import pandas as pd

from da_core.data.dataset import Dataset
from da_core.data.loading import load_data
from da_core.data.revision import column_choices
from da_core.data.setup import Setup, SetupRecord
from da_core.data.task import Task
from da_core.encoders.catalog import Kind, Space, space_title
from da_core.encoders.hub import Permit
from da_core.ensemble.combine import Ensemble
from da_core.evaluation.measures import ACCURACY, Measure
from da_core.methods.member import Member, Trained
from da_core.predict.predictor import Predictor
from da_core.readers.options import known_options
from da_core.review.claims import Guarantee
from da_core.review.records import Aim
from da_core.review.shares import listed_shares
from da_core.shift.overview import Shift
from da_core.study import explaining, targets
from da_core.study.findings import state_findings, study_findings
from da_core.study.jobs import training
from da_core.study.jobs.job import Job
from da_core.study.jobs.job import JobStatus as JobStatus
from da_core.study.models import Model as Model
from da_core.study.models import Models
from da_core.study.reviewing import finished
from da_core.study.reviewing.aims import changed_aim
from da_core.study.reviewing.labels import Labels
from da_core.study.reviewing.reviewing import Reviewing
from da_core.study.reviewing.step import ReviewStep, take_step
from da_core.study.rows import Rows
from da_core.study.store import archive, migration, setups
from da_core.study.store.folder import StudyFolder
from da_core.study.store.results import Results, open_results
from da_core.study.targets import Added, Standing
from da_core.study.ticks import Ticks
from da_core.study.trainer import Encoders, Trainer
from da_core.support.errors import InputError
from da_core.support.findings import Finding
from da_core.support.notebook import Reporter, summary_html
from da_core.support.storage import stamp_of, writing
from da_core.support.text import MAX_NAME, as_names, checked_name, counted, listed
from da_core.support.wording import worded
from da_core.training.recipes import DEFAULT_RECIPE, Planner
from da_core.writers.tables import by_domain, prediction_table, wide_table

File = str | Path | IO[bytes]


class Study:
    """Data, members, ensembles and answers in the folder `path`, which is made if need be.

    Without a path the study is temporary. Each change is saved as it is made, and reading changes
    nothing. The object shows the setup that was current when it last opened or changed the study.

    Wherever a method takes `model`, that is a `Member`, an `Ensemble` or the name of either, and
    by default the current ensemble. Those that train take `jobs` (cores; all by default),
    `scheduler` (a Dask cluster's address) and `progress` (called with a fraction and a message).
    """

    def __init__(self, path: str | Path | None = None, *, name: str | None = None) -> None:
        self.path = Path(path or tempfile.mkdtemp(prefix="shiftlab-")).expanduser().resolve()
        if not (folder := StudyFolder(self.path)).exists():
            default = self.path.name[:MAX_NAME] if path else "Study"
            folder.create(checked_name(default if name is None else name))
        self._folder = migration.opened(self.path)
        if not path:
            # Members hold on to the folder too, since their models stay on disk.
            weakref.finalize(self._folder, shutil.rmtree, self.path, ignore_errors=True)
        # If set, the only pretrained encoders that may be used.
        self.allowed_encoders: Sequence[str] | None = None
        # The person who answers through this object, if several take part.
        self.by = ""
        self._setup_id = self._folder.manifest().setup
        # The setups of the targets that were named together with that one.
        self._others: Sequence[str] = ()
        self._estimators: dict[str, Trained] = {}

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    def _repr_html_(self) -> str:
        if not self.has_data:
            return summary_html(self.name, {"Data": "None yet. Call load."}, [])
        task, ensemble = self.task, self.ticks.ensemble
        facts = {
            "Data": self.dataset.describe(),
            "Target": f"{task.target}, with {counted(len(task.labelled_target_rows), 'label')}",
            "Sources": ", ".join(task.sources) or "None",
            "Members": str(len(self.members) or "None yet. Call train."),
        }
        facts |= {} if ensemble is None else ensemble.readouts()
        return summary_html(self.name, facts, [str(f) for f in self.findings if f.is_warning])

    # The parts that do the work. The pages and the commands use them too.

    @property
    def _results(self) -> Results:
        if self._setup_id is None:
            raise InputError(f"The study '{self.name}' has no data yet. Load some first.")
        return open_results(self._folder, self._setup_id)

    @property
    def models(self) -> Models:
        return Models(self._results, self._estimators)

    @property
    def ticks(self) -> Ticks:
        return Ticks(self._results)

    @property
    def rows(self) -> Rows:
        return Rows(self._results)

    @property
    def labels(self) -> Labels:
        return Labels(self._results, self.by)

    @property
    def job(self) -> Job:
        return Job(self._results, self.allowed_encoders)

    @property
    def reviewing(self) -> Reviewing:
        return Reviewing(self._results, lambda: self.job.status.running, self.by)

    def trainer(
        self,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Reporter | None = None,
    ) -> Trainer:
        """What trains in this process."""
        return Trainer(
            self._results, self._estimators, self.allowed_encoders, jobs, scheduler, progress
        )

    def planner(self, sources: Sequence[str] | None = None, encoder: Encoders = None) -> Planner:
        """What makes plans for `job`, on these `sources` and through this `encoder`."""
        return self.trainer().planner(sources, encoder)

    # The folder

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """Open the study in the folder `path`, which must exist."""
        StudyFolder(Path(path).expanduser()).manifest()
        return cls(path)

    @classmethod
    def import_from(cls, file: File, path: str | Path) -> Self:
        """Unpack the exported study `file` into the new folder `path`, and open it."""
        source = Path(file).expanduser() if isinstance(file, str | Path) else file
        archive.unpack(source, Path(path).expanduser().resolve())
        return cls(path)

    def export_to(self, file: File, *, current_only: bool = False) -> None:
        """Write the study as the zip `file`; with `current_only`, just its current setup."""
        with writing(file) as stream:
            archive.pack(self._folder, stream, self._results if current_only else None)

    def export_contents(self, current_only: bool = False) -> str:
        """What of the data `export_to` writes, with or without `current_only`."""
        return archive.contents(self._folder, current_only)

    @property
    def name(self) -> str:
        return self._folder.manifest().name

    def rename(self, name: str) -> None:
        """Give the study another `name`. Its folder stays where it is."""
        with self._folder.editing() as manifest:
            manifest.name = checked_name(name)

    @property
    def revision(self) -> object:
        """Differs after any program has changed the study."""
        files = [self._folder.log_file, *self._results.path.rglob("[!.]*.*")]
        return self._folder.manifest(), {file: stamp_of(file) for file in files}

    @property
    def damaged(self) -> list[str]:
        """A message for each file that cannot be read."""
        return self._results.damaged()

    # The data and the setup

    def _switch(self, setup_id: str, *others: str, labels: Any = None) -> Self:
        self._setup_id, self._others = setup_id, others
        if labels is not None:
            self.labels.replace_all(labels)
        return self

    def load(self, data: Any, **setup: Any) -> Self:
        """Use `data`: a dataset, or anything that `load_data` reads. Returns the study.

        `setup` takes target, sources, preprocessing, labels_per_class, seed and folds. Answers
        follow their rows into the new data, unless `added_labels` gives others in their place.
        With several targets, `train` serves them all, and tables gain a `domain` column.
        """
        labels = setup.pop("added_labels", None)
        chosen = Setup(**known_options(Setup, setup, " Reading options go to load_data."))
        dataset = data if isinstance(data, Dataset) else load_data(data)
        return self._switch(*setups.load(self._folder, dataset, chosen), labels=labels)

    def configure(self, **changes: Any) -> Self:
        """Make `changes`, as `load` takes them, to the current setup. Members stay with theirs."""
        labels = changes.pop("added_labels", None)
        return self._switch(*setups.configure(self._folder, changes), labels=labels)

    def revise(self, **options: Any) -> Self:
        """Read the data's columns with other `options`, without its files. Answers carry over."""
        return self._switch(setups.reread(self._folder, options))

    def undo_merge(self) -> Self:
        """Take back the last `revise` that merged or renamed classes."""
        return self._switch(setups.before_merging(self._folder))

    def fix(self, finding: Finding) -> Self:
        """Do what `finding` proposes."""
        return self._switch(setups.apply_fix(self._folder, finding.fix))

    def return_to(self, setup_id: str) -> Self:
        """Go back to the one of `other_setups` whose id is `setup_id`."""
        return self._switch(setups.return_to(self._folder, setup_id))

    def add(
        self,
        data: Any,
        *,
        name: str | None = None,
        truth: Any = None,
        train: bool = True,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Reporter | None = None,
        **options: Any,
    ) -> Added:
        """Make the rows in `data` one more target, now the current one, and `train` for it.

        They are read with the study's own columns, and with `truth` and `options` as in
        `load_data`. The target takes its `name` from the file, or from the column that named the
        others. Rows that the study already has change nothing. The result has the names of
        these rows' `targets`, and `findings` about them.
        """
        permit = Permit(False, self.allowed_encoders)
        ids, findings = targets.add(self._results, data, name, truth, options, permit)
        if ids:
            self._switch(*ids)
        for own in (new := self.together() if ids else []):
            if train and not own.ticks.are_chosen and not own.planner().why_untrainable:
                trainer = own.trainer(jobs, scheduler, progress)
                trainer.carry_out(trainer.review_plan(), download=False)
        return Added([own.task.target for own in new], findings)

    def _showing(self, setup_id: str) -> Self:
        (view := copy.copy(self))._setup_id, view._others = setup_id, ()  # noqa: SLF001
        return view

    def for_target(self, name: str) -> Self:
        """The study as it stands for the target `name`. The current target stays as it is."""
        known = {own.target.name: own.id for own in targets.each_target(self._results)}
        if name not in known:
            raise InputError(f"There is no target '{name}'. Choose from {listed(known, 20)}.")
        return self._showing(known[name])

    def together(self) -> list[Self]:
        """The study for each of the targets that were last named or added at once."""
        each = [self._showing(own) for own in (self._results.id, *self._others)]
        order = self.targets if self._others else [self.task.target]
        return sorted(each, key=lambda own: order.index(own.task.target))

    def _stacked(self, make: Callable[[Self], pd.DataFrame]) -> pd.DataFrame:
        return by_domain({own.task.target: make(own) for own in self.together()})

    @property
    def standings(self) -> list[Standing]:
        """How each target stands, in order of arrival."""
        return list(map(Standing.of, targets.each_target(self._results)))

    @property
    def recent_standings(self) -> list[Standing]:
        """The last few of those, which take no longer as the study grows."""
        return list(map(Standing.of, targets.each_target(self._results, targets.RECENT)))

    @property
    def other_setups(self) -> list[SetupRecord]:
        """Those that have members, or other data than the current one."""
        return setups.others(self._folder, self._setup_id)

    @property
    def has_data(self) -> bool:
        return self._setup_id is not None

    @property
    def dataset(self) -> Dataset:
        return self._results.dataset

    @property
    def column_choices(self) -> dict[str, Any]:
        """The options that `revise` takes, as they stand."""
        return column_choices(self.dataset)

    @property
    def setup(self) -> Setup:
        return self._results.setup

    @property
    def setup_id(self) -> str:
        return self._results.id

    @property
    def targets(self) -> list[str]:
        """The names of the domains that have been the target, in order of arrival."""
        return list(setups.targets_of(self._folder, self._results.dataset_id))

    @property
    def task(self) -> Task:
        return self._results.task

    @property
    def has_truth(self) -> bool:
        return self._results.truth is not None

    @property
    def shift(self) -> Shift:
        return self._results.shift()

    @property
    def spaces(self) -> dict[str, Space]:
        """The spaces that `shift_in` can map, by title, the best first."""
        return {space_title(space): space for space in self._results.known_spaces()}

    def shift_in(self, space: Space) -> Shift:
        """How the domains differ in `space`."""
        return self._results.shift(space)

    @property
    def distrusted_sources(self) -> list[str]:
        """Those whose labels conflict with the other domains'. The recipe auto leaves them out."""
        return self._results.checks().distrusted_sources

    @property
    def findings(self) -> list[Finding]:
        """What to know about the data, the labels and the current ensemble."""
        return study_findings(self._results, self.ticks.ensemble)

    def findings_for(self, model: str | Model | None) -> list[Finding]:
        """The same for another `model`, or with None for the data and labels alone."""
        return study_findings(self._results, None if model is None else self.model(model))

    def state_findings(self, model: Model | None) -> list[Finding]:
        """Only those about the labels, the files and the members of `model`, which come at once."""
        return state_findings(self._results, model)

    # Training

    def train(
        self,
        recipe: str = DEFAULT_RECIPE,
        *,
        sources: Sequence[str] | None = None,
        encoder: Encoders = None,
        metric: str | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Reporter | None = None,
    ) -> Ensemble:
        """Train the missing members of `recipe`, and return its ensemble, now the current one.

        `sources` limits what they learn from. `encoder` names the models for text or pictures.
        `metric` is the measure that it decides by; by default, that of the current ensemble.
        """
        for other in map(self._showing, self._others):
            other.trainer(jobs, scheduler, progress).recipe(recipe, sources, encoder, metric)
        return self.trainer(jobs, scheduler, progress).recipe(recipe, sources, encoder, metric)

    def train_method(
        self,
        method: str,
        *,
        encoder: Encoders = None,
        space: Sequence[tuple[Kind, str]] | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Reporter | None = None,
        **params: Any,
    ) -> Member:
        """Return a member of the catalog's `method` with these `params`, trained if need be.

        It learns from all columns through `encoder`, unless `space` names some kinds of them, each
        with its encoder.
        """
        return self.trainer(jobs, scheduler, progress).method(method, params, encoder, space)

    def add_estimator(
        self,
        estimator: Any,
        name: str | None = None,
        *,
        sources: Sequence[str] | None = None,
        encoder: Encoders = None,
        progress: Reporter | None = None,
        **params: Any,
    ) -> Member:
        """Train copies of a scikit-learn or skada `estimator`, and return them as a member.

        `sources` and `encoder` are as in `train`. `params` are target_share, seed and
        preprocessing; without the last it gets the features as they are. The study stores its
        probabilities only, so it labels new files and retrains through this object alone. Adding
        it again, or another under its `name`, replaces it.
        """
        return self.trainer(progress=progress).estimator(estimator, name, params, sources, encoder)

    def add_predictions(
        self, predictions: Any, name: str | None = None, *, saw_labels: bool | None = None
    ) -> Member:
        """Return a member called `name`, of `predictions` by id: a file, a table or a mapping.

        They are labels, or a column of probabilities for each class. `saw_labels` says whether
        that model was trained on, tuned on or shown the labelled target rows. If it was, neither
        it nor an ensemble that it votes in gets an estimate. A `name` that you give replaces your
        own member of that name; one taken from the file gets a number instead.
        """
        return self.models.add_predictions(predictions, name, saw_labels, replaces=True)

    @property
    def needs_retraining(self) -> bool:
        return training.needs_retraining(self._results)

    def retrain(
        self,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Reporter | None = None,
    ) -> Self:
        """Bring every member up to date with the labels, and train those that ensembles lack."""
        self.trainer(jobs, scheduler, progress).retrain()
        return self

    @property
    def failures(self) -> dict[str, str]:
        """Why each member that could not be trained was not, by name."""
        return {name: worded(why) for name, why in self._results.failures().values()}

    # Members and ensembles

    @property
    def members(self) -> list[Member]:
        return self.models.members

    def member(self, name: str | Member) -> Member:
        """The member with this `name`, or of this method if that is unambiguous."""
        return self.models.member(name)

    def rename_member(self, member: str | Member, name: str) -> None:
        """Give `member` a `name` that no other member or ensemble has."""
        self.models.rename(member, name)

    def ensembles_with(self, member: str | Member) -> list[str]:
        """The names of the saved ensembles that would lack `member`."""
        return self.models.ensembles_with(member)

    def delete_member(self, member: str | Member) -> list[str]:
        """Delete `member`, and return the names of the saved ensembles that now lack it."""
        return self.models.delete(member)

    def combine(
        self,
        members: Sequence[str | Member] | None = None,
        *,
        rule: str = "probability-sum",
        suggest: bool = False,
        shares: Any = None,
        calibrate: bool = False,
        metric: str = ACCURACY,
        positive: str | None = None,
        threshold: float | None = None,
        recall: float | None = None,
    ) -> Ensemble:
        """An unsaved vote under `rule` among `members` (all by default), or the few of `suggest`.

        `shares` is a prior on the classes: 'even', 'estimated' or a share for each. `calibrate`
        fits the confidence to the labels, and `metric` is the measure to decide by. Of two
        classes, `positive` is predicted from the probability `threshold` up, or so that the
        share `recall` of it is found.
        """
        how = {"rule": rule, "suggest": suggest, "calibrate": calibrate, "metric": metric}
        return self.models.combine(
            members, shares, positive, threshold=threshold, recall=recall, **how
        )

    @property
    def ensemble(self) -> Ensemble:
        """The ensemble last trained, ticked or saved; before any of those, a suggestion."""
        return self.models.ensemble()

    @property
    def ensembles(self) -> dict[str, Ensemble]:
        """The saved ensembles, by name."""
        return self.models.saved

    @property
    def measure(self) -> Measure:
        """The one that the current ensemble is steered by."""
        return self.ticks.blend.measure(self.task)

    def save_ensemble(self, ensemble: Ensemble, name: str) -> None:
        """Keep `ensemble` under `name`, and make it the current one."""
        self.models.save(ensemble, name)

    def delete_ensemble(self, name: str) -> None:
        """Forget the saved ensemble `name`. Its members stay."""
        self.models.forget(name)

    def lowest_divergence(self) -> Ensemble:
        """The saved ensemble whose predictions are spread most evenly over the classes."""
        return min(self.ensembles.values() or [self.ensemble], key=lambda e: e.divergence)

    def model(self, model: str | Model | None) -> Model:
        """The member or ensemble that `model` stands for, as it is under today's labels."""
        return self.models.find(model)

    # Predictions

    def predictions(
        self, model: str | Model | None = None, *, probabilities: bool = True
    ) -> pd.DataFrame:
        """A row for each unlabelled target row, in input order, with or without `probabilities`."""
        if self._others and model is None:
            return self._stacked(lambda own: own.predictions(probabilities=probabilities))
        chosen = self.model(model)
        task, scores = chosen.task, chosen.probabilities
        ids = task.ids[task.unlabelled_rows]
        table = prediction_table(ids, task.classes, scores, probabilities, chosen.class_weights)
        if task is self.task:
            for name, cells in self._results.target.keys.items():
                table[name] = cells[task.positions[task.unlabelled_rows]]
        findings = [
            *finished.model_findings(self._results, chosen),
            *finished.unaudited_findings(self._results, chosen),
        ]
        table.attrs["notes"] = list(map(str, findings))
        return table

    def all_predictions(self) -> pd.DataFrame:
        """A column of predicted classes for each member and saved ensemble."""
        if self._others:
            return self._stacked(Study.all_predictions)
        return wide_table(self.task, [*self.members, *self.ensembles.values()])

    def predict(
        self,
        data: Any,
        model: str | Model | None = None,
        *,
        probabilities: bool = True,
        download: bool = False,
        **options: Any,
    ) -> pd.DataFrame:
        """As `predictions`, for the new rows in `data`, which is read with these `options`.

        Notes and drift warnings are in `attrs["notes"]`. An encoder that is not on this machine is
        fetched only with `download`.
        """
        permit = Permit(download, self.allowed_encoders)
        return self.predictor(model).table(data, probabilities, permit, options)

    def predict_to(
        self,
        data: Any,
        out: File,
        model: str | Model | None = None,
        *,
        probabilities: bool = True,
        download: bool = False,
        **options: Any,
    ) -> list[Finding]:
        """As `predict`, written to `out` a part at a time. Returns the notes and warnings."""
        permit = Permit(download, self.allowed_encoders)
        return self.predictor(model).write(data, out, probabilities, permit, options)

    def predictor(self, model: str | Model | None = None) -> Predictor:
        """The model on its own, with no need of the study."""
        return self.models.predictor(model)

    def export_model(self, file: File, model: str | Model | None = None) -> str:
        """Write just what predicting needs to `file`. Returns what that holds of the data."""
        (predictor := self.predictor(model)).save(file)
        return predictor.contents

    def unfamiliar(self, model: str | Model | None = None) -> pd.Series:
        """By id, how unlike the labelled rows each unlabelled one is. Above 0.5, it is marked."""
        scores, task = self._results.unfamiliar(self.model(model)), self.task
        return pd.Series(scores, task.ids[task.unlabelled_rows], name="unfamiliar")

    def reliance(self, model: str | Model | None = None) -> pd.DataFrame:
        """How much the model relies on each column, and how far that column has shifted."""
        return explaining.reliance(self._results, self.model(model))

    def similar_rows(self, id: object, count: int = 5) -> pd.DataFrame:
        """The `count` labelled rows that are most like the target row `id`, with their columns."""
        if not self.rows.with_own_id([str(id)]):
            raise InputError(f"No single row of '{self.task.target}' has the id '{id}'.")
        return self.rows.table(self.rows.nearest_labelled(self.rows.of_ids([str(id)])[0], count))

    # Answers, and the finished file

    @property
    def added_labels(self) -> dict[str, str]:
        """The labels in use that were given after loading, by id."""
        return dict(self._results.added_labels)

    def add_labels(self, labels: Any, *, new_classes: Sequence[str] = ()) -> Self:
        """Take `labels` by id, from a mapping, a table or a file. A row's last label wins.

        A label may name a new class, with a warning. One that is spelt nearly like a known class
        is refused, unless it is in `new_classes`. The members are out of date until `retrain`.
        """
        for finding in self.labels.add(labels, as_names(new_classes)):
            finding.log()
        return self

    def remove_labels(self, ids: Any) -> Self:
        """Clear the labels that were added to the rows with these `ids`."""
        self.labels.remove(as_names(ids))
        return self

    def rows_to_label(self, count: int = 10, model: str | Model | None = None) -> pd.DataFrame:
        """The `count` unlabelled rows whose labels would teach the most, best first."""
        return finished.rows_to_label(self._results, self.model(model), count)

    def sheet(self, ids: Sequence[str]) -> pd.DataFrame:
        """The rows with these `ids` as a sheet, with an empty label to fill in."""
        return finished.sheet(self._results, ids)

    def review(
        self,
        answers: Any = None,
        *,
        goal: float | None = None,
        budget: int | None = None,
        find: str | None = None,
        margin: float | None = None,
        target: str | None = None,
        by: str | None = None,
        ask_twice: float | None = None,
        count: int | None = None,
        new_classes: Sequence[str] = (),
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Reporter | None = None,
    ) -> ReviewStep:
        """Take in `answers`, train or audit if that comes next, and return up to `count` rows.

        `answers` is the filled-in sheet, a list of sheets, or labels by id; `new_classes` is as in
        `add_labels`. `goal` is the share of rows that must be right or, with `find`, the share of
        that class that must be found; `find=''` goes back. `margin` asks instead for every class's
        share to within so much. `budget` is the most labels to give. These are remembered: call it
        again until the step's status is 'met'.

        `target` first makes that domain the target. People who give their name as `by` get
        different rows, but for the share `ask_twice`.
        """
        aim: dict[str, Any] = {"goal": goal, "budget": budget, "find": find, "margin": margin}
        aim = {
            name: own for name, own in (aim | {"ask_twice": ask_twice}).items() if own is not None
        }
        changed_aim(Aim(), aim, self.task.classes)  # a refusal must leave the target as it is
        name = checked_name(by) if by else self.by
        if target is not None and target != self.task.target:
            self.configure(target=[target])

        def train() -> None:
            if not self.job.status.running:
                trainer = self.trainer(jobs, scheduler, progress)
                trainer.carry_out(trainer.review_plan(), download=not self.members)

        reviewing, confirmed = replace(self.reviewing, by=name), as_names(new_classes)
        return take_step(self._results, reviewing, answers, aim, count, confirmed, train)

    def class_shares(self) -> pd.DataFrame | None:
        """Each `class` with its `share` of all the target's rows, and the 95% `interval` of that.

        Random labels correct the current ensemble's probabilities. Without any, it is None.
        """
        shares = listed_shares(self.reviewing.shares)
        return None if shares is None else pd.DataFrame(shares)

    def guarantee(self, model: str | Model | None = None) -> Guarantee:
        """The best claim that stands; or, for a `model`, what its own audit proves."""
        if model is None:
            return self.reviewing.guarantee
        return finished.guarantee_of(self._results, self.model(model))

    def finished(self, model: str | Model | None = None) -> pd.DataFrame:
        """Every target row with its own columns, its final label and where that came from.

        By default it is the file that `guarantee()` is about, whatever was trained since.
        """
        if self._others and model is None:
            return self._stacked(Study.finished)
        return finished.finished_table(self._results, None if model is None else self.model(model))
