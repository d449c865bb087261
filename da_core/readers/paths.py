"""Columns of paths, which name each row's picture or document."""

import itertools
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from unicodedata import normalize

import numpy as np

from da_core.readers.documents import DOCUMENTS, document_texts
from da_core.readers.names import ROLE_NAMES, find_column
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.pictures import SUFFIXES, Picture, take_in
from da_core.readers.prose import could_be_classes, is_free_text
from da_core.readers.table import InputFile, Table, as_text, cell_text, is_text, name_key
from da_core.support.errors import InputError
from da_core.support.findings import warning
from da_core.support.text import counted

DOCUMENT_COLUMN = "document text"
# A name with no folder, or as Label Studio stores an upload.
_BARE_NAME = re.compile(r"(/data/upload/(\d+/)?([0-9a-f]{8}-)?)?(?P<name>[^/]+)")
# Some cells may be blank or hold a slip.
_LEAST_SHARE_OF_PATHS = 0.8
# Every text column is probed, so only by its head.
_PROBED_CELLS = 2_000


_ENDINGS = (*SUFFIXES, *DOCUMENTS)
_nfc = partial(normalize, "NFC")


def _holds_paths(cells: np.ndarray, endings: tuple[str, ...]) -> bool:
    filled = [cell for cell in cells[:_PROBED_CELLS] if cell] if is_text(cells) else []
    paths = [cell for cell in filled if cell.lower().endswith(endings)]
    return len(paths) > _LEAST_SHARE_OF_PATHS * len(filled)


def _near(beside: InputFile | None, given: Mapping[str, InputFile]) -> dict[str, InputFile]:
    """By name, with and without its ending: the pictures in the table's folder, or one below it.

    Of several with one name, it is that in a folder named after the table, as train_images is.
    """
    if beside is None:
        return {}
    home = beside.name.parent
    files = [file for file in given.values() if home in file.name.parents[:2]] or [*given.values()]
    if beside.stays and not given:
        paths = [*beside.path.parent.glob("*.*"), *beside.path.parent.glob("*/*.*")]
        files = [InputFile(str(p), p, True) for p in paths if p.suffix.lower() in _ENDINGS]
    by_name = defaultdict(list)
    for file in files:
        for name in (file.name.name, file.name.stem):
            by_name[_nfc(name)].append(file)
    own = {
        name: [
            f for f in alike if len(alike) == 1 or f.name.parent.name.startswith(beside.name.stem)
        ]
        for name, alike in by_name.items()
    }
    return {name: alike[0] for name, alike in own.items() if len(alike) == 1}


def _has_text(table: Table, paths: int) -> bool:
    others = [cells for column, cells in enumerate(table.columns) if column != paths]
    return any(is_text(c) and is_free_text(c) and not could_be_classes(c) for c in others)


def _add_documents(table: Table, found: list[Picture], options: ReadOptions) -> None:
    files = [InputFile(f.origin, f.content) if isinstance(f.content, Path) else None for f in found]
    if not any(files):
        return
    end = len(table.names)
    table.replace_columns(end, end, {DOCUMENT_COLUMN: document_texts(files, options)})
    if lost := [own.origin for own in found if own.origin and own.content is None]:
        text = f"{counted(len(lost), 'document')} cannot be found, such as {lost[0]}."
        table.notes.append(warning("reading", text))


def follow_paths(
    table: Table, options: ReadOptions, beside: InputFile | None, given: Mapping[str, InputFile]
) -> None:
    """Take in the pictures or documents that a column names. `beside` is the table's own file.

    `given` are the files that came with it, by origin. A table that was uploaded or packed can
    name only those, so it cannot reach into the machine that reads it.
    """
    # A Mac stores an accent in a file's name apart from its letter.
    given = {_nfc(origin): replace(file, origin=_nfc(origin)) for origin, file in given.items()}
    by_name, nearby = defaultdict(list), cache(partial(_near, beside, given))
    for file in given.values():
        by_name[file.name.name].append(file)

    def locate(row: int, column: int) -> Picture:
        if not (cell := _nfc(cell_text(table.columns[column][row])).replace("\\", "/")):
            return Picture("", None)
        origin = f"{table.place(row, column)}: '{cell}'"
        if beside is None or beside.stays:
            folders = ([beside.path.parent] if beside else []) + [Path()]
            for folder, name in itertools.product(folders, (cell, normalize("NFD", cell))):
                if os.path.isfile(path := folder / os.path.expanduser(name)):  # noqa: PTH111, PTH113
                    return Picture(origin, path, True)
        near = given.get(_nfc(posixpath.normpath(beside.name.parent / cell))) if beside else None
        alike = [
            f
            for f in by_name[posixpath.basename(cell)]
            if f"/{f.origin}".endswith(f"/{cell}") or f"/{cell}".endswith(f"/{f.origin}")
        ]
        file = near or (alike[0] if len(alike) == 1 else None)
        if file is None and (bare := _BARE_NAME.fullmatch(cell)):
            file = nearby().get(posixpath.basename(cell)) or nearby().get(bare["name"])
        return Picture(origin, file.path, file.stays) if file else Picture(origin, None)

    # With nothing else to learn from, ids may be the names of pictures without their endings.
    others = [
        column
        for column, name in enumerate(table.names)
        if name_key(name) not in ROLE_NAMES["label"]
    ]
    is_bare = len(others) == 1 and table.roles is None and options.image is None
    first = is_bare and nearby().get(cell_text(table.columns[others[0]][0]))
    if first and first.suffix in SUFFIXES:
        options = replace(options, image=others[0] + 1)
    named = (
        find_column(table.names, options.image) if options.image not in (None, NO_COLUMN) else None
    )
    ignored = {find_column(table.names, name) for name in options.ignore}
    for column, cells in enumerate(list(table.columns)):
        if (
            column not in ignored
            and _holds_paths(cells, DOCUMENTS)
            and not _has_text(table, column)
        ):
            _add_documents(table, [locate(row, column) for row in range(len(table))], options)
        is_likely = (
            options.image is None and column not in ignored and _holds_paths(cells, SUFFIXES)
        )
        if column in table.pictures or not (is_likely or column == named):
            continue
        pictures = [locate(row, column) for row in range(len(table))]
        if any(picture.content for picture in pictures):
            table.pictures[column] = take_in(pictures, table.notes)
            continue
        text = (
            f"none of the pictures in column '{table.names[column]}', such as "
            f"'{next(filter(None, as_text(cells)), '')}', is found. Give paths from the table's "
            "own folder; to upload them, zip the table with its pictures."
        )
        if column == named:
            raise InputError(f"{table.origin}: {text}")
        table.note(text)
