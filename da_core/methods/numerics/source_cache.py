"""Results that depend on the sources alone, kept so that new target labels do not redo them."""

import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import numpy as np

Value = TypeVar("Value")

# Room for auto's three sets of factors at about 3,500 source rows.
_MOST_BYTES = 2**28
_MOST_ENTRIES = 64

_kept: dict[Hashable, tuple[Any, int]] = {}
_lock = threading.Lock()


def _size(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes
    parts = getattr(value, "__dict__", value)
    parts = list(parts.values()) if isinstance(parts, Mapping) else parts
    return sum(map(_size, parts)) if isinstance(parts, list | tuple) else 0


def remembered(key: Hashable, compute: Callable[[], Value]) -> Value:
    """The least recently used results make room."""
    with _lock:
        found = _kept.pop(key, None)
    if found is None:
        value = compute()
        found = value, _size(value)
    with _lock:
        if found[1] <= _MOST_BYTES:
            _kept[key] = found
        while len(_kept) > _MOST_ENTRIES or sum(size for _, size in _kept.values()) > _MOST_BYTES:
            del _kept[next(iter(_kept))]
    return found[0]


def forget_sources() -> None:
    with _lock:
        _kept.clear()
