"""Working through a plan: training its members into a study, and finishing its ensemble."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from da_core.encoders import hub
from da_core.encoders.catalog import NGRAMS, Part
from da_core.encoders.hub import Permit
from da_core.encoders.spaces import Spaces
from da_core.ensemble.combine import Blend
from da_core.methods.catalog import OWN
from da_core.methods.member import Trained
from da_core.methods.request import Request
from da_core.study.store import datasets, setups
from da_core.study.store.folder import beside
from da_core.study.store.members import drop_models
from da_core.study.store.results import Results
from da_core.study.store.state import State
from da_core.support.errors import NotApplicableError, ShiftLabError, StudyError
from da_core.support.notebook import Reporter, notebook_progress
from da_core.support.parallel import workers
from da_core.support.wording import worded
from da_core.task.task import Task
from da_core.training.loop import Step, steps_for, take_steps
from da_core.training.recipes import RECIPES, Plan

BY_HAND = "Ticked by hand"


def explain_failure(error: Exception) -> str:
    """Any exception, as a message for the user."""
    if isinstance(error, ShiftLabError):
        return error.text
    if isinstance(error, MemoryError):
        return "It ran out of memory. Use fewer rows or features."
    return f"It failed unexpectedly ({type(error).__name__}: {error}). Try other parameters."


def _up_to_date(results: Results) -> set[str]:
    return {key for key, member in results.members().items() if not member.out_of_date}


@dataclass(frozen=True)
class StudyShelf:
    """The training loop's way into one setup of a study."""

    results: Results

    @property
    def spaces(self) -> Spaces:
        return self.results.spaces

    def task_for(self, key: str) -> Task | None:
        results = self.results.latest()  # with the labels given a moment ago
        return None if key in {*_up_to_date(results), *results.state().deleted} else results.task

    def keep(self, trained: Trained) -> None:
        self.spaces.store()
        self.results.latest().add(trained)

    def record_failure(self, key: str, request: Request, error: Exception) -> None:
        with self.results.editing() as state:
            state.failures[key] = state.names.get(key, request.name), explain_failure(error)


def plan_retraining(results: Results) -> Plan:
    """Every member, what the ensembles lack unless it was deleted, and what waited for labels."""
    state, members = results.state(), results.members()
    blends = [*state.saved.values(), results.blend()]
    lacking = [key for blend in blends for key in blend.members if key in state.requests]
    requests = {key: member.request for key, member in members.items()}
    lacking += [
        key for key in state.failures.keys() - results.failures().keys() if key in state.requests
    ]
    absent = [key for key in lacking if key not in members and key not in state.deleted]
    requests |= {key: state.requests[key] for key in absent}
    is_usable = results.spaces.has_columns_for
    return Plan({k: r for k, r in requests.items() if r.family != OWN and is_usable(r.space)})


def steps_left(results: Results, plan: Plan, permit: Permit) -> list[Step]:
    """For the plan's members that are missing or out of date, under the user's names for them."""
    fresh, names = _up_to_date(results), results.state().names
    left = {key: request for key, request in plan.requests.items() if key not in fresh}
    steps = steps_for(left, results.spaces, permit)
    return [replace(step, name=names.get(step.key, step.name)) for step in steps]


def needs_retraining(results: Results) -> bool:
    """A member that failed counts only beside others, as when the labels have changed since."""
    left = plan_retraining(results).requests.keys() - _up_to_date(results)
    return bool(left - (results.state().failures.keys() - results.members().keys()))


def begin(results: Results, plan: Plan, permit: Permit) -> list[Step]:
    """Record what is asked for, and return the steps that are left."""
    steps = steps_left(results, plan, permit)
    for part in filter(None, (step.part for step in steps)):
        hub.check(part.encoder, permit)
    if left := {step.key: step.request for step in steps if step.request}:
        with results.editing() as state:
            state.requests |= left
            state.deleted = [key for key in state.deleted if key not in left]
    return steps


def carry_out(
    results: Results,
    plan: Plan,
    permit: Permit,
    jobs: int | None,
    scheduler: str | None,
    progress: Reporter | None,
) -> None:
    """Train in this process, on `jobs` cores or the cluster at `scheduler`, and finish."""
    results.folder.remove_stale_partials()
    with workers(jobs, scheduler), notebook_progress(progress) as report:
        take_steps(begin(results, plan, permit), StudyShelf(results), report)
    if plan.blend is not None:
        finish(results, plan.name, plan.blend, results.state().blend)
    drop_earlier_models(results)


def _is_saved(blend: Blend, saved: Iterable[Blend]) -> bool:
    """But for the measure and the threshold, which carry over to the next ensemble."""
    carried = {
        "metric": blend.metric,
        "positive": blend.positive,
        "threshold": blend.threshold,
        "recall": blend.recall,
    }
    return any(replace(own, **carried) == blend for own in saved)  # type: ignore[arg-type]


def is_the_users(state: State) -> bool:
    """Whether the current ensemble was ticked or saved by the user, and is no recipe's."""
    recipes = [own for name, own in state.saved.items() if name.partition(" on ")[0] in RECIPES]
    return (
        state.blend is not None
        and bool(state.blend.members)
        and not _is_saved(state.blend, recipes)
    )


def drop_earlier_models(results: Results) -> None:
    """Once a later batch is trained, those before it keep only their predictions.

    Their models would make a study grow with the square of its batches. They are fitted again if
    they are asked for.
    """
    folder, own = results.folder, datasets.read_record(results.folder, results.dataset_id)
    for models in (
        folder.path.glob("setups/*/models") if own.about["added"] and results.members() else ()
    ):
        with suppress(StudyError, OSError):
            earlier = datasets.read_record(
                folder, setups.read_setup(folder, models.parent.name).dataset
            )
            if earlier.id != own.id and earlier.leads_to(own):
                drop_models(models.parent)
                if earlier.vocabulary is None:
                    beside(folder.dataset_file(earlier.id), Part("text", NGRAMS)).unlink(
                        missing_ok=True
                    )


def finish(results: Results, name: str, blend: Blend, replaces: Blend | None) -> None:
    """Save a plan's ensemble under its name, and make it current in place of `replaces`.

    Ticks that were never saved are saved first. Those made while it trained stay current.
    """
    with results.editing() as state:
        if not results.members().keys() & set(blend.members):
            failed = [state.failures[key] for key in blend.members if key in state.failures]
            reason = worded(": ".join(failed[0])) if failed else ""
            raise NotApplicableError(f"No member could be trained. {reason}".strip())
        if state.blend in (None, replaces) or not is_the_users(state):
            if (
                state.blend
                and state.blend.members
                and not _is_saved(state.blend, [blend, *state.saved.values()])
            ):
                state.saved[BY_HAND] = state.blend
            state.blend = blend
        state.saved[name] = blend
