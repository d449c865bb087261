"""What a domain's rows are known by, before a study has given them ids."""

import numpy as np

from da_core.dataset.domain import Domain
from da_core.readers.table import as_text, name_key
from da_core.schema.schema import Schema
from da_core.tables.cells import Cells
from da_core.tables.matching import Shown, are_row_numbers, number_bits, text_hash

_ROWS_AT_A_TIME = 4_096


def row_digests(domain: Domain, schema: Schema) -> np.ndarray:
    """For each row, 48 bits of its numbers, texts and pictures."""
    weights = np.array([text_hash(name) | 1 for name in schema.feature_names], np.uint64)
    blocks = np.split(domain.features, range(_ROWS_AT_A_TIME, len(domain), _ROWS_AT_A_TIME))
    sums = np.concatenate([number_bits(block) @ weights for block in blocks])
    for name, content in domain.content.items():
        # Texts as they were written, since sheets hold keys that were made from those.
        is_text = name in schema.texts
        cells = as_text(domain.cells.columns[schema.titles[name]]) if is_text else content
        sums += np.array([text_hash(cell) for cell in cells.tolist()], np.uint64)
    return np.asarray(sums >> np.uint64(16))


def first_keys(domain: Domain, schema: Schema) -> np.ndarray:
    """From each row's id and content, so that a sheet also fits a new study of the same file."""
    pairs = zip(row_digests(domain, schema).tolist(), domain.ids.tolist(), strict=True)
    return np.array([text_hash(f"{digest:012x} {row_id}") >> 16 for digest, row_id in pairs], int)


def shown(cells: Cells, schema: Schema, by_key: bool = False) -> Shown:
    """The rows as a person sees them. With `by_key`, a column such as CustomerId is their id."""
    columns = {name_key(name): own for name, own in cells.columns.items()}
    # Under a name that no column has, since a camera deals its file names anew.
    pictures = {f"{number} ": own for number, own in enumerate(cells.pictures.values())}
    inputs, texts = (
        {name_key(schema.titles[name]) for name in names}
        for names in ([*schema.columns, *schema.texts], schema.texts)
    )
    ids = cells.ids
    if by_key and cells.keys and are_row_numbers(ids):
        ids = next(iter(cells.keys.values()))
    is_firm = not are_row_numbers(ids)
    return Shown(ids, columns | pictures, is_firm, {*inputs, *pictures}, texts, {*pictures})
