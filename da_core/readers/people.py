"""A file for each person who labelled the same rows, as doccano exports them."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from da_core.readers.table import Table, as_text
from da_core.readers.tools import settled
from da_core.support.text import listed

Found = list[tuple[PurePosixPath, Table]]

# Domains may share a few rows. People share most of them.
_LEAST_SHARED = 0.5


def _cells(table: Table, name: str) -> np.ndarray:
    return as_text(table.columns[table.names.index(name)])


def _are_people(tables: list[Table]) -> bool:
    rows = [set(zip(_cells(own, "id"), _cells(own, "text"), strict=True)) for own in tables]
    largest = max(rows, key=len)
    return all(len(own & largest) > _LEAST_SHARED * len(own) for own in rows)


def _joined(name: str, tables: list[Table]) -> Table:
    votes: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for table in tables:
        for row_id, label in zip(_cells(table, "id"), _cells(table, "label"), strict=True):
            votes[row_id] += [(table.name, label)] if label else []
    columns = {n: np.concatenate([_cells(own, n) for own in tables]) for n in tables[0].names}
    firsts = ~pd.Series(columns["id"]).duplicated().to_numpy()
    labels, notes = settled(list(votes.values()))
    columns = {n: cells[firsts] for n, cells in columns.items()} | {
        "label": np.array(labels, object)
    }
    packed = np.array([json.dumps(own) if own else "" for own in votes.values()], object)
    joined = replace(tables[0], name=name, columns=[*columns.values()], lines=None, votes=packed)
    joined.note(
        f"{listed(own.name for own in tables)} answer the same rows, and are read as people."
    )
    joined.notes += [replace(own, text=f"{joined.origin}: {own.text}") for own in notes]
    return joined


def joined_people(found: Found) -> Found:
    """The tables with their paths, with each folder's people as one table, labelled by vote."""
    groups = defaultdict(list)
    for place, (path, table) in enumerate(found):
        is_like_doccano = {"id", "text", "label"} <= {*table.names} and not table.pictures
        groups[(path.parent, *table.names) if is_like_doccano else place].append((path, table))
    joined = []
    for own in groups.values():
        path, tables = own[0][0], [table for _, table in own]
        is_one_set = len(own) > 1 and _are_people(tables)
        joined += [(path, _joined(path.parent.stem or "data", tables))] if is_one_set else own
    return joined if len(joined) < len(found) else found
