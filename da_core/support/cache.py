"""What is costly to derive from a picture or a text, kept by content for all studies.

It may be deleted at any time: a study holds its own thumbnails and embeddings.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from da_core.support.errors import StudyError
from da_core.support.storage import explaining_write

_SCHEMA = """CREATE TABLE IF NOT EXISTS entries
    (shelf TEXT, digest TEXT, value BLOB, PRIMARY KEY (shelf, digest))"""


def cache_folder() -> Path:
    if given := os.environ.get("SHIFTLAB_CACHE"):
        return Path(given).expanduser()
    home = os.environ.get("SHIFTLAB_HOME")
    return Path(home).expanduser() / "cache" if home else platformdirs.user_cache_path("shiftlab")


@dataclass(frozen=True)
class Cache:
    """Bytes by digest. A shelf's name carries the version of what made them."""

    _database: sqlite3.Connection

    def get(self, shelf: str, digest: str) -> bytes | None:
        query = "SELECT value FROM entries WHERE shelf = ? AND digest = ?"
        return next((row[0] for row in self._database.execute(query, (shelf, digest))), None)

    def put(self, shelf: str, values: Iterable[tuple[str, bytes]]) -> None:
        """Saved at once, so that work which is cut short resumes."""
        rows = [(shelf, digest, value) for digest, value in values]
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)


@contextmanager
def opened_cache() -> Iterator[Cache]:
    path = cache_folder() / "content.sqlite"
    with explaining_write(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.execute(_SCHEMA)
            yield Cache(database)
    except sqlite3.Error as error:
        raise StudyError(
            f"The cache {path} cannot be used: {error}. Free some disk space, delete that file, "
            "or name another folder in SHIFTLAB_CACHE."
        ) from None
