"""What `run` decides: which recipe to train, and whether the ensemble that there is stays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from da_core.ensemble import thresholds
from da_core.study.target import Target
from da_core.study.trainer import Encoders
from da_core.support.errors import InputError
from da_core.training.recipes import DEFAULT_RECIPE, Wanted

_SAVED_AS = "command line"
ENSEMBLE_OPTIONS = (
    "rule",
    "suggest",
    "calibrate",
    "shares",
    "metric",
    "positive",
    "threshold",
    "cost",
    "recall",
)


def ensemble_changes(options: Mapping[str, Any]) -> dict[str, Any]:
    """As fields of a blend."""
    changes = {name: options[name] for name in ENSEMBLE_OPTIONS if name in options}
    if len(changes.keys() & {"threshold", "cost", "recall"}) > 1:
        raise InputError("Give one of ⟦threshold⟧, ⟦cost⟧ and ⟦recall⟧.")
    if "cost" in changes:
        changes["threshold"] = thresholds.for_cost(changes.pop("cost"))
    return changes


@dataclass(frozen=True)
class Run:
    """What the user asked `Study.run` to train."""

    recipe: str | None
    methods: Wanted
    encoder: Encoders
    changes: dict[str, Any]
    # Other models' predictions, each with its name or None.
    predictions: Sequence[tuple[str | None, Any]]
    saw_labels: bool | None
    # New data calls for the usual recipe, unless it only comes along with more labels.
    is_fresh: bool
    workers: dict[str, Any] = field(default_factory=dict)

    def recipe_for(self, target: Target) -> str | None:
        """None keeps the ensemble that the target has."""
        is_settled = target.ticks.are_chosen and not self.is_fresh and not self.encoder
        return self.recipe or (None if self.methods or is_settled else DEFAULT_RECIPE)

    def train(self, targets: Sequence[Target], notify: Callable[[str], None]) -> None:
        first, *others = targets
        if others and self.predictions:
            raise InputError("Another model's predictions are for one ⟦target⟧ at a time.")
        has_members = bool(self.predictions or first.models.members)
        if not has_members and first.planner(encoder=self.encoder).why_untrainable:
            return
        if self.recipe_for(first) or self.methods:
            costs = first.trainer().embedding_costs(self.encoder)
            if each := "; ".join(f"{name}: {cost}" for name, cost in costs.items()):
                notify(f"Embedding with {each}.")
        for target in targets:
            own = [
                target.models.add_predictions(data, name, self.saw_labels, replaces=True)
                for name, data in self.predictions
            ]
            trainer, recipe = target.trainer(**self.workers), self.recipe_for(target)
            stays_auto = recipe is None and not self.methods and target.ticks.are_autos
            if own and stays_auto:
                trainer.carry_out(trainer.review_plan())
            # auto has a member that learns from them.
            own = [] if stays_auto or recipe == DEFAULT_RECIPE else own
            trainer.ensemble(_SAVED_AS, recipe, self.methods, self.changes, own, self.encoder)
