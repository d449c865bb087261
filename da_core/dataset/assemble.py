"""From tables to a dataset: roles, one feature list, one class list, and domains."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from da_core.dataset.checks import check_dataset, split_offers
from da_core.dataset.dataset import Dataset
from da_core.dataset.parts import cells_of, file_notes, join_split_files, make_domains, parts_of
from da_core.dataset.taking_codes import join_all, sets_in, shape_of_cells
from da_core.dataset.taking_drafts import DraftColumns
from da_core.readers import limits
from da_core.readers.names import not_done
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.readers.table import Table, as_text
from da_core.schema.fitting import FeatureColumns, infer_schema
from da_core.schema.sparse import spread_sparse
from da_core.support.errors import InputError, NoClassesError
from da_core.support.findings import Finding, note
from da_core.support.text import listed
from da_core.tables import labels as label_rules
from da_core.tables.class_names import read_class_names
from da_core.tables.code_columns import several_columns
from da_core.tables.model_answers import without_markup
from da_core.tables.periods import column_and_unit, periods
from da_core.tables.roles import assign_roles, feature_columns


def _refuse_own_output(tables: Sequence[Table]) -> None:
    """Among the files that it came from, its predictions would pass for a source's labels."""
    own = [table for table in tables if {"final_label", "label_source"} <= set(table.names)]
    if own and len(own) < len(tables):
        raise InputError(
            f"{own[0].origin} is a finished file that ShiftLab wrote. Leave it out (⟦leave_out⟧). "
            "To learn from it, rename its column 'final_label' to 'label'."
        )


def _labels(
    pairs: Sequence[tuple[Table, dict[str, int]]], options: ReadOptions, notes: list[Finding]
) -> list[np.ndarray]:
    given = [as_text(table.columns[roles["label"]]) for table, roles in pairs if "label" in roles]
    if options.map_labels and given:
        drafted = [as_text(own.columns[at]) for own, _ in pairs for at in own.hinted("draft")]
        label_rules.check_rules(options.map_labels, np.concatenate([*given, *drafted]))
    cells = [label_rules.read_labels(table, roles.get("label"), options) for table, roles in pairs]
    cells = label_rules.unify_spellings(without_markup(cells, notes), notes, "class")
    if options.classes:
        cells = [label_rules.match_classes(own, list(options.classes)) for own in cells]
    return cells


def assemble(tables: Sequence[Table], options: ReadOptions, notes: list[Finding]) -> Dataset:
    _refuse_own_output(tables)
    reduction = spread_sparse(tables, notes)
    options = replace(options, classes=read_class_names(options.classes))
    splits: Sequence[np.ndarray | None] = [None] * len(tables)
    order: list[str] = []
    if options.split_by:  # the column is kept for the finished file, and not learned from
        splits, order = periods(tables, options)
        ignored = [*options.ignore, column_and_unit(options.split_by)[0]]
        options = replace(options, ignore=ignored, domain=NO_COLUMN)
    if (shape := several_columns(tables, options)) is not None:
        options = replace(options, label=shape.title)
        join_all(tables, shape, notes)
    drafts = DraftColumns(tables, options)
    all_roles = assign_roles(tables, options, notes, drafts.classes())
    pairs = list(zip(tables, all_roles, strict=True))
    drafts.codes = shape = shape or shape_of_cells(pairs, options, drafts.answers)
    cells = sets_in(pairs, shape, options, notes) if shape else _labels(pairs, options, notes)
    labels = np.concatenate(cells)
    are_classes = {label for label in set(labels) if label and not not_done(label)}
    known = list(filter(are_classes.__contains__, labels))
    drafts.drop_unrelated([*known, *options.classes])
    classes = options.classes or dict.fromkeys(drafts.classes(known), "")
    if not any("label" in roles for roles in all_roles):
        drafts.check_no_label_is_meant()
        if not classes:
            raise NoClassesError(
                f"{tables[0].origin} has no labels. To start without any, name the classes "
                "(⟦classes⟧), or a column of a model's labels (⟦draft⟧). Or name the column that "
                "holds them (⟦label⟧), or put a file of labels beside a matrix, such as "
                f"{tables[0].name}_labels.txt."
            )
    if classes and not options.classes:
        text = f"The drafts name the class {listed(classes, 12)}. To name others, use ⟦classes⟧."
        notes.append(note("reading", text))
    every = sorted({*are_classes, *classes})
    drafts.set_aside_namesakes(every, all_roles, notes)
    first = next((index for index, roles in enumerate(all_roles) if "label" in roles), 0)
    columns = [FeatureColumns(t, feature_columns(t, r, options), r) for t, r in pairs]
    schema, places = infer_schema(columns, options, notes, first)
    schema = replace(
        schema,
        reduction=reduction,
        codes=shape,
        classes=classes,
        split_by=options.split_by,
        drafts=drafts.in_use(every, notes),
    )
    limits.check_shape("The data", sum(map(len, tables)), len(schema.feature_names))

    parts = []
    for (table, roles), place, own, split in zip(pairs, places, cells, splits, strict=True):
        parts += parts_of(table, roles, cells_of(table, roles, schema, place, own), schema, split)
    if not parts:
        raise InputError(f"No picture can be used. {notes[0].text if notes else ''}".strip())
    if order:
        parts.sort(key=lambda part: order.index(part.domain))
    join_split_files(parts, options.merge, notes)

    dataset = Dataset(
        domains=tuple(make_domains(parts, schema, options, notes)),
        schema=schema,
        image_shape=tables[0].image_shape,
    )
    if len(dataset.tallied) > limits.MAX_CLASSES:
        raise InputError(
            f"The files hold {len(dataset.classes):,} classes between them, and the limit is "
            f"{limits.MAX_CLASSES:,}. Check the label column (⟦label⟧)."
        )
    findings = *file_notes(tables), *notes, *check_dataset(dataset), *split_offers(dataset)
    return replace(dataset, findings=findings)
