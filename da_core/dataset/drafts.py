"""What the drafts say of some rows."""

import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from da_core.dataset.domain import Domain
from da_core.readers.table import as_text
from da_core.schema.schema import Schema
from da_core.support.findings import Finding, note, warning
from da_core.support.storage import content_key
from da_core.support.text import counted, listed
from da_core.tables.cells import Cells
from da_core.tables.draft_columns import Draft, cells_under
from da_core.tables.model_answers import read_answers, read_confidences, stated_confidences

# A bare label must not outvote every member that admits to doubt.
BARE_CONFIDENCE = 0.9
# From this share on, answers that match no class are more than stray ones.
_MANY_UNREAD = 0.1


@dataclass(frozen=True, eq=False)
class Said:
    """One draft's label for each row, '' in a gap; and how sure it is, or NaN."""

    labels: np.ndarray
    confidences: np.ndarray

    @classmethod
    def nothing(cls, rows: int) -> "Said":
        return cls(np.full(rows, "", object), np.full(rows, np.nan))

    def __getitem__(self, rows: slice | np.ndarray) -> "Said":
        return Said(self.labels[rows], self.confidences[rows])

    def codes(self, classes: Sequence[str]) -> np.ndarray:
        """Each label's place in `classes`, or -1."""
        return np.asarray(pd.Index(classes, dtype=object).get_indexer(self.labels))

    def scores(self, classes: Sequence[str]) -> np.ndarray:
        """As probabilities. In a gap, all classes are alike."""
        codes, count = self.codes(classes)[:, None], len(classes)
        # The label stays the likeliest class, however unsure its model was.
        sure = np.maximum(np.nan_to_num(self.confidences, nan=BARE_CONFIDENCE), 1.01 / count)
        scores = np.where(
            codes == np.arange(count), sure[:, None], (1 - sure[:, None]) / (count - 1)
        )
        return np.where(codes < 0, 1 / count, scores)


@dataclass(frozen=True, eq=False)
class Drafts:
    """Several drafts of the same rows, by name."""

    said: dict[str, Said] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.said)

    def take(self, rows: slice | np.ndarray) -> "Drafts":
        return Drafts({name: own[rows] for name, own in self.said.items()})

    def of(self, name: str, rows: int) -> Said:
        """One that is not here has a gap in each of the `rows`."""
        return self.said[name] if name in self.said else Said.nothing(rows)

    def key(self, rows: slice | np.ndarray) -> str:
        """Changes with what they say of these `rows`."""
        hashes = [
            [name, int(pd.util.hash_pandas_object(pd.DataFrame(vars(own[rows]))).sum())]
            for name, own in self.said.items()
        ]
        return content_key(hashes)

    @classmethod
    def joined(cls, parts: Sequence[tuple["Drafts", np.ndarray]]) -> "Drafts":
        """Some rows of each part, one below the other. The last part decides which drafts count."""
        said = {}
        for name in parts[-1][0].said:
            each = [own.take(rows).of(name, len(rows)) for own, rows in parts]
            labels = np.concatenate([own.labels for own in each])
            said[name] = Said(labels, np.concatenate([own.confidences for own in each]))
        return cls(said)


# Each new answer makes a new task, and the cells stay as they are.
_read: weakref.WeakKeyDictionary[Cells, dict[str, Drafts]] = weakref.WeakKeyDictionary()


def _said(cells: Cells, draft: Draft, schema: Schema, classes: Sequence[str]) -> Said:
    if (answers := cells_under(cells.columns, draft.column)) is None:
        return Said.nothing(len(cells))
    given = cells_under(cells.columns, draft.confidence)
    return Said(
        read_answers(answers, classes, schema.label_rules, schema.codes),
        stated_confidences(answers) if given is None else read_confidences(given),
    )


def drafts_in(cells: Cells, schema: Schema, classes: Sequence[str]) -> Drafts:
    """The schema's drafts, read as `classes`."""
    if not schema.drafts:
        return Drafts()
    key, known = repr([schema.drafts, [*classes], schema.label_rules]), _read.setdefault(cells, {})
    if key not in known:
        known[key] = Drafts(
            {own.column: _said(cells, own, schema, classes) for own in schema.drafts}
        )
    return known[key]


def gap_findings(
    domains: Sequence[Domain], schema: Schema, classes: Sequence[str]
) -> Iterator[Finding]:
    """For each domain that has rows to label, the gaps in each draft."""
    for domain in (own for own in domains if not own.labelled.all()):
        for name, said in drafts_in(domain.cells, schema, classes).said.items():
            if not (is_gap := said.labels == "").any():
                continue
            cells = cells_under(domain.cells.columns, name)
            unread = pd.Series([] if cells is None else as_text(cells[is_gap]), dtype=object)
            unread = unread[unread != ""]
            rows = f"{int(is_gap.sum()):,} of {counted(len(domain), 'row')}"
            text = f"The draft '{name}' gives no class to {rows} of '{domain.name}'."
            if len(unread):
                examples = listed(unread.value_counts().index.str[:40], 3)
                text += (
                    f" It has {counted(len(unread), 'answer')} that no class matches: {examples}. "
                    "If one is a class, name all the classes (⟦classes⟧)."
                )
            is_grave = is_gap.all() or len(unread) >= _MANY_UNREAD * len(domain)
            yield (warning if is_grave else note)("draft-gaps", text)
