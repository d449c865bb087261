"""Settling whether the first files have several codes a row, and reading those."""

from collections.abc import Sequence

import numpy as np

from da_core.readers import limits
from da_core.readers.lists import EMPTY_LIST
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.table import Table, as_text
from da_core.support.codes import NO_CODE, all_codes
from da_core.support.errors import InputError
from da_core.support.findings import Finding, note
from da_core.support.text import counted, listed
from da_core.tables.code_columns import (
    CodeShape,
    join_columns,
    mark_unticked_rows,
    read_sets,
    separator_of,
    spellings,
    word_for_none,
)
from da_core.tables.labels import check_rules, class_key

Pairs = Sequence[tuple[Table, dict[str, int]]]


def label_cells(pairs: Pairs, no_label: Sequence[str] | None) -> list[np.ndarray]:
    """An empty list means "no code", unless it is the only way in which a row lacks a label."""
    cells = [
        as_text(table.columns[roles["label"]] if "label" in roles else [""] * len(table))
        for table, roles in pairs
    ]
    has_blanks = any((own == "").any() for own in cells)
    blanks = {*map(class_key, no_label or ()), *([] if has_blanks else [EMPTY_LIST])}
    return [np.where([class_key(cell) in blanks for cell in own], "", own) for own in cells]


def join_all(tables: Sequence[Table], shape: CodeShape, notes: list[Finding]) -> None:
    for table in tables:
        join_columns(table, shape)
    if count := mark_unticked_rows(tables, shape):
        text = (
            f"No code is taken to apply to {counted(count, 'row')} without a tick among the coded "
            f"ones. If they are still to be labelled, use ⟦no_label={NO_CODE}⟧."
        )
        notes.append(note("reading", text))


def shape_of_cells(pairs: Pairs, options: ReadOptions, drafted: Sequence[str]) -> CodeShape | None:
    """By the labels, or where there are none by what the drafts have `drafted`."""
    named = [(table, table.names[roles["label"]]) for table, roles in pairs if "label" in roles]
    labels = {*np.concatenate(label_cells(pairs, options.no_label))} - {"", EMPTY_LIST}
    title = named[0][1] if named else "label"
    if options.codes == NO_COLUMN:
        return None
    # A list or a labelling tool leaves no doubt.
    is_list = any(table.hints.get(name) == "list" for table, name in named)
    is_sure = is_list or any(table.votes is not None for table, _ in named)
    if is_sure and (options.codes or any(";" in label for label in labels)):
        return CodeShape("list" if is_list else "joined", [title])
    if labels and all(label[0] + label[-1] == EMPTY_LIST for label in labels):
        is_several = any(len(spellings([label], ";")) > 1 for label in labels)
        return CodeShape("list", [title]) if is_several else None
    separator = options.codes or separator_of(labels or drafted)
    return (
        None
        if separator is None
        else CodeShape("joined", [title], separator, no=word_for_none(sorted(labels)))
    )


def sets_in(
    pairs: Pairs, shape: CodeShape, options: ReadOptions, notes: list[Finding]
) -> list[np.ndarray]:
    """Each table's labels."""
    cells, rules = label_cells(pairs, options.no_label), options.map_labels or {}
    codes = spellings(np.concatenate(cells), shape.separator)
    if len(codes) > limits.MAX_CLASSES:
        raise InputError(
            f"Column '{shape.title}' holds {len(codes):,} codes, and the limit is "
            f"{limits.MAX_CLASSES:,}. Check the label column (⟦label⟧)."
        )
    check_rules(rules, codes)
    sets = [read_sets(own, shape, [*codes, *options.classes], rules) for own in cells]
    found = all_codes(np.concatenate(sets))
    text = "A row can have several codes" + (f": {listed(found)}." if found else ".")
    if any(NO_CODE in own for own in sets):
        text += f" Rows that are labelled and have none are '{NO_CODE}'."
    if shape.kind == "joined":
        text += " If each label is one class, use ⟦codes=none⟧."
    notes.append(note("reading", text))
    return sets
