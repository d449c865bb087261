"""A method with all of its settings: what there is to train."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from da_core.encoders.catalog import COLUMNS, Part, Space, space_title
from da_core.methods.base import source_positions
from da_core.methods.catalog import ONE_DRAFT, make_method, method_info
from da_core.support.storage import content_key
from da_core.task.preprocessing import describe_steps
from da_core.task.task import Task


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
    """`settings` has every parameter, so that a later change of a default cannot alter it."""

    method: str
    settings: Mapping[str, Any]
    space: Space = COLUMNS

    @classmethod
    def of(
        cls, task: Task, method: str, params: Mapping[str, Any], space: Space = COLUMNS
    ) -> "Request":
        """In a normal form, so that equal work compares equal."""
        settings = method_info(method).checked(params)
        for names in settings.get("combinations") or ():
            source_positions(task, names)
        if settings.get("sources") and len(source_positions(task, settings["sources"])) == len(
            task.sources
        ):
            settings["sources"] = None
        if settings["preprocessing"] == task.preprocessing:
            settings["preprocessing"] = None
        if not make_method(method, **settings).uses_seed(task):
            settings["seed"] = 0
        return cls(method, settings, space)

    @classmethod
    def read(cls, stored: Mapping[str, Any]) -> "Request":
        """A parameter that came later takes its default, which must mean what was done before."""
        settings = method_info(stored["method"]).checked(stored["settings"])
        return cls(
            stored["method"], settings, tuple(Part(*part) for part in stored.get("space", COLUMNS))
        )

    @property
    def params(self) -> dict[str, Any]:
        """The settings that differ from today's defaults."""
        defaults = method_info(self.method).checked({})
        return {name: value for name, value in self.settings.items() if value != defaults[name]}

    @property
    def family(self) -> str:
        return method_info(self.method).family

    @property
    def name(self) -> str:
        """The effort is not part of it. It shows only where it tells two members apart."""
        if self.method == ONE_DRAFT:
            return f"Draft · {self.settings['draft']}"
        details = [_detail(name, value) for name, value in self.params.items() if name != "effort"]
        space = [] if self.space == COLUMNS else [space_title(self.space)]
        return " · ".join([method_info(self.method).title, *space, *details])

    def new_key(self) -> str:
        """An id for a member that has none yet. Two writers who ask at once get the same."""
        return content_key([self.method, self.settings, self.space])
