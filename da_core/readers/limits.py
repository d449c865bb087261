"""Sizes past which input is refused before it is allocated."""

from da_core.errors import InputError

MAX_FILE_BYTES = 8 * 2**30
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_CELLS = 500_000_000
MAX_FEATURES = 200_000
MAX_CLASSES = 2_000
MAX_DOMAINS = 200
MAX_PIXELS = 120_000_000
# Up to this width a table's numbers are also kept exactly as given, beside the 32-bit features.
MAX_EXACT_COLUMNS = 200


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


def check_shape(origin: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS or columns > MAX_FEATURES:
        raise InputError(
            f"{origin} holds about {rows:,} rows x {columns:,} columns. The limits are "
            f"{MAX_CELLS:,} cells and {MAX_FEATURES:,} columns. Use fewer rows or features."
        )
