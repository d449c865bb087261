"""svmlight text: a label, then index:value pairs."""

import io
import re

import numpy as np
from scipy.sparse import csr_array

from da_core.readers import limits
from da_core.readers.decoding import open_text
from da_core.readers.options import ReadOptions
from da_core.readers.table import InputFile, Table
from da_core.support.errors import InputError

_PAIR = r"\d{1,10}:[+-]?(\d+\.?\d*|\.\d+|nan)(e[+-]?\d+)?"
_LINE = re.compile(rf"[^\s:,]*\s*(qid:\d+\s+)?({_PAIR}\s+){{1,20}}({_PAIR}|$)", re.I)


def is_svmlight(head: str) -> bool:
    filled = [text + " " for line in head.splitlines() if (text := line.partition("#")[0].strip())]
    return any(_LINE.match(line) for line in filled[:5])


def _first_bad_line(rows: dict[int, str]) -> str:
    for line, pairs in rows.items():
        tokens = [token for token in pairs.split() if not token.startswith("qid:")]
        for token in tokens:
            if not re.fullmatch(_PAIR, token, re.I):
                return f"line {line}: '{token[:40]}' is not index:value"
        if (np.diff([int(token.split(":")[0]) for token in tokens]) <= 0).any():
            return f"line {line}: the indices do not rise"
    return "a line is not in svmlight form"


def read_svmlight(file: InputFile, options: ReadOptions) -> list[Table]:
    from sklearn.datasets import load_svmlight_file  # slow to import, and rarely needed

    labels, rows = [], {}
    with open_text(file, options.encoding) as lines:
        for number, line in enumerate(lines, 1):
            if text := line.partition("#")[0].strip():
                label = "" if ":" in (first := text.split(maxsplit=1)[0]) else first
                labels.append(label.partition(";")[0])
                rows[number] = text[len(label) :]
    limits.check_shape(file.origin, sum(pairs.count(":") for pairs in rows.values()), 1)
    # scikit-learn takes only numbers as labels, so it gets a dummy.
    stream = io.BytesIO("\n".join("0 " + pairs for pairs in rows.values()).encode())
    try:
        matrix = csr_array(load_svmlight_file(stream, dtype=np.float32, zero_based=True)[0])
    except (ValueError, OverflowError):
        raise InputError(
            f"{file.origin}, {_first_bad_line(rows)}. The file may be cut short; correct that line."
        ) from None
    table = Table(file.origin, file.name.stem, [], [], False, sparse=matrix, absent_is_zero=True)
    table.lines = np.array(list(rows))
    table.add_role("label", np.array(labels, object))
    return [table]
