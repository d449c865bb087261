"""The one interface that the pages, the command line and Python callers share."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import pandas as pd

from da_core.encoders import hub
from da_core.encoders.hub import Permit
from da_core.ensemble.combine import Blend, Ensemble
from da_core.methods.member import Member
from da_core.predict.predictor import Predictor, voters_of
from da_core.study import explaining, finished, labelling
from da_core.study.findings import state_findings, study_findings
from da_core.study.guarantee import Guarantee
from da_core.study.jobs.queue import JobStatus as JobStatus
from da_core.study.review import DEFAULT_GOAL, Review
from da_core.study.review_step import ReviewStep
from da_core.study.with_models import Encoders, StudyModels
from da_core.study.with_models import Model as Model
from da_core.support.errors import InputError
from da_core.support.findings import Finding
from da_core.support.notebook import Reporter, summary_html
from da_core.support.text import as_names, counted
from da_core.training.recipes import DEFAULT_RECIPE, Plan, Wanted
from da_core.writers import tables as exports


class Study(StudyModels):
    """Data, members and ensembles in a folder, which is made if need be.

    Without a path the study is temporary. Each change is saved as it is made.
    """

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    def _repr_html_(self) -> str:
        if not self.has_data:
            return summary_html(self.name, {"Data": "None yet. Call load."}, [])
        task, ensemble = self.task, self.ticks.ensemble
        facts = {
            "Data": self.dataset.describe(),
            "Target": f"{task.target}, with {counted(len(task.labelled_target_rows), 'label')}",
            "Sources": ", ".join(task.sources),
            "Members": str(len(self.members) or "None yet. Call train."),
        }
        facts |= {} if ensemble is None else ensemble.readouts()
        return summary_html(self.name, facts, [str(f) for f in self.findings if f.is_warning])

    @property
    def findings(self) -> list[Finding]:
        """What to know about the data, the labels and the current ensemble."""
        return study_findings(self._results, self.ticks.ensemble)

    def findings_for(self, model: str | Model | None) -> list[Finding]:
        """The same for another model, or with None for the data and labels alone."""
        return study_findings(self._results, None if model is None else self.model(model))

    def state_findings(self, model: Model | None) -> list[Finding]:
        """Only those about the labels, the files and the model's members, which come at once."""
        return state_findings(self._results, model)

    def unfamiliar(self, model: str | Model | None = None) -> pd.Series:
        """By id, how unlike the labelled rows each unlabelled one is. Above 0.5, it is marked."""
        results, task = self._results, self._results.task_in()
        scores = results.checks().unfamiliarity.scores(task, self.model(model).probabilities)
        return pd.Series(scores, task.ids[task.unlabelled_rows], name="unfamiliar")

    def train_ensemble(
        self,
        name: str,
        recipe: str | None,
        methods: Wanted,
        changes: dict[str, Any],
        *,
        own: Sequence[Member] = (),
        encoder: Encoders = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Reporter | None = None,
    ) -> Ensemble:
        """Vote among a recipe's members or those ticked, more methods, and `own` members.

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
        if methods or changes or own:
            keys = list(dict.fromkeys([*blend.members, *requests, *(member.key for member in own)]))
            plan = Plan(requests, replace(blend, **changes, members=keys), name)
            self._carry_out(plan, jobs, scheduler, progress)
        return self.ensemble

    def predictions(
        self, model: str | Model | None = None, *, probabilities: bool = True
    ) -> pd.DataFrame:
        """A row for each unlabelled target row, in input order; the current ensemble by default."""
        chosen = self.model(model)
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
        permit = Permit(download, self.allowed_encoders)
        return self._watching(model).table(data, probabilities, permit, options)

    def predict_to(
        self,
        data: Any,
        out: str | Path | IO[bytes],
        model: str | Model | None = None,
        *,
        probabilities: bool = True,
        download: bool = False,
        **options: Any,
    ) -> list[Finding]:
        """The same, written to a file a part at a time, for data that may not fit in memory."""
        permit = Permit(download, self.allowed_encoders)
        return self._watching(model).write(data, out, probabilities, permit, options)

    def predictor(self, model: str | Model | None = None) -> Predictor:
        """The model on its own, with no need of the study."""
        chosen = self.model(model)
        for member in voters_of(chosen):
            self.member(member)  # under another setup, the columns may mean something else
        return Predictor.of(chosen, self._results.spaces)

    def _watching(self, model: str | Model | None) -> Predictor:
        """With the target's rows, to watch for drift."""
        predictor = self.predictor(model)
        return replace(predictor, task=self._results.task_in(predictor.voters[0][0].space))

    def export_model(self, file: str | Path | IO[bytes], model: str | Model | None = None) -> str:
        """Write just what predicting needs, and return what of the training data that holds."""
        predictor = self.predictor(model)
        predictor.save(file)
        return predictor.contents

    def downloads_to_predict(self, model: str | Model | None = None) -> dict[str, str]:
        """The size of each model that `predict` would have to download, by name."""
        members = voters_of(self.model(model))
        revisions = {name: own for m in members for name, own in m.trained.revisions.items()}
        return hub.downloads(revisions, self.allowed_encoders)

    @property
    def reviewing(self) -> Review:
        return Review(self._results, lambda: self.job.status.running)

    def guarantee(self, model: str | Model | None = None) -> Guarantee:
        """What can be claimed about the finished file of a model, by default the current one."""
        chosen = self.model(model)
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
        chosen = self.model(model)
        return finished.finished_table(self._results, chosen, self.unfamiliar(chosen).to_numpy())

    def reliance(self, model: str | Model | None = None) -> pd.DataFrame:
        """How much the model relies on each column, and how far that column has shifted."""
        return explaining.reliance(self._results, self.model(model))

    def similar_rows(self, id: object, count: int = 5) -> pd.DataFrame:
        """The labelled rows that are most like a target row, with their own columns."""
        if not self.rows.with_own_id([str(id)]):
            raise InputError(f"No single row of '{self.task.target}' has the id '{id}'.")
        return self.rows.table(self.rows.nearest_labelled(self.rows.of_ids([str(id)])[0], count))

    def rows_to_label(self, count: int = 10, model: str | Model | None = None) -> pd.DataFrame:
        """The unlabelled rows whose labels would teach the most, best first."""
        return labelling.rows_to_label(self._results, self.model(model), count)
