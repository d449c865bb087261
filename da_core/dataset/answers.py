"""Answers as people hand them in: the sheet, and what each cell of its label column means."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from da_core.readers.names import KEY_COLUMN
from da_core.readers.numbers import MISSING_MARKERS, plain_number
from da_core.readers.options import ReadOptions
from da_core.readers.table import Table, as_text, name_key
from da_core.schema.schema import Schema
from da_core.support.codes import NO_CODE, all_codes, codes_of, set_of
from da_core.support.errors import NewClassError
from da_core.support.findings import Finding, note, warning
from da_core.support.text import listed
from da_core.tables.labels import class_key, renamed
from da_core.tables.opening import read_labelled_table

# Without spaces or punctuation, so that "n/a", "don't know" and "not sure?" are all here.
_DONT_KNOW = re.compile(
    r"|na|nan|null|none|nil|skip(ped)?|pass|tbd|tbc|todo|idk|dk|dunno|maybe|unknown|undecided"
    r"|un(sure|clear|certain|labell?ed|readable)|ambiguous|no(idea|clue|label|answer)"
    r"|(iam|im)?not(sure|clear|certain|known|applicable|available)"
    r"|i?(dont|donot|cant|cannot|couldnt)(know|tell|say|decide|read)|hardto(tell|say)"
)
_LOOKALIKES = str.maketrans("oil", "011")
# One letter wrong in four; and so few letters may be the start of a class.
_TYPING_ERROR, _SHORT_FORM = 0.75, 2


# In a key, it comes before the number of labels that the row had been given.
KEY_MARK = "-"


@dataclass(frozen=True, eq=False)
class Sheet:
    """Each row's id, the text in its label column, its key if it has one, and its other cells."""

    origin: str
    ids: np.ndarray
    answers: np.ndarray
    keys: np.ndarray | None = None
    cells: Mapping[str, np.ndarray] = field(default_factory=dict)
    # None for a mapping, whose ids no spreadsheet has rewritten.
    table: Table | None = None
    id_column: int = 0
    # By each line's key, how many labels its row had been given when the sheet was made.
    rounds: Sequence[int | None] = ()

    def place(self, row: int) -> str:
        return self.origin if self.table is None else self.table.place(row, self.id_column)


def read_sheets(data: Any) -> list[Sheet]:
    """From a mapping or a Series of labels by id, a table, a file, or a list of those."""
    if isinstance(data, list | tuple):
        return [sheet for each in data for sheet in read_sheets(each)]
    if isinstance(data, pd.DataFrame) and not len(data):  # the sheet of a goal that is met
        return []
    if isinstance(data, Mapping | pd.Series):
        pairs = [
            (i, set_of(as_text(own)) if isinstance(own, list | tuple | set) else own)
            for i, own in data.items()
        ]
        ids, answers = (as_text(pair[side] for pair in pairs) for side in (0, 1))
        return [Sheet("The labels", ids, answers)]
    table, roles = read_labelled_table(data, ReadOptions())
    cells = dict(zip(map(name_key, table.names), table.columns, strict=True))
    keys = cells.pop(name_key(KEY_COLUMN), None)
    for role in ("id", "label"):
        cells.pop(name_key(table.names[roles[role]]), None)
    ids, answers = (as_text(table.columns[roles[role]]) for role in ("id", "label"))
    parts = [
        key.partition(KEY_MARK) for key in ([""] * len(ids) if keys is None else as_text(keys))
    ]
    rounds = [int(count) if count.isdecimal() else 0 if key else None for key, _, count in parts]
    keys = None if keys is None else np.array([key for key, _, _ in parts], object)
    cells = cells if table.named else {}
    return [Sheet(table.origin, ids, answers, keys, cells, table, roles["id"], rounds)]


def _as_number(text: str) -> float | None:
    return plain_number(text.casefold().translate(_LOOKALIKES))


class AnswerReader:
    """Turns answers into `classes`, under the schema's rules. `findings` has what it assumed.

    `confirmed` are new classes that the user has vouched for. No other is added.
    """

    def __init__(self, classes: Sequence[str], schema: Schema, confirmed: Sequence[str]) -> None:
        names = [*confirmed, *classes]
        self._known = {
            class_key(name): name for name in (all_codes(names) if schema.codes else names)
        }
        self._schema = schema
        self._meanings: dict[str, str | None] = {}
        self.findings: list[Finding] = []

    def meaning(self, origin: str, answer: str) -> str | None:
        """The class that `answer`, from the sheet `origin`, stands for. None is a skip."""
        if answer not in self._meanings:
            read = self._set_of_codes if self._schema.codes else self._meaning
            self._meanings[answer] = read(origin, answer)
        return self._meanings[answer]

    def _set_of_codes(self, origin: str, answer: str) -> str | None:
        """Any set of known codes will do. Doubt about one code makes it a skip."""
        read = self._schema.read_labels([answer.removeprefix("'")], list(self._known.values()))[0]
        codes = [self._meaning(origin, code) for code in codes_of(read)]
        is_answer = read == NO_CODE or (codes and None not in codes)
        return set_of(filter(None, codes)) if is_answer else None

    def _is_dont_know(self, answer: str) -> bool:
        markers = {*MISSING_MARKERS, *self._schema.no_label}
        is_marker = class_key(answer) in map(class_key, markers)
        words = re.sub(r"[\W_]", "", answer.casefold())
        return is_marker or answer.endswith("?") or _DONT_KNOW.fullmatch(words) is not None

    def _meaning(self, origin: str, answer: str) -> str | None:
        # A CSV that ShiftLab wrote may carry the apostrophe that made a cell inert.
        for spelling in (answer, answer.removeprefix("'")):
            if class_key(spelling) in self._known:
                return self._known[class_key(spelling)]
        spaced = {own for own in self._known.values() if name_key(own) == name_key(answer)}
        if len(spaced) == 1:
            return spaced.pop()
        rules = self._schema.label_rules
        named = {old: new for old, new in rules.items() if old != "*"}
        if (name := renamed(answer, named)) != answer:
            return self._known.get(class_key(name), name) or None
        if self._is_dont_know(answer):
            return None
        number = _as_number(answer)
        same = [
            own
            for own in self._known.values()
            if number is not None and plain_number(own) == number
        ]
        if len(same) == 1:
            self.findings.append(note("answers", f"{origin}: '{answer}' is read as '{same[0]}'."))
            return same[0]
        if meant := same or self._nearly(answer):
            raise NewClassError(
                f"{origin}: '{answer}' is not a class, but is much like {listed(meant)}. Correct "
                f"it, or confirm it with ⟦new_classes={answer}⟧.",
                answer,
            )
        if rules.get("*"):
            text = f"{origin}: '{answer}' is no class, so the rule * makes it '{rules['*']}'."
            self.findings.append(warning("new-class", f"{text} If it is a slip, correct it."))
            return rules["*"]
        raise NewClassError(
            f"{origin}: '{answer}' is not a class. Correct it, or confirm it with "
            f"⟦new_classes={answer}⟧.",
            answer,
        )

    def _nearly(self, answer: str) -> list[str]:
        """The classes that `answer` may be a slip for. 'grade 4' is no slip for 'grade 3'."""
        key, digits = class_key(answer), re.findall(r"\d+", answer)
        alike = [own for own, name in self._known.items() if re.findall(r"\d+", name) == digits]
        close = difflib.get_close_matches(key, alike, 1, _TYPING_ERROR)
        begun = [own for own in alike if len(key) <= _SHORT_FORM and own.startswith(key)]
        return [self._known[own] for own in close or begun]
