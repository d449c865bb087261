"""From what the user asks for to a plan, and training it in this process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from da_core.encoders.catalog import Kind, Part, parts_for
from da_core.encoders.hub import Permit
from da_core.ensemble.combine import Blend, Ensemble
from da_core.methods.catalog import DRAFTS, OWN_ESTIMATOR
from da_core.methods.member import Member, Trained
from da_core.methods.own import check_estimator
from da_core.methods.request import Request
from da_core.study import own_models
from da_core.study.adding import last_trained
from da_core.study.jobs import training
from da_core.study.models import Models
from da_core.study.reviewing.finished import guarantee_of
from da_core.study.store.datasets import read_record
from da_core.study.store.results import Results
from da_core.support.errors import NotApplicableError
from da_core.support.notebook import Reporter, notebook_progress
from da_core.support.text import as_names
from da_core.training.recipes import DEFAULT_RECIPE, Plan, Planner, Wanted

Encoders = str | Path | Sequence[str | Path] | None


@dataclass(frozen=True)
class Trainer:
    """It uses only the `allowed` encoders, if any are named. The rest is as in `Study.train`."""

    results: Results
    estimators: dict[str, Trained]
    allowed: Sequence[str] | None
    jobs: int | None = None
    scheduler: str | None = None
    progress: Reporter | None = None

    @property
    def _models(self) -> Models:
        return Models(self.results.latest(), self.estimators)

    def planner(self, sources: Sequence[str] | None = None, encoder: Encoders = None) -> Planner:
        """With no encoder named, the best for the data are used."""
        results = self.results
        return Planner(
            results.task,
            parts_for(results.dataset, as_names(encoder or ()), self.allowed),
            sources,
            results.key_of,
            results.blend(),
            lambda: results.checks().distrusted_sources,
            [own.column for own in results.dataset.schema.drafts],
        )

    def embedding_costs(self, encoder: Encoders = None) -> dict[str, str]:
        """The download and the time of each model that `encoder` has yet to run, by name."""
        spaces, parts = self.results.spaces, self.planner(encoder=encoder).parts
        return {part.encoder: spaces.cost(part) for part in spaces.missing(parts)}

    def carry_out(self, plan: Plan, download: bool = True) -> None:
        """Train what `plan` lacks, and fetch an encoder for it only with `download`."""
        permit = Permit(download, self.allowed)
        training.carry_out(self.results, plan, permit, self.jobs, self.scheduler, self.progress)

    def recipe(
        self, name: str, sources: Sequence[str] | None, encoder: Encoders, metric: str | None
    ) -> Ensemble:
        planner = self.planner(sources, encoder)
        current = replace(planner.current, metric=metric or planner.current.metric)
        self.carry_out(plan := replace(planner, current=current).recipe(name))
        return self._models.ensemble(self.results.state().saved[plan.name], plan.name)

    def method(
        self,
        method: str,
        params: dict[str, Any],
        encoder: Encoders,
        space: Sequence[tuple[Kind, str]] | None,
    ) -> Member:
        planner = self.planner(encoder=encoder)
        if space is not None:
            planner = replace(planner, parts=[Part(*part) for part in space])
        self.carry_out(plan := planner.methods([(method, params)]))
        key = next(iter(plan.requests))
        if failure := self.results.state().failures.get(key):
            raise NotApplicableError(": ".join(failure))
        return self._models.member(key)

    def estimator(
        self,
        estimator: Any,
        name: str | None,
        params: dict[str, Any],
        sources: Sequence[str] | None,
        encoder: Encoders,
    ) -> Member:
        check_estimator(estimator)
        plan = self.planner(sources, encoder).methods([(OWN_ESTIMATOR, params)])
        request = next(iter(plan.requests.values()))
        return self._fit(
            estimator, *own_models.place_for(self.results, name, estimator, request), request
        )

    def _fit(self, estimator: Any, key: str, name: str, request: Request) -> Member:
        with notebook_progress(self.progress) as report:
            self.estimators[key] = own_models.add_estimator(
                self.results, estimator, key, name, request, Permit(True, self.allowed), report
            )
        return self._models.member(key)

    def retrain(self) -> None:
        self.carry_out(training.plan_retraining(self.results), download=False)
        for member in self._models.members:
            if member.out_of_date and member.has_model and member.method == OWN_ESTIMATOR:
                fitted = member.estimator.model_["estimator"]
                self._fit(fitted, member.key, member.name, member.request)

    def ensemble(
        self,
        name: str,
        recipe: str | None,
        methods: Wanted,
        changes: dict[str, Any],
        own: Sequence[Member] = (),
        encoder: Encoders = None,
    ) -> Ensemble:
        """Vote among a recipe's members or those ticked, more `methods`, and `own` members.

        `changes` are arguments of `combine`. If any were made or methods added, the result is
        saved under `name`. Members are retrained first, unless they are the audited ones.
        """
        results = self.results
        requests = self.planner(encoder=encoder).methods(methods).requests if methods else {}
        Blend(**changes).check(results.task)
        current = results.combine(results.blend())
        if current is None or guarantee_of(results, current).audit is None:
            self.retrain()
        blend = Blend() if methods else results.blend()
        if recipe is not None:
            blend = self.recipe(recipe, None, encoder, None).blend
        if methods or changes or own:
            keys = list(dict.fromkeys([*blend.members, *requests, *(member.key for member in own)]))
            self.carry_out(
                Plan(requests, replace(blend.changed(changes, results.task), members=keys), name)
            )
        return self._models.ensemble()

    def review_plan(self) -> Plan:
        """Bring the current ensemble up to date. auto is planned anew, as labels allow more."""
        results, state = self.results, self.results.state()
        ensemble = results.combine(results.blend())
        if ensemble is not None and state.blend not in (None, state.saved.get(DEFAULT_RECIPE)):
            requests = training.plan_retraining(results).requests
            return Plan({key: requests[key] for key in ensemble.blend.members if key in requests})
        data = read_record(results.folder, results.dataset_id)
        if ensemble is None and (last := last_trained(results.folder, data)) is not None:
            ensemble = last.combine(last.blend())  # a new target goes on as the last one did
        spaces = (member.space for member in (ensemble.members if ensemble else ()))
        used = [
            part.encoder
            for space in filter(results.spaces.has_columns_for, spaces)
            for part in space
        ]
        planner = self.planner(encoder=list(filter(None, used)))
        plan = replace(planner, current=ensemble.blend if ensemble else planner.current).recipe(
            DEFAULT_RECIPE
        )
        voters = plan.blend.members if plan.blend else ()
        kept = {k: own for k, own in plan.requests.items() if k in voters or own.family == DRAFTS}
        return replace(plan, requests=kept)
