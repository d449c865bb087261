"""Cells that are far out, sentinels, and columns that are constant or in other units somewhere."""

from collections.abc import Iterator, Sequence

import numpy as np

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.schema.schema import Schema
from da_core.support.findings import Finding, Fix, note, warning
from da_core.support.text import counted, listed
from da_core.support.thinning import about
from da_core.task.preprocessing import fences

# Quartiles are steady well before the first, and mean little below the others.
_MOST_ROWS, _LEAST_ROWS, _LEAST_VALUES = 2_000, 10, 10
# A long tail reaches a little past its fence. A slip of the hand reaches far past it.
_FAR_PAST = 3
_SENTINELS = (-9, -99, -999, -9_999, -99_999, 99, 999, 9_999, 99_999, 999_999)
# Units mostly differ by 10 or more, and shift alone seldom by this much.
_OTHER_UNIT, _FEW_COLUMNS = 8, 0.01


def number_columns(schema: Schema) -> tuple[list[str], list[int]]:
    others = {*schema.categories, *schema.dates, *(schema.columns if schema.reduction else ())}
    names = [name for name in schema.columns if name not in others]
    return [schema.titles[name] for name in names], [schema.spans[name].start for name in names]


def sample_of(domain: Domain, columns: list[int]) -> np.ndarray:
    return about(domain.features, _MOST_ROWS)[:, columns]


def excess(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Each cell's distance from the middle of its fences; they stand at 1."""
    is_fenced = np.isfinite(low)
    low, high = np.where(is_fenced, low, 0), np.where(is_fenced, high, 1)
    return np.nan_to_num(np.abs(2.0 * values - low - high) / (high - low) * is_fenced)


def fences_of(domains: Sequence[Domain], columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
    return fences(np.concatenate([sample_of(domain, columns) for domain in domains]))


def wild_rows(domain: Domain, columns: list[int], low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Those with a cell past its column's fences."""
    lowest, highest = _wide(low, columns, domain, -1), _wide(high, columns, domain, 1)
    return np.flatnonzero(((domain.features < lowest) | (domain.features > highest)).any(axis=1))


def outliers(dataset: Dataset, domains: Sequence[Domain]) -> Iterator[Finding]:
    names, columns = number_columns(dataset.schema)
    low, high = fences_of(domains, columns)
    for domain in domains:
        if not len(rows := wild_rows(domain, columns, low, high)):
            continue
        far = excess(domain.features[rows][:, columns], low, high)
        row, column = np.unravel_index(far.argmax(), far.shape)
        cells, value = int((far > 1).sum()), domain.features[rows[row], columns[column]]
        text = (
            f"{domain.cells.place(rows[row])}, column '{names[column]}': {value:g} is far "
            "outside the column's other values."
        )
        if cells > 1:
            text += f" In all, {counted(cells, 'such cell')} in {counted(len(rows), 'row')}."
        text += " Such a cell counts as the column's most extreme other value, and marks its row."
        yield (warning if far.max() > _FAR_PAST else note)("outlier", text).at(
            domain.name, rows, domain.ids
        )


def _wide(fence: np.ndarray, columns: list[int], domain: Domain, side: int) -> np.ndarray:
    whole = np.full(domain.features.shape[1], side * np.inf, np.float32)
    whole[columns] = fence
    return whole


def sentinels(dataset: Dataset, domains: Sequence[Domain]) -> Iterator[Finding]:
    """A code such as -9 or 999 that several rows have, apart from a column's other values."""
    names, columns = number_columns(dataset.schema)
    values = np.concatenate([sample_of(domain, columns) for domain in domains])
    for code in _SENTINELS:
        found = []
        for column in np.flatnonzero((values == code).sum(axis=0) >= 3):
            rest = values[(values[:, column] != code) & ~np.isnan(values[:, column]), column]
            if len(np.unique(rest)) > 1:
                gap = max(rest.min() - code, code - rest.max())
                if gap > 2 * np.ptp(rest) or (code < 0 <= rest.min()):
                    found.append(column)
        if found:
            has_it = [
                (d.features[:, [columns[c] for c in found]] == code).any(axis=1) for d in domains
            ]
            domain, rows = max(zip(domains, has_it, strict=True), key=lambda pair: pair[1].sum())
            text = (
                f"Column {listed(names[c] for c in found)} holds {code} in "
                f"{counted(sum(map(np.sum, has_it)), 'row')}, far from its other values. If that "
                f"means no value, use ⟦missing={code}⟧."
            )
            fix = Fix(f"Read {code} as missing", "missing", [str(code)])
            # At the end of a long tail, 99999 is more likely a cap than a code.
            kind = (
                note
                if 999 < code < 10 * np.nanmax(np.where(values == code, 0, values)[:, found])
                else warning
            )
            yield kind("outlier", text, fix).at(domain.name, np.flatnonzero(rows), domain.ids)


def quartiles_of(values: np.ndarray) -> np.ndarray:
    """[quartile, column]; NaN for a column with few values."""
    ordered, counts = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    places = (np.array([[0.25], [0.5], [0.75]]) * np.maximum(counts - 1, 0)).round().astype(int)
    return np.where(counts >= _LEAST_ROWS, np.take_along_axis(ordered, places, 0), np.nan)


def constant_columns(dataset: Dataset, domains: Sequence[Domain]) -> Iterator[Finding]:
    names, columns = number_columns(dataset.schema)
    samples = [sample_of(domain, columns) for domain in domains]
    for place, (domain, own) in enumerate(zip(domains, samples, strict=True)):
        others = np.concatenate(samples[:place] + samples[place + 1 :])
        first = np.fmax.reduce(own, axis=0)
        is_constant = (np.fmin.reduce(own, axis=0) == first) & (
            (~np.isnan(own)).sum(axis=0) >= 2 * _LEAST_ROWS
        )
        # Elsewhere that value must be the exception, or this may be chance.
        found = np.flatnonzero(
            is_constant & ((others == first).sum(axis=0) < 0.5 * (~np.isnan(others)).sum(axis=0))
        )
        found = found[[len(np.unique(others[:, c])) >= _LEAST_VALUES for c in found]]
        if len(found):
            titles = [names[column] for column in found]
            text = (
                f"Column {listed(titles)} is always {first[found[0]]:g} in '{domain.name}', though "
                "it varies elsewhere. If it was not measured there, blank it in that file, or "
                "leave it out (⟦ignore⟧)."
            )
            if len(set(first[found])) > 1:
                text = text.replace(f"always {first[found[0]]:g}", "constant", 1)
            yield warning("constant-column", text, Fix("Leave it out", "ignore", titles)).at(
                domain.name, np.arange(len(domain)), domain.ids
            )


def _times_larger(own: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """From quartiles: the factor between two columns, where their sizes and spreads agree on it."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.log(
            [
                np.abs(own).max(axis=0) / np.abs(usual).max(axis=0),
                (own[2] - own[0]) / (usual[2] - usual[0]),
            ]
        )
        agree = np.isfinite(ratios).all(axis=0) & (np.abs(ratios[0] - ratios[1]) < 0.7)
    return np.exp(np.where(agree, ratios[0], 0))


def other_units(dataset: Dataset, domains: Sequence[Domain]) -> Iterator[Finding]:
    """A domain whose column is many times larger or smaller than in all others, which agree."""
    names, columns = number_columns(dataset.schema)
    quartiles = [quartiles_of(sample_of(domain, columns)) for domain in domains]
    for place, domain in reversed(list(enumerate(domains))):
        factors = np.log(
            [
                _times_larger(quartiles[place], other)
                for other in quartiles[:place] + quartiles[place + 1 :]
            ]
        )
        is_apart = (np.abs(factors) > np.log(_OTHER_UNIT)).all(axis=0) & (
            np.ptp(factors, axis=0) < np.log(2)
        )
        # Among hundreds of features a stray few are ordinary shift, and pixels share one unit.
        are_few = is_apart.mean() < _FEW_COLUMNS
        if is_apart.any() and not (are_few and dataset.image_shape):
            titles = [names[c] for c in np.flatnonzero(is_apart)]
            factor = np.exp(factors[:, is_apart.argmax()].mean())
            size = (
                f"{factor:,.0f} times larger" if factor > 1 else f"{1 / factor:,.0f} times smaller"
            )
            text = (
                f"The values of column {listed(titles)} are about {size} in '{domain.name}' than "
                "elsewhere. If they are in another unit, convert them, or standardise each domain "
                "by itself."
            )
            fix = Fix("Standardise per domain", "preprocessing", "standardise-per-domain")
            kind = note if are_few else warning
            yield kind("other-unit", text, fix).at(domain.name, np.arange(len(domain)), domain.ids)
            if len(domains) == 2:
                return


def value_findings(dataset: Dataset, names: Sequence[str]) -> list[Finding]:
    """For the named domains."""
    domains = [dataset.domain(name) for name in names]
    if not number_columns(dataset.schema)[0]:
        return []
    checks = [outliers, sentinels, *([constant_columns, other_units] if len(domains) > 1 else [])]
    return [finding for check in checks for finding in check(dataset, domains)]
