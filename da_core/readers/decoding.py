"""Bytes to text."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import chardet

from da_core.readers.table import InputFile
from da_core.support.errors import InputError

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def _encoding_of(content: bytes, among: list[str] = _ENCODINGS) -> str:
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=among)
    return "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])


@contextmanager
def open_text(file: InputFile, encoding: str | None = None, judged: int = -1) -> Iterator[TextIO]:
    """With plain line ends. The encoding is found from the first `judged` bytes, or from all."""
    encoding = encoding or _encoding_of(file.head(judged))
    try:
        with file.path.open(encoding=encoding) as stream:
            yield stream
    except (UnicodeError, LookupError) as error:
        if isinstance(error, IndexError | KeyError):
            raise
        raise InputError(
            f"{file.origin} is not {encoding} text, or is cut short. If it is a table, save it as "
            "UTF-8 CSV or name its encoding (⟦encoding⟧)."
        ) from None


def text_of(file: InputFile, encoding: str | None = None) -> str:
    with open_text(file, encoding) as stream:
        return stream.read()


def head_of(file: InputFile, size: int) -> str:
    """Enough of the text to tell its format."""
    content = file.head(size)
    return content.decode(_encoding_of(content), "replace")


def encoding_of_names(names: bytes) -> str:
    """In a zip archive that does not say: the format's own, or UTF-8, which most tools write."""
    return _encoding_of(names, ["ascii", "utf-8", "cp437"])
