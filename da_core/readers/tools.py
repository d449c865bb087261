"""A labelling tool's export as a plain table, with one line a row and a column of labels."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from da_core.readers.exports import Export, readers_for
from da_core.readers.names import find_column
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.table import Hint, as_text, name_key
from da_core.support.errors import AmbiguityError
from da_core.support.findings import Finding, note, warning
from da_core.support.text import counted, listed


def settled(votes: Sequence[Sequence[tuple[str, str]]]) -> tuple[list[str], list[Finding]]:
    """Each row's commonest answer, or the last of a tie; and a warning of any ties."""
    ranked = [Counter(label for _, label in reversed(own)).most_common(2) for own in votes]
    ties = sum(len(own) > 1 and own[0][1] == own[1][1] for own in ranked)
    text = f"the people are evenly split on {counted(ties, 'row')}, where the last answer is used."
    return [own[0][0] if own else "" for own in ranked], [warning("tied-votes", text)] * bool(ties)


def _question(origin: str, export: Export, options: ReadOptions) -> str | None:
    given = [own for own in export.answers if own.label] or export.suggestions
    asked = list(dict.fromkeys(own.question for own in given))
    named = [own for own in asked if name_key(own) == name_key(str(options.label))]
    if len(asked) > 1 and not named and options.label is None and given is not export.suggestions:
        raise AmbiguityError(
            f"{origin} may answer several questions: {listed(asked, 20)}.",
            "Name the one whose answers are the classes (⟦label⟧).",
            "Which one has the classes?",
            {own: ("label", own) for own in asked},
        )
    return next(iter(named or asked), None) if named or len(asked) == 1 else None


@dataclass(frozen=True, eq=False)
class Plain:
    """`frame` has a row for each of the original's `rows`, and `votes` its answers as JSON."""

    frame: pd.DataFrame
    rows: np.ndarray
    votes: np.ndarray
    hints: dict[str, Hint]
    notes: list[Finding]


def read_export(origin: str, frame: pd.DataFrame, options: ReadOptions) -> Plain | None:
    """None if no tool wrote it."""
    exports = (reader(frame, options) for reader in readers_for(frame.columns))
    if (export := next(filter(None, exports), None)) is None:
        return None
    keys = as_text(range(len(frame)) if export.keys is None else export.keys)
    row_of = pd.factorize(np.array([key or f" {line}" for line, key in enumerate(keys)]))[0]
    firsts = np.unique(row_of, return_index=True)[1]
    plain, question = export.content.iloc[firsts].copy(), _question(origin, export, options)
    if export.keys is not None:
        plain = plain.reset_index(drop=True)
    wanted = options.columns_to_use
    hints: dict[str, Hint] = {n: "unusable" for n in export.remarks if name_key(n) not in wanted}

    votes: list[list[tuple[str, str]]] = [[] for _ in firsts]
    names = list(map(str, plain.columns))
    is_overruled = options.label is not None and find_column(names, options.label) is not None
    for answer in export.answers:
        if answer.label and answer.question == question and not is_overruled:
            votes[row_of[answer.line]].append((answer.who, answer.label))
    labels, notes = settled(votes)
    if (count := sum(map(bool, labels))) and options.label != NO_COLUMN:
        # A label that the rows were imported with is somebody else's.
        if (imported := find_column(names, "label")) is not None:
            plain = plain.rename(columns={plain.columns[imported]: "imported label"})
            hints["imported label"] = "draft"
        plain[str(options.label or "label")] = np.array(labels, object)
    suggested = {row_of[own.line]: own for own in export.suggestions if own.question == question}
    if any(own.label for own in suggested.values()):
        for name, part in (("suggestion", "label"), ("suggestion score", "score")):
            plain[name] = as_text(getattr(suggested.get(r), part, "") for r in range(len(plain)))
            hints[name] = "draft"
    text = f"it is read as an export from {export.tool}"
    text += f", with an accepted answer for {counted(count, 'row')}." if count else "."
    packed = np.array([json.dumps(own) if own else "" for own in votes], object)
    return Plain(plain, firsts, packed, hints, [note("reading", text), *notes])
