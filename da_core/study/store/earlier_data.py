"""A dataset of study formats 1 to 3, which kept features, as cells that give the same features."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.readers.table import as_text
from da_core.schema.categories import Category
from da_core.schema.column import Column
from da_core.schema.dates import Date
from da_core.schema.schema import Schema
from da_core.support.errors import InputError
from da_core.support.findings import Finding
from da_core.support.storage import explaining_read, read_section
from da_core.tables.cells import Cells
from da_core.tables.dates import ORDERS

Stored = dict[str, Any]


def _from_features(column: Column, block: np.ndarray) -> np.ndarray:
    if isinstance(column, Category):
        return np.where(
            block.any(axis=1), np.array(column.levels, object)[block.argmax(axis=1)], ""
        )
    if not isinstance(column, Date):
        return block[:, 0]
    time, sine, cosine, _, hour = block.astype(float).T
    season = np.arctan2(sine, cosine) / (2 * np.pi) % 1
    years = pd.to_datetime(pd.Series(np.round(time - season)), format="%Y")
    minutes = pd.to_timedelta(np.round(365.25 * season) * 24 * 60 + np.round(60 * hour), "min")
    return as_text((years + minutes).dt.strftime(f"{ORDERS[column.order]} %H:%M"))


def _differing(
    cells: Cells, schema: Schema, features: np.ndarray, columns: list[Column]
) -> list[Column]:
    """Those of `columns` whose cells do not give the features that were stored."""

    def is_alike(column: Column) -> bool:
        with suppress(InputError):
            made = np.array(column.transform(cells, schema.markers(column, cells)), np.float32).T
            return np.allclose(made, features[:, schema.spans[column.name]], 1e-6, 1e-6, True)
        return False

    return [column for column in columns if not is_alike(column)]


def _notations(
    cells: Cells, schema: Schema, features: np.ndarray, columns: list[Column]
) -> Iterator[Cells]:
    """A batch could be read with options of its own, which were not stored."""
    markers = [
        f"{column.name}={cell}"
        for column in columns
        for cell in {
            *as_text(
                cells.columns[column.title][np.isnan(features[:, schema.spans[column.name].start])]
            )
        }
        if cell
    ]
    for missing, decimal, order in itertools.product(
        ([], sorted(markers)), (cells.decimal, ".", ","), (None, "dmy", "mdy")
    ):
        yield replace(cells, missing=missing, decimal=decimal, date_order=order)


def domain_of(stored: Stored, schema: Schema, decimal: str) -> Domain:
    """A column that was not kept, as in a wide table, is made from its features."""
    features, given, content = (
        stored["features"],
        stored.get("columns", {}),
        stored.get("content", {}),
    )
    numeric, titles = schema.inputs[: len(schema.columns)], schema.titles

    def rebuilt(columns: list[Column]) -> dict[str, np.ndarray]:
        return {
            own.title: _from_features(own, features[:, schema.spans[own.name]]) for own in columns
        }

    columns = dict.fromkeys(titles.values(), np.full(len(features), "", object))
    columns |= {titles[name]: content[name] for name in schema.texts}
    columns |= rebuilt([own for own in numeric if own.title not in given]) | given
    cells = Cells(
        ids=stored["ids"],
        labels=np.where(stored["labelled"] | stored["hidden"], stored["labels"], ""),
        is_truth=stored["hidden"],
        columns=columns,
        pictures={titles[name]: content[name] for name in schema.pictures},
        files=[tuple(file) for file in stored.get("files", ())],
        lines=stored.get("lines"),
        votes=stored.get("votes"),
        decimal=decimal,
    )
    kept = [own for own in numeric if own.title in given]
    if wrong := _differing(cells, schema, features, kept):
        tried = _notations(cells, schema, features, wrong)
        cells = min(tried, key=lambda own: len(_differing(own, schema, features, kept)))
        cells = replace(cells, columns=columns | rebuilt(_differing(cells, schema, features, kept)))
    return Domain.of(stored["name"], cells, schema)


def dataset_file(study: Path, dataset_id: str) -> Path:
    """Of formats 2 and 3."""
    return study / "datasets" / f"{Path(dataset_id).name}.npz"


def read_dataset(path: Path, base: Dataset | None = None) -> Dataset:
    """The file of a batch holds only the domains that come after those of `base`."""
    with explaining_read(path):
        about, stored = read_section(path, "about"), read_section(path, "schema")
        schema = Schema.read(stored) if base is None else base.schema
        decimal = stored.get("decimal", ".") if base is None else base.domains[0].cells.decimal
        domains = [domain_of(own, schema, decimal) for own in read_section(path, "domains")]
        return Dataset(
            domains=(*(base.domains if base else ()), *domains),
            schema=schema,
            findings=tuple(Finding(**finding) for finding in about["findings"]),
            image_shape=about["image_shape"] and tuple(about["image_shape"]),
            is_demo=about["is_demo"],
            read_with=about["read_with"],
            albums=(path.with_suffix(".zip"),),
            added=about.get("added", 0),
        )
