"""What files' paths say: shards of one table, partition columns, and the domains' names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote

import numpy as np

from da_core.readers.names import find_column, is_role_name
from da_core.readers.table import Table

# As Hugging Face names them, and as Spark, Dask, pyarrow, Hive and DuckDB do.
_NUMBERED_OF = re.compile(r"(.*?)[-_]?\d{4,}-of-\d{4,}(-[0-9a-f]+)?")
_PART = re.compile(r"part[-.]\d+([-.].*)?|[0-9a-f]{32}(-\d+)?|\d{6}_\d+")
_PARTITION = re.compile(r"([^=]+)=(.*)")
_NULL_PARTITIONS = ("__HIVE_DEFAULT_PARTITION__", "NULL")

Found = Sequence[tuple[PurePosixPath, Table]]


def is_shard(path: PurePosixPath) -> bool:
    return bool(_NUMBERED_OF.fullmatch(path.stem) or _PART.fullmatch(path.stem))


def _partitions(path: PurePosixPath) -> dict[str, str]:
    """From the folders, such as year=2024, that lead straight to the file."""
    found: dict[str, str] = {}
    for folder in reversed(path.parent.parts):
        if not (pair := _PARTITION.fullmatch(folder)):
            break
        found = {unquote(pair[1]): "" if pair[2] in _NULL_PARTITIONS else unquote(pair[2])} | found
    return found


def _restore_partitions(found: Found) -> list[PurePosixPath]:
    """Returns each table's folder above its partitions."""
    own = [_partitions(path) if table.roles is None else {} for path, table in found]
    folders = []
    for (path, table), partitions in zip(found, own, strict=True):
        # A folder such as lr=0.1 around all the files is only where they happen to be.
        keys = [k for k in partitions if is_role_name(k) or len({o.get(k) for o in own}) > 1]
        for key in (key for key in keys if find_column(table.names, key) is None):
            table.replace_columns(0, 0, {key: np.full(len(table), partitions[key], object)})
            table.hints[key] = "partition"
        folders.append(path.parents[len(partitions) if keys else 0])
        table.is_shard = bool(keys) or is_shard(path)
        if table.is_shard:
            numbered = _NUMBERED_OF.fullmatch(path.stem)
            table.name = (numbered and numbered[1]) or folders[-1].stem or "data"
    return folders


def _differing_parts(folders: set[PurePosixPath]) -> dict[PurePosixPath, str]:
    """The nearest folder name that tells them apart, or else all the parts that differ."""
    parts = {folder: folder.parts[::-1] for folder in folders}
    for depth in range(max(map(len, parts.values()))):
        names = {folder: "".join(own[depth : depth + 1]) for folder, own in parts.items()}
        if len(set(names.values())) == len(folders):
            return names
    common = set.intersection(*map(set, parts.values()))
    return {f: "_".join(part for part in f.parts if part not in common) for f in folders}


def name_domains(found: Found) -> None:
    """`found` has each table with its file's path. a/data.csv and b/data.csv are a and b."""
    folders, holders = _restore_partitions(found), defaultdict(set)
    for folder, (_, table) in zip(folders, found, strict=True):
        holders[table.name].add(folder)
    names = {name: _differing_parts(own) for name, own in holders.items() if len(own) > 1}
    for folder, (_, table) in zip(folders, found, strict=True):
        table.name = names.get(table.name, {}).get(folder) or table.name
