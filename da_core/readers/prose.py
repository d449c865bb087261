"""Telling columns of words apart: free text, people's names, and classes."""

import re

import numpy as np

from da_core.readers.numbers import MISSING_MARKERS, plain_number
from da_core.readers.table import as_text, is_blank
from da_core.support.thinning import about

# A sample shows what a column holds.
_SAMPLE = 2_000
_WORD = re.compile(r"[^\W\d_]+")
# Thai, Lao, Japanese and Chinese are written without spaces.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_ABOUT_THINGS = re.compile(r"title|subject|head|product|item|job|company|brand|topic|text", re.I)
_PARTICLES = {"de", "da", "del", "della", "di", "du", "la", "le", "van", "von", "der", "den", "bin"}


def word_count(cell: str) -> float:
    """Words with a letter in them; two characters of a script without spaces count as one."""
    return max(
        sum(bool(_WORD.search(piece)) for piece in cell.split()), len(_UNSPACED.findall(cell)) / 2
    )


def is_free_text(cells: np.ndarray) -> bool:
    """Phrases, as against codes, dates and ids."""
    filled = [cell for cell in about(cells, _SAMPLE) if isinstance(cell, str) and cell]
    return sum(word_count(cell[:200]) >= 2 for cell in filled) > 0.3 * len(filled)


def _is_name(cell: str) -> bool:
    words = [word.strip('("') for word in cell.split() if word not in _PARTICLES]
    is_capitalised = all(word[:1].isupper() for word in words) and not cell.isupper()
    return 1 <= len(words) <= 5 and is_capitalised and not re.search(r"[\d?!:]", cell)


def are_names(heading: str, cells: np.ndarray) -> bool:
    """People's names, one or several a cell. Titles look alike, so the heading must not say so."""
    filled = [cell for cell in about(cells, _SAMPLE) if cell]
    names = sum(all(map(_is_name, re.split(r"; ?| and | & ", cell))) for cell in filled)
    return names > 0.85 * len(filled) and not _ABOUT_THINGS.search(heading)


def could_be_classes(cells: np.ndarray, decimal: str = ".") -> bool:
    """Words or whole numbers that come again, as against measurements, phrases and ids."""
    filled = [cell for cell in as_text(about(cells[~is_blank(cells)], _SAMPLE)) if cell != "?"]
    distinct = {cell for cell in filled if cell.casefold() not in MISSING_MARKERS - {"none", "na"}}
    if not distinct or len(distinct) >= max(21, len(filled) / 2):
        return False
    values = [plain_number(cell, decimal) for cell in distinct]
    if None not in values:
        return all(value is not None and value.is_integer() for value in values)
    return not len(distinct) == len(filled) > 3
