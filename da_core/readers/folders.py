"""Pictures or documents, one a file, in folders laid out as DOMAIN/CLASS/FILE."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

import numpy as np

from da_core.readers.documents import document_texts
from da_core.readers.names import not_done
from da_core.readers.options import ReadOptions
from da_core.readers.pictures import SUFFIXES, Picture, take_in
from da_core.readers.table import InputFile, Table
from da_core.support.findings import Finding

# Folders that group pictures without naming a class.
_GROUPING = {"images", "imgs", "train", "test", "val", "valid", "validation", "labelled", "labeled"}
_GROUPING |= {"training", "testing", "dev"}


def _class_of(folders: Sequence[str]) -> str:
    if any(folder.casefold() in ("unsorted", "unclassified") for folder in folders):
        return ""
    classes = [folder for folder in folders if folder.casefold() not in _GROUPING]
    return next(filter(not_done, classes), "".join(classes[:1]))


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
    is_grouped = all(p[0].casefold() in _GROUPING or not_done(p[0]) for p in paths if p[1:])
    holds_domains = max(map(len, paths)) > 2 and (is_alone or not is_grouped)
    domains: dict[str, dict[str, InputFile]] = defaultdict(dict)
    for path, file in zip(paths, files, strict=True):
        if not holds_domains:
            domains[name]["/".join(path)] = file
        else:
            domains[path[0] if path[1:] else ""]["/".join(path[1:] or path)] = file
    return domains


def _table(
    origin: str,
    name: str,
    files: Mapping[str, InputFile],
    options: ReadOptions,
    notes: list[Finding],
) -> Table:
    ids = sorted(files)
    if files[ids[0]].suffix in SUFFIXES:
        table = Table(origin, name, ["picture"], [np.array(ids, object)])
        table.pictures[0] = take_in(
            (Picture(files[i].origin, files[i].path, files[i].stays) for i in ids), notes
        )
    else:
        table = Table(origin, name, ["text"], [document_texts([files[i] for i in ids], options)])
    table.add_role("id", np.array(ids, object))
    table.add_role("label", np.array([_class_of(i.split("/")[:-1]) for i in ids], object))
    return table


def read_folders(
    sources: Sequence[tuple[str, list[InputFile]]], options: ReadOptions, notes: list[Finding]
) -> list[Table]:
    """A table for each domain. Files that were given one by one make one table."""
    tables, loose = [], {}
    for source, files in sources:
        if files[0].origin == source:
            loose[source] = files[0]
            continue
        for name, own in _domains(source, files, len(sources) == 1).items():
            if name:
                tables.append(_table(f"{source}/{name}", name, own, options, notes))
            else:
                notes += [skipped(source, path, "is in no domain's folder") for path in own]
    if loose:
        names = [file.name.name for file in loose.values()]
        if len(set(names)) < len(names):
            names = [source.replace("/", "_") for source in loose]
        files, kind = [*loose.values()], "documents"
        kind = "pictures" if files[0].suffix in SUFFIXES else kind
        by_name = dict(zip(names, files, strict=True))
        tables.append(_table(f"The {kind}", kind, by_name, options, notes))
    return tables


def skipped(container: str, inner: str, why: str = "is not data") -> Finding:
    return Finding("reading", "note", f"{container}: '{inner}' {why}, and is skipped.")
