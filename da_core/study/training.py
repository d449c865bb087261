"""Training members into a study, and finishing a recipe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from da_core.ensemble.combine import Blend
from da_core.errors import NotApplicableError, ShiftLabError
from da_core.methods.base import Progress
from da_core.methods.catalog import method_info
from da_core.methods.member import Request, train_member
from da_core.study.results import Results


@dataclass(frozen=True)
class Step:
    """Progress through a list of members."""

    position: int
    total: int
    name: str
    fraction: float
    message: str


def explain_failure(error: Exception) -> str:
    if isinstance(error, ShiftLabError):
        return str(error)
    if isinstance(error, MemoryError):
        return "It ran out of memory. Use fewer rows or features, or fewer jobs (--jobs)."
    return f"It failed unexpectedly ({type(error).__name__}: {error}). Try other parameters."


def train_one(
    results: Results, request: Request, progress: Callable[[Progress], None] | None = None
) -> None:
    """Train and save a member, or record why not. Only a failure to save is raised."""
    if request.key in results.members():
        return
    try:
        member = train_member(results.task, results.truth, request, progress)
    except Exception as error:  # one member must not take the others with it
        with results.editing() as state:
            state.failures[request.key] = request.name, explain_failure(error)
    else:
        results.add(member)


def train_all(
    results: Results, requests: Sequence[Request], progress: Callable[[Step], None] | None = None
) -> None:
    results.folder.remove_stale_partials()
    trained = results.members()
    missing = [request for request in requests if request.key not in trained]
    costs = [method_info(request.method).cost for request in missing]
    for position, request in enumerate(missing):

        def report(now: Progress, position: int = position, name: str = request.name) -> None:
            done = (sum(costs[:position]) + now.fraction * costs[position]) / sum(costs)
            if progress is not None:
                progress(Step(position + 1, len(missing), name, done, now.message))

        report(Progress(0, "Starting"))
        train_one(results, request, report)
        report(Progress(1, "Done"))


def finish_recipe(results: Results, name: str, blend: Blend) -> None:
    """Make the recipe's ensemble the current one, and save it under the recipe's name."""
    trained = results.members()
    with results.editing() as state:
        if not any(key in trained for key in blend.members):
            reasons = [state.failures[key][1] for key in blend.members if key in state.failures]
            raise NotApplicableError(" ".join(["No member could be trained.", *reasons[:1]]))
        state.blend = state.saved[name] = blend
