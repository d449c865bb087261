"""One setup's members and ensembles: finding, naming, combining and deleting them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from da_core.encoders import hub
from da_core.ensemble.combine import Blend, Ensemble
from da_core.ensemble.shares import plain_shares
from da_core.methods.catalog import CATALOG
from da_core.methods.member import Member, Trained
from da_core.predict.exporting import without_rows
from da_core.predict.predictor import Predictor, voters_of
from da_core.study import own_models
from da_core.study.reviewing.finished import model_findings
from da_core.study.store.results import Results
from da_core.support.errors import InputError
from da_core.support.text import checked_name, listed
from da_core.training.recipes import RECIPES

Model = Member | Ensemble


@dataclass(frozen=True)
class Models:
    """`estimators` are the user's own as they were fitted, by key. No study stores those."""

    results: Results
    estimators: Mapping[str, Trained]

    def _with_model(self, member: Member) -> Member:
        live = self.estimators.get(member.key)
        if live is None or live.finished != member.finished:
            return member
        return replace(member, trained=replace(member.trained, load_model=live.load_model))

    @property
    def members(self) -> list[Member]:
        return list(map(self._with_model, self.results.members().values()))

    def member(self, name: str | Member) -> Member:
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

    def rename(self, member: str | Member, name: str) -> None:
        key, name = self.member(member).key, checked_name(name)
        with self.results.editing() as state:
            if name in (*state.saved, *(m.name for m in self.members if m.key != key)):
                raise InputError(
                    f"Another member or an ensemble is named '{name}'. Choose a different name."
                )
            state.names[key] = name

    def ensembles_with(self, member: str | Member) -> list[str]:
        key = self.member(member).key
        return [name for name, blend in self.results.state().saved.items() if key in blend.members]

    def delete(self, member: str | Member) -> list[str]:
        affected = self.ensembles_with(member)
        self.results.remove(self.member(member))
        return affected

    def ensemble(self, blend: Blend | None = None, name: str = "Ensemble") -> Ensemble:
        """That of `blend`, by default the current one."""
        if (ensemble := self.results.combine(blend or self.results.blend(), name)) is None:
            raise InputError("The ensemble has no member. Train or tick at least one.")
        if not self.estimators:
            return ensemble
        return replace(ensemble, members=list(map(self._with_model, ensemble.members)))

    def combine(self, members: Any, shares: Any, positive: object, **choices: Any) -> Ensemble:
        is_several = isinstance(members, Iterable) and not isinstance(members, str)
        wanted: Any = members if is_several or members is None else [members]
        chosen = self.members if wanted is None else map(self.member, wanted)
        blend = Blend(
            members=list(dict.fromkeys(member.key for member in chosen)),
            shares=plain_shares(shares, self.results.task.classes),
            positive=None if positive is None else str(positive),
            **choices,
        )
        blend.check(self.results.task)
        return self.ensemble(blend)

    @property
    def saved(self) -> dict[str, Ensemble]:
        keys, blends = self.results.members().keys(), self.results.state().saved
        return {
            n: self.ensemble(blend, n) for n, blend in blends.items() if keys & {*blend.members}
        }

    def save(self, ensemble: Ensemble, name: str) -> None:
        if not isinstance(ensemble, Ensemble):
            raise InputError(f"Save what train or combine returned, not {type(ensemble).__name__}.")
        for member in ensemble.members:
            self.member(member)
        name = checked_name(name)
        if name in (*RECIPES, *CATALOG, *(member.name for member in self.members)):
            raise InputError(f"'{name}' names a recipe, a method or a member. Choose another name.")
        with self.results.editing() as state:
            state.blend = state.saved[name] = ensemble.blend

    def forget(self, name: str) -> None:
        with self.results.editing() as state:
            if state.saved.pop(name, None) is None:
                raise InputError(f"There is no saved ensemble '{name}'.")

    def add_predictions(
        self, data: Any, name: str | None, saw_labels: bool | None, replaces: bool
    ) -> Member:
        key = own_models.add_predictions(self.results, data, name, saw_labels, replaces)
        return replace(self, results=self.results.latest()).member(key)

    def dismiss_failures(self) -> None:
        with self.results.editing() as state:
            state.failures.clear()

    def find(self, model: str | Model | None) -> Model:
        if isinstance(model, str):
            return self.saved.get(model) or self.member(model)
        if model is None:
            return self.ensemble()
        if not isinstance(model, Member | Ensemble):
            raise InputError(
                f"A model is a name, a Member or an Ensemble, not {type(model).__name__}."
            )
        # One from before the last labels is brought up to them. One of another setup stays.
        voters, members = voters_of(model), self.members
        if not all(any(own.is_version_of(voter) for own in members) for voter in voters):
            return model
        if isinstance(model, Member):
            return self.member(model)
        return self.ensemble(model.blend, model.name)

    def counterpart(self, model: Any) -> Any:
        """Of a model of another target: the same methods and the same vote, as trained for this."""
        if (
            not isinstance(model, Member | Ensemble)
            or model.task.target == self.results.task.target
        ):
            return model
        if isinstance(model, Member):
            return self.member(
                next((m for m in self.members if m.name == model.name), model.method)
            )
        if model.name in self.results.state().saved:
            return self.saved[model.name]
        keys = [self.counterpart(member).key for member in model.members]
        return self.ensemble(replace(model.blend, members=keys, suggest=False), model.name)

    def predictor(self, model: str | Model | None) -> Predictor:
        chosen = self.find(model)
        for member in voters_of(chosen):
            self.member(member)  # under another setup, the columns may mean something else
        findings = model_findings(self.results, chosen)
        return replace(Predictor.of(chosen, self.results.spaces), findings=findings)

    def export(self, model: str | Model | None, exact: bool = False) -> Predictor:
        """What a model file is written from. Only an `exact` one may hold training rows."""
        (predictor := self.predictor(model)).check_has_no_code()
        results = self.results
        return predictor if exact else without_rows(predictor, results.task, results.spaces)

    def downloads(self, model: str | Model | None, allowed: Sequence[str] | None) -> dict[str, str]:
        """The size of each pretrained encoder that predicting would have to fetch, by name."""
        members = voters_of(self.find(model))
        revisions = {name: own for m in members for name, own in m.trained.revisions.items()}
        return hub.downloads(revisions, allowed)
