"""From the paths and uploads that were given to tables."""

import os
import posixpath
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO

from da_core.readers import challenge, limits, numpy_files
from da_core.readers.arrays import attach
from da_core.readers.arrow import has_no_rows, parquet_parts, read_parquet
from da_core.readers.columns import tidy_columns
from da_core.readers.containers import Unpacker
from da_core.readers.documents import LEAST_DOCUMENTS, MARKED_UP, documents_among, is_remark
from da_core.readers.excel import read_excel, sheet_origins
from da_core.readers.folders import read_folders, skipped
from da_core.readers.formats import Reader, is_named_as_table, reader_of
from da_core.readers.frames import as_export
from da_core.readers.layout import is_shard, name_domains
from da_core.readers.names import is_role_name
from da_core.readers.options import ReadOptions
from da_core.readers.paths import DOCUMENT_COLUMN, follow_paths
from da_core.readers.people import joined_people
from da_core.readers.pictures import SUFFIXES
from da_core.readers.prose import is_free_text
from da_core.readers.table import InputFile, Table, is_text, name_key
from da_core.readers.text import read_text, text_parts
from da_core.support.errors import InputError, ShiftLabError
from da_core.support.findings import Finding, note
from da_core.support.text import counted, listed

FileLike = str | os.PathLike[str] | IO[bytes]
# Each source's name, with its files.
Opened = list[tuple[str, list[InputFile]]]
# Each table, with its file's path.
Found = list[tuple[PurePosixPath, Table]]

PART_BYTES = 2**22
_IN_PARTS: dict[Reader, Callable[[InputFile, ReadOptions, int], Iterator[Table]]] = {
    read_text: text_parts,
    read_parquet: parquet_parts,
}
_REMARK_NAMES = ("note", "readme", "about", "info", "description", "changelog", "citation")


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


def _sheets(opened: Opened) -> Iterator[tuple[str, str]]:
    """Each sheet's title and origin."""
    for file in (file for _, files in opened for file in files if file.suffix not in SUFFIXES):
        with suppress(InputError), _explaining(file.origin):
            yield from sheet_origins(file).items() if reader_of(file) is read_excel else ()


@contextmanager
def _unpacked(
    sources: Sequence[FileLike], options: ReadOptions, notes: list[Finding], is_streamed: bool
) -> Iterator[Opened]:
    with tempfile.TemporaryDirectory(prefix="shiftlab-") as scratch:
        unpacker = Unpacker(Path(scratch), notes, options.leave_out, is_streamed)
        opened = [_open(source, unpacker) for source in sources]
        if unknown := set(options.leave_out) - unpacker.left_out:
            unknown -= {name for sheet in _sheets(opened) for name in sheet}
        if unknown:
            raise InputError(f"No file or sheet is named {listed(unknown)} (given as ⟦leave_out⟧).")
        yield opened


def files_and_sheets(sources: Sequence[FileLike]) -> list[str]:
    """What `leave_out` can name, pictures aside."""
    with _unpacked(sources, ReadOptions(), [], False) as opened:
        files = [f.origin for _, own in opened for f in own if f.suffix not in SUFFIXES]
        return files + [origin for _, origin in _sheets(opened)]


def _read_file(file: InputFile, options: ReadOptions) -> list[Table]:
    with _explaining(file.origin):
        limits.check_file_size(file.origin, file.path.stat().st_size)
        reader = reader_of(file)
        if reader is read_parquet and is_shard(file.name) and has_no_rows(file):
            return []
        tables = [as_export(table, options) for table in reader(file, options)]
        for table in tables:
            tidy_columns(table, options)
    return tables


def _read_folder(
    files: list[InputFile], options: ReadOptions, named: dict[str, InputFile]
) -> Found:
    if challenge.is_challenge_folder(files):
        return [(files[0].name, challenge.read_challenge_folder(files))]
    matrices = [file for file in files if file.suffix in (".npy", ".npz")]
    labels_of = {m: f for m in matrices for f in files if numpy_files.is_labels_file_of(f, m)}
    found: Found = []
    for file in (file for file in files if file not in labels_of.values()):
        with limits.beside(sum(table.cells for _, table in found)):
            tables = _read_file(file, options)
        for table in tables:
            follow_paths(table, options, file, named)
            found.append((file.name, table))
        if (labels := labels_of.get(file)) and "label" not in (tables[0].roles or {}):
            with _explaining(labels.origin):
                values = numpy_files.read_labels_file(labels, len(tables[0]))
            attach(tables[0], "label", values, labels.origin)
    return found


def _read_files(files: list[InputFile], options: ReadOptions, named: dict[str, InputFile]) -> Found:
    folders, found = defaultdict(list), Found()
    for file in files:
        folders[file.name.parent].append(file)
    for own in folders.values():
        with limits.beside(sum(table.cells for _, table in found)):
            found += _read_folder(own, options, named)
    return found


def _documents(opened: Opened) -> Opened:
    """The sources' files that are one text each. Beside tables, their own folder is the source."""
    loose = [files[0] for name, files in opened if files and files[0].origin == name]
    found = [(file.origin, [file]) for file in documents_among(loose, LEAST_DOCUMENTS)]
    for name, files in opened:
        if files and files[0].origin != name and (own := documents_among(files, 2)):
            home = posixpath.commonpath([str(file.name.parent) for file in own])
            found.append((home if own != files and len(home) > len(name) else name, own))
    return found


def _remarks(opened: Opened, documents: Opened) -> list[InputFile]:
    """Files of prose that lie among tables. Where the data is text, only their names tell."""
    taken = {file for _, own in documents for file in own}
    files = [(name, f) for name, own in opened for f in own if f.suffix not in SUFFIXES]
    prose = [f for name, f in files if f.origin != name and f not in taken and is_remark(f)]
    return prose if len(prose) < len(files) else []


def _is_data(table: Table) -> bool:
    """Whether a file among many pictures is a data set, and not a remark about them."""
    numbers = sum(not is_text(column) for column in table.columns)
    has_labels = any(map(is_role_name, table.names)) and len(table.names) > 1
    return bool(table.pictures) or table.roles is not None or numbers > 0 or has_labels


def _read_sources(opened: Opened, options: ReadOptions, notes: list[Finding]) -> Found:
    """Data files come first: pictures beside them count only if a table names them."""
    files, documents = [file for _, own in opened for file in own], _documents(opened)
    remarks = _remarks(opened, documents)
    pictures = {file.origin: file for file in files if file.suffix in SUFFIXES}
    named = pictures | {file.origin: file for _, own in documents for file in own}
    others = [file for file in files if file.origin not in named]
    # A stray file must not stop a folder of pictures, though a broken table must.
    may_be_stray = len(pictures) > len(others) and not any(map(is_named_as_table, others))
    try:
        found = _read_files([file for file in others if file not in remarks], options, named)
    except InputError:
        if not may_be_stray:
            raise
        found = []
    if pictures and not any(_is_data(table) for _, table in found):
        notes += [
            skipped(str(file.name.parent), file.name.name, "is no picture") for file in others
        ]
        sources = [(name, [f for f in files if f.origin in pictures]) for name, files in opened]
        tables = read_folders([source for source in sources if source[1]], options, notes)
        return [(PurePosixPath("pictures"), table) for table in tables]
    if pictures and not any(table.pictures for _, table in found):
        text = f"No table names the picture {listed(pictures, 3)}, so it is skipped."
        notes.append(note("reading", text))
    if documents and not any(DOCUMENT_COLUMN in table.names for _, table in found):
        tables = read_folders(documents, options, notes)
        text = f"{counted(sum(map(len, tables)), 'text file')} are read as a row each."
        notes.append(note("reading", text))
        found += [(PurePosixPath("documents"), table) for table in tables]
    for file in remarks:
        has_text = any(is_text(c) and is_free_text(c) for _, t in found for c in t.columns)
        is_about = file.suffix in MARKED_UP or file.name.stem.lower().startswith(_REMARK_NAMES)
        if has_text and not is_about and not documents:
            found += _read_files([file], options, named)
        else:
            notes.append(skipped(str(file.name.parent), file.name.name, "is prose, not a table"))
    return found


def _read_opened(opened: Opened, options: ReadOptions, notes: list[Finding]) -> list[Table]:
    found = joined_people(_read_sources(opened, options, notes))
    name_domains(found)
    # What one tool's export only remarks on is not learned from in the other files either.
    unusable = {name_key(t.names[column]) for _, t in found for column in t.hinted("unusable")}
    for _, table in found:
        table.hints |= {name: "unusable" for name in table.names if name_key(name) in unusable}
    for origin, count in Counter(table.origin for _, table in found).items():
        if count > 1:
            raise InputError(f"{origin} is given {count} times. Give each file a name of its own.")
    return [table for _, table in found]


def read_tables(
    sources: Sequence[FileLike], options: ReadOptions, notes: list[Finding]
) -> list[Table]:
    """Read paths and open binary files, such as uploads."""
    with _unpacked(sources, options, notes, is_streamed=False) as opened:
        return _read_opened(opened, options, notes)


def stream_tables(
    sources: Sequence[FileLike], options: ReadOptions, notes: list[Finding]
) -> Iterator[tuple[Table, bool]]:
    """Each table, in parts where its format allows; and whether there are several tables."""
    with _unpacked(sources, options, notes, is_streamed=True) as opened:
        files = [file for _, own in opened for file in own]
        are_tables = not (_documents(opened) or _remarks(opened, []))
        readers = [
            _IN_PARTS.get(reader_of(f)) if are_tables and f.suffix not in SUFFIXES else None
            for f in files
        ]
        is_partitioned = any("=" in file.name.parent.name for file in files[1:])
        if not all(readers) or is_partitioned or challenge.is_challenge_folder(files):
            tables = _read_opened(opened, options, notes)
            yield from ((table, len(tables) > 1) for table in tables)
            return
        for file, reader in zip(files, filter(None, readers), strict=True):
            rows = 0
            with _explaining(file.origin):
                if reader is parquet_parts and is_shard(file.name) and has_no_rows(file):
                    continue
                for part in reader(file, options, PART_BYTES):
                    table = as_export(part, options)
                    table.rows_before, rows = rows, rows + len(table)
                    tidy_columns(table, options)
                    follow_paths(table, options, file, {})
                    yield table, len(files) > 1
