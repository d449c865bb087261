"""One target of a study, with the parts that work on it. The pages are built on this."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from da_core.checks.drafts import DraftScore, draft_scores
from da_core.dataset.dataset import Dataset
from da_core.dataset.revision import column_choices
from da_core.encoders.catalog import Space, space_title
from da_core.evaluation.measures import Measure
from da_core.evaluation.scorecard import estimate_caveat
from da_core.explain.explanation import Explanation
from da_core.explain.overview import Shift
from da_core.methods.member import Trained
from da_core.study import explaining
from da_core.study.findings import state_findings, study_findings
from da_core.study.jobs.job import Job
from da_core.study.models import Model, Models
from da_core.study.reviewing import finished, sheets
from da_core.study.reviewing.labels import Labels
from da_core.study.reviewing.reviewing import Reviewing
from da_core.study.rows import Rows
from da_core.study.store.folder import StudyFolder
from da_core.study.store.results import Results, open_results
from da_core.study.summary import Stage, Standing, Summary
from da_core.study.ticks import Ticks
from da_core.study.trainer import Encoders, Trainer
from da_core.support.findings import Finding, note
from da_core.support.notebook import Reporter
from da_core.support.storage import stamp_of
from da_core.support.wording import worded
from da_core.task.setup import Setup
from da_core.task.task import Task
from da_core.training.recipes import Planner
from da_core.writers.tables import prediction_table, wide_table, with_blank_rows, with_keys


@dataclass(frozen=True)
class Target:
    """A domain to label, under one setup: its rows, members, ensemble, aim and audits.

    It is a handle, so each property shows the study as it is at that moment.
    """

    _folder: StudyFolder = field(repr=False)
    setup_id: str
    # The user's own estimators as they were fitted, by key. No study stores those.
    _estimators: dict[str, Trained] = field(repr=False, compare=False)
    # The person who answers, if several take part.
    by: str = ""
    # If set, the only pretrained encoders that may be used.
    allowed_encoders: Sequence[str] | None = None

    @property
    def _results(self) -> Results:
        return open_results(self._folder, self.setup_id)

    @property
    def id(self) -> str:
        """It stays the same under any later name, data or setup."""
        return self._results.target_id

    @property
    def path(self) -> Path:
        """The folder of this setup."""
        return self._results.path

    @property
    def name(self) -> str:
        return self._results.target.name

    @property
    def setup(self) -> Setup:
        return self._results.setup

    @property
    def dataset(self) -> Dataset:
        return self._results.dataset

    @property
    def task(self) -> Task:
        return self._results.task

    @property
    def has_truth(self) -> bool:
        return self._results.truth is not None

    @property
    def added_labels(self) -> dict[str, str]:
        """The labels in use that were given after loading, by id."""
        return dict(self._results.added_labels)

    @property
    def column_choices(self) -> dict[str, Any]:
        """The options that `Study.revise` takes, as they stand."""
        return column_choices(self.dataset)

    @property
    def revision(self) -> object:
        """Differs after any program has changed the study."""
        files = [self._folder.log_file, *self._results.path.rglob("[!.]*.*")]
        return self._folder.manifest(), self.setup_id, {file: stamp_of(file) for file in files}

    # The parts that do the work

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

    # The shift

    @property
    def spaces(self) -> dict[str, Space]:
        """Those that `shift` can map, by title, the best first."""
        return {space_title(space): space for space in self._results.spaces_to_show()}

    def shift(self, space: Space | None = None) -> Shift:
        """How the domains differ in `space`, by default the best."""
        return self._results.shift(space)

    def explanation(self, model: str | Model | None = None) -> Explanation:
        """Its groups, with the accuracy of `model`, by default the current ensemble if any."""
        chosen = self.ticks.ensemble if model is None else self.models.find(model)
        return explaining.explanation(self._results, chosen)

    def unfamiliar(self, model: str | Model | None = None) -> np.ndarray:
        """For each unlabelled row, how unlike the labelled rows it is."""
        return self._results.unfamiliar(self.models.find(model))

    @property
    def distrusted_sources(self) -> list[str]:
        """Those whose labels conflict with the other domains'. The recipe auto leaves them out."""
        return self._results.checks().distrusted_sources

    # How it stands

    @property
    def measure(self) -> Measure:
        """The one that the current ensemble and the members decide by."""
        return self.ticks.blend.measure(self.task)

    @property
    def failures(self) -> dict[str, str]:
        """Why each member that could not be trained was not, by name."""
        return {name: worded(why) for name, why in self._results.failures().values()}

    def findings(self, model: Model | None) -> list[Finding]:
        """What to know about the data, the labels and `model`."""
        return study_findings(self._results, model)

    def state_findings(self, model: Model | None) -> list[Finding]:
        """Only those about the labels, the files and the members of `model`, which come at once."""
        return state_findings(self._results, model)

    @property
    def stage(self) -> Stage:
        """What comes next."""
        reviewing, ensemble = self.reviewing, self.ticks.ensemble
        is_reviewed = reviewing.aim.is_set
        if reviewing.proved and (reviewing.aim.options()["goal"] is None or reviewing.is_met):
            return "done"
        # A review retrains as it goes, which is no step back.
        if self.job.status.running and not (is_reviewed and ensemble is not None):
            return "training"
        if ensemble is None:
            return "first labels" if is_reviewed or self.planner().why_untrainable else "train"
        if not len(ensemble.predicted):
            return "done"
        return "retrain" if ensemble.out_of_date and not is_reviewed else "review"

    @property
    def drafts(self) -> list[DraftScore]:
        """How good each draft is."""
        return draft_scores(self.task)

    def standing(self) -> Standing:
        return Standing.of(self._results)

    def summary(self, also: Sequence[Finding] = ()) -> Summary:
        """`also` are findings of the step that has just been taken."""
        results, ensemble, members = self._results, self.ticks.ensemble, self.models.members

        def find() -> list[Finding]:
            texts = [text for member in members for text in member.notes]
            texts += filter(None, [estimate_caveat(results.task) if members else None])
            notes = (note("training", text) for text in texts)
            return list(dict.fromkeys([*also, *study_findings(results, ensemble), *notes]))

        return Summary(
            **vars(Standing.of(results)),
            sources=results.task.sources,
            stage=self.stage,
            ensemble=ensemble,
            members=members,
            failures=self.failures,
            drafts=self.drafts,
            _find=find,
        )

    # Its files

    def _with_keys(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of the rows to predict, with a blank line for each empty row, and the keys."""
        task, target = self.task, self._results.target
        places = task.positions[task.unlabelled_rows]
        table = with_blank_rows(table, places, every := np.union1d(places, task.empty).astype(int))
        keys = {name: cells[every] for name, cells in target.cells.keys.items()}
        return with_keys(table.assign(id=target.ids[every]), keys)

    def predictions(
        self, model: str | Model | None = None, probabilities: bool = True
    ) -> pd.DataFrame:
        results, chosen = self._results, self.models.find(model)
        task = chosen.task
        ids, scores = task.ids[task.unlabelled_rows], chosen.probabilities
        shape = results.dataset.schema.codes
        table = prediction_table(ids, task.classes, scores, chosen.predicted, probabilities, shape)
        if task is results.task:
            table = self._with_keys(table)
        findings = [
            *finished.model_findings(results, chosen),
            *finished.unaudited_findings(results, chosen),
        ]
        table.attrs["notes"] = list(map(str, findings))
        return table

    def least_confident(
        self, count: int, model: str | Model | None = None, probabilities: bool = False
    ) -> pd.DataFrame:
        """So many of the `predictions`, by row of the task: those nearest to another class."""
        chosen = self.models.find(model)
        scores = chosen.probabilities * (
            1 if chosen.class_weights is None else chosen.class_weights
        )
        order = np.argsort(scores.max(axis=1) / scores.sum(axis=1), kind="stable")[:count]
        table = self.predictions(model, probabilities).dropna(subset="confidence")
        return table.iloc[order].set_axis(len(self.task.labels) + order)

    def all_predictions(self) -> pd.DataFrame:
        models = [*self.models.members, *self.models.saved.values()]
        return self._with_keys(wide_table(self.task, models))

    def finished(self, model: str | Model | None = None) -> pd.DataFrame:
        return finished.finished_table(
            self._results, None if model is None else self.models.find(model)
        )

    def rows_to_label(self, count: int, model: str | Model | None = None) -> pd.DataFrame:
        return sheets.rows_to_label(self._results, self.models.find(model), count)
