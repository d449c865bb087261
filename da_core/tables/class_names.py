"""Classes that the user names, with or without descriptions."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from da_core.readers import limits
from da_core.readers.decoding import text_of
from da_core.readers.dispatch import read_tables
from da_core.readers.options import ReadOptions
from da_core.readers.table import InputFile, as_text, cell_text
from da_core.support.errors import InputError
from da_core.support.text import listed
from da_core.tables.labels import class_key

_HEADINGS = {"name", "class", "classes", "label", "labels", "category", "class name"}
_FILE_ENDINGS = (".txt", ".csv", ".tsv", ".xlsx", ".ods")


def pairs_in_text(text: str) -> list[tuple[str, str]]:
    """Names between commas; or a class on each line, with its description after a : , or tab."""
    if len(lines := [line for line in text.splitlines() if line.strip()]) == 1:
        return [(name, "") for name in lines[0].split(",")]
    parts = [re.split(r"\t|:\s|,", line, maxsplit=1) for line in lines]
    return [(own[0], "".join(own[1:])) for own in parts]


def _pairs_in_file(path: Path) -> list[tuple[str, str]]:
    if path.suffix.lower() in (".txt", "") and path.is_file():
        return pairs_in_text(text_of(InputFile(str(path), path)))
    table = read_tables([path], ReadOptions(header=False), [])[0]
    names, descriptions = as_text(table.columns[0]), as_text(table.columns[-1])
    pairs = list(zip(names, descriptions if table.columns[1:] else [""] * len(names), strict=True))
    return pairs[pairs[0][0].casefold() in _HEADINGS :]


def read_class_names(given: Any) -> dict[str, str]:
    """Descriptions by name, from a mapping, a list, a text or the path of a file."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        pairs = list(given.items())
    elif isinstance(given, Path) or (
        isinstance(given, str) and given.lower().endswith(_FILE_ENDINGS) and "\n" not in given
    ):
        pairs = _pairs_in_file(Path(given).expanduser())
    else:
        pairs = pairs_in_text(given) if isinstance(given, str) else [(n, "") for n in given]
    classes = {cell_text(name): cell_text(about) for name, about in pairs if cell_text(name)}
    if not 2 <= len(classes) <= limits.MAX_CLASSES or len({*map(class_key, classes)}) < len(
        classes
    ):
        raise InputError(
            f"⟦classes⟧ needs 2 to {limits.MAX_CLASSES:,} different names, with commas between "
            f"them or a line each, but has {listed(classes) or 'none'}."
        )
    return classes
