"""The part of `Study` that trains members and combines them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from da_core.encoders.catalog import Kind, Part, parts_for
from da_core.encoders.hub import Permit
from da_core.ensemble.combine import Blend, Ensemble
from da_core.ensemble.shares import plain_shares
from da_core.evaluation.measures import ACCURACY, Measure
from da_core.methods.catalog import CATALOG, OWN_ESTIMATOR
from da_core.methods.member import Member, Trained
from da_core.methods.own import check_estimator
from da_core.methods.request import Request
from da_core.predict.predictor import voters_of
from da_core.study import own_models
from da_core.study.jobs import training
from da_core.study.jobs.queue import Job
from da_core.study.store.folder import checked_name
from da_core.study.ticks import Ticks
from da_core.study.with_data import StudyData
from da_core.support.errors import InputError, NotApplicableError
from da_core.support.notebook import Reporter, notebook_progress
from da_core.support.parallel import workers
from da_core.support.text import as_names, listed
from da_core.support.wording import worded
from da_core.training.recipes import DEFAULT_RECIPE, RECIPES, Plan, Planner

Model = Member | Ensemble
Encoders = str | Path | Sequence[str | Path] | None


class StudyModels(StudyData):
    @cached_property
    def _estimators(self) -> dict[str, Trained]:
        """The user's own estimators as they were fitted, by key. They end with this object."""
        return {}

    def _with_model(self, member: Member) -> Member:
        live = self._estimators.get(member.key)
        if live is None or live.finished != member.finished:
            return member
        return replace(member, trained=replace(member.trained, load_model=live.load_model))

    def _with_models(self, ensemble: Ensemble) -> Ensemble:
        if not self._estimators:
            return ensemble
        return replace(ensemble, members=list(map(self._with_model, ensemble.members)))

    @property
    def measure(self) -> Measure:
        """The one that the current ensemble is steered by."""
        return self.ticks.blend.measure(self.task)

    @property
    def ticks(self) -> Ticks:
        return Ticks(self._results)

    @property
    def job(self) -> Job:
        return Job(self._results, self.allowed_encoders)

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
        with workers(jobs, scheduler), notebook_progress(progress) as report:
            training.train_all(self._results, plan, Permit(download, self.allowed_encoders), report)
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
        """Train copies of a scikit-learn classifier or a skada pipeline as a member.

        `params` are target_share, seed and preprocessing; without the last it gets the features
        as they are. The study stores its probabilities only, so it labels new files and retrains
        through this object alone. Adding it again, or another under its name, replaces it.
        """
        check_estimator(estimator)
        plan = self.planner(sources, encoder).methods([(OWN_ESTIMATOR, params)])
        request = next(iter(plan.requests.values()))
        key, name = own_models.place_for(self._results, name, estimator, request)
        return self._fit_estimator(estimator, key, name, request, progress)

    def _fit_estimator(
        self, estimator: Any, key: str, name: str, request: Request, progress: Reporter | None
    ) -> Member:
        permit = Permit(True, self.allowed_encoders)
        with notebook_progress(progress) as report:
            self._estimators[key] = own_models.add_estimator(
                self._results, estimator, key, name, request, permit, report
            )
        return self.member(key)

    def add_predictions(
        self, predictions: Any, name: str | None = None, *, saw_labels: bool | None = None
    ) -> Member:
        """Make a member of predictions from elsewhere: a file, a table or a mapping, by id.

        They are labels, or a column of probabilities for each class. `saw_labels` says whether
        that model was trained on, tuned on or shown the labelled target rows. If it was, neither
        it nor an ensemble that it votes in gets an estimate.
        """
        return self.member(own_models.add_predictions(self._results, predictions, name, saw_labels))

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
        self._carry_out(self.job.retraining(), jobs, scheduler, progress, download=False)
        for member in self.members:
            if member.out_of_date and member.has_model and member.method == OWN_ESTIMATOR:
                fitted = member.estimator.model_["estimator"]
                self._fit_estimator(fitted, member.key, member.name, member.request, progress)
        return self

    @property
    def members(self) -> list[Member]:
        return list(map(self._with_model, self._results.members().values()))

    @property
    def failures(self) -> dict[str, str]:
        """Why each member that could not be trained was not."""
        return {name: worded(why) for name, why in self._results.state().failures.values()}

    def dismiss_failures(self) -> None:
        with self._results.editing() as state:
            state.failures.clear()

    def member(self, name: str | Member) -> Member:
        """Find a member by its name, or by its method if that is unambiguous."""
        if not isinstance(name, str | Member):
            raise InputError(
                f"A member is given as its name or as a Member, not as {type(name).__name__}. To "
                "bring in your own model, use add_estimator or add_predictions."
            )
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
        return self._with_models(ensemble)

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
        is_several = isinstance(members, Iterable) and not isinstance(members, str)
        wanted: Any = members if is_several or members is None else [members]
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
        return {name: self._with_models(own) for name, own in found.items() if own is not None}

    def save_ensemble(self, ensemble: Ensemble, name: str) -> None:
        """Keep it under `name`, and make it the current ensemble."""
        if not isinstance(ensemble, Ensemble):
            raise InputError(f"Save what train or combine returned, not {type(ensemble).__name__}.")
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

    def model(self, model: str | Model | None) -> Model:
        if isinstance(model, str):
            return self.ensembles.get(model) or self.member(model)
        if model is None:
            return self.ensemble
        if not isinstance(model, Member | Ensemble):
            raise InputError(
                f"A model is a name, a Member or an Ensemble, not {type(model).__name__}."
            )
        # One from before the last labels is brought up to them. One of another setup stays.
        voters, members = voters_of(model), self.members
        if not all(any(own.is_version_of(voter) for own in members) for voter in voters):
            return model
        return (
            self.member(model)
            if isinstance(model, Member)
            else self._combine(model.blend, model.name)
        )
