"""The five digit collections in assets/demo, shaped like the ImageCLEF 2014 task."""

import numpy as np

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.schema.numbers import Number
from da_core.schema.schema import Schema
from da_core.support.errors import InputError
from da_core.support.files import ASSETS
from da_core.support.text import listed
from da_core.tables.cells import Cells

SOURCE_ROWS = 600
SIDE = 16


def load_demo(target: str = "MNIST") -> Dataset:
    """Four sources of 600 digits, and `target` with 50 labelled and 600 unlabelled ones."""
    with np.load(ASSETS / "demo" / "digits.npz") as stored:
        names, pixels, digits = stored["names"].tolist(), stored["pixels"], stored["digits"]
    if target.casefold() not in [name.casefold() for name in names]:
        raise InputError(f"The demo has no domain named '{target}'. Choose from {listed(names)}.")
    columns = [f"r{row + 1}c{column + 1}" for row in range(SIDE) for column in range(SIDE)]
    schema, domains = Schema([Number(name, name) for name in columns]), []
    for name, features, labels in zip(names, pixels, digits, strict=True):
        is_target = name.casefold() == target.casefold()
        rows = np.arange(len(labels) if is_target else SOURCE_ROWS)
        cells = Cells(
            ids=(rows + 1).astype("U3"),
            labels=labels[rows].astype("U1"),
            is_truth=(rows < SOURCE_ROWS) & is_target,
            columns=dict(zip(columns, features[rows].T, strict=True)),
        )
        domains.append(Domain.of(name, cells, schema))
    return Dataset(tuple(domains), schema, image_shape=(SIDE, SIDE), is_demo=True)
