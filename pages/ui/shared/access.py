"""Who is asking: the machine's owner, or one of several visitors."""

import os
import secrets

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from da_core.report.hosting import LOOPBACK

_COOKIE = "shiftlab_visitor"
_YEAR = 365 * 24 * 3600
_PROXY_HEADERS = ("X-Forwarded-For", "X-Real-Ip", "Forwarded")


def is_shared() -> bool:
    """True beyond loopback or behind a proxy: no server paths, and a library for each visitor."""
    return (
        os.environ.get("SHIFTLAB_SHARED") == "1"
        or st.get_option("server.address") not in LOOPBACK
        or any(header in st.context.headers for header in _PROXY_HEADERS)
    )


def allowed_encoders() -> list[str] | None:
    """The pretrained encoders that the operator offers to visitors; None if any may be used."""
    names = os.environ.get("SHIFTLAB_ENCODERS", "").split(",")
    return [name.strip() for name in names if name.strip()] if is_shared() else None


def visitor() -> str | None:
    if not is_shared():
        return None
    if header := os.environ.get("SHIFTLAB_USER_HEADER"):  # set by the proxy that logs users in
        name = st.context.headers.get(header)
        if name:
            return f"user {name}"
    return f"browser {browser()}"


def browser() -> str:
    """A secret that tells this browser from others."""
    token = st.context.cookies.get(_COOKIE)
    if not isinstance(token, str) or len(token) < 32:  # cookies are off: this tab alone
        token = st.session_state.setdefault("visitor", secrets.token_hex(16))
    return str(token)


class _VisitorCookie:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_new = scope["type"] == "http" and _COOKIE not in HTTPConnection(scope).cookies

        async def send_with_cookie(message: Message) -> None:
            if is_new and message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("content-type", "").startswith("text/html"):
                    cookie = f"{_COOKIE}={secrets.token_hex(16)}; Path=/; Max-Age={_YEAR}"
                    headers.append("set-cookie", f"{cookie}; HttpOnly; SameSite=Lax")
            await send(message)

        await self.app(scope, receive, send_with_cookie)


MIDDLEWARE = [Middleware(_VisitorCookie)]
