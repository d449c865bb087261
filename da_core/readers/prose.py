"""Telling free text from tables, and from other columns of words."""

import re

import numpy as np

from da_core.readers.numbers import looks_numeric
from da_core.support.thinning import about

# Samples show what a column or a file holds.
_SAMPLE, _JUDGED_LINES = 2_000, 30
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


def are_sentences(lines: list[str], delimiter: str) -> bool:
    """A sentence's comma has a space after it. So may a table's, but as often in each line."""
    lines = [line.strip("\n") for line in lines[:_JUDGED_LINES] if line.strip()]
    cells = [cell.strip() for line in lines for cell in line.split(delimiter)[:50]]
    counts = {re.sub(r'"[^"]*"', "", line).count(delimiter) for line in lines}
    marked = sum(
        bool(re.search(rf'{re.escape(delimiter)}[^ ]|\t| "', line))
        for line in lines
        if delimiter != " " or '" "' in line
    )
    is_table = (len(counts) == 1 < len(lines) and counts != {0}) or marked > len(lines) / 2
    is_table |= sum(map(looks_numeric, cells)) > len(cells) / 4
    return not is_table and is_free_text(np.array(lines, object))
