"""Choosing files, which stay chosen while the user visits other pages."""

import glob
import itertools
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from da_core.report.words import listed
from pages.ui.shared import access, session
from pages.ui.shared.widgets import literal

# A change to one of a folder's first files has it read again.
_MOST_WATCHED = 3_000


def _several(typed: str) -> list[str]:
    """Paths with spaces between them, as in a shell, if they are all there."""
    return typed.split() if all(Path(each).expanduser().exists() for each in typed.split()) else []


@dataclass(frozen=True)
class Chooser:
    """Uploads, or else paths on the server. Each study has its own."""

    name: str

    def key(self, part: str) -> str:
        """Keys change with each `clear`, which is how an uploader is emptied."""
        own = session.own_key(self.name)
        return f"{own} {st.session_state.get(own, 0)} {part}"

    def clear(self) -> None:
        for key in [key for key in st.session_state if str(key).startswith(self.key("kept"))]:
            del st.session_state[key]
        own = session.own_key(self.name)
        st.session_state[own] = st.session_state.get(own, 0) + 1

    def uploads(self, part: str = "files") -> list[Any]:
        return list(st.session_state.get(self.key(f"kept {part}"), []))

    def uploader(
        self, label: str, part: str = "files", several: bool = True, help: str | None = None
    ) -> None:
        """Streamlit forgets an uploader's files with its page, so they are kept beside it."""
        key, kept = self.key(part), self.key(f"kept {part}")

        def keep() -> None:
            value = st.session_state[key]
            st.session_state[kept] = value if several else [value] if value else []

        shown = st.file_uploader(
            label, accept_multiple_files=several, key=key, help=help, on_change=keep
        )
        if not shown and (files := self.uploads(part)):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption(f"Chosen: {literal(listed((file.name for file in files), 3))}")
                st.button(
                    "Remove",
                    f"{key} remove",
                    on_click=lambda: st.session_state.pop(kept, None),
                    type="tertiary",
                )

    def show(self, label: str, help: str | None = None) -> None:
        self.uploader(label, help=help)
        if not access.is_shared():
            st.text_input(
                "Or a path",
                key=self.key("path"),
                placeholder="Or a path on this machine, such as ~/data/*.csv",
                label_visibility="collapsed",
                persist_state="session",
            )

    def chosen(self) -> tuple[list[Any], object]:
        """The files, with a signature that changes when they do."""
        uploads = self.uploads()
        typed = (
            "" if access.is_shared() else st.session_state.get(self.key("path"), "").strip(" \"'")
        )
        if uploads or not typed:
            return uploads, [file.file_id for file in uploads]
        found, stamps = [typed], []
        with suppress(OSError, ValueError, RuntimeError):  # the reader explains a bad path
            path = Path(typed).expanduser()
            if not path.exists():
                found = sorted(glob.glob(str(path))) or _several(typed) or found  # noqa: PTH207
            for each in map(Path, found):
                files = [
                    each.expanduser(),
                    *itertools.islice(each.expanduser().rglob("*"), _MOST_WATCHED),
                ]
                stamps += [(file.stat().st_mtime_ns, file.stat().st_size) for file in files]
        return found, [found, stamps]
