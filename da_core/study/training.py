"""Training members into a study, and finishing a recipe."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from da_core.ensemble.combine import Blend
from da_core.errors import NotApplicableError, ShiftLabError
from da_core.methods.base import Progress
from da_core.methods.catalog import method_info
from da_core.methods.member import Request, train_member
from da_core.study.results import Results

# Called with the fraction done and a message.
Reporter = Callable[[float, str], object]

_log = logging.getLogger("da_core")


def explain_failure(error: Exception) -> str:
    if isinstance(error, ShiftLabError):
        return str(error)
    if isinstance(error, MemoryError):
        return "It ran out of memory. Use fewer rows or features, or fewer jobs (--jobs)."
    return f"It failed unexpectedly ({type(error).__name__}: {error}). Try other parameters."


def train_one(results: Results, request: Request, progress: Callable[[Progress], None]) -> None:
    """Train and save a member, or record why not. Only failures to save or report are raised."""
    if request.key in results.members():
        return
    is_reporting = False

    def report(now: Progress) -> None:
        nonlocal is_reporting
        is_reporting = True
        progress(now)
        is_reporting = False

    try:
        member = train_member(results.task, results.truth, request, report)
    except Exception as error:  # one member must not take the others with it
        if is_reporting:
            raise
        _log.debug("%s failed", request.name, exc_info=error)
        with results.editing() as state:
            state.failures[request.key] = request.name, explain_failure(error)
    else:
        results.add(member)


def train_all(results: Results, requests: Sequence[Request], progress: Reporter | None) -> None:
    results.folder.remove_stale_partials()
    trained = results.members()
    missing = [request for request in requests if request.key not in trained]
    costs = [method_info(request.method).cost for request in missing]
    for position, request in enumerate(missing):

        def report(now: Progress, position: int = position, name: str = request.name) -> None:
            done = (sum(costs[:position]) + now.fraction * costs[position]) / sum(costs)
            if progress is not None:
                progress(done, f"{position + 1}/{len(missing)} {name}: {now.message}")

        report(Progress(0, "Starting"))
        train_one(results, request, report)
        report(Progress(1, "Done"))


def finish_recipe(results: Results, name: str, blend: Blend, replaces: Blend | None) -> Blend:
    """Save the recipe's ensemble under its name, and make it current in place of `replaces`.

    Unsaved ticks that the user made while it trained stay as they are.
    """
    trained = results.members()
    whole = replace(blend, members=[key for key in blend.members if key in trained])
    with results.editing() as state:
        if not whole.members:
            reasons = [state.failures[key][1] for key in blend.members if key in state.failures]
            raise NotApplicableError(" ".join(["No member could be trained.", *reasons[:1]]))
        if state.blend in (None, replaces, *state.saved.values()):
            state.blend = whole
        state.saved[name] = whole
    return whole
