"""Settling which columns of the first files are drafts, and which classes they bring."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from da_core.readers.names import find_column
from da_core.readers.options import ReadOptions
from da_core.readers.prose import could_be_classes
from da_core.readers.table import Table, is_text, name_key
from da_core.support.codes import all_codes, codes_of
from da_core.support.errors import AmbiguityError, InputError
from da_core.support.findings import Finding, note, warning
from da_core.support.text import listed
from da_core.tables.code_columns import CodeShape, read_sets, separator_of, spellings
from da_core.tables.draft_columns import Draft, all_cells, find_drafts, set_aside, those_named
from da_core.tables.labels import rename_all
from da_core.tables.model_answers import bare, classes_in, read_answers

# Classes with these names are the values of many a feature.
_COMMON_WORDS = {"yes", "no", "y", "n", "true", "false", "high", "medium", "low"}
_NEARLY_ALL = 0.9


@dataclass
class DraftColumns:
    """Making one sets the columns aside in `tables`, so that none is taken for the label."""

    tables: Sequence[Table]
    options: ReadOptions
    codes: CodeShape | None = None

    def __post_init__(self) -> None:
        self._from_tools = {own.names[at] for own in self.tables for at in own.hinted("draft")}
        self._found = find_drafts(self.tables, self.options)
        self._named = those_named(list(self._found), self.options)
        set_aside(self.tables, [name for own in self._found.values() for name in own])

    def _answers(self, drafts: Sequence[Draft]) -> list[str]:
        return [cell for own in drafts for cell in all_cells(self.tables, own.column)]

    @property
    def answers(self) -> list[str]:
        return self._answers(self._named or list(self._found))

    def classes(self, labels: Sequence[str] = ()) -> list[str]:
        """Those that the drafts name, and that the rows with these `labels` may lack by chance."""
        answers = self.answers
        if self.codes is not None:
            labels = [code for own in labels for code in all_codes([own])]
            answers = [bare(own) for own in answers]
            shape = self.codes._replace(separator=separator_of(answers) or self.codes.separator)
            known = [*spellings(answers, shape.separator), *labels]
            answers = [
                code for own in read_sets(answers, shape, known, {}) for code in codes_of(own)
            ]
        found = classes_in(answers, labels)
        named = rename_all(found, self.options.map_labels or {})
        return [name for name in dict.fromkeys(named) if name and name not in labels]

    def check_no_label_is_meant(self) -> None:
        """Where nothing has a label, a model's column that only the old rows have may be it."""
        for column, _ in () if self._named else self._found:
            has_it = [find_column(own.names, column) is not None for own in self.tables]
            if not all(has_it) and column not in self._from_tools:
                raise AmbiguityError(
                    f"{self.tables[has_it.index(True)].origin}: column '{column}' seems to hold a "
                    "model's labels, and no other column holds any.",
                    f"To learn from it as the truth, use ⟦label={column}⟧. To check it, "
                    f"⟦draft={column}⟧.",
                    "What are they?",
                    {"True labels": ("label", column), "A draft": ("draft", [column])},
                )

    def drop_unrelated(self, labels: Sequence[str]) -> None:
        """A model's column about something else than these `labels` is a column like any other."""
        for draft in [own for own in self._found if labels and own not in self._named]:
            if self._matching(draft, sorted({*labels})) < 1 / 3:
                freed = {*self._found.pop(draft)} - self._from_tools
                for table in self.tables:
                    table.hints = {n: own for n, own in table.hints.items() if n not in freed}

    def set_aside_namesakes(
        self, classes: Sequence[str], roles: Sequence[dict[str, int]], notes: list[Finding]
    ) -> None:
        """Beside a draft, another column of the classes' names would give answers away too."""
        is_telling = any(
            name_key(own) not in _COMMON_WORDS and own[:1].isalpha() for own in classes
        )
        free = {
            name: None
            for table, taken in zip(self.tables, roles, strict=True)
            for place, name in enumerate(table.names if self._found and is_telling else ())
            if name and is_text(table.columns[place]) and could_be_classes(table.columns[place])
            if place not in {*taken.values(), *table.hinted("draft")}
            and name_key(name) not in self.options.columns_to_use
        }
        if names := [name for name in free if self._matching(Draft(name), classes) > _NEARLY_ALL]:
            set_aside(self.tables, names)
            text = (
                f"Column {listed(names)} holds classes too, so it is left out, and hidden from "
                "reviewers. To use it, name it as a draft (⟦draft⟧) or as a feature (⟦keep⟧)."
            )
            notes.append(warning("unused-column", text))

    def _matching(self, draft: Draft, classes: Sequence[str]) -> float:
        answers = np.array(list(filter(None, self._answers([draft]))), object)
        labels = read_answers(answers, classes, self.options.map_labels or {}, self.codes)
        return float((labels != "").mean()) if len(answers) else 0

    def in_use(self, classes: Sequence[str], notes: list[Finding]) -> tuple[Draft, ...]:
        """If the user named drafts, any others stay set aside."""
        for draft in self._named:
            if not self._matching(draft, classes):
                given = dict.fromkeys(own[:40] for own in self._answers([draft]) if own)
                raise InputError(
                    f"No answer in the draft '{draft.column}' is one of the classes, "
                    f"{listed(classes, 12)}. It has {listed(given, 4) or 'only blanks'}. Name "
                    "another column (⟦draft⟧), or say what they mean (⟦map_labels⟧)."
                )
        if not self._named and self._found:
            text = (
                f"Column {listed(self._found)} is taken as a draft: a model's labels, to be "
                "checked and never taken as the truth (change with ⟦draft⟧)."
            )
            notes.append(note("reading", text))
        return tuple(self._named or self._found)
