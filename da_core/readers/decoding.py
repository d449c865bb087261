"""Bytes to text."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import chardet

from da_core.readers.table import InputFile
from da_core.support.errors import InputError


def _encoding_of(content: bytes) -> str:
    era = chardet.EncodingEra.MODERN_WEB  # what programs save today, and no mainframe's
    found = chardet.detect(content, encoding_era=era, max_bytes=len(content) + 1)["encoding"]
    return "utf-8" if found in (None, "ascii") else str(found)


def _check_not_mixed(file: InputFile, content: bytes) -> None:
    """No one encoding reads a UTF-8 file that a few bytes of another were pasted into."""
    text = content.decode("utf-8", "replace").rstrip("\ufffd")
    strays = text.count("\ufffd")
    if 0 < 5 * strays < len(text) - len(text.encode("ascii", "ignore")):
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise InputError(
            f"{file.origin}, line {line}: a character is not UTF-8, though the rest of the file "
            "is. Type it again there, or name the file's encoding (⟦encoding⟧)."
        )


@contextmanager
def open_text(file: InputFile, encoding: str | None = None, judged: int = -1) -> Iterator[TextIO]:
    """With plain line ends. The encoding is found from the first `judged` bytes, or from all."""
    if not encoding and not (encoding := _encoding_of(file.head(judged))).lower().startswith("utf"):
        _check_not_mixed(file, file.head(judged))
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
