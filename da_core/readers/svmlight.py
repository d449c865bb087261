"""svmlight text: a label, then index:value pairs."""

import io
import re

import numpy as np

from da_core.errors import InputError
from da_core.readers import limits
from da_core.readers.arrays import attach, table_from_matrix
from da_core.readers.decoding import text_of
from da_core.readers.options import ReadOptions
from da_core.readers.table import InputFile, Table

_PAIR = rb"\d{1,9}:[+-]?(\d+\.?\d*|\.\d+|nan)(e[+-]?\d+)?"
_LINE = re.compile(rb"[^\s:,]*\s*(qid:\d+\s+)?(" + _PAIR + rb"\s+){1,20}(" + _PAIR + rb"|$)", re.I)


def is_svmlight(file: InputFile) -> bool:
    lines = file.head(65536).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").splitlines()
    filled = [text + b" " for line in lines if (text := line.partition(b"#")[0].strip())]
    return any(_LINE.match(line) for line in filled[:5])


def _first_bad_line(rows: dict[int, bytes]) -> str:
    for line, pairs in rows.items():
        tokens = [token for token in pairs.split() if not token.startswith(b"qid:")]
        for token in tokens:
            if not re.fullmatch(_PAIR, token, re.I):
                return f"line {line}: '{token.decode()[:40]}' is not index:value"
        if (np.diff([int(token.split(b":")[0]) for token in tokens]) <= 0).any():
            return f"line {line}: the indices do not rise"
    return "a line is not in svmlight form"


def read_svmlight(file: InputFile, options: ReadOptions) -> list[Table]:
    from sklearn.datasets import load_svmlight_file  # slow to import, and rarely needed

    labels, rows = [], {}
    for number, line in enumerate(text_of(file, options.encoding).encode().splitlines(), 1):
        if text := line.partition(b"#")[0].strip():
            label = text.split(maxsplit=1)[0]
            label = b"" if b":" in label else label
            labels.append(label.decode().partition(";")[0])
            rows[number] = text[len(label) :]
    # scikit-learn takes only numbers as labels, so it gets a dummy.
    stream = io.BytesIO(b"\n".join(b"0 " + pairs for pairs in rows.values()))
    try:
        matrix = load_svmlight_file(stream, zero_based=True)[0]
    except (ValueError, OverflowError):
        raise InputError(
            f"{file.origin}, {_first_bad_line(rows)}. The file may be cut short; correct that line."
        ) from None
    limits.check_shape(file.origin, *matrix.shape)
    first = 0 if (matrix.indices == 0).any() else 1
    table = table_from_matrix(file.origin, file.name.stem, matrix[:, first:])
    table.names = [str(index) for index in range(first, matrix.shape[1])]
    table.absent_is_zero = True
    table.lines = np.array(list(rows))
    attach(table, "label", np.array(labels, object), "the labels")
    return [table]
