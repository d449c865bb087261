"""The one loop that trains members: for Python, the worker, the estimator and benchmarks."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from da_core.encoders.catalog import Part
from da_core.encoders.hub import Permit
from da_core.encoders.spaces import Spaces
from da_core.methods.base import Progress
from da_core.methods.catalog import method_info
from da_core.methods.member import Trained, train
from da_core.methods.request import Request
from da_core.support.notebook import Reporter
from da_core.task.task import Task

_log = logging.getLogger("da_core")


@dataclass(frozen=True)
class Step:
    """A part to embed, or a member to train. `cost` is in rough seconds."""

    name: str = ""
    cost: float = 0
    part: Part | None = None
    permit: Permit = Permit()
    key: str = ""
    request: Request | None = None


class Shelf(Protocol):
    """Where members are kept: in a study, or in memory."""

    @property
    def spaces(self) -> Spaces: ...

    def task_for(self, key: str) -> Task | None:
        """The task with the latest labels, or None if this member needs no training after all."""

    def keep(self, trained: Trained) -> None: ...

    def record_failure(self, key: str, request: Request, error: Exception) -> None: ...


def steps_for(requests: Mapping[str, Request], spaces: Spaces, permit: Permit) -> list[Step]:
    """First the embeddings that the requests lack, then a member for each request, by key."""
    parts = list(dict.fromkeys(part for request in requests.values() for part in request.space))
    embedding = [
        Step(f"Embedding with {part.title}", spaces.seconds_to_embed(part), part, permit)
        for part in spaces.missing(parts)
    ]
    return embedding + [
        Step(request.name, method_info(request.method).cost, key=key, request=request)
        for key, request in requests.items()
    ]


def take_step(step: Step, shelf: Shelf, progress: Callable[[Progress], None]) -> None:
    """A member's failure goes to the shelf. Only failures to embed, save or report are raised."""
    if step.part is not None:
        shelf.spaces.encoded(step.part, step.permit, lambda *now: progress(Progress(*now)))
    if step.request is None or (task := shelf.task_for(step.key)) is None:
        return
    is_reporting = False

    def report(now: Progress) -> None:
        nonlocal is_reporting
        is_reporting = True
        progress(now)
        is_reporting = False

    try:
        trained = train(task, step.key, step.request, shelf.spaces, report)
    except Exception as error:  # one member must not take the others with it
        if is_reporting:
            raise
        _log.debug("%s failed", step.name, exc_info=error)
        shelf.record_failure(step.key, step.request, error)
    else:
        shelf.keep(trained)


def take_steps(steps: Sequence[Step], shelf: Shelf, progress: Reporter) -> None:
    """Take them in turn, and tell `progress` the fraction of their cost that is done."""
    costs = [step.cost for step in steps]

    def report(position: int, now: Progress) -> None:
        done = (sum(costs[:position]) + now.fraction * costs[position]) / sum(costs)
        progress(done, f"{position + 1}/{len(steps)} {steps[position].name}: {now.message}")

    for position, step in enumerate(steps):
        report(position, Progress(0, "Starting"))
        take_step(step, shelf, partial(report, position))
        report(position, Progress(1, "Done"))
