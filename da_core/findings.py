"""Something about the data or a result that the user should know."""

from dataclasses import dataclass
from typing import Any, Literal

from da_core.wording import worded


@dataclass(frozen=True)
class Finding:
    """`text` may mark options; `message` names them for the reader."""

    kind: str
    severity: Literal["note", "warning"]
    text: str

    @property
    def message(self) -> str:
        return worded(self.text)

    @property
    def is_warning(self) -> bool:
        return self.severity == "warning"

    def summary(self) -> dict[str, Any]:
        return {"kind": self.kind, "severity": self.severity, "message": self.message}

    def __str__(self) -> str:
        """As it stands in the `notes` and `warnings` lists of the public API."""
        return f"Warning: {self.message}" if self.is_warning else self.message


def note(kind: str, text: str) -> Finding:
    return Finding(kind, "note", text)


def warning(kind: str, text: str) -> Finding:
    return Finding(kind, "warning", text)
