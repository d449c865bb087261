"""Training with no study folder, for benchmarks and the scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from da_core.checks.overview import Checks
from da_core.dataset.dataset import Dataset
from da_core.encoders.catalog import Part, spaces_for
from da_core.encoders.hub import Permit
from da_core.encoders.spaces import Spaces
from da_core.ensemble.combine import Blend
from da_core.explain.overview import Shift
from da_core.methods.member import Member, Trained, with_distinct_names
from da_core.methods.request import Request
from da_core.support.errors import NotApplicableError
from da_core.support.notebook import Reporter
from da_core.task.setup import Setup, draw_split, split_dataset
from da_core.task.task import Task
from da_core.training.loop import steps_for, take_steps
from da_core.training.recipes import Planner


class MemoryShelf:
    """One setup of a dataset, whose `parts` are already in `spaces`, and its members.

    Without `keeps_models` only their scores stay, as the fitted models of a recipe add up.
    """

    def __init__(
        self,
        dataset: Dataset,
        setup: Setup,
        spaces: Spaces,
        parts: Sequence[Part],
        keeps_models: bool = True,
    ) -> None:
        split = draw_split(dataset, setup)
        self.task, self.truth = split_dataset(dataset, setup, split)
        self.spaces, self._parts, self._keeps_models = spaces, parts, keeps_models
        shift = Shift(spaces.task_in(self.task, spaces_for(parts)[0]), dataset)
        self.checks = Checks(dataset, setup, split, shift)
        self.failures: list[str] = []
        self._members: list[Member] = []

    def planner(self, metric: str) -> Planner:
        """For ensembles that decide by the measure `metric`."""
        return Planner(
            self.task,
            self._parts,
            current=Blend(metric=metric),
            distrusted=lambda: self.checks.distrusted_sources,
        )

    def train(
        self, requests: Mapping[str, Request], progress: Reporter = lambda *_: None
    ) -> dict[str, Member]:
        """Returns the members by key. `failures` says why any other does not apply."""
        take_steps(steps_for(requests, self.spaces, Permit()), self, progress)
        return with_distinct_names(self._members, {})

    def task_for(self, key: str) -> Task:
        return self.task

    def keep(self, trained: Trained) -> None:
        kept = trained if self._keeps_models else replace(trained, load_model=None)
        self._members.append(Member.of(kept, self.task, self.truth))

    def record_failure(self, key: str, request: Request, error: Exception) -> None:
        if not isinstance(error, NotApplicableError):
            raise error  # there is no study to show it in
        self.failures.append(f"{request.name}: {error}")
