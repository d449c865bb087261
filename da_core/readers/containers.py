"""Folders, zip archives, gzip and uploads, unpacked to plain files."""

import gzip
import os
import re
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO
from zipfile import ZipFile, ZipInfo

import chardet

from da_core.readers import limits
from da_core.readers.delta import removed_files
from da_core.readers.documents import DOCUMENTS, LEAST_DOCUMENTS
from da_core.readers.folders import skipped
from da_core.readers.formats import check_format
from da_core.readers.layout import is_shard
from da_core.readers.pictures import SUFFIXES
from da_core.readers.table import InputFile
from da_core.support.errors import InputError
from da_core.support.findings import Finding
from da_core.support.text import natural_order

MAX_NESTING = 3
_UTF8_FLAG = 0x800
_CLUTTER_SUFFIXES = {
    *(
        ".md",
        ".markdown",
        ".pdf",
        ".html",
        ".htm",
        ".doc",
        ".docx",
        ".rtf",
        ".names",
        ".yaml",
        ".yml",
    ),
    *(".json", ".py", ".ipynb", ".ini", ".db", ".gif", ".svg", ".crc", ".lock"),
}
# What Label Studio, COCO, Argilla and FiftyOne write.
_EXPORT = re.compile(rb'"(annotations|responses)":\s*[\[{]|"annotation_id":|"labels":\s*\{')
_CHUNK = 2**20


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


def _opened_zip(path: Path) -> ZipFile:
    with ZipFile(path) as archive:
        unmarked = [entry for entry in archive.infolist() if not entry.flag_bits & _UTF8_FLAG]
    names = b" ".join(entry.orig_filename.encode("cp437") for entry in unmarked)
    # The format's own encoding is cp437, and most tools write UTF-8 without saying so.
    found = chardet.detect(names, include_encodings=["utf-8", "cp437"], no_match_encoding="cp437")
    return ZipFile(path, metadata_encoding=found["encoding"])


def _files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Linked folders too, but for one that leads back to where it lies."""
    if folder.resolve() not in above:
        for path in folder.iterdir():
            if path.is_dir() and os.access(path, os.R_OK):
                yield from _files_in(path, (*above, folder.resolve()))
            elif path.is_file():
                yield path


@dataclass
class Unpacker:
    """Unpacks into `scratch` under names of its own, so no given name reaches the disk."""

    scratch: Path
    notes: list[Finding]
    leave_out: Sequence[str] = ()
    is_streamed: bool = False
    unpacked_bytes: int = 0
    # Those of `leave_out` that named a file.
    left_out: set[str] = field(default_factory=set)

    def store(self, origin: str, stream: IO[bytes] | gzip.GzipFile) -> InputFile:
        with tempfile.NamedTemporaryFile(dir=self.scratch, delete=False) as copy:
            while chunk := stream.read(_CHUNK):
                self.unpacked_bytes += len(chunk)
                limits.check_unpacked_size(origin, self.unpacked_bytes)
                copy.write(chunk)
        return InputFile(origin, Path(copy.name))

    def _is_data(self, container: str, inner: str, is_wanted: Callable[[str], bool]) -> bool:
        path = PurePosixPath(inner.replace("\\", "/"))
        if any(part.startswith((".", "__MACOSX", "~$")) for part in path.parts):
            return False
        # Spark's markers and logs, and the Mac's folder icon.
        if re.search(r"(^|/)(_[^./]+$|_delta_log/|_temporary/|Icon\r$)", str(path)):
            return False
        is_about = path.stem.lower() in ("readme", "license", "licence")
        is_clutter = path.suffix.lower() in _CLUTTER_SUFFIXES and not is_shard(path)
        if is_about or (is_clutter and not is_wanted(inner)):
            self.notes.append(skipped(container, inner))
            return False
        return True

    def _data_among(
        self, container: str, names: Collection[str], read: Callable[[str], bytes]
    ) -> list[str]:
        """JSON is taken for data where it is a tool's export, or where there is no other."""
        names = natural_order({*names} - removed_files(container, names, read))
        before, texts = len(self.notes), {n for n in names if n.lower().endswith(DOCUMENTS)}
        are_documents = len(texts) >= min(LEAST_DOCUMENTS, len(names))

        def is_wanted(name: str) -> bool:
            if name.lower().endswith(".json"):
                return _EXPORT.search(read(name)) is not None
            return are_documents and name in texts

        if found := [name for name in names if self._is_data(container, name, is_wanted)]:
            return [name for name in found if not self._is_left_out(f"{container}/{name}")]
        del self.notes[before:]
        return [name for name in names if re.fullmatch(r"(.*/)?[^._][^/]*\.json", name)]

    def _is_left_out(self, origin: str) -> bool:
        name = InputFile(origin, Path()).name
        matches = {
            wanted
            for wanted in self.leave_out
            if wanted == name.stem or f"/{origin}".endswith(f"/{wanted}")
        }
        self.left_out |= matches
        return bool(matches)

    def _contents(self, file: InputFile, depth: int) -> list[InputFile] | None:
        if file.path.is_dir():
            paths = {p.relative_to(file.path).as_posix(): p for p in _files_in(file.path)}
            found = self._data_among(file.origin, paths, lambda name: paths[name].read_bytes())
            return [InputFile(f"{file.origin}/{inner}", paths[inner], True) for inner in found]
        if file.suffix in SUFFIXES or (depth and file.origin.lower().endswith(DOCUMENTS)):
            return None
        size = file.path.stat().st_size
        limits.check_file_size(file.origin, min(size, 1) if self.is_streamed else size)
        check_format(file)
        if file.head(2) == b"\x1f\x8b":
            with gzip.open(file.path) as stream:
                size = self.unpacked_bytes
                while chunk := stream.read(_CHUNK):  # gzip does not state its size reliably
                    limits.check_unpacked_size(file.origin, size := size + len(chunk))
                stream.seek(0)
                return [self.store(file.origin, stream)]
        if file.suffix != ".zip":
            return None
        files = []
        with _opened_zip(file.path) as archive:
            entries = {entry.filename: entry for entry in checked_entries(file.origin, archive)}
            size = sum(entry.file_size for entry in entries.values())
            limits.check_unpacked_size(file.origin, self.unpacked_bytes + size)
            for inner in self._data_among(file.origin, entries, archive.read):
                with archive.open(entries[inner]) as packed:
                    files.append(self.store(f"{file.origin}/{inner}", packed))
        return files

    def unpack(self, file: InputFile, depth: int = 0) -> Iterator[InputFile]:
        if self._is_left_out(file.origin):
            return
        contents = self._contents(file, depth)
        if contents is None:
            yield file
            return
        if not contents:
            raise InputError(f"{file.origin} holds no data files. Check that it is the right one.")
        if depth > MAX_NESTING:
            raise InputError(f"{file.origin} is packed too many times over. Unpack it first.")
        for inner in contents:
            yield from self.unpack(inner, depth + 1)
