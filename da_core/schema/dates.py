"""A column of dates gives the point in time, the season, the weekday and the hour."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from da_core.readers.numbers import MISSING_MARKERS
from da_core.readers.table import as_text
from da_core.schema.column import Column
from da_core.support.errors import InputError
from da_core.tables.cells import Cells
from da_core.tables.dates import parse_dates

_PARTS = ("", " (season, sine)", " (season, cosine)", " (weekday)", " (hour)")


@dataclass(frozen=True)
class Date(Column):
    # Of day, month and year.
    order: str

    @property
    def feature_names(self) -> list[str]:
        return [self.name + part for part in _PARTS]

    def transform(self, cells: Cells, missing: Sequence[str]) -> list[np.ndarray]:
        order = self.order if self.order == "ymd" else cells.date_order or self.order
        codes, distinct = pd.factorize(cells.columns[self.title], use_na_sentinel=False)
        dates = parse_dates(texts := as_text(distinct), order)
        blanks = MISSING_MARKERS | {mark.casefold() for mark in missing}
        for code in np.flatnonzero(dates.isna()):
            if texts[code].casefold() not in blanks:
                raise InputError(
                    f"{cells.place(int((codes == code).argmax()), self.title)}: "
                    f"'{texts[code][:40]}' is not a date in the order {order}. Correct it, name it "
                    "as a missing value (⟦missing⟧), or leave the column out (⟦ignore⟧)."
                )
        season = (dates.dt.day_of_year - 1) / 365.25
        angle, hour = 2 * np.pi * season, dates.dt.hour + dates.dt.minute / 60
        parts = dates.dt.year + season, np.sin(angle), np.cos(angle), dates.dt.day_of_week, hour
        return [part.to_numpy(float, na_value=np.nan)[codes] for part in parts]
