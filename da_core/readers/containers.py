"""Folders, zip archives, gzip and uploads, unpacked to plain files."""

import gzip
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO
from zipfile import ZipFile, ZipInfo

from da_core.errors import InputError
from da_core.findings import Finding
from da_core.readers import limits
from da_core.readers.picture_tables import skipped
from da_core.readers.pictures import SUFFIXES
from da_core.readers.table import InputFile
from da_core.text import natural_order

MAX_NESTING = 3
_CLUTTER_SUFFIXES = {".md", ".pdf", ".html", ".json", ".py", ".ini", ".db", ".gif", ".svg"}


def checked_entries(origin: str, archive: ZipFile) -> list[ZipInfo]:
    """The archive's files, once their paths and total size are known to be safe."""
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    for entry in entries:
        path = PureWindowsPath(entry.filename)  # splits on both kinds of slash
        if path.anchor or ".." in path.parts:
            raise InputError(
                f"{origin} holds the path '{entry.filename}', which points outside the archive. "
                "Pack it again with relative paths."
            )
        if entry.flag_bits & 1:
            raise InputError(f"{origin} has a password. Pack it again without one.")
    limits.check_unpacked_size(origin, sum(entry.file_size for entry in entries))
    return entries


class Unpacker:
    """Unpacks into `scratch` under names of its own, so no given name reaches the disk."""

    def __init__(self, scratch: Path, notes: list[Finding], is_streamed: bool = False) -> None:
        self.is_streamed = is_streamed
        self.scratch = scratch
        self.notes = notes
        self.unpacked_bytes = 0

    def store(self, origin: str, stream: IO[bytes] | gzip.GzipFile) -> InputFile:
        with tempfile.NamedTemporaryFile(dir=self.scratch, delete=False) as copy:
            while chunk := stream.read(2**20):
                self.unpacked_bytes += len(chunk)
                limits.check_unpacked_size(origin, self.unpacked_bytes)
                copy.write(chunk)
        return InputFile(origin, Path(copy.name))

    def _is_data(self, container: str, inner: str) -> bool:
        path = PurePosixPath(inner.replace("\\", "/"))
        if any(part.startswith((".", "__MACOSX", "~$")) for part in path.parts):
            return False
        is_about = path.stem.lower() in ("readme", "license", "licence")
        if is_about or path.suffix.lower() in _CLUTTER_SUFFIXES:
            self.notes.append(skipped(container, inner))
            return False
        return True

    def _contents(self, file: InputFile) -> list[InputFile] | None:
        if file.path.is_dir():
            paths = {p.relative_to(file.path).as_posix(): p for p in file.path.rglob("*")}
            return [
                InputFile(f"{file.origin}/{inner}", paths[inner], True)
                for inner in natural_order(paths)
                if paths[inner].is_file() and self._is_data(file.origin, inner)
            ]
        if file.suffix in SUFFIXES:
            return None
        size = file.path.stat().st_size
        limits.check_file_size(file.origin, min(size, 1) if self.is_streamed else size)
        if file.head(2) == b"\x1f\x8b":
            with gzip.open(file.path) as stream:
                return [self.store(file.origin, stream)]
        if file.suffix != ".zip":
            return None
        files = []
        with ZipFile(file.path) as archive:
            entries = {entry.filename: entry for entry in checked_entries(file.origin, archive)}
            for inner in natural_order(entries):
                if self._is_data(file.origin, inner):
                    with archive.open(entries[inner]) as packed:
                        files.append(self.store(f"{file.origin}/{inner}", packed))
        return files

    def unpack(self, file: InputFile, depth: int = 0) -> Iterator[InputFile]:
        contents = self._contents(file)
        if contents is None:
            yield file
            return
        if not contents:
            raise InputError(f"{file.origin} holds no data files. Check that it is the right one.")
        if depth > MAX_NESTING:
            raise InputError(f"{file.origin} is packed too many times over. Unpack it first.")
        for inner in contents:
            yield from self.unpack(inner, depth + 1)
