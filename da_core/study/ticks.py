"""Editing the current ensemble, one click at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from da_core.ensemble.combine import Blend, Ensemble
from da_core.ensemble.effects import TickEffect, tick_effects
from da_core.ensemble.shares import for_classes
from da_core.ensemble.thresholds import for_cost
from da_core.study.store.results import Results
from da_core.training.recipes import DEFAULT_RECIPE, RECIPES


@dataclass(frozen=True)
class Ticks:
    _results: Results

    @property
    def blend(self) -> Blend:
        return self._results.blend()

    @property
    def are_chosen(self) -> bool:
        """False while the current ensemble is only a suggestion, or has nothing ticked."""
        blend = self._results.state().blend
        return blend is not None and bool(blend.members)

    @property
    def are_autos(self) -> bool:
        """Whether the current ensemble is the one that the default recipe made."""
        state = self._results.state()
        return state.blend == state.saved.get(DEFAULT_RECIPE)

    @property
    def ensemble(self) -> Ensemble | None:
        """None while nothing is ticked."""
        return self._results.combine(self.blend)

    @property
    def given_shares(self) -> Mapping[str, float] | None:
        """For each of today's classes, if the prior is the user's own."""
        shares = for_classes(self.blend.shares, self._results.task.classes)
        return shares if isinstance(shares, Mapping) else None

    def effects(self, ensemble: Ensemble) -> dict[str, TickEffect]:
        return tick_effects(ensemble, self._results.members(), self.by_hand.rule)

    @property
    def by_hand(self) -> Blend:
        """The blend that a tick starts from.

        A recipe's evidence rule gives most members no say, so the paper's majority vote takes its
        place. A threshold needs probabilities, which are summed instead.
        """
        blend, saved = self.blend, self._results.state().saved
        recipes = (own for name, own in saved.items() if name.partition(" on ")[0] in RECIPES)
        if blend.rule != "evidence" or all(own.members != blend.members for own in recipes):
            return blend
        has_cut = blend.threshold is not None or blend.recall is not None
        return replace(blend, rule="probability-sum" if has_cut else "majority")

    def choose(self, keys: Sequence[str], suggest: bool = False) -> None:
        """Tick these members; or with `suggest`, the best few of them."""
        with self._results.editing() as state:
            state.blend = replace(self.by_hand, members=keys, suggest=suggest)

    def change(self, **changes: Any) -> None:
        """Change some fields of the blend. A threshold and a wanted recall replace each other."""
        with self._results.editing() as state:
            state.blend = self.blend.changed(changes, self._results.task)

    def set_cost(self, cost: float) -> None:
        """Cut where a missed row of the class to find is worth `cost` false alarms."""
        self.change(threshold=for_cost(cost))

    def set(self, key: str, is_ticked: bool) -> None:
        """Change this one tick, so that those made in another tab stay."""
        with self._results.editing() as state:
            blend, ensemble = self.by_hand, self.ensemble
            keys = {*blend.members}
            if blend.suggest:
                keys = {member.key for member in ensemble.members} if ensemble else set()
            keys = keys | {key} if is_ticked else keys - {key}
            order = dict.fromkeys([*self._results.members(), *blend.members])
            state.blend = replace(blend, members=[k for k in order if k in keys], suggest=False)
