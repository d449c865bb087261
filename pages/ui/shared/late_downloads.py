"""Downloads that still work when the click comes late.

Streamlit forgets a download as soon as the page runs again. On a slow link, the browser still
shows the button of the run before, and its click would do nothing.
"""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from streamlit import runtime
from streamlit.runtime.media_file_storage import MediaFileStorageError

# Several runs' worth of buttons, for each of several visitors.
_MOST_KEPT = 300


def allow() -> None:
    manager: Any = runtime.get_instance().media_file_mgr
    add, execute = manager.add_deferred, manager.execute_deferred
    offered: deque[tuple[str, Callable[[], str]]] = deque(maxlen=_MOST_KEPT)

    def offer(*arguments: Any, **more: Any) -> str:
        offered.append((file_id := add(*arguments, **more), partial(add, *arguments, **more)))
        return str(file_id)

    def fetch(file_id: str) -> str:
        try:
            return str(execute(file_id))
        except MediaFileStorageError as error:
            if error.__cause__ or not (again := dict(offered.copy()).get(file_id)):
                raise
            return str(execute(again()))

    manager.add_deferred, manager.execute_deferred = offer, fetch
