"""The files that the pages hand out."""

import io

import pandas as pd

from da_core.study.models import Model
from da_core.study.study import Study
from da_core.study.target import Target
from da_core.writers.tables import by_domain
from da_core.writers.tables import csv_bytes as csv_bytes
from da_core.writers.tables import guard_notice as guard_notice
from da_core.writers.tables import table_bytes as table_bytes


def finished_file(target: Target, model: Model | None = None, suffix: str = "csv") -> bytes:
    return table_bytes(target.finished(model), suffix, is_exact=True)


def all_finished(study: Study, names: list[str]) -> pd.DataFrame:
    return by_domain({name: study.for_target(name).finished() for name in names})


def sheet_file(target: Target, ids: list[str], suffix: str) -> bytes:
    pictures = target.rows.pictures(target.rows.of_ids(ids))
    return table_bytes(target.labels.sheet(ids), suffix, pictures)


def model_file(study: Study, model: Model, exact: bool) -> tuple[bytes, str]:
    """Its content, and what that holds of the data."""
    contents = study.export_model(stream := io.BytesIO(), model, exact=exact)
    return stream.getvalue(), contents


def study_file(study: Study, current_only: bool = False) -> bytes:
    study.export_to(stream := io.BytesIO(), current_only=current_only)
    return stream.getvalue()
