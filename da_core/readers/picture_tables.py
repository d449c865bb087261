"""Pictures as tables: folders laid out as DOMAIN/CLASS/FILE, and columns of paths."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from da_core.readers.names import find_column
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.pictures import SUFFIXES, Picture, take_in
from da_core.readers.table import InputFile, Table, is_text
from da_core.support.errors import InputError
from da_core.support.findings import Finding

PICTURE_COLUMN = "picture"
_UNLABELLED = {"unlabelled", "unlabeled"}
# Folders that group pictures without naming a class.
_GROUPING = {"images", "imgs", "train", "test", "val", "valid", "validation", "labelled", "labeled"}
# Some cells may be blank or hold a slip.
_LEAST_SHARE_OF_PATHS = 0.8
# Every text column is probed, so only by its head.
_PROBED_CELLS = 2_000


def _class_of(folders: Sequence[str]) -> str:
    if any(folder.casefold() in _UNLABELLED for folder in folders):
        return ""
    return next(
        (f for f in folders[:-1] if f.casefold() not in _GROUPING), folders[-1] if folders else ""
    )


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


def find_pictures(
    table: Table, options: ReadOptions, beside: InputFile | None, given: Mapping[str, InputFile]
) -> None:
    """Take in the pictures that a column of paths names. `beside` is the table's own file.

    `given` are the pictures that came with it, by origin. A table that was uploaded or packed can
    name only those, so it cannot reach into the machine that reads it.
    """
    by_name = defaultdict(list)
    for file in given.values():
        by_name[file.name.name].append(file)

    def locate(row: int, column: int) -> Picture:
        if not (cell := table.columns[column][row].replace("\\", "/")):
            return Picture("", None)
        origin = f"{table.place(row, column)}: '{cell}'"
        if beside is None or beside.stays:
            for folder in ([beside.path.parent] if beside else []) + [Path()]:
                if os.path.isfile(path := folder / os.path.expanduser(cell)):  # noqa: PTH111, PTH113
                    return Picture(origin, path, True)
        near = given.get(posixpath.normpath(beside.name.parent / cell)) if beside else None
        alike = [
            f
            for f in by_name[posixpath.basename(cell)]
            if f"/{f.origin}".endswith(f"/{cell}") or f"/{cell}".endswith(f"/{f.origin}")
        ]
        file = near or (alike[0] if len(alike) == 1 else None)
        return Picture(origin, file.path, file.stays) if file else Picture(origin, None)

    named = (
        find_column(table.names, options.image) if options.image not in (None, NO_COLUMN) else None
    )
    ignored = {find_column(table.names, name) for name in options.ignore}
    for column, cells in enumerate(table.columns):
        is_likely = options.image is None and column not in ignored and _holds_paths(cells)
        if column in table.pictures or not (is_likely or (column == named and is_text(cells))):
            continue
        pictures = [locate(row, column) for row in range(len(table))]
        if any(picture.content for picture in pictures):
            table.pictures[column] = take_in(pictures, table.notes)
            continue
        text = (
            f"none of the pictures in column '{table.names[column]}', such as "
            f"'{next(filter(None, cells), '')}', is found. Give paths from the table's own folder; "
            "to upload them, zip the table with its pictures."
        )
        if column == named:
            raise InputError(f"{table.origin}: {text}")
        table.note(text)
