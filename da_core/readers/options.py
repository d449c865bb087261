"""The options that settle what a file leaves ambiguous."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from da_core.errors import InputError
from da_core.text import listed

NO_COLUMN = "none"


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Columns are given by name or 1-based position; 'none' says that there is no such column."""

    label: str | int | None = None
    domain: str | int | None = None
    id: str | int | None = None
    ignore: Sequence[str | int] = ()
    keep: Sequence[str | int] = ()
    group: str | int | None = None
    text: Sequence[str | int] = ()
    image: str | int | None = None
    missing: Sequence[str] = ()
    no_label: Sequence[str] | None = None
    merge: Sequence[str] = ()
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name in ("ignore", "keep", "text", "missing", "no_label", "merge"):
            values = getattr(self, name)
            if values is not None:
                values = [values] if isinstance(values, str | int | float) else values
                object.__setattr__(self, name, tuple(str(value) for value in values))
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark (⟦decimal⟧) is '.' or ',', not '{self.decimal}'.")
        spelled_out = {"tab": "\t", "\\t": "\t", "space": " "}
        object.__setattr__(self, "delimiter", spelled_out.get(self.delimiter or "", self.delimiter))
        if self.delimiter is not None and len(self.delimiter.encode()) != 1:
            raise InputError(
                f"The delimiter (⟦delimiter⟧) is one character, 'tab' or 'space', "
                f"not '{self.delimiter}'."
            )


def known_options(kind: type[Any], options: dict[str, Any], hint: str = "") -> dict[str, Any]:
    names = [field.name for field in fields(kind)]
    if unknown := [name for name in options if name not in names]:
        raise InputError(
            f"There is no option {listed(unknown)}. Choose from {listed(names, 20)}.{hint}"
        )
    return options
