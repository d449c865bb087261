"""A request to train a method, and the member that results."""

import itertools
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from da_core.data.preprocessing import describe_steps
from da_core.data.setup import Truth
from da_core.data.task import Task
from da_core.evaluation.scorecard import Scorecard
from da_core.methods.base import Method, Plain, Progress, source_positions
from da_core.methods.catalog import make_method, method_info
from da_core.storage import content_key


def _shown(value: Any) -> str:
    if isinstance(value, list):
        nested = bool(value) and isinstance(value[0], list)
        return ("/" if nested else "+").join(map(_shown, value)) or "none"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _detail(name: str, value: Any) -> str:
    if name == "preprocessing":
        steps = value.split(",")
        return describe_steps([s for s in steps if s not in ("auto", "sqrt", "unit")] or steps)
    return _shown(value) if name == "sources" else f"{name.replace('_', ' ')} {_shown(value)}"


@dataclass(frozen=True)
class Request:
    """A method with the parameters that differ from its defaults. Equal work has one key."""

    method: str
    params: Mapping[str, Any]

    @classmethod
    def of(cls, task: Task, method: str, params: Mapping[str, Any]) -> "Request":
        info = method_info(method)
        checked, defaults = info.checked(params), info.checked({})
        for names in checked.get("combinations") or ():
            source_positions(task, names)
        if len(source_positions(task, checked.get("sources"))) == len(task.sources):
            checked.pop("sources", None)
        if checked["preprocessing"] == task.preprocessing:
            del checked["preprocessing"]
        return cls(method, {k: value for k, value in checked.items() if value != defaults[k]})

    @property
    def key(self) -> str:
        return content_key([self.method, self.params])

    @property
    def name(self) -> str:
        details = [_detail(name, value) for name, value in self.params.items()]
        return " · ".join([method_info(self.method).title, *details])


@dataclass(frozen=True, eq=False, repr=False)
class Member(Scorecard):
    """A trained method: its settings, its probabilities and, on demand, its fitted model."""

    request: Request
    # Every parameter as it was, so that a later change of a default cannot alter this member.
    settings: dict[str, Any]
    notes: list[str]
    seconds: float
    finished: float
    _load_state: Callable[[], Plain]

    @cached_property
    def key(self) -> str:
        return self.request.key

    @property
    def method(self) -> str:
        return self.request.method

    @property
    def params(self) -> dict[str, Any]:
        """The parameters that differ from the method's defaults."""
        return dict(self.request.params)

    @property
    def family(self) -> str:
        return method_info(self.method).family

    @property
    def estimator(self) -> Method:
        return make_method(self.method, **self.settings).restore(self._load_state())

    @cached_property
    def history(self) -> Plain:
        """What the method recorded: search tables, curves, row weights."""
        return self.estimator.history_

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        return self.estimator.predict_proba(features)

    def summary(self) -> dict[str, Any]:
        about = {"method": self.method, "params": self.params, "family": self.family}
        return super().summary() | about | {"notes": self.notes, "seconds": self.seconds}


def with_distinct_names(members: Iterable[Member], names: Mapping[str, str]) -> dict[str, Member]:
    """By key, under the names given for some keys. A name that is taken gets a number."""
    named, taken = {}, set()
    for member in members:
        name = wanted = names.get(member.key, member.name)
        for number in itertools.count(2):
            if name not in taken:
                break
            name = f"{wanted} ({number})"
        taken.add(name)
        named[member.key] = member if name == member.name else replace(member, name=name)
    return named


def train_member(
    task: Task,
    truth: Truth | None,
    request: Request,
    progress: Callable[[Progress], None] | None = None,
) -> Member:
    """The method sees the task alone; the truth only joins the finished scorecard."""
    start = time.perf_counter()
    method = make_method(request.method, **request.params).fit(task, progress)
    return Member(
        name=request.name,
        probabilities=method.predict_proba(task.unlabelled),
        out_of_fold=np.asarray(method.out_of_fold_, float),
        _task=task,
        _truth=truth,
        request=request,
        settings=method_info(request.method).checked(request.params),
        notes=method.notes_,
        seconds=time.perf_counter() - start,
        finished=time.time(),
        _load_state=method.fitted_state,
    )
