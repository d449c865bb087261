"""Working through a plan: training its members into a study, and finishing its ensemble."""

import logging
from collections.abc import Callable
from functools import partial

from da_core.encoders import hub
from da_core.encoders.catalog import Part
from da_core.encoders.hub import Permit
from da_core.ensemble.combine import Blend
from da_core.methods.base import Progress
from da_core.methods.catalog import OWN, method_info
from da_core.methods.member import train
from da_core.methods.request import Request
from da_core.study.store.results import Results, open_results
from da_core.support.errors import NotApplicableError, ShiftLabError
from da_core.support.notebook import Reporter
from da_core.support.wording import worded
from da_core.training.recipes import Plan

_log = logging.getLogger("da_core")


def explain_failure(error: Exception) -> str:
    if isinstance(error, ShiftLabError):
        return error.text
    if isinstance(error, MemoryError):
        return "It ran out of memory. Use fewer rows or features."
    return f"It failed unexpectedly ({type(error).__name__}: {error}). Try other parameters."


def plan_retraining(results: Results) -> Plan:
    """Every member, and what the ensembles lack unless the user deleted it."""
    state, members = results.state(), results.members()
    blends = [*state.saved.values(), results.blend()]
    lacking = [key for blend in blends for key in blend.members if key in state.requests]
    requests = {key: m.request for key, m in members.items() if m.trained.load_model}
    absent = [key for key in lacking if key not in members and key not in state.deleted]
    requests |= {key: state.requests[key] for key in absent}
    return Plan({k: r for k, r in requests.items() if r.family != OWN})


def work_left(results: Results, plan: Plan) -> dict[str, Request]:
    """The plan's members that are missing or out of date."""
    fresh = {key for key, member in results.members().items() if not member.out_of_date}
    return {key: request for key, request in plan.requests.items() if key not in fresh}


def needs_retraining(results: Results) -> bool:
    """A member that failed counts only beside others, as when the labels have changed since."""
    left = work_left(results, plan_retraining(results))
    return bool(left.keys() - (results.state().failures.keys() - results.members().keys()))


def parts_to_embed(results: Results, plan: Plan) -> list[Part]:
    parts = [part for request in work_left(results, plan).values() for part in request.space]
    return results.spaces.missing(list(dict.fromkeys(parts)))


def embed(
    results: Results, part: Part, permit: Permit, progress: Callable[[Progress], None]
) -> None:
    results.spaces.encoded(part, permit, lambda fraction, text: progress(Progress(fraction, text)))


def begin(results: Results, plan: Plan, permit: Permit) -> dict[str, Request]:
    """Record what is asked for, and return the work that is left."""
    for part in parts_to_embed(results, plan):
        hub.check(part.encoder, permit)
    if left := work_left(results, plan):
        with results.editing() as state:
            state.requests |= left
            state.deleted = [key for key in state.deleted if key not in left]
    return left


def train_one(
    results: Results, key: str, request: Request, progress: Callable[[Progress], None]
) -> None:
    """Train and save a member, or record why not. Only failures to save or report are raised."""
    results = open_results(results.folder, results.id)  # with the labels given a moment ago
    if not work_left(results, Plan({key: request})) or key in results.state().deleted:
        return
    is_reporting = False

    def report(now: Progress) -> None:
        nonlocal is_reporting
        is_reporting = True
        progress(now)
        is_reporting = False

    try:
        trained = train(results.task, key, request, results.spaces, report)
    except Exception as error:  # one member must not take the others with it
        if is_reporting:
            raise
        _log.debug("%s failed", request.name, exc_info=error)
        with results.editing() as state:
            state.failures[key] = state.names.get(key, request.name), explain_failure(error)
    else:
        results.add(trained)


def train_all(results: Results, plan: Plan, permit: Permit, progress: Reporter) -> None:
    results.folder.remove_stale_partials()
    left = begin(results, plan, permit)
    steps = [
        (part.title, results.spaces.seconds_to_embed(part), partial(embed, results, part, permit))
        for part in parts_to_embed(results, plan)
    ]
    steps += [
        (r.name, method_info(r.method).cost, partial(train_one, results, key, r))
        for key, r in left.items()
    ]
    costs = [cost for _, cost, _ in steps]
    for position, (name, _, step) in enumerate(steps):

        def report(now: Progress, position: int = position, name: str = name) -> None:
            done = (sum(costs[:position]) + now.fraction * costs[position]) / sum(costs)
            progress(done, f"{position + 1}/{len(steps)} {name}: {now.message}")

        report(Progress(0, "Starting"))
        step(report)
        report(Progress(1, "Done"))


def finish(results: Results, name: str, blend: Blend, replaces: Blend | None) -> None:
    """Save a plan's ensemble under its name, and make it current in place of `replaces`.

    Unsaved ticks that the user made while it trained stay as they are.
    """
    with results.editing() as state:
        if not results.members().keys() & set(blend.members):
            failed = [state.failures[key] for key in blend.members if key in state.failures]
            reason = worded(": ".join(failed[0])) if failed else ""
            raise NotApplicableError(f"No member could be trained. {reason}".strip())
        if state.blend in (None, replaces, *state.saved.values()):
            state.blend = blend
        state.saved[name] = blend
