"""Pictures as tables: folders laid out as DOMAIN/CLASS/FILE, and columns of paths."""

import itertools
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PurePosixPath
from unicodedata import normalize

import numpy as np

from da_core.readers.names import ROLE_NAMES, find_column
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.pictures import SUFFIXES, Picture, take_in
from da_core.readers.table import InputFile, Table, as_text, cell_text, is_text, name_key
from da_core.support.errors import InputError
from da_core.support.findings import Finding

PICTURE_COLUMN = "picture"
_UNLABELLED = {
    "unlabelled",
    "unlabeled",
    "unsorted",
    "unclassified",
    "to_label",
    "to-label",
    "to label",
}
# Folders that group pictures without naming a class.
_GROUPING = {"images", "imgs", "train", "test", "val", "valid", "validation", "labelled", "labeled"}
_GROUPING |= {"training", "testing", "dev"}
# A name with no folder, or as Label Studio stores an upload.
_BARE_NAME = re.compile(r"(/data/upload/(\d+/)?([0-9a-f]{8}-)?)?(?P<name>[^/]+)")
# Some cells may be blank or hold a slip.
_LEAST_SHARE_OF_PATHS = 0.8
# Every text column is probed, so only by its head.
_PROBED_CELLS = 2_000


_nfc = partial(normalize, "NFC")


def _class_of(folders: Sequence[str]) -> str:
    if any(folder.casefold() in _UNLABELLED for folder in folders):
        return ""
    return next((folder for folder in folders if folder.casefold() not in _GROUPING), "")


def _domains(
    source: str, files: Sequence[InputFile], is_alone: bool
) -> dict[str, dict[str, InputFile]]:
    """Each domain's files, by their path from its folder. `source` is a domain, or holds some."""
    name = PurePosixPath(source).stem if source.lower().endswith(".zip") else source
    start = len(source) + 1
    name = PurePosixPath(name).name
    paths = [PurePosixPath(file.origin.replace("\\", "/")[start:]).parts for file in files]
    # Packing often adds a folder around everything.
    while len({path[0] for path in paths}) == 1 and min(map(len, paths)) > 1:
        if max(map(len, paths)) == 2 and paths[0][0] != name:
            break
        name = paths[0][0] if paths[0][0].casefold() not in _GROUPING else name
        paths = [p[1:] for p in paths]
    is_grouped = all(path[0].casefold() in _GROUPING | _UNLABELLED for path in paths if path[1:])
    holds_domains = max(map(len, paths)) > 2 and (is_alone or not is_grouped)
    domains: dict[str, dict[str, InputFile]] = defaultdict(dict)
    for path, file in zip(paths, files, strict=True):
        if not holds_domains:
            domains[name]["/".join(path)] = file
        else:
            domains[path[0] if path[1:] else ""]["/".join(path[1:] or path)] = file
    return domains


def _table(origin: str, name: str, files: Mapping[str, InputFile], notes: list[Finding]) -> Table:
    ids = sorted(files)
    table = Table(origin, name, [PICTURE_COLUMN], [np.array(ids, object)])
    table.pictures[0] = take_in(
        (Picture(files[i].origin, files[i].path, files[i].stays) for i in ids), notes
    )
    table.add_role("id", np.array(ids, object))
    table.add_role("label", np.array([_class_of(i.split("/")[:-1]) for i in ids], object))
    return table


def read_picture_folders(
    sources: Sequence[tuple[str, list[InputFile]]], notes: list[Finding]
) -> list[Table]:
    """A table for each domain. Pictures that were given one by one make one table."""
    tables, loose = [], {}
    for source, files in sources:
        if files[0].origin == source:
            loose[source] = files[0]
            continue
        for name, own in _domains(source, files, len(sources) == 1).items():
            if name:
                tables.append(_table(f"{source}/{name}", name, own, notes))
            else:
                notes += [skipped(source, path, "is in no domain's folder") for path in own]
    if loose:
        names = [file.name.name for file in loose.values()]
        if len(set(names)) < len(names):
            names = [source.replace("/", "_") for source in loose]
        tables.append(
            _table("The pictures", "pictures", dict(zip(names, loose.values(), strict=True)), notes)
        )
    return tables


def skipped(container: str, inner: str, why: str = "is not data") -> Finding:
    return Finding("reading", "note", f"{container}: '{inner}' {why}, and is skipped.")


def _holds_paths(cells: np.ndarray) -> bool:
    filled = [cell for cell in cells[:_PROBED_CELLS] if cell] if is_text(cells) else []
    paths = [cell for cell in filled if cell.lower().endswith(SUFFIXES)]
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
        files = [InputFile(str(p), p, True) for p in paths if p.suffix.lower() in SUFFIXES]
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


def find_pictures(
    table: Table, options: ReadOptions, beside: InputFile | None, given: Mapping[str, InputFile]
) -> None:
    """Take in the pictures that a column of paths names. `beside` is the table's own file.

    `given` are the pictures that came with it, by origin. A table that was uploaded or packed can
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
    if is_bare and cell_text(table.columns[others[0]][0]) in nearby():
        options = replace(options, image=others[0] + 1)
    named = (
        find_column(table.names, options.image) if options.image not in (None, NO_COLUMN) else None
    )
    ignored = {find_column(table.names, name) for name in options.ignore}
    for column, cells in enumerate(table.columns):
        is_likely = options.image is None and column not in ignored and _holds_paths(cells)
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
