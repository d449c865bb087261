"""The one interface that the pages, the command line and Python callers share."""

import copy
import shutil
import tempfile
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any, Self, cast

import pandas as pd

from da_core.dataset.dataset import Dataset
from da_core.dataset.loading import load_beside, load_data
from da_core.dataset.revision import REVISABLE
from da_core.encoders.catalog import Kind
from da_core.encoders.hub import Permit
from da_core.ensemble.combine import Ensemble
from da_core.evaluation.measures import ACCURACY
from da_core.explain.breakdown import describe_differences
from da_core.explain.group import GROUP_FIELDS
from da_core.methods.member import Member, Trained
from da_core.readers.options import known_options
from da_core.review.aim import Aim
from da_core.review.claims import Guarantee
from da_core.review.shares import listed_shares
from da_core.study import adding, explaining, outputs, standings
from da_core.study.adding import Added
from da_core.study.jobs import training
from da_core.study.jobs.job import JobStatus as JobStatus
from da_core.study.models import Model as Model
from da_core.study.models import Models
from da_core.study.reviewing import finished
from da_core.study.reviewing.aims import aim_to_review, among
from da_core.study.reviewing.labels import Labels
from da_core.study.reviewing.step import ReviewStep, take_step
from da_core.study.running import ENSEMBLE_OPTIONS, Run, ensemble_changes
from da_core.study.store import archive, migration, setups
from da_core.study.store import changes as store_changes
from da_core.study.store.folder import StudyFolder
from da_core.study.store.results import Results, open_results
from da_core.study.summary import Standing, Summary
from da_core.study.target import Target
from da_core.study.trainer import Encoders
from da_core.support.errors import InputError
from da_core.support.findings import Finding
from da_core.support.notebook import Reporter, summary_html
from da_core.support.storage import writing
from da_core.support.text import MAX_NAME, as_names, checked_name, counted, listed
from da_core.task.setup import Setup, SetupRecord
from da_core.task.task import Task
from da_core.training.recipes import DEFAULT_RECIPE, Wanted
from da_core.writers.tables import by_domain

File = str | Path | IO[bytes]


class Study:
    """Data, members, ensembles and answers in the folder `path`, which is made if need be.

    Without a path the study is temporary. Each change is saved as it is made, and reading changes
    nothing. The object shows the targets that were current when it last opened or changed it.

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
        self._by, self._allowed = "", cast(Sequence[str] | None, None)
        # Those of the targets that it shows, the main one first.
        self._setup_ids = self._folder.manifest().current_setups
        self._estimators: dict[str, Trained] = {}

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    def _repr_html_(self) -> str:
        if not self.targets:
            return summary_html(self.name, {"Data": "None yet. Call load."}, [])
        task, ensemble = self.task, self.target.ticks.ensemble
        facts = {
            "Data": self.dataset.describe(),
            "Target": f"{task.target}, with {counted(len(task.labelled_target_rows), 'label')}",
            "Sources": ", ".join(task.sources) or "None",
            "Members": str(len(self.members) or "None yet. Call train."),
        }
        facts |= {} if ensemble is None else ensemble.readouts()
        return summary_html(self.name, facts, [str(f) for f in self.findings if f.is_warning])

    def _target(self, setup_id: str) -> Target:
        return Target(self._folder, setup_id, self._estimators, self._by, self._allowed)

    @property
    def _to_train(self) -> list[Target]:
        """A further target that is all answered must not stop the training of the first."""
        first, *others = self._shown
        return [first, *(target for target in others if len(target.task.unlabelled))]

    @property
    def _shown(self) -> list[Target]:
        self._setup_ids = self._setup_ids or self._folder.manifest().current_setups
        if not self._setup_ids:
            raise InputError(f"The study '{self.name}' has no data yet. Load some first.")
        return list(map(self._target, self._setup_ids))

    @property
    def _results(self) -> Results:
        return open_results(self._folder, self.target.setup_id)

    @property
    def _models(self) -> Models:
        return self.target.models

    # The folder

    @classmethod
    def open(
        cls, path: str | Path, *, by: str = "", allowed_encoders: Sequence[str] | None = None
    ) -> Self:
        """Open the study in the folder `path`, which must exist.

        Answers are given `by` this person. `allowed_encoders` limits the pretrained encoders.
        """
        StudyFolder(Path(path).expanduser()).stored_manifest()
        study = cls(path)
        study._by, study._allowed = by and checked_name(by), allowed_encoders
        return study

    @classmethod
    def import_from(cls, file: File, path: str | Path) -> Self:
        """Unpack the exported study `file` into the new folder `path`, and open it."""
        source = Path(file).expanduser() if isinstance(file, str | Path) else file
        archive.unpack(source, Path(path).expanduser().resolve())
        return cls(path)

    def export_to(self, file: File, *, current_only: bool = False) -> None:
        """Write the study as the zip `file`; with `current_only`, just its current setup."""
        if isinstance(file, str | Path):
            outputs.check_output(file, self.path)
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
    def damaged(self) -> list[str]:
        """A message for each file that cannot be read."""
        return self._results.damaged()

    # The data and the setup

    def _show(self, setup_ids: list[str], labels: Any = None) -> Self:
        self._setup_ids = setup_ids
        if labels is not None:
            self.labels.replace_all(labels)
        return self

    def _change(self, change: Callable[..., list[str]], *arguments: Any) -> list[str]:
        """Its targets are named by their ids, since their data may be past reading."""
        records = [setups.read_setup(self._folder, own.setup_id) for own in self._shown]
        return change(
            self._folder, [setups.target_of(self._folder, own) for own in records], *arguments
        )

    def load(self, data: Any, **setup: Any) -> Self:
        """Use `data`: a dataset, or anything that `load_data` reads. Returns the study.

        `setup` takes target, sources, preprocessing, labels_per_class, seed and folds. Answers
        follow their rows into the new data, unless `added_labels` gives others in their place.
        With several targets, `train` serves them all, and tables gain a `domain` column.
        """
        labels = setup.pop("added_labels", None)
        chosen = Setup(**known_options(Setup, setup, " Reading options go to load_data."))
        dataset = data if isinstance(data, Dataset) else load_data(data)
        self._show(store_changes.load(self._folder, dataset, chosen), labels)
        return self._came_at_random(dataset.random_labels)

    def _came_at_random(self, is_so: bool) -> Self:
        for target in self._shown:
            target.labels.set_came_at_random(is_so)
        return self

    def configure(self, **changes: Any) -> Self:
        """Make `changes`, as `load` takes them, to the current setup. Members stay with theirs."""
        labels = changes.pop("added_labels", None)
        return self._show(self._change(store_changes.configure, changes), labels)

    def revise(self, **options: Any) -> Self:
        """Read the data's columns with other `options`, without its files. Answers carry over."""
        at_random = options.pop("random_labels", None)
        if options or at_random is None:
            self._show(self._change(store_changes.revise, options))
        return self if at_random is None else self._came_at_random(at_random)

    def undo_merge(self) -> Self:
        """Take back the last `revise` that merged or renamed classes."""
        return self._show(self._change(store_changes.undo_merge))

    def fix(self, finding: Finding) -> Self:
        """Do what `finding` proposes."""
        return self._show(self._change(store_changes.apply_fix, finding.fix))

    def return_to(self, setup_id: str) -> Self:
        """Go back to the one of `other_setups` whose id is `setup_id`."""
        setups.return_to(self._folder, setup_id)
        return self._show([setup_id])

    def add(
        self,
        data: Any,
        *,
        name: str | None = None,
        truth: Any = None,
        train: bool = True,
        add_predictions: Sequence[tuple[str | None, Any]] = (),
        saw_labels: bool | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Reporter | None = None,
        **options: Any,
    ) -> Added:
        """Make the rows in `data` one more target, now the current one, and `train` for it.

        They are read with the study's own columns, and with `truth` and `options` as in
        `load_data`. The target takes its `name` from the file, or from the column that named the
        others. Rows that the study already has change nothing. The result has the names of
        these rows' `targets`, and `findings` about them. `add_predictions` are their drafts, which
        `saw_labels` or not, as in `run`.
        """
        earlier = self.task.drafts.said
        ids, findings = adding.add(
            self._results, data, name, truth, options, Permit(False, self._allowed)
        )
        new = self._show(ids).current_targets if ids else []
        if ids and options.get("random_labels"):
            self._came_at_random(True)
        for target in new:
            for title, predictions in add_predictions:
                target.models.add_predictions(predictions, title, saw_labels, replaces=True)
            findings += adding.lacking_drafts(earlier, target.task)
            if train and not target.ticks.are_chosen and not target.planner().why_untrainable:
                trainer = target.trainer(jobs, scheduler, progress)
                trainer.carry_out(trainer.review_plan(), download=False)
        empty = [own for target in new for own in target.task.findings if own.kind == "empty-rows"]
        return Added([target.name for target in new], [*findings, *empty])

    @property
    def other_setups(self) -> list[SetupRecord]:
        """Those that have members, or other data than the current one."""
        return setups.others(self._folder, setups.read_setup(self._folder, self.target.setup_id))

    @property
    def dataset(self) -> Dataset:
        return self.target.dataset

    @property
    def task(self) -> Task:
        return self.target.task

    @property
    def findings(self) -> list[Finding]:
        """What to know about the data, the labels and the current ensemble."""
        return self.target.findings(self.target.ticks.ensemble)

    # The targets

    @property
    def target(self) -> Target:
        """The one that is meant where none is named."""
        return self._shown[0]

    @property
    def current_targets(self) -> list[Target]:
        """Those that were last named or added at once, in order of arrival."""
        if not (shown := self._shown)[1:]:
            return shown
        order = list(self._folder.manifest().targets)
        return sorted(shown, key=lambda target: order.index(target.id))

    @property
    def targets(self) -> list[str]:
        """The names of the domains that have been the target, in order of arrival."""
        return list(self._standing_setups())

    def _standing_setups(self) -> dict[str, str]:
        manifest = self._folder.manifest()
        return {manifest.domains[own].name: setup_id for own, setup_id in manifest.targets.items()}

    def for_target(self, name: str) -> Self:
        """The study as it stands for the target `name`. The current target stays as it is."""
        if name not in (known := self._standing_setups()):
            raise InputError(f"There is no target '{name}'. Choose from {listed(known, 20)}.")
        return copy.copy(self)._show([known[name]])  # noqa: SLF001

    def summary(self) -> Summary:
        """How the current target stands: its figures, its models and its findings."""
        return self.target.summary()

    def standings(self, last: int | None = None) -> list[Standing]:
        """The figures of each target and scored batch in order of arrival, or of the `last` few."""
        known = self._standing_setups() | {own.name: own.setup_id for own in self._shown}
        return standings.of_study(self._folder, known, last)

    def _for_each(
        self, model: str | Model | None, make: Callable[[Target, str | Model | None], pd.DataFrame]
    ) -> pd.DataFrame:
        """The table of every current target, each by its own version of `model`."""
        if not (targets := self.current_targets)[1:]:
            return make(targets[0], model)
        tables = {own.name: make(own, own.models.counterpart(model)) for own in targets}
        (table := by_domain(tables)).attrs["notes"] = list(
            dict.fromkeys(text for own in tables.values() for text in own.attrs.get("notes", ()))
        )
        return table

    # Training

    def run(
        self,
        data: Any = None,
        *,
        recipe: str | None = None,
        methods: Wanted | None = None,
        encoder: Encoders = None,
        add_labels: Any = None,
        new_classes: Sequence[str] = (),
        add_predictions: Sequence[tuple[str | None, Any]] = (),
        saw_labels: bool | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Reporter | None = None,
        notify: Callable[[str], None] = lambda _: None,
        **options: Any,
    ) -> list[Summary]:
        """All that `shiftlab run` does before it writes. Returns a summary for each current target.

        `options` are those of `load` and `combine`, and `cost`; without `data`, those of `revise`
        too. `methods` are pairs of a name and its parameters, and `add_predictions` pairs of a name
        and predictions that `saw_labels` or not. `add_labels` and `new_classes` are as in
        `add_labels`. With no `recipe`, `methods` or `encoder`, a target keeps the ensemble that it
        has, unless the data is new. `notify` is told of a long wait before it begins.
        """
        changes, setup = (
            ensemble_changes(options),
            {name: own for name, own in options.items() if name not in ENSEMBLE_OPTIONS},
        )
        if data is not None:
            files = [own for _, own in add_predictions]
            self.load(data if isinstance(data, Dataset) else load_beside(files, data), **setup)
        else:
            # To run the same command again must not swap two classes back.
            if store_changes.has_just_merged(self._folder, self.target.id, setup.get("map_labels")):
                del setup["map_labels"]
            if revised := {name: setup.pop(name) for name in REVISABLE if name in setup}:
                self.revise(**revised)
            if setup:
                self.configure(**setup)
        added = [] if add_labels is None else self.labels.add(add_labels, as_names(new_classes))
        is_fresh = data is not None and add_labels is None
        workers = {"jobs": jobs, "scheduler": scheduler, "progress": progress}
        wanted = Run(
            recipe, methods or [], encoder, changes, add_predictions, saw_labels, is_fresh, workers
        )
        wanted.train(self.current_targets, notify)
        return [target.summary(added) for target in self.current_targets]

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
        trainers = (target.trainer(jobs, scheduler, progress) for target in self._to_train)
        return [trainer.recipe(recipe, sources, encoder, metric) for trainer in trainers][0]  # noqa: RUF015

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
        trainers = (target.trainer(jobs, scheduler, progress) for target in self._to_train)
        return [trainer.method(method, params, encoder, space) for trainer in trainers][0]  # noqa: RUF015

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
        return self.target.trainer(progress=progress).estimator(
            estimator, name, params, sources, encoder
        )

    def add_predictions(
        self, predictions: Any, name: str | None = None, *, saw_labels: bool | None = None
    ) -> Member:
        """Return a member called `name`, of `predictions` by id: a file, a table or a mapping.

        They are labels, or a column of probabilities for each class. `saw_labels` says whether
        that model was trained on, tuned on or shown the labelled target rows. If it was, neither
        it nor an ensemble that it votes in gets an estimate. A `name` that you give replaces your
        own member of that name; one taken from the file gets a number instead.
        """
        return self._models.add_predictions(predictions, name, saw_labels, replaces=True)

    @property
    def needs_retraining(self) -> bool:
        return any(
            training.needs_retraining(open_results(self._folder, own.setup_id))
            for own in self._shown
        )

    def retrain(
        self,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Reporter | None = None,
    ) -> Self:
        """Bring every member up to date with the labels, and train those that ensembles lack."""
        for target in self._shown:
            target.trainer(jobs, scheduler, progress).retrain()
        return self

    @property
    def failures(self) -> dict[str, str]:
        """Why each member that could not be trained was not, by name."""
        return self.target.failures

    # Members and ensembles

    @property
    def members(self) -> list[Member]:
        return self._models.members

    def member(self, name: str | Member) -> Member:
        """The member with this `name`, or of this method if that is unambiguous."""
        return self._models.member(name)

    def rename_member(self, member: str | Member, name: str) -> None:
        """Give `member` a `name` that no other member or ensemble has."""
        self._models.rename(member, name)

    def ensembles_with(self, member: str | Member) -> list[str]:
        """The names of the saved ensembles that would lack `member`."""
        return self._models.ensembles_with(member)

    def delete_member(self, member: str | Member) -> list[str]:
        """Delete `member`, and return the names of the saved ensembles that now lack it."""
        return self._models.delete(member)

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
        return self._models.combine(
            members, shares, positive, threshold=threshold, recall=recall, **how
        )

    @property
    def ensemble(self) -> Ensemble:
        """The ensemble last trained, ticked or saved; before any of those, a suggestion."""
        return self._models.ensemble()

    @property
    def ensembles(self) -> dict[str, Ensemble]:
        """The saved ensembles, by name."""
        return self._models.saved

    def save_ensemble(self, ensemble: Ensemble, name: str) -> None:
        """Keep `ensemble` under `name`, and make it the current one."""
        for target in self._shown:
            target.models.save(
                target.models.counterpart(ensemble) if self._setup_ids[1:] else ensemble, name
            )

    def delete_ensemble(self, name: str) -> None:
        """Forget the saved ensemble `name`. Its members stay."""
        self._models.forget(name)

    def lowest_divergence(self) -> Ensemble:
        """The saved ensemble whose predictions are spread most evenly over the classes."""
        return min(self.ensembles.values() or [self.ensemble], key=lambda e: e.divergence)

    # Predictions

    def predictions(
        self, model: str | Model | None = None, *, probabilities: bool = True
    ) -> pd.DataFrame:
        """A row for each unlabelled target row, in input order, with or without `probabilities`."""
        return self._for_each(model, lambda target, own: target.predictions(own, probabilities))

    def all_predictions(self) -> pd.DataFrame:
        """A column of predicted classes for each member and saved ensemble."""
        return self._for_each(None, lambda target, _: target.all_predictions())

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
        permit = Permit(download, self._allowed)
        return self._models.predictor(model).table(data, probabilities, permit, options)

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
        if isinstance(out, str | Path):
            outputs.check_output(out, self.path)
        permit = Permit(download, self._allowed)
        return self._models.predictor(model).write(data, out, probabilities, permit, options)

    def export_model(
        self, file: File, model: str | Model | None = None, *, exact: bool = False
    ) -> str:
        """Write just what predicting needs to `file`. Returns what that holds of the data.

        Members that keep training rows give way to close stand-ins, unless it is to be `exact`.
        """
        if isinstance(file, str | Path):
            outputs.check_output(file, self.path)
        (predictor := self._models.export(model, exact)).save(file)
        return predictor.contents

    def explain(self, model: str | Model | None = None, *, per: Any = None) -> pd.DataFrame:
        """A row for each new, changed, weak, grown and shrunk group of the target's rows.

        With `per`, one or more columns, a row for each of their values instead. Nothing is
        trained. `attrs["answer"]` says in a few sentences what the groups come to.
        """
        found = self.target.explanation(model)
        columns = [] if per is None else as_names(per)
        groups = found.per(columns) if columns else found.groups
        table = pd.DataFrame([group.as_json() for group in groups], columns=GROUP_FIELDS)
        table.attrs["answer"] = [describe_differences(groups)] if columns else found.answer
        return table

    def unfamiliar(self, model: str | Model | None = None) -> pd.Series:
        """By id, how unlike the labelled rows each unlabelled one is. Above 0.5, it is marked."""
        scores, task = self.target.unfamiliar(model), self.task
        return pd.Series(scores, task.ids[task.unlabelled_rows], name="unfamiliar")

    def reliance(self, model: str | Model | None = None) -> pd.DataFrame:
        """How much the model relies on each column, and how far that column has shifted."""
        return explaining.reliance(self._results, self._models.find(model))

    def similar_rows(self, id: object, count: int = 5) -> pd.DataFrame:
        """The `count` labelled rows that are most like the target row `id`, with their columns."""
        rows = self.target.rows
        return rows.table(rows.nearest_labelled(rows.of_ids([str(id)])[0], count))

    # Answers, and the finished file

    @property
    def labels(self) -> Labels:
        """Their list, and the sheets for a second look."""
        return self.target.labels

    @property
    def added_labels(self) -> dict[str, str]:
        """The labels in use that were given after loading, by id."""
        return dict(self._results.added_labels)

    def add_labels(self, labels: Any, *, new_classes: Sequence[str] = ()) -> Self:
        """Take `labels` by id, from a mapping, a table or a file. A row's last label wins.

        A label that is no class is left out and named, unless it is in `new_classes`. A table's
        line that was taken before changes nothing. The members are out of date until `retrain`.
        """
        for finding in self.labels.add(labels, as_names(new_classes)):
            finding.log()
        return self

    def remove_labels(self, ids: Any) -> Self:
        """Clear the labels that were added to the rows with these `ids`."""
        self.labels.remove(as_names(ids))
        return self

    def rows_to_label(self, count: int = 10, model: str | Model | None = None) -> pd.DataFrame:
        """A sheet of the `count` unlabelled rows whose labels would teach the most, best first."""
        return self._for_each(model, lambda target, own: target.rows_to_label(count, own))

    def review(
        self,
        answers: Any = None,
        *,
        aim: Aim | None = None,
        goal: float | None = None,
        budget: int | None = None,
        find: str | None = None,
        margin: float | None = None,
        target: str | None = None,
        by: str | None = None,
        ask_twice: float | None = None,
        count: int | None = None,
        random: int | None = None,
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
        again until the step's status is 'met'. An `aim` states all of that as one object.

        `target` first makes that domain the target. People who give their name as `by` get
        different rows, but for the share `ask_twice`. `random` asks next about so many random rows,
        which give or narrow the estimate.
        """
        view = copy.copy(self)
        view._by = checked_name(by) if by else self._by  # noqa: SLF001
        if target in self.targets:
            view = view.for_target(target)
        elif target is not None:
            view._show(view._change(store_changes.configure, {"target": [target]}, False))  # noqa: SLF001
        own, options = view.target, {"goal": goal, "budget": budget, "find": find, "margin": margin}
        aim = among(
            aim_to_review(aim or own.reviewing.aim, options | {"ask_twice": ask_twice}),
            own.task.tallied,
        )

        def train() -> None:
            if not own.job.status.running:
                trainer = own.trainer(jobs, scheduler, progress)
                trainer.carry_out(trainer.review_plan(), download=not own.models.members)

        results = open_results(self._folder, own.setup_id)
        step = take_step(
            results, own.reviewing, answers, aim, count, random, as_names(new_classes), train
        )
        if target is not None:  # only now, so that a refusal leaves the current target as it is
            together = self._shown if own.id in (each.id for each in self._shown) else []
            together = [own, *(other for other in together if other.id != own.id)]
            store_changes.make_current(self._folder, [each.id for each in together])
            self._show([each.setup_id for each in together])
        return step

    def class_shares(self) -> pd.DataFrame | None:
        """Each `class` with its `share` of all the target's rows, and the 95% `interval` of that.

        Random labels correct the current ensemble's probabilities. Without any, it is None.
        """
        shares = listed_shares(self.target.reviewing.shares)
        return None if shares is None else pd.DataFrame(shares)

    def guarantee(self, model: str | Model | None = None) -> Guarantee:
        """The best claim that stands; or, for a `model`, what its own audit proves."""
        if model is None:
            return self.target.reviewing.guarantee
        return finished.guarantee_of(self._results, self._models.find(model))

    def finished(self, model: str | Model | None = None) -> pd.DataFrame:
        """Every target row with its own columns, its final label and where that came from.

        By default it is the file that `guarantee()` is about, whatever was trained since.
        """
        return self._for_each(model, Target.finished)
