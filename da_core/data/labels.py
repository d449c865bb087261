"""From label cells to one list of classes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from da_core.errors import InputError
from da_core.findings import Finding, note, warning
from da_core.readers import limits
from da_core.readers.numbers import plain_number
from da_core.readers.options import ReadOptions
from da_core.readers.table import Table, as_text
from da_core.text import counted, listed

# Real class names at times, and at other times a way to write "no label".
_PLACEHOLDERS = {"-1", "na", "n/a", "#n/a", "nan", "none", "null", "-", "unknown"}
_PLACEHOLDERS |= {"unlabelled", "unlabeled"}


def class_key(label: str) -> str:
    """Spellings of one class share a key: 'Dog' and 'dog', or '1', '+1' and '1.0'."""
    number = plain_number(label, "," if "," in label else ".")
    # Leading zeros and long digit strings are codes, and '1e3' may be one too.
    is_code = re.fullmatch(r"0\d+|\d{16,}|\d+[eE]\d+", label)
    if number is None or is_code or not np.isfinite(number):
        return " ".join(label.split()).casefold()
    return str(int(number)) if number.is_integer() else repr(number)


def read_labels(table: Table, column: int | None, options: ReadOptions) -> np.ndarray:
    """The table's labels as text, '' where a row has none."""
    if column is None:
        return np.full(len(table), "", object)
    cells = as_text(table.columns[column])
    blanks = {class_key(mark) for mark in ("?", *options.missing, *(options.no_label or ()))}
    keys = {cell: class_key(cell) for cell in set(cells)}
    cells[[keys[cell] in blanks for cell in cells]] = ""
    distinct = set(keys.values()) - blanks - {""}
    labelled = int((cells != "").sum())
    fractions = [key for key in distinct if "." in key and plain_number(key) is not None]
    is_precise = sum(len(key.partition(".")[2]) > 3 for key in fractions) > 10
    is_continuous = is_precise or (len(fractions) > 10 and len(distinct) > labelled / 10)
    if is_continuous or len(distinct) > limits.MAX_CLASSES:
        kind = (
            "continuous" if is_continuous else f"past the limit of {limits.MAX_CLASSES:,} classes"
        )
        raise InputError(
            f"{table.origin}: the label column '{table.names[column]}' has {len(distinct):,} "
            f"different values in {labelled:,} rows, which is {kind}. "
            "Name the column that holds the classes (⟦label⟧)."
        )
    return cells


def unify_spellings(
    label_lists: Sequence[np.ndarray], notes: list[Finding], noun: str
) -> list[np.ndarray]:
    """Give each class (or domain) its most common spelling."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for label, count in Counter(np.concatenate(label_lists)).items():
        spellings[class_key(label)][label] = count
    renamed: dict[str, str] = {}
    for key, counts in spellings.items():
        name = counts.most_common(1)[0][0]
        is_number = plain_number(key) is not None
        if is_number and not re.fullmatch(r"[+-]?\d+", name) and "." not in key:
            name = key
        if len(counts) > 1:
            notes.append(note("reading", f"{listed(counts)} are read as one {noun}, '{name}'."))
        renamed |= dict.fromkeys(counts, name)
    return [np.array([renamed[label] for label in labels], object) for labels in label_lists]


def drop_placeholders(labels: dict[str, np.ndarray], notes: list[Finding]) -> None:
    """Blank a '-1' or 'NA' that one domain alone uses, where it can only mean 'no label'."""
    classes = {name: set(cells) - {""} for name, cells in labels.items()}
    kept = set()
    for name, cells in labels.items():
        elsewhere = set().union(*(found for other, found in classes.items() if other != name))
        for label in sorted(c for c in classes[name] if class_key(c) in _PLACEHOLDERS):
            # One other class beside -1 suggests -1/+1 coding instead.
            is_coding = label == "-1" and classes[name] == {"-1", "1"} and "1" in elsewhere
            if label in elsewhere or len(elsewhere) < 2 or is_coding:
                kept.add(label)
                continue
            rows = cells == label
            cells[rows] = ""
            notes.append(
                warning(
                    "placeholder-label",
                    f"The label '{label}' appears only in '{name}', so its "
                    f"{counted(int(rows.sum()), 'row')} count as unlabelled. "
                    "If it is a real class, ⟦keep_labels⟧.",
                )
            )
    for label in sorted(kept - {"-1"}):
        notes.append(
            note(
                "reading",
                f"'{label}' is kept as a class. If it means no label, use ⟦no_label={label}⟧.",
            )
        )


def match_classes(labels: Iterable[str], classes: Sequence[str]) -> np.ndarray:
    """Respell labels as the known classes; others stay as they are."""
    known = {class_key(name): name for name in classes}
    return np.array([known.get(class_key(label), label) for label in labels], object)
