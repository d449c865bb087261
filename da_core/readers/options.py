"""The options that settle what a file leaves ambiguous."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from da_core.readers.records import WHOLE_LINES
from da_core.readers.table import cell_text, name_key
from da_core.support.errors import InputError
from da_core.support.text import listed

NO_COLUMN = "none"


def _label_rules(given: Any) -> dict[str, str] | None:
    """From a mapping, or from 'OLD=NEW,OLD=NEW' as one text or several."""
    if not given:
        return None
    if not isinstance(given, Mapping):
        texts = given.split(",") if isinstance(given, str) else given
        if unclear := [text for text in texts if not str(text).rpartition("=")[0].strip()]:
            raise InputError(f"{listed(unclear)} is not OLD=NEW (given as ⟦map_labels⟧).")
        given = dict(text.rsplit("=", 1) for text in texts)
    return {cell_text(old): cell_text(new) for old, new in given.items()}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Columns are given by name or 1-based position; 'none' says that there is no such column."""

    label: str | int | None = None
    domain: str | int | None = None
    id: str | int | None = None
    ignore: Sequence[str | int] = ()
    keep: Sequence[str | int] = ()
    categorical: Sequence[str | int] = ()
    date_order: str | None = None
    map_labels: Any = None
    group: str | int | None = None
    text: Sequence[str | int] = ()
    image: str | int | None = None
    missing: Sequence[str] = ()
    no_label: Sequence[str] | None = None
    merge: Sequence[str] = ()
    leave_out: Sequence[str] = ()
    shared_columns: bool = False
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    classes: Any = None
    split_by: str | None = None
    random_labels: bool = False
    draft: Sequence[str] = ()
    codes: str | None = None

    @property
    def columns_to_use(self) -> set[str]:
        """The keys of those that the user asked for, by keeping them or by naming their kind."""
        return {name_key(str(name)) for name in (*self.keep, *self.text, *self.categorical)}

    def __post_init__(self) -> None:
        for name in (
            "ignore",
            "keep",
            "categorical",
            "text",
            "missing",
            "no_label",
            "merge",
            "leave_out",
            "draft",
        ):
            values = getattr(self, name)
            if values is not None:
                values = [values] if isinstance(values, str | int | float) else values
                object.__setattr__(self, name, tuple(str(value) for value in values))
        if isinstance(self.label, list | tuple):
            object.__setattr__(self, "label", ",".join(map(str, self.label)))
        if self.codes not in (None, NO_COLUMN) and len(self.codes or "") != 1:
            raise InputError(
                f"⟦codes⟧ is the one sign between codes, or 'none', not '{self.codes}'."
            )
        object.__setattr__(self, "map_labels", _label_rules(self.map_labels))
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise InputError(
                f"The order of dates (⟦date_order⟧) is dmy, mdy or ymd, not '{self.date_order}'."
            )
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark (⟦decimal⟧) is '.' or ',', not '{self.decimal}'.")
        spelled_out = {"tab": "\t", "\\t": "\t", "space": " ", "none": WHOLE_LINES}
        object.__setattr__(self, "delimiter", spelled_out.get(self.delimiter or "", self.delimiter))
        if self.delimiter is not None and len(self.delimiter.encode()) != 1:
            raise InputError(
                f"The delimiter (⟦delimiter⟧) is one character, 'tab', 'space' or 'none', "
                f"not '{self.delimiter}'."
            )


def known_options(kind: type[Any], options: dict[str, Any], hint: str = "") -> dict[str, Any]:
    names = [field.name for field in fields(kind)]
    if unknown := [name for name in options if name not in names]:
        raise InputError(
            f"There is no option {listed(unknown)}. Choose from {listed(names, 20)}.{hint}"
        )
    return options
