"""The text that a reader of an HTML page or e-mail sees."""

import re

from selectolax.lexbor import LexborHTMLParser

_INLINE = ["a", "b", "i", "u", "em", "strong", "span", "font", "mark", "small", "sub", "sup"]
_BLOCKS = ["html", "body", "div", "p", "li", "td", "pre", "code", "h[1-6]", "style"]
# A text that only mentions a tag does not close it.
_MARKUP = re.compile(rf"</(?:{'|'.join([*_INLINE, *_BLOCKS])})>|<br ?/?>", re.I)
_UNSEEN = 'head, style, script, [hidden], [style*="display:none"], [style*="display: none"]'


def visible_text(cell: str) -> str:
    """Any other text stays as it is."""
    if "<" not in cell or not _MARKUP.search(cell):
        return cell
    page = LexborHTMLParser(cell)
    for element in reversed(page.css(_UNSEEN)):
        element.decompose()
    page.unwrap_tags(_INLINE)
    page.merge_text_nodes()
    lines = (" ".join(line.split()) for line in page.text(separator="\0").split("\0"))
    return "\n".join(filter(None, lines))
