"""The ImageCLEF 2014 layout: a folder a domain, a text file of numbers an image, and label.txt."""

import re
from collections.abc import Sequence

import numpy as np

from da_core.readers import limits
from da_core.readers.arrays import attach, table_from_matrix
from da_core.readers.decoding import text_of
from da_core.readers.table import InputFile, Table
from da_core.support.errors import InputError

_PREFIX = re.compile(r"^[ST]\d\d_")
_NUMBERED = re.compile(r".*_(\d+)\.txt")


def _is_label_file(file: InputFile) -> bool:
    return file.name.name.lower() == "label.txt"


def may_belong(file: InputFile) -> bool:
    return _is_label_file(file) or _NUMBERED.fullmatch(file.name.name) is not None


def is_challenge_folder(files: Sequence[InputFile]) -> bool:
    images = [file for file in files if not _is_label_file(file)]
    marked = len(images) < len(files) or any(_PREFIX.match(f.name.parent.name) for f in files[:1])
    return marked and bool(images) and all(map(may_belong, images))


def _vector(file: InputFile) -> np.ndarray:
    try:
        return np.array(text_of(file).replace(",", " ").split(), np.float32)
    except ValueError:
        raise InputError(f"{file.origin} must hold only numbers. Correct or remove it.") from None


def read_challenge_folder(files: Sequence[InputFile]) -> Table:
    folder = files[0].name.parent
    images = [file for file in files if not _is_label_file(file)]
    images.sort(key=lambda file: int(file.name.stem.rpartition("_")[2]))
    width = len(_vector(images[0]))
    limits.check_shape(str(folder), len(images), width)
    matrix = np.empty((len(images), width), np.float32)
    for row, file in enumerate(images):
        vector = _vector(file)
        if len(vector) != width:
            raise InputError(
                f"{file.origin} holds {len(vector):,} numbers, but {images[0].origin} holds "
                f"{width:,}. One of them may be cut short; replace it."
            )
        matrix[row] = vector
    table = table_from_matrix(str(folder), _PREFIX.sub("", folder.name), matrix)
    attach(table, "id", [file.name.stem for file in images], "the list of files")
    for file in filter(_is_label_file, files):
        lines = text_of(file).splitlines()
        attach(table, "label", [line.split()[-1] for line in lines if line.strip()], file.origin)
        if folder.name.startswith("T") and folder.name.endswith("_test"):
            table.labels_are_truth = True
            table.note("these test labels are kept for scoring only.")
    return table
