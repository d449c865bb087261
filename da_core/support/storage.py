"""Files that are replaced whole or not at all, and that hold no pickle."""

import errno
import hashlib
import json
import os
import secrets
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from da_core.support.errors import ShiftLabError, StudyError

Value = TypeVar("Value")

Stamp = tuple[int, int, int] | None

PARTIAL_SUFFIX = ".partial"
# What Windows answers when a file is to be replaced that another program has open.
_IN_USE = 5, 32, 33
_ARRAY, _TEXTS = "$array", "$texts"


class WriteError(StudyError):
    """The disk refused, and the files are not at fault."""


def stamp_of(path: Path | os.DirEntry[str]) -> Stamp:
    """Changes whenever the file does. None if there is no such file."""
    try:
        facts = path.stat()
    except OSError:
        return None
    return facts.st_mtime_ns, facts.st_size, facts.st_ino


def stamps_in(folder: Path, suffix: str) -> dict[str, Stamp]:
    """By name. A page asks a dozen times, and `glob` would cost more than the disk's answer."""
    with suppress(OSError), os.scandir(folder) as entries:
        stamps = {entry.name: stamp_of(entry) for entry in entries if entry.name.endswith(suffix)}
        return {name: stamp for name, stamp in stamps.items() if stamp is not None}
    return {}


def content_key(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def path_keys(files: Iterable[object]) -> list[str]:
    """For each that names a file here, what tells that file without giving its path away."""
    paths = [Path(own).expanduser() for own in files if isinstance(own, str | Path)]
    return [content_key(str(path.resolve())) for path in paths if stamp_of(path)]


@contextmanager
def explaining_write(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "Choose a folder that exists and that you may write to."
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            fix = "Free some disk space and try again."
        elif getattr(error, "winerror", None) in _IN_USE and path.is_file():
            fix = "Close it in Excel, or whichever program has it open, and try again."
        elif error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
            fix = "Make its folder writable, or use another."
        raise WriteError(f"{path} cannot be written: {error.strerror}. {fix}") from None


@contextmanager
def explaining_read(path: Path, fix: str = "Restore it from a copy.") -> Iterator[None]:
    try:
        yield
    except ShiftLabError:
        raise
    except Exception as error:  # a damaged file can fail in any way
        raise StudyError(f"{path} is damaged or missing. {fix}") from error


def _patiently(action: Callable[[], Value]) -> Value:
    """Windows refuses a file while another program reads or replaces it, which is never long."""
    for _ in range(20 if os.name == "nt" else 0):
        with suppress(PermissionError):
            return action()
        time.sleep(0.05)
    return action()


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[IO[bytes]]:
    """Write to a stream that becomes `path` only if the block finishes."""
    partial = path.with_name(f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}")
    try:
        with explaining_write(path):
            with partial.open("wb") as stream:
                with suppress(OSError):  # before any content, so a private file stays so
                    partial.chmod(stat.S_IMODE(path.stat().st_mode))
                yield stream
                stream.flush()
                if durable:
                    os.fsync(stream.fileno())
            _patiently(lambda: partial.replace(path))
    finally:
        with suppress(OSError):
            partial.unlink()


def writing(file: str | Path | IO[bytes]) -> AbstractContextManager[IO[bytes]]:
    """A path is replaced whole, and a stream is written as it is."""
    return replacing(Path(file).expanduser()) if isinstance(file, str | Path) else nullcontext(file)


def write_json(path: Path, value: object, durable: bool = True) -> None:
    with replacing(path, durable) as stream:
        stream.write(json.dumps(value, indent=1).encode())


def read_bytes(path: Path, default: bytes | None = None) -> bytes:
    with explaining_read(path):
        try:
            return _patiently(path.read_bytes)
        except FileNotFoundError:
            if default is None:
                raise
            return default


def read_json(path: Path, default: dict[str, Any] | None = None) -> dict[str, Any]:
    content = read_bytes(path, None if default is None else json.dumps(default).encode())
    with explaining_read(path):
        return dict(json.loads(content))


def _pack(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {_TEXTS: value.tolist()}
    if isinstance(value, np.ndarray):
        arrays[name := f"array{len(arrays)}"] = value
        return {_ARRAY: name}
    if isinstance(value, Mapping):
        # As pairs, so that no key of the user's can pass for an array.
        return {"items": [[key, _pack(item, arrays)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        return [_pack(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _unpack(value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if isinstance(value, dict):
        if _TEXTS in value:
            return np.array(value[_TEXTS], object)
        if _ARRAY in value:
            return arrays[value[_ARRAY]]
        return {key: _unpack(item, arrays) for key, item in value["items"]}
    return [_unpack(item, arrays) for item in value] if isinstance(value, list) else value


def write_sections(file: str | Path | IO[bytes], **sections: Any) -> None:
    """Save nested dicts, lists and arrays as an .npz file whose sections load separately."""
    arrays: dict[str, Any] = {}
    for name, value in sections.items():
        arrays[name] = np.frombuffer(json.dumps(_pack(value, arrays)).encode(), np.uint8)
    with writing(file) as stream:
        np.savez(stream, **arrays)


def read_section(path: Path, name: str) -> Any:
    with path.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
        return _unpack(json.loads(arrays[name].tobytes()), arrays)
