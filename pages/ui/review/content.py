"""A row as it is asked about, as HTML in which all of the user's text is escaped."""

import html

import numpy as np

from da_core import Target
from da_core.report.gallery import gallery_html

_MOST_COLUMNS = 120
_PARAGRAPH, _TITLE_LENGTH = "white-space:pre-wrap;margin:0 0 .5em;max-width:52em", 300


def _shown(cell: str | float) -> str:
    if isinstance(cell, str):
        return cell or "–"
    return "–" if np.isnan(cell) else f"{cell:.8g}"


def _cells_html(target: Target, row: int, most: int) -> str:
    """Texts in full, then the other columns by name."""
    schema = target.dataset.schema
    texts = [cells[0] for cells in target.rows.texts(np.array([row])).values()]
    parts, longest = [], max(map(len, texts), default=0)
    for place, text in enumerate(texts):
        style = "font-size:.85em;line-height:1.6" if len(text) > _TITLE_LENGTH else ""
        if place == 0 and len(texts) > 1 and len(text) <= _TITLE_LENGTH < longest:
            style = "font-weight:600"
        parts.append(f'<p style="{_PARAGRAPH};{style}">{html.escape(text)}</p>')
    if target.rows.picture_shape is None:
        shown = {schema.titles[name] for name in (*schema.texts, *schema.pictures)}
        cells = target.rows.columns(np.array([row]), most).iloc[0]
        pairs = "".join(
            '<div style="break-inside:avoid;overflow-wrap:anywhere">'
            f'<span style="opacity:.6">{html.escape(name)}</span> '
            f"<b>{html.escape(_shown(value))}</b></div>"
            for name, value in cells.items()
            if name not in shown
        )
        parts.append(f'<div style="columns:12em;font-size:.9em">{pairs}</div>')
    return "".join(parts)


def content_html(
    target: Target, row: int, side: int, most: int = _MOST_COLUMNS, size: str = "1em"
) -> str:
    pictures = target.rows.pictures(np.array([row]))
    picture = "" if pictures is None else gallery_html(pictures, [""], side)
    return f'<div style="font-size:{size}">{picture}{_cells_html(target, row, most)}</div>'
