"""Delta tables: Parquet files beside a log, which says that some no longer count."""

import json
import re
from collections.abc import Callable, Collection
from urllib.parse import unquote

from da_core.support.errors import InputError

_COMMIT = re.compile(r"(?P<table>(.*/)?)_delta_log/(?P<version>\d+)\.(?P<kind>json|checkpoint.*)")


def removed_files(container: str, names: Collection[str], read: Callable[[str], bytes]) -> set[str]:
    """Those of the `names` in `container` that a log has removed. `read` gives a file's bytes."""
    entries = list(filter(None, map(_COMMIT.fullmatch, sorted(names))))
    commits = [entry for entry in entries if entry["kind"] == "json"]
    whole = {entry["table"] for entry in commits if not int(entry["version"])}
    is_plain = all(entry["kind"] == "json" or entry["table"] in whole for entry in entries)
    removed = set()
    for commit in commits:
        for action in map(json.loads, read(commit[0]).strip().splitlines()):
            if "remove" in action:
                removed.add(commit["table"] + unquote(action["remove"]["path"]))
            if "add" in action:
                removed.discard(commit["table"] + unquote(action["add"]["path"]))
                is_plain &= not action["add"].get("deletionVector")
    if not is_plain:
        raise InputError(
            f"{container} is a Delta table with a shortened log or with deleted rows, which its "
            "Parquet files still hold. Export the table as Parquet or CSV."
        )
    return removed
