"""Sizes past which input is refused before it is allocated."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from da_core.support.errors import InputError

MAX_FILE_BYTES = 8 * 2**30
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_CELLS = 500_000_000
MAX_FEATURES = 200_000
MAX_CLASSES = 2_000
MAX_DOMAINS = 200
MAX_PIXELS = 120_000_000
# Past this width, a sparse matrix keeps only the columns in use, or is reduced.
WIDE_SPARSE = 5_000

_cells_held = ContextVar("cells held", default=0)


def check_file_size(origin: str, size: int) -> None:
    if size == 0:
        raise InputError(f"{origin} is empty. Export or download it again.")
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{origin} is larger than the limit of {MAX_FILE_BYTES / 2**30:g} GB. "
            "Use a sample of its rows, or a binary format such as Parquet."
        )


def check_unpacked_size(origin: str, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{origin} unpacks to more than the limit of {MAX_UNPACKED_BYTES / 2**30:g} GB. "
            "Use a sample of its rows."
        )


@contextmanager
def beside(cells: int) -> Iterator[None]:
    """Count the cells that earlier files gave against the limit too."""
    token = _cells_held.set(_cells_held.get() + cells)
    try:
        yield
    finally:
        _cells_held.reset(token)


def check_shape(origin: str, rows: int, columns: int) -> None:
    held = _cells_held.get()
    if held + rows * columns > MAX_CELLS or columns > MAX_FEATURES:
        earlier = f", beside {held:,} cells in earlier files" if held else ""
        raise InputError(
            f"{origin} holds about {rows:,} rows x {columns:,} columns{earlier}. The limits are "
            f"{MAX_CELLS:,} cells in all and {MAX_FEATURES:,} columns. Use fewer rows or features."
        )
