"""Downloads, from a route of the app's own.

Streamlit's button forgets its file when any visitor's page runs again. A link here works for as
long as the browser tab that shows it is open.
"""

import hashlib
import mimetypes
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote
from weakref import WeakValueDictionary

import streamlit as st
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from da_core import ShiftLabError

_GONE = "This download belongs to a page that was closed. Reload ShiftLab, and click it again."


@dataclass
class _Shelf:
    """What one tab offers: by key, each file's name and what makes its content."""

    secret: str = field(default_factory=secrets.token_urlsafe)
    files: dict[str, tuple[str, Callable[[], bytes]]] = field(default_factory=dict)


# Only its session holds a shelf, so it goes with that.
_shelves = WeakValueDictionary[str, _Shelf]()


def offer(label: str, name: str, make: Callable[[], bytes]) -> str:
    """The address of the file."""
    shelf = st.session_state.setdefault("downloads", _Shelf())
    key = hashlib.sha256(f"{label}\n{name}".encode()).hexdigest()[:16]
    _shelves[shelf.secret], shelf.files[key] = shelf, (name, make)
    return f"/download/{shelf.secret}/{key}"


def content_at(secret: str, key: str) -> tuple[str, bytes] | None:
    if (shelf := _shelves.get(secret)) is None or key not in shelf.files:
        return None
    name, make = shelf.files[key]
    return name, make()


def _serve(request: Request) -> Response:
    from da_core.report.words import front_end  # slow to import

    front_end.set("page")
    try:
        found = content_at(**request.path_params)
    except ShiftLabError as error:
        return PlainTextResponse(str(error), 409)
    if found is None:
        return PlainTextResponse(_GONE, 410)
    name, content = found
    headers = {
        "Content-Disposition": f"attachment; filename*=utf-8''{quote(name)}",
        "Cache-Control": "no-store",
    }
    kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
    return Response(content, headers=headers, media_type=kind)


ROUTES = [Route("/download/{secret}/{key}", _serve)]
