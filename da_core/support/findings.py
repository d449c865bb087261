"""Something about the data or a result that the user should know."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from da_core.support.wording import worded

_MOST_IDS = 1_000


@dataclass(frozen=True)
class Fix:
    """One click: a new value for a reading or setup option, or 'label' to label rows."""

    title: str
    option: str
    value: Any = None


@dataclass(frozen=True)
class Finding:
    """`text` may mark options; `message` names them for the reader."""

    kind: str
    severity: Literal["note", "warning"]
    text: str
    fix: Fix | None = field(default=None, compare=False)
    # The rows that it is about: their domain, their places in it, and their ids.
    domain: str | None = None
    rows: Sequence[int] = field(default=(), compare=False, repr=False)
    ids: Sequence[str] = field(default=(), compare=False, repr=False)

    def at(self, domain: str, rows: np.ndarray, ids: np.ndarray) -> "Finding":
        """`ids` are those of the whole domain."""
        return replace(self, domain=domain, rows=rows.tolist(), ids=ids[rows].tolist())

    @property
    def message(self) -> str:
        return worded(self.text)

    @property
    def is_warning(self) -> bool:
        return self.severity == "warning"

    def summary(self) -> dict[str, Any]:
        about = {"kind": self.kind, "severity": self.severity, "message": self.message}
        return about | {"domain": self.domain, "rows": len(self.rows), "ids": self.ids[:_MOST_IDS]}

    def log(self) -> None:
        """Tell a Python caller who gets no list of findings back. Warnings show by default."""
        logging.getLogger("da_core").log(
            logging.WARNING if self.is_warning else logging.INFO, self.message
        )

    def __str__(self) -> str:
        """As it stands in the `notes` and `warnings` lists of the public API."""
        return f"Warning: {self.message}" if self.is_warning else self.message


def note(kind: str, text: str, fix: Fix | None = None) -> Finding:
    return Finding(kind, "note", text, fix)


def warning(kind: str, text: str, fix: Fix | None = None) -> Finding:
    return Finding(kind, "warning", text, fix)
