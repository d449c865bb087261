"""The one interface that the pages, the command line and Python callers share."""

import shutil
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import pandas as pd

from da_core.data.dataset import Dataset
from da_core.data.demo import load_demo
from da_core.data.loading import load_data
from da_core.data.revision import REVISABLE, column_choices, revise
from da_core.data.setup import Setup
from da_core.data.task import Task
from da_core.encoders import hub
from da_core.encoders.catalog import Kind, Part, Space, parts_for, space_title
from da_core.encoders.hub import Permit
from da_core.ensemble.combine import Blend, Ensemble
from da_core.ensemble.shares import plain_shares
from da_core.errors import InputError, NotApplicableError
from da_core.evaluation.measures import ACCURACY, Measure
from da_core.findings import Finding
from da_core.methods.catalog import CATALOG
from da_core.methods.member import Member
from da_core.parallel import workers
from da_core.readers.options import known_options
from da_core.shift.overview import Shift
from da_core.storage import replacing, stamp_of
from da_core.study import (
    archive,
    explaining,
    exports,
    finished,
    labelling,
    migration,
    setups,
    training,
)
from da_core.study.findings import state_findings, study_findings
from da_core.study.folder import MAX_NAME, StudyFolder, checked_name
from da_core.study.guarantee import Guarantee
from da_core.study.jobs import Job
from da_core.study.jobs import JobStatus as JobStatus
from da_core.study.predicting import predict, voters_of
from da_core.study.recipes import (
    DEFAULT_RECIPE,
    RECIPES,
    Plan,
    Planner,
    Wanted,
)
from da_core.study.results import Results, open_results
from da_core.study.review import DEFAULT_GOAL, Review
from da_core.study.review_step import ReviewStep
from da_core.study.rows import Rows
from da_core.study.ticks import Ticks
from da_core.study.training import Reporter
from da_core.text import as_names, listed
from da_core.wording import worded

Model = Member | Ensemble
Encoders = str | Path | Sequence[str | Path] | None


class Study:
    """Data, members and ensembles in a folder, which is made if need be.

    Without a path the study is temporary. Each change is saved as it is made.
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
        self._setup_id: str | None = self._folder.manifest()["setup"]

    @classmethod
    def open(cls, path: str | Path) -> "Study":
        """Open a study that must exist."""
        StudyFolder(Path(path).expanduser()).manifest()
        return cls(path)

    @classmethod
    def import_from(cls, file: str | Path | IO[bytes], path: str | Path) -> "Study":
        """Unpack an exported study into the new folder `path`."""
        source = Path(file).expanduser() if isinstance(file, str | Path) else file
        archive.unpack(source, Path(path).expanduser().resolve())
        return cls(path)

    def export_to(self, file: str | Path | IO[bytes]) -> None:
        """Write the whole study, with every dataset and setup it has had, as one zip file."""
        is_path = isinstance(file, str | Path)
        with replacing(Path(str(file)).expanduser()) if is_path else nullcontext(file) as stream:
            archive.pack(self._folder, stream)  # type: ignore[arg-type]

    @property
    def name(self) -> str:
        return str(self._folder.manifest()["name"])

    def rename(self, name: str) -> None:
        self._folder.update(name=checked_name(name))

    @property
    def has_data(self) -> bool:
        return self._setup_id is not None

    @property
    def _results(self) -> Results:
        if self._setup_id is None:
            raise InputError(f"The study '{self.name}' has no data yet. Load some first.")
        return open_results(self._folder, self._setup_id)

    @property
    def dataset(self) -> Dataset:
        return self._results.dataset

    @property
    def setup(self) -> Setup:
        return self._results.setup

    @property
    def setup_id(self) -> str:
        return self._results.id

    @property
    def task(self) -> Task:
        return self._results.task

    @property
    def measure(self) -> Measure:
        """The one that the current ensemble is steered by."""
        return self.ticks.blend.measure(self.task)

    @property
    def has_truth(self) -> bool:
        return self._results.truth is not None

    @property
    def findings(self) -> list[Finding]:
        """What to know about the data, the labels and the current ensemble."""
        return study_findings(self._results, self.ticks.ensemble)

    def findings_for(self, model: str | Model | None) -> list[Finding]:
        """The same for another model, or with None for the data and labels alone."""
        return study_findings(self._results, None if model is None else self._model(model))

    def state_findings(self, model: Model | None) -> list[Finding]:
        """Only those about the labels, the files and the model's members, which come at once."""
        return state_findings(self._results, model)

    @property
    def distrusted_sources(self) -> list[str]:
        """Those whose labels conflict with the other domains'. The recipe auto leaves them out."""
        return self._results.checks().distrusted_sources

    def unfamiliar(self, model: str | Model | None = None) -> pd.Series:
        """By id, how unlike the labelled rows each unlabelled one is. Above 0.5, it is marked."""
        results, task = self._results, self._results.task_in()
        scores = results.checks().unfamiliarity.scores(task, self._model(model).probabilities)
        return pd.Series(scores, task.ids[task.unlabelled_rows], name="unfamiliar")

    def fix(self, finding: Finding) -> "Study":
        """Do what the finding proposes."""
        if (fix := finding.fix) is None or fix.option == "label":
            raise InputError("This finding has no automatic fix. Its message says what to do.")
        if fix.option not in REVISABLE:
            return self.configure(**{fix.option: fix.value})
        before = self.column_choices[fix.option]
        return self.revise(
            **{fix.option: [*before, *fix.value] if isinstance(before, list) else fix.value}
        )

    @property
    def revision(self) -> object:
        """Differs after any program has changed the study."""
        files = [self._folder.label_log, *self._results.path.rglob("[!.]*.*")]
        return self._folder.manifest(), {file: stamp_of(file) for file in files}

    @property
    def shift(self) -> Shift:
        return self._results.shift()

    @property
    def spaces(self) -> dict[str, Space]:
        """Those that can be mapped, by title, the best first."""
        return {space_title(space): space for space in self._results.known_spaces()}

    def shift_in(self, space: Space) -> Shift:
        return self._results.shift(space)

    @property
    def rows(self) -> Rows:
        return Rows(self._results)

    @property
    def labels(self) -> labelling.Labels:
        return labelling.Labels(self._results)

    @property
    def ticks(self) -> Ticks:
        return Ticks(self._results)

    @property
    def job(self) -> Job:
        return Job(self._results, self.allowed_encoders)

    def _use(self, dataset: Dataset, setup: Setup, labels: Any, is_stored: bool) -> "Study":
        if dataset.is_demo and setup.target is not None:
            dataset, is_stored = load_demo(str(setup.target)), False
        self._setup_id = setups.use(self._folder, dataset, setup, self._setup_id, is_stored)
        if labels is not None:
            self.labels.replace_all(labels)
        return self

    def load(self, data: Any, **setup: Any) -> "Study":
        """Use a dataset, or anything that `load_data` reads.

        `setup` takes target, sources, preprocessing, labels_per_class, seed and folds. Labels that
        were added to this target stay, unless `added_labels` gives others in their place.
        """
        labels = setup.pop("added_labels", None)
        chosen = Setup(**known_options(Setup, setup, " Reading options go to load_data."))
        dataset = data if isinstance(data, Dataset) else load_data(data)
        return self._use(dataset, chosen, labels, is_stored=False)

    def configure(self, **changes: Any) -> "Study":
        """Change the setup. Members stay with the setup they were trained under."""
        setup, labels = self.setup, changes.pop("added_labels", None)
        if changes.get("target", setup.target) != setup.target:
            setup = replace(setup, sources=None)
        setup = replace(setup, **known_options(Setup, changes))
        return self._use(self.dataset, setup, labels, is_stored=True)

    @property
    def column_choices(self) -> dict[str, Any]:
        """The options that `revise` takes, as they stand."""
        return column_choices(self.dataset)

    def revise(self, **options: Any) -> "Study":
        """Read the data's columns another way, without its files. The added labels carry over."""
        self._setup_id = setups.use(
            self._folder, revise(self.dataset, options), self.setup, self._setup_id, False
        )
        return self

    @property
    def other_setups(self) -> list[setups.SetupRecord]:
        """Those that have members."""
        return [r for r in setups.all_setups(self._folder) if r.members and r.id != self._setup_id]

    def return_to(self, setup_id: str) -> "Study":
        if setup_id not in (known := [record.id for record in setups.all_setups(self._folder)]):
            raise InputError(f"There is no setup '{setup_id}'. Choose from {listed(known, 20)}.")
        self._folder.update(setup=open_results(self._folder, setup_id).id)
        self._setup_id = setup_id
        return self

    def planner(self, sources: Sequence[str] | None = None, encoder: Encoders = None) -> Planner:
        """With no encoder named, the best for the data are used."""
        parts = parts_for(self.dataset, as_names(encoder or ()), self.allowed_encoders)
        return Planner(
            self.task,
            parts,
            sources,
            self._results.key_of,
            self.ticks.blend,
            lambda: self.distrusted_sources,
        )

    def _carry_out(
        self,
        plan: Plan,
        jobs: int | None,
        scheduler: str | None,
        progress: Reporter | None,
        download: bool = True,
    ) -> None:
        with workers(jobs, scheduler):
            training.train_all(
                self._results, plan, Permit(download, self.allowed_encoders), progress
            )
        if plan.blend is not None:
            training.finish(self._results, plan.name, plan.blend, self._results.state().blend)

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
        """Train the recipe's missing members, and make its ensemble the current one.

        `metric` is the measure that it decides by; by default, that of the current ensemble.
        """
        planner = self.planner(sources, encoder)
        current = replace(planner.current, metric=metric or planner.current.metric)
        plan = replace(planner, current=current).recipe(recipe)
        self._carry_out(plan, jobs, scheduler, progress)
        return self._combine(self._results.state().saved[plan.name], plan.name)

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
        """Train one method of the catalog, unless it is there with these parameters.

        It learns from all columns, unless `space` names some kinds of them with their encoders.
        """
        planner = self.planner(encoder=encoder)
        if space is not None:
            planner = replace(planner, parts=[Part(*part) for part in space])
        plan = planner.methods([(method, params)])
        self._carry_out(plan, jobs, scheduler, progress)
        key = next(iter(plan.requests))
        if failure := self._results.state().failures.get(key):
            raise NotApplicableError(": ".join(failure))
        return self.member(key)

    def train_ensemble(
        self,
        name: str,
        recipe: str | None,
        methods: Wanted,
        changes: dict[str, Any],
        *,
        encoder: Encoders = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Reporter | None = None,
    ) -> Ensemble:
        """Vote among a recipe's members and more methods; with neither, among those ticked.

        `changes` are arguments of `combine`. If any were made or methods added, the result is
        saved under `name`. Members that are out of date are retrained first.
        """
        requests = self.planner(encoder=encoder).methods(methods).requests if methods else {}
        Blend(**changes).check(self.task)
        if self.reviewing.guarantee.frozen is None:  # or the audit would be void
            self.retrain(jobs=jobs, scheduler=scheduler, progress=progress)
        blend = Blend() if methods else self._results.blend()
        if recipe is not None:
            blend = self.train(
                recipe, encoder=encoder, jobs=jobs, scheduler=scheduler, progress=progress
            ).blend
        if methods or changes:
            keys = list(dict.fromkeys([*blend.members, *requests]))
            plan = Plan(requests, replace(blend, **changes, members=keys), name)
            self._carry_out(plan, jobs, scheduler, progress)
        return self.ensemble

    @property
    def needs_retraining(self) -> bool:
        return training.needs_retraining(self._results)

    def retrain(
        self,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Reporter | None = None,
    ) -> "Study":
        """Bring every member up to date with the labels, and train those that ensembles lack."""
        self._carry_out(self.job.retraining(), jobs, scheduler, progress, download=False)
        return self

    @property
    def members(self) -> list[Member]:
        return list(self._results.members().values())

    @property
    def failures(self) -> dict[str, str]:
        """Why each member that could not be trained was not."""
        return {name: worded(why) for name, why in self._results.state().failures.values()}

    def dismiss_failures(self) -> None:
        with self._results.editing() as state:
            state.failures.clear()

    @property
    def damaged(self) -> list[str]:
        """A message for each file that cannot be read."""
        return self._results.damaged()

    def member(self, name: str | Member) -> Member:
        """Find a member by its name, or by its method if that is unambiguous."""
        members = self.members
        if isinstance(name, Member):
            found = [m for m in members if m.is_version_of(name)]
        else:
            found = [member for member in members if name in (member.name, member.key)]
            of_method = [member for member in members if member.method == name]
            found = found or [m for m in of_method if not m.params or len(of_method) == 1]
        if not found:
            raise InputError(
                f"There is no member '{getattr(name, 'name', name)}' under this setup. "
                f"Its members are {listed((m.name for m in members), 30) or 'not trained yet'}."
            )
        return found[0]

    def rename_member(self, member: str | Member, name: str) -> None:
        key, name = self.member(member).key, checked_name(name)
        if name in (*self._results.state().saved, *(m.name for m in self.members if m.key != key)):
            raise InputError(
                f"Another member or an ensemble is named '{name}'. Choose a different name."
            )
        with self._results.editing() as state:
            state.names[key] = name

    def ensembles_with(self, member: str | Member) -> list[str]:
        """The names of the saved ensembles that would lack this member."""
        key = self.member(member).key
        return [name for name, blend in self._results.state().saved.items() if key in blend.members]

    def delete_member(self, member: str | Member) -> list[str]:
        """Returns the names of the saved ensembles that now lack it."""
        affected = self.ensembles_with(member)
        self._results.remove(self.member(member))
        return affected

    def _combine(self, blend: Blend, name: str) -> Ensemble:
        ensemble = self._results.combine(blend, name)
        if ensemble is None:
            raise InputError("The ensemble has no member. Train or tick at least one.")
        return ensemble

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
    ) -> Ensemble:
        """Vote among members (all by default), or among the few that `suggest` picks from them."""
        wanted = [members] if isinstance(members, str | Member) else members
        chosen = self.members if wanted is None else map(self.member, wanted)
        keys = list(dict.fromkeys(member.key for member in chosen))
        shares = plain_shares(shares, self.task.classes)
        blend = Blend(
            members=keys,
            rule=rule,
            suggest=suggest,
            shares=shares,
            calibrate=calibrate,
            metric=metric,
            positive=None if positive is None else str(positive),
            threshold=threshold,
        )
        blend.check(self.task)
        return self._combine(blend, "Ensemble")

    @property
    def ensemble(self) -> Ensemble:
        """The ensemble last trained, ticked or saved; before any of those, a suggestion."""
        return self._combine(self._results.blend(), "Ensemble")

    @property
    def ensembles(self) -> dict[str, Ensemble]:
        """The saved ensembles, by name."""
        results = self._results
        found = {name: results.combine(b, name) for name, b in results.state().saved.items()}
        return {name: ensemble for name, ensemble in found.items() if ensemble is not None}

    def save_ensemble(self, ensemble: Ensemble, name: str) -> None:
        """Keep it under `name`, and make it the current ensemble."""
        for member in ensemble.members:
            self.member(member)
        name = checked_name(name)
        if name in (*RECIPES, *CATALOG, *(member.name for member in self.members)):
            raise InputError(f"'{name}' names a recipe, a method or a member. Choose another name.")
        with self._results.editing() as state:
            state.blend = state.saved[name] = ensemble.blend

    def delete_ensemble(self, name: str) -> None:
        with self._results.editing() as state:
            if state.saved.pop(name, None) is None:
                raise InputError(f"There is no saved ensemble '{name}'.")

    def lowest_divergence(self) -> Ensemble:
        """The saved ensemble whose predictions are spread most evenly over the classes."""
        return min(self.ensembles.values() or [self.ensemble], key=lambda e: e.divergence)

    def _model(self, model: str | Model | None) -> Model:
        if isinstance(model, str):
            return self.ensembles.get(model) or self.member(model)
        if model is None:
            return self.ensemble
        # One from before the last labels is brought up to them. One of another setup stays.
        voters = voters_of(model)
        if not all(any(own.is_version_of(voter) for own in self.members) for voter in voters):
            return model
        return (
            self.member(model)
            if isinstance(model, Member)
            else self._combine(model.blend, model.name)
        )

    def predictions(
        self, model: str | Model | None = None, *, probabilities: bool = True
    ) -> pd.DataFrame:
        """A row for each unlabelled target row, in input order; the current ensemble by default."""
        chosen = self._model(model)
        task = chosen.task
        ids = task.ids[task.unlabelled_rows]
        table = exports.prediction_table(
            ids, task.classes, chosen.probabilities, probabilities, chosen.class_weights
        )
        table.attrs["notes"] = [str(finding) for finding in chosen.findings]
        return table

    def all_predictions(self) -> pd.DataFrame:
        """A column of predicted classes for each member and saved ensemble."""
        return exports.wide_table(self.task, [*self.members, *self.ensembles.values()])

    def predict(
        self,
        data: Any,
        model: str | Model | None = None,
        *,
        probabilities: bool = True,
        download: bool = False,
        **options: Any,
    ) -> pd.DataFrame:
        """Apply a trained model to new rows. Notes and drift warnings are in `attrs["notes"]`.

        An encoder that is not on this machine is fetched only with `download`.
        """
        chosen = self._model(model)
        for member in voters_of(chosen):
            self.member(member)  # under another setup, the columns may mean something else
        permit = Permit(download, self.allowed_encoders)
        return predict(self._results, data, chosen, probabilities, permit, options)

    def downloads_to_predict(self, model: str | Model | None = None) -> dict[str, str]:
        """The size of each model that `predict` would have to download, by name."""
        members = voters_of(self._model(model))
        revisions = {name: own for m in members for name, own in m.trained.revisions.items()}
        return hub.downloads(revisions, self.allowed_encoders)

    @property
    def reviewing(self) -> Review:
        return Review(self._results, lambda: self.job.status.running)

    def guarantee(self, model: str | Model | None = None) -> Guarantee:
        """What can be claimed about the finished file of a model, by default the current one."""
        chosen = self._model(model)
        return Guarantee(self._results, chosen if isinstance(chosen, Ensemble) else None)

    def review_plan(self) -> Plan:
        """Bring the current ensemble up to date. auto is planned anew, as labels allow more."""
        ensemble, saved = self.ticks.ensemble, self._results.state().saved.get(DEFAULT_RECIPE)
        if ensemble is not None and self.ticks.are_chosen and ensemble.blend != saved:
            requests = self.job.retraining().requests
            return Plan({key: requests[key] for key in ensemble.blend.members if key in requests})
        used = [part.encoder for m in (ensemble.members if ensemble else ()) for part in m.space]
        plan = self.planner(encoder=list(filter(None, used))).recipe(DEFAULT_RECIPE)
        voters = plan.blend.members if plan.blend else ()
        return replace(plan, requests={key: plan.requests[key] for key in voters})

    def review(
        self,
        answers: Any = None,
        *,
        goal: float | None = None,
        budget: int | None = None,
        count: int | None = None,
        new_classes: Sequence[str] = (),
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Reporter | None = None,
    ) -> ReviewStep:
        """Take in answers, train if that comes next, and return up to `count` rows to label.

        `goal` is the share of rows that must be right, and `budget` the most answers to give.
        Both are remembered. Call it again with the filled-in sheet until the status is 'met'.
        """
        review, before = self.reviewing, self.reviewing.state
        if (goal, budget) != (None, None):
            review.aim(
                before.goal if goal is None else goal, before.budget if budget is None else budget
            )
        elif (before.goal, before.budget) == (None, None):
            review.aim(DEFAULT_GOAL)
        if answers is not None:
            review.answer(answers, as_names(new_classes))
        found = review.guarantee.findings
        if (questions := review.questions()).status == "training" and not self.job.status.running:
            self._carry_out(
                self.review_plan(), jobs, scheduler, progress, download=not self.members
            )
            questions = review.questions()
        if questions.status == "training":
            raise InputError(
                "The dashboard is training this study. Wait for it, or cancel it there."
            )
        return ReviewStep.of(review, questions, self.sheet(questions.ids[:count]), found)

    def sheet(self, ids: Sequence[str]) -> pd.DataFrame:
        """These rows' ids and content, with an empty label to fill in."""
        return finished.sheet(self._results, list(ids))

    def finished(self, model: str | Model | None = None) -> pd.DataFrame:
        """Every target row with its own columns, its final label and where that came from."""
        chosen = self._model(model)
        return finished.finished_table(self._results, chosen, self.unfamiliar(chosen).to_numpy())

    def reliance(self, model: str | Model | None = None) -> pd.DataFrame:
        """How much the model relies on each column, and how far that column has shifted."""
        return explaining.reliance(self._results, self._model(model))

    def similar_rows(self, id: object, count: int = 5) -> pd.DataFrame:
        """The labelled rows that are most like a target row, with their own columns."""
        if not self.rows.with_own_id([str(id)]):
            raise InputError(f"No single row of '{self.task.target}' has the id '{id}'.")
        return self.rows.table(self.rows.nearest_labelled(self.rows.of_ids([str(id)])[0], count))

    def rows_to_label(self, count: int = 10, model: str | Model | None = None) -> pd.DataFrame:
        """The unlabelled rows whose labels would teach the most, best first."""
        return labelling.rows_to_label(self._results, self._model(model), count)

    @property
    def added_labels(self) -> dict[str, str]:
        return dict(self._results.added_labels)

    def add_labels(self, labels: Any, *, new_classes: Sequence[str] = ()) -> "Study":
        """Label rows by id, from a mapping, a table or a file. A row's last label wins.

        A label may name a new class. One that is spelt nearly like a known class is refused,
        unless it is in `new_classes`. The members are out of date until `retrain`.
        """
        self.labels.add(labels, as_names(new_classes))
        return self

    def remove_labels(self, ids: Any) -> "Study":
        """Clear the labels that were added to these rows."""
        self.labels.remove(as_names(ids))
        return self
