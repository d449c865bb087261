"""Something about the data or a result that the user should know."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from da_core.support.text import counted, listed
from da_core.support.wording import worded

_MOST_IDS = 1_000
# The kinds that cost most if they are overlooked, the worst first. Any other comes after these.
_BY_COST = (
    *("damaged", "coarse-and-fine", "leak", "class-offset", "conflicting-source"),
    *("different-grading", "quantity", "empty-rows", "draft-gaps"),
    *(
        "no-better-than-majority",
        "unfamiliar-rows",
        "drift",
        "moved",
        "other-unit",
        "unfair-sample",
    ),
    *(
        "claim-fell",
        "unaudited",
        "labels-aside",
        "commonest-class",
        "skipped-sample",
        "outdated-sample",
    ),
    *("several-labels", "placeholder-label", "shared-rows", "near-duplicates", "out-of-date"),
    *("incomplete-ensemble", "could-split", "no-extra", "guarded-cells", "unused-column"),
    "reading",
)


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


def in_brief(findings: Iterable[Finding]) -> list[Finding]:
    """Warnings before notes, the costliest first, and one for what is said of several files."""
    alike: dict[object, list[Finding]] = {}
    for finding in dict.fromkeys(findings):
        said = finding.text.partition(": ")[2] if finding.kind == "reading" else ""
        alike.setdefault((finding.severity, said) if said else finding, []).append(finding)
    merged = []
    for first, *others in alike.values():
        files = listed((own.text.partition(": ")[0] for own in (first, *others)), 2)
        text = f"{files}: {first.text.partition(': ')[2]}"
        merged.append(replace(first, text=text) if others else first)

    def rank(finding: Finding) -> tuple[bool, int]:
        return not finding.is_warning, (*_BY_COST, finding.kind).index(finding.kind)

    return sorted(merged, key=rank)


def describe_rest(findings: Sequence[Finding], most: int) -> str:
    """What is left after the first `most` warnings and notes, such as '2 more notes'; or ''."""
    warnings = sum(finding.is_warning for finding in findings)
    rest = {"more warning": warnings - most, "more note": len(findings) - warnings - most}
    return " and ".join(counted(count, noun) for noun, count in rest.items() if count > 0)
