"""Choosing the reader for each file."""

import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from da_core.errors import InputError, ShiftLabError
from da_core.findings import Finding, note
from da_core.readers import challenge, limits, numpy_files
from da_core.readers.arrays import attach
from da_core.readers.containers import Unpacker
from da_core.readers.excel import read_excel
from da_core.readers.frames import parquet_parts, read_parquet
from da_core.readers.matlab import read_matlab
from da_core.readers.names import is_role_name
from da_core.readers.options import ReadOptions
from da_core.readers.picture_tables import find_pictures, read_picture_folders, skipped
from da_core.readers.pictures import SUFFIXES
from da_core.readers.svmlight import is_svmlight, read_svmlight
from da_core.readers.table import InputFile, Table, is_text
from da_core.readers.text import read_text, text_parts
from da_core.text import listed

FileLike = str | os.PathLike[str] | IO[bytes]

Reader = Callable[[InputFile, ReadOptions], list[Table]]
PART_BYTES = 2**22
_IN_PARTS: dict[Reader, Callable[[InputFile, ReadOptions, int], Iterator[Table]]] = {
    read_text: text_parts,
    read_parquet: parquet_parts,
}
_READERS: dict[str, Reader] = {
    ".mat": read_matlab,
    ".npy": numpy_files.read_npy,
    ".npz": numpy_files.read_npz,
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".xlsm": read_excel,
    ".xlsx": read_excel,
}
_PICKLE = "is a pickle, which could run code when opened. Save the data as Parquet, .npz or CSV."
_REFUSED = {
    **dict.fromkeys((".pkl", ".pickle", ".joblib", ".pt", ".pth"), _PICKLE),
    **dict.fromkeys((".xls", ".ods"), "is a kind of workbook that is not read. Save it as .xlsx."),
}


@contextmanager
def _explaining(origin: str) -> Iterator[None]:
    try:
        yield
    except ShiftLabError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{origin} cannot be opened: {error.strerror}. Check the path.") from None
    except MemoryError:
        raise InputError(f"{origin} does not fit in memory. Use a sample of its rows.") from None
    except Exception as error:  # each format's library fails in its own way on a broken file
        raise InputError(
            f"{origin} is damaged, cut short, or not the kind of file that its name says. "
            "Export or download it again."
        ) from error


def _reader_of(file: InputFile) -> Reader:
    if file.suffix in _REFUSED:
        raise InputError(f"{file.origin} {_REFUSED[file.suffix]}")
    return _READERS.get(file.suffix) or (read_svmlight if is_svmlight(file) else read_text)


def _read_folder(
    files: list[InputFile], options: ReadOptions, pictures: dict[str, InputFile]
) -> list[Table]:
    if challenge.is_challenge_folder(files):
        return [challenge.read_challenge_folder(files)]
    matrices = [file for file in files if file.suffix == ".npy"]
    labels_of = {m: f for m in matrices for f in files if numpy_files.is_labels_file_of(f, m)}
    tables = []
    for file in files:
        if file in labels_of.values():
            continue
        with _explaining(file.origin):
            limits.check_file_size(file.origin, file.path.stat().st_size)
            found = _reader_of(file)(file, options)
        for table in found:
            find_pictures(table, options, file, pictures)
        tables += found
        if labels := labels_of.get(file):
            with _explaining(labels.origin):
                values = numpy_files.read_labels_file(labels, len(tables[-1]))
            attach(tables[-1], "label", values, labels.origin)
    return tables


def _open(source: FileLike, unpacker: Unpacker) -> tuple[str, list[InputFile]]:
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        with _explaining(os.fspath(source)):
            origin = path.resolve().name if path.is_dir() else os.fspath(source)
            return origin, list(unpacker.unpack(InputFile(origin, path, True)))
    origin = str(getattr(source, "name", "data"))
    with _explaining(origin):
        source.seek(0)
        return origin, list(unpacker.unpack(unpacker.store(origin, source)))


def _is_data(table: Table) -> bool:
    """Whether a file among many pictures is a data set, and not a remark about them."""
    numbers = sum(not is_text(column) for column in table.columns)
    has_labels = any(map(is_role_name, table.names)) and len(table.names) > 1
    return bool(table.pictures) or table.roles is not None or numbers > 0 or has_labels


def _read_sources(
    opened: list[tuple[str, list[InputFile]]], options: ReadOptions, notes: list[Finding]
) -> list[tuple[PurePosixPath, Table]]:
    """Data files come first: pictures beside them count only if a table names them."""
    folders, pictures = defaultdict(list), {}
    for _, files in opened:
        for file in files:
            if file.suffix in SUFFIXES:
                pictures[file.origin] = file
            else:
                folders[file.name.parent].append(file)
    others = [file for files in folders.values() for file in files]
    # A stray text file must not stop a folder of pictures, though a broken table must.
    may_be_stray = len(pictures) > len(others) and all(f.suffix in ("", ".txt") for f in others)
    try:
        found = [(f, t) for f, own in folders.items() for t in _read_folder(own, options, pictures)]
    except InputError:
        if not may_be_stray:
            raise
        found = []
    if pictures and not any(_is_data(table) for _, table in found):
        notes += [
            skipped(str(file.name.parent), file.name.name, "is no picture") for file in others
        ]
        sources = [(name, [f for f in files if f.origin in pictures]) for name, files in opened]
        tables = read_picture_folders([source for source in sources if source[1]], notes)
        return [(PurePosixPath(), table) for table in tables]
    if pictures and not any(table.pictures for _, table in found):
        text = f"No table names the picture {listed(pictures, 3)}, so it is skipped."
        notes.append(note("reading", text))
    return found


def _read_opened(
    opened: list[tuple[str, list[InputFile]]], options: ReadOptions, notes: list[Finding]
) -> list[Table]:
    found = _read_sources(opened, options, notes)
    # a/data.csv and b/data.csv are the domains a and b.
    uses = Counter(name for _, name in {(folder, table.name) for folder, table in found})
    for folder, table in found:
        if uses[table.name] > 1 and folder.name:
            table.name = folder.name
    for origin, count in Counter(table.origin for _, table in found).items():
        if count > 1:
            raise InputError(f"{origin} is given {count} times. Give each file a name of its own.")
    return [table for _, table in found]


def read_tables(
    sources: Sequence[FileLike], options: ReadOptions, notes: list[Finding]
) -> list[Table]:
    """Read paths and open binary files, such as uploads."""
    with tempfile.TemporaryDirectory(prefix="shiftlab-") as scratch:
        unpacker = Unpacker(Path(scratch), notes)
        return _read_opened([_open(source, unpacker) for source in sources], options, notes)


def stream_tables(
    sources: Sequence[FileLike], options: ReadOptions, notes: list[Finding]
) -> Iterator[tuple[Table, bool]]:
    """Each table, in parts where its format allows; and whether there are several tables."""
    with tempfile.TemporaryDirectory(prefix="shiftlab-") as scratch:
        unpacker = Unpacker(Path(scratch), notes, is_streamed=True)
        opened = [_open(source, unpacker) for source in sources]
        files = [file for _, own in opened for file in own]
        readers = [
            None if file.suffix in SUFFIXES else _IN_PARTS.get(_reader_of(file)) for file in files
        ]
        if not all(readers) or challenge.is_challenge_folder(files):
            tables = _read_opened(opened, options, notes)
            yield from ((table, len(tables) > 1) for table in tables)
            return
        for file, reader in zip(files, filter(None, readers), strict=True):
            rows = 0
            with _explaining(file.origin):
                for table in reader(file, options, PART_BYTES):
                    table.rows_before, rows = rows, rows + len(table)
                    find_pictures(table, options, file, {})
                    yield table, len(files) > 1
