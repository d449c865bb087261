"""Which columns hold somebody else's labels."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from da_core.readers.names import find_column
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.prose import could_be_classes
from da_core.readers.table import Table, as_text, name_key
from da_core.support.errors import InputError
from da_core.support.text import listed
from da_core.support.thinning import about
from da_core.tables.model_answers import bare, read_confidences

_MAKERS = (
    r"llm|\w*gpt\w*|claude|gemini|llama\w*|mi[sx]tral|qwen\w*|flan|davinci|openai|anthropic"
    r"|deepseek|(?:distil)?bert|roberta|zero ?shot"
)
_OF_A_MODEL = re.compile(
    rf"\b(?:{_MAKERS}|preds?|predicted|predictions?|suggested"
    r"|(?:ai|ml|model|auto|machine|weak|pseudo|draft) ?(?:label|class|category|answer|output)s?)\b"
)
_SURENESS = {"conf", "confidence", "prob", "proba", "probability", "logprob", "score", "certainty"}
_REASONS = {"reason", "reasons", "reasoning", "rationale", "explanation", "justification", "raw"}
_SAMPLE = 2_000


class Draft(NamedTuple):
    """A column of somebody else's labels, and perhaps the column that says how sure they were."""

    column: str
    confidence: str | None = None

    def __str__(self) -> str:
        return ":".join(self.columns)

    @property
    def columns(self) -> list[str]:
        return list(filter(None, self))


def cells_under(columns: Mapping[str, np.ndarray], name: str | None) -> np.ndarray | None:
    """The column of this name, however it is cased."""
    if name is None or name in columns:
        return None if name is None else columns[name]
    return next((columns[own] for own in columns if name_key(own) == name_key(name)), None)


def all_cells(tables: Sequence[Table], name: str) -> np.ndarray:
    """The column's cells in every table that has it, as text."""
    places = ((table, find_column(table.names, name)) for table in tables)
    return np.concatenate([as_text(own.columns[at]) for own, at in places if at is not None])


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _companions(column: str, names: Sequence[str], kinds: set[str], is_alone: bool) -> list[str]:
    """Those named like the column with one more word, such as llm_confidence for llm_label."""
    own, found = {*_words(column)}, []
    for name in names:
        rest = (words := {*_words(name)}) - kinds
        is_plain = is_alone and name_key(name) in ("confidence", "reasoning", "rationale")
        found += [name] * (
            name != column and rest < words and bool(rest or is_plain) and rest <= own
        )
    return found


def _named(text: str, tables: Sequence[Table]) -> Draft:
    def title(wanted: str) -> str | None:
        places = ((table, find_column(table.names, wanted)) for table in tables)
        return next((table.names[at] for table, at in places if at is not None), None)

    parts = [text] if title(text) else [own.strip() for own in text.rsplit(":", 1)]
    if lacking := [part for part in parts if not title(part)]:
        raise InputError(
            f"{tables[-1].origin} has no column '{lacking[0]}' (given as ⟦draft⟧). Its columns are "
            f"{listed(tables[-1].names, 12)}."
        )
    draft = Draft(title(parts[0]) or "", title(parts[1]) if parts[1:] else None)
    if draft.confidence and np.isnan(read_confidences(all_cells(tables, draft.confidence))).all():
        raise InputError(
            f"{tables[-1].origin}: column '{draft.confidence}' holds no confidence, such as 0.9 "
            f"or 90%. Name the right one after the colon, or none (⟦draft={draft.column}⟧)."
        )
    return draft


def _could_be_labels(cells: np.ndarray) -> bool:
    return could_be_classes(as_text(map(bare, about(cells, _SAMPLE))))


def _plainly_drafts(tables: Sequence[Table], options: ReadOptions) -> list[str]:
    single = options.label, options.domain, options.id, options.group, options.image
    taken = [*single, *options.ignore, *options.keep, *options.text, *options.categorical]
    found: dict[str, str] = {}
    for table in (own for own in tables if own.named and own.roles is None):
        places = {find_column(table.names, name) for name in taken if name is not None}
        for place, name in enumerate(table.names):
            words = _words(name)
            is_so = table.hints.get(name) == "draft" or _OF_A_MODEL.search(" ".join(words))
            if is_so and place not in places and not {*words} & (_SURENESS | _REASONS):
                found.setdefault(name_key(name), name)
    return [name for name in found.values() if _could_be_labels(all_cells(tables, name))]


def set_aside(tables: Sequence[Table], names: Sequence[str]) -> None:
    """These columns become no label and no feature, and no reviewer sees them."""
    keys = {*map(name_key, names)}
    for table in tables:
        table.hints |= {name: "draft" for name in table.names if name_key(name) in keys}


def find_drafts(tables: Sequence[Table], options: ReadOptions) -> dict[Draft, list[str]]:
    """Those that the user named, then those that are plainly a model's; each with its columns.

    A draft's columns are its labels, its confidence and its reasons, which give the labels away.
    """
    named = [_named(text, tables) for text in options.draft if text != NO_COLUMN]
    drafts = {own.column: own for own in named}
    for column in [] if options.draft == (NO_COLUMN,) else _plainly_drafts(tables, options):
        drafts.setdefault(column, Draft(column))
    wanted = options.columns_to_use
    names = [name for table in tables for name in table.names if name_key(name) not in wanted]
    found, is_alone = {}, len(drafts) == 1
    for column, confidence in drafts.values():
        sure = [confidence, *_companions(column, names, _SURENESS, is_alone)]
        draft = Draft(column, next(filter(None, sure), None))
        found[draft] = [*draft.columns, *_companions(column, names, _REASONS, is_alone)]
    return found


def those_named(found: Sequence[Draft], options: ReadOptions) -> list[Draft]:
    """Of what `find_drafts` found, the drafts that the user named."""
    return list(found[: len({*options.draft} - {NO_COLUMN})])
