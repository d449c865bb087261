"""A method's parameters, declared once for the estimator, the form and the command line."""

import dataclasses
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from da_core.support.errors import InputError
from da_core.support.text import listed
from da_core.task.preprocessing import parse_steps

Kind = Literal[
    "int", "float", "choice", "choices", "numbers", "sources", "combinations", "steps", "name"
]


@dataclass(frozen=True)
class Parameter:
    kind: Kind
    default: Any
    label: str
    help: str
    low: float = 0
    high: float = 0
    options: Sequence[str] = ()
    name: str = ""

    @property
    def allowed(self) -> str:
        forms = {"sources": "a+b", "combinations": "a+b/c", "steps": "sqrt+unit", "name": "any"}
        return forms.get(self.kind) or ", ".join(self.options) or f"{self.low:g} to {self.high:g}"

    def _refuse(self, value: object, wanted: str) -> InputError:
        return InputError(f"The parameter '{self.name}' must be {wanted}, not {value!r}.")

    def _number(self, value: object) -> Any:
        whole = self.kind == "int"
        wanted = f"a {'whole number' if whole else 'number'} from {self.low:g} to {self.high:g}"
        try:
            number = float(value) if isinstance(value, str | numbers.Real) else float("nan")
        except ValueError:
            raise self._refuse(value, wanted) from None
        if not self.low <= number <= self.high or (whole and not number.is_integer()):
            raise self._refuse(value, wanted)
        return int(number) if whole else number

    def _option(self, value: object) -> str:
        if value not in self.options:
            raise self._refuse(value, f"one of {listed(self.options, 10)}")
        return str(value)

    def _items(self, value: Any, separator: str = "+") -> list[Any]:
        if isinstance(value, str):
            return [item.strip() for item in value.split(separator) if item.strip()]
        return [value] if isinstance(value, numbers.Real) else list(value)

    def check(self, value: Any) -> Any:
        """Return the value in its plain JSON form. Text such as '0.1+1' or 'a+b/c' is parsed."""
        if value is None and self.default is None:
            return None
        if self.kind in ("int", "float"):
            return self._number(value)
        if self.kind == "choice":
            return self._option(value)
        if self.kind == "name":
            return str(value)
        if self.kind == "steps":
            return ",".join(parse_steps(str(value).replace("+", ",")))
        if self.kind == "numbers":
            return sorted({self._number(item) for item in self._items(value)})
        if self.kind == "combinations":
            items = [sorted(map(str, self._items(group))) for group in self._items(value, "/")]
        else:
            convert = self._option if self.kind == "choices" else str
            items = sorted({convert(item) for item in self._items(value)})  # type: ignore[misc]
        if not items or not all(items):
            raise self._refuse(value, "a list with something in it")
        return items


def parameter(kind: Kind, default: Any, label: str, help: str, **limits: Any) -> Any:
    """A dataclass field that carries its own description."""
    described = Parameter(kind, default, label, help, **limits)
    return dataclasses.field(default=default, metadata={"parameter": described})


def target_share_parameter(default: float) -> Any:
    help = "The share of all weight that the labelled target rows hold, unless they are many."
    return parameter("float", default, "Weight of the target", help, high=0.95)


def parameters_of(estimator: type[Any]) -> list[Parameter]:
    return [replace(f.metadata["parameter"], name=f.name) for f in dataclasses.fields(estimator)]
