"""Text files that are no tables: a document each, or remarks beside the data."""

from collections.abc import Sequence

import numpy as np

from da_core.readers import challenge, limits, numpy_files
from da_core.readers.decoding import head_of, text_of
from da_core.readers.formats import reader_of
from da_core.readers.options import ReadOptions
from da_core.readers.prose import is_free_text
from da_core.readers.records import WHOLE_LINES, dialect_of, has_cells
from da_core.readers.table import InputFile, as_text
from da_core.readers.text import read_text
from da_core.support.errors import InputError

MARKED_UP = (".md", ".markdown", ".html", ".htm")
DOCUMENTS = (".txt", *MARKED_UP)
# Fewer text files, beside a table or given one by one, have a row on each line.
LEAST_DOCUMENTS = 5
_SAMPLED_FILES, _MOSTLY = 20, 0.75


def _is_prose(file: InputFile, least_rows: int = 0) -> bool:
    """With under `least_rows` lines, it takes more than commas in line to make a table."""
    if file.suffix in MARKED_UP:
        return True
    try:
        lines = (
            head_of(file, 2**14).splitlines(keepends=True) if reader_of(file) is read_text else []
        )
    except (InputError, OSError):  # reading it will say what is wrong
        return False
    if not is_free_text(as_text(lines)):
        return False
    is_short = sum(map(bool, map(str.strip, lines))) < least_rows and not has_cells(lines)
    return is_short or dialect_of(lines).delimiter == WHOLE_LINES


def is_remark(file: InputFile) -> bool:
    """Whether a file that lies among tables is prose."""
    is_labels = numpy_files.may_be_labels(file) or challenge.may_belong(file)
    return file.suffix in ("", ".log", *DOCUMENTS) and not is_labels and _is_prose(file)


def documents_among(files: Sequence[InputFile], least: int) -> list[InputFile]:
    """The text files, if they are most of the files and are prose."""
    texts = [file for file in files if file.suffix in DOCUMENTS]
    if 2 * len(texts) <= len(files) or len(texts) < (least if texts == files else LEAST_DOCUMENTS):
        return []
    sample = texts[:: max(1, len(texts) // _SAMPLED_FILES)]
    prose = sum(_is_prose(file, LEAST_DOCUMENTS) for file in sample)
    return texts if prose >= _MOSTLY * len(sample) else []


def document_texts(files: Sequence[InputFile | None], options: ReadOptions) -> np.ndarray:
    if found := [file for file in files if file]:
        limits.check_unpacked_size(found[0].origin, sum(own.path.stat().st_size for own in found))
    return as_text(
        file and text_of(file, options.encoding).removeprefix("\ufeff") for file in files
    )
