"""Importing large libraries in a process that is only just starting."""

import gc
from importlib import import_module


def preload(*modules: str) -> None:
    """Collecting garbage takes a quarter of an import's time, and finds next to nothing."""
    gc.disable()
    try:
        for module in modules:
            import_module(module)
    finally:
        gc.freeze()
        gc.enable()
