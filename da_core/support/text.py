"""Small helpers for the wording of messages."""

import re
from collections.abc import Iterable

from da_core.support.errors import InputError

MAX_NAME = 120


def listed(names: Iterable[object], most: int = 6) -> str:
    """Quote the first few names, and count the rest."""
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(number: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{number:,} {noun if number == 1 else plural}"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:.1f}%"


def rough_percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else f"{share:.0%}"


def percent_range(interval: tuple[float, float] | None) -> str:
    return "–" if interval is None else f"{100 * interval[0]:.0f}–{100 * interval[1]:.0f}%"


def as_names(names: object) -> list[str]:
    """One name or several, as a list of text."""
    is_several = isinstance(names, Iterable) and not isinstance(names, str)
    return [str(name) for name in (names if is_several else [names])]  # type: ignore[attr-defined]


def natural_order(names: Iterable[str]) -> tuple[str, ...]:
    """Numbers by value, then the other names alphabetically, with 'c2' before 'c10'."""

    def order(name: str) -> tuple[int, float, str, str]:
        if re.fullmatch(r"[+-]?\d+(\.\d+)?", name):
            return 0, float(name), "", name
        return 1, 0.0, re.sub(r"\d+", lambda run: run[0].zfill(20), name.casefold()), name

    return tuple(sorted({str(name) for name in names}, key=order))


def time_left(seconds: float) -> str:
    return (
        f"about {seconds / 60:.0f} min left"
        if seconds > 120
        else f"about {max(1, seconds):.0f} s left"
    )


def checked_name(name: str) -> str:
    """Names live inside JSON files and never become paths, so any text will do."""
    name = " ".join(str(name).split())
    if not 0 < len(name) <= MAX_NAME:
        raise InputError(f"A name needs 1 to {MAX_NAME} characters.")
    return name
