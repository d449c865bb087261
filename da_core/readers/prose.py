"""Telling free text from other columns of words."""

import re

import numpy as np

_SAMPLE = 2_000
_WORD = re.compile(r"[^\W\d_]+")
# Thai, Lao, Japanese and Chinese are written without spaces.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")


def word_count(cell: str) -> float:
    """Words with a letter in them; two characters of a script without spaces count as one."""
    return max(
        sum(bool(_WORD.search(piece)) for piece in cell.split()), len(_UNSPACED.findall(cell)) / 2
    )


def is_free_text(cells: np.ndarray) -> bool:
    """Phrases, as against codes, dates and ids."""
    filled = [
        cell for cell in cells[:: max(1, len(cells) // _SAMPLE)] if isinstance(cell, str) and cell
    ]
    return sum(word_count(cell[:200]) >= 2 for cell in filled) > 0.3 * len(filled)
