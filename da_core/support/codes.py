"""Where a row can have several codes, its class is their set: in order, and joined by ';'."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from da_core.support.text import natural_order

# The empty set. A row with this label is labelled.
NO_CODE = "(no code)"


def set_of(codes: Iterable[str]) -> str:
    return ";".join(sorted(set(codes) - {"", NO_CODE})) or NO_CODE


def codes_of(label: str) -> list[str]:
    return [] if label in ("", NO_CODE) else label.split(";")


def all_codes(labels: Iterable[str]) -> tuple[str, ...]:
    return natural_order(code for label in set(labels) for code in codes_of(label))


def membership(
    labels: Sequence[str] | np.ndarray, names: Sequence[str] | np.ndarray, are_sets: bool
) -> np.ndarray:
    """[label, name]: whether it is that class or, of sets, whether it has that code."""
    places, distinct = pd.factorize(np.asarray(labels, object))
    columns, table = (
        {name: n for n, name in enumerate(names)},
        np.zeros((len(distinct), len(names)), bool),
    )
    for row, label in enumerate(distinct):
        table[
            row, [columns[n] for n in (codes_of(label) if are_sets else [label]) if n in columns]
        ] = True
    return np.asarray(table[places])
