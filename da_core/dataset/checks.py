"""Facts about the data that the user should know before trusting a result."""

import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from da_core.dataset.dataset import Dataset
from da_core.dataset.domain import Domain
from da_core.dataset.drafts import gap_findings
from da_core.readers import limits
from da_core.readers.table import name_key
from da_core.support.findings import Finding, note, warning
from da_core.support.text import counted, listed
from da_core.tables.labels import wider_classes
from da_core.tables.periods import column_and_unit

_PLACES = re.compile(r"\b(year|quarter|month|week|batch|wave|site|station|hospital|store|region)\b")
# With fewer labels, a domain may lack a class by chance.
_MANY_LABELS = 50
# The units that dates can be split by, the longest first. A year must have many months.
_DAYS = {"year": 1_800, "month": 30, "week": 7, "day": 0.9}
_FEW_CODES, _WHOLE = 12, re.compile(r"-?(0|[1-9]\d{0,8})")


def _missing_values(dataset: Dataset) -> Iterator[Finding]:
    schema = dataset.schema
    titles = np.array([schema.titles[name] for name in schema.columns], object)
    blanks = {domain: schema.blank_counts(domain.features) for domain in dataset.domains}
    if names := [domain.name for domain, own in blanks.items() if own.any()]:
        count = counted(int(np.sum([*blanks.values()])), "missing value")
        yield note(
            "missing-values",
            f"{listed(names)} {'have' if names[1:] else 'has'} {count}, which trees take as they "
            "are and other methods fill with the mean.",
        )
    for domain, own in blanks.items():
        if len(empty := titles[own == len(domain)]):
            text = f"Column {listed(empty)} is empty in '{domain.name}'; other domains fill it."
            yield note("missing-values", text)


def _different_grading(numbered: dict[str, set[int]], counts: pd.DataFrame) -> Iterator[Finding]:
    """Some domains say no or yes, as 0 or 1, where others grade the yes from 1 up."""
    plain = [n for n, own in numbered.items() if own == {0, 1} and counts[n].sum() >= _MANY_LABELS]
    graded = [n for n, own in numbered.items() if min(own) >= 0 and 1 in own and max(own) > 1]
    if plain and graded:
        top = max(max(numbered[name]) for name in graded)
        rule = f"1-{top}=1"
        text = (
            f"The domains may grade differently: {listed(plain)} only "
            f"{'have' if plain[1:] else 'has'} the classes 0 and 1, where {listed(graded)} "
            f"{'go' if graded[1:] else 'goes'} up to {top}. If 1 to {top} all mean what 1 does "
            f"there, use ⟦map_labels={rule}⟧."
        )
        yield warning("different-grading", text)


def _class_coverage(dataset: Dataset) -> Iterator[Finding]:
    counts = dataset.class_counts()
    present = {name: set(counts.index[counts[name] > 0]) for name in dataset.names}
    numbered = {
        name: {int(label) for label in labels}
        for name, labels in present.items()
        if len(labels) > 1 and all(label.removeprefix("-").isdecimal() for label in labels)
    }
    for (one, low), (other, high) in itertools.permutations(numbered.items(), 2):
        offset = min(high) - min(low)
        if offset > 0 and {label + offset for label in low} == high:
            yield warning(
                "class-offset",
                (
                    f"'{one}' numbers its classes {min(low)} to {max(low)}, and '{other}' "
                    f"{min(high)} to {max(high)}. They are likely the same classes with an offset "
                    f"of {offset}; renumber one of them."
                ),
            )
            return
    yield from _different_grading(numbered, counts)
    for name, labels in present.items():
        if labels and (absent := [label for label in dataset.tallied if label not in labels]):
            yield note("absent-class", f"'{name}' has no labelled row of class {listed(absent)}.")


def _row_hashes(domain: Domain) -> np.ndarray:
    cells = zip(map(np.ndarray.tobytes, domain.features), *domain.content.values(), strict=True)
    return np.array(list(map(hash, cells)))


def _shared_rows(dataset: Dataset) -> Iterator[Finding]:
    hashes = {domain.name: _row_hashes(domain) for domain in dataset.domains}
    for one, other in itertools.combinations(hashes, 2):
        if shared := int(np.isin(hashes[other], hashes[one]).sum()):
            yield warning(
                "shared-rows",
                (
                    f"'{other}' has {counted(shared, 'row')} that '{one}' has too. If one of "
                    "them is the target and these are the same items, accuracy will be inflated."
                ),
            )


def _repeated_ids(dataset: Dataset) -> Iterator[Finding]:
    for domain in dataset.domains:
        repeated = domain.ids[pd.Series(domain.ids).duplicated()]
        if len(repeated):
            yield warning(
                "repeated-id",
                f"'{domain.name}' repeats the id {listed(dict.fromkeys(repeated), 3)}. Those rows "
                "are used, but cannot be given a label by id.",
            )


def _lookalike_names(dataset: Dataset) -> Iterator[Finding]:
    for noun, names in (("domains", dataset.names), ("classes", dataset.classes)):
        groups = defaultdict(list)
        for name in names:
            groups[unicodedata.normalize("NFKC", name).casefold().rstrip(".,;")].append(name)
        for alike in (group for group in groups.values() if len(group) > 1):
            yield warning(
                "lookalike-names", f"{listed(alike)} are separate {noun}. If not, spell them alike."
            )


def _several_labels(dataset: Dataset) -> Iterator[Finding]:
    """Classes such as 'bee;cat', whose parts are classes too or come in another order."""
    parts = {
        name: frozenset(re.findall(r"[^;,|+#\s\[\]'\"][^;,|+#\[\]'\"]*", name))
        for name in dataset.classes
    }
    uses = Counter(parts.values())
    joined = [
        name
        for name, own in parts.items()
        if len(own) > 1 and (uses[own] > 1 or all(frozenset([part]) in uses for part in own))
    ]
    if joined and dataset.schema.codes is None:
        yield warning(
            "several-labels",
            f"Classes such as {listed(joined, 3)} may be several codes, but each is read as one "
            "class. If they are, name the sign between the codes (⟦codes⟧).",
        )


def _coarse_and_fine(dataset: Dataset) -> Iterator[Finding]:
    """Some domains have a class such as 'billing', where others have 'billing > fees'."""
    present = [{*domain.classes} for domain in dataset.domains]
    rules, example = dict[str, None](), ""
    for name in () if dataset.schema.codes else dataset.classes:
        for wider, separator in wider_classes(name):
            if any(wider in own and name not in own for own in present):
                rules[f"{wider}{separator}*={wider}"] = None
                example = example or f"'{name}' lies under '{wider}'"
    if rules:
        yield warning(
            "coarse-and-fine",
            f"Some domains are labelled more finely than others: {example}, yet they count as two "
            f"classes. To use the coarse classes everywhere, use ⟦map_labels={','.join(rules)}⟧. "
            "To keep the fine ones, leave out the coarse data.",
        )


def _quantity(dataset: Dataset) -> Iterator[Finding]:
    """Many whole numbers that don't count from 0 or 1, or leave gaps, are no codes for classes."""
    if (
        dataset.schema.codes
        or len(dataset.classes) <= _FEW_CODES
        or not all(map(_WHOLE.fullmatch, dataset.classes))
    ):
        return
    values = np.array(dataset.classes, int)
    counts = dataset.class_counts().sum(axis=1).to_numpy()
    if values[0] in (0, 1) and values[-1] - values[0] < 1.1 * len(values):
        return
    middle = values[np.searchsorted(np.cumsum(counts), counts.sum() / 2)]
    yield warning(
        "quantity",
        f"The labels are {len(values)} whole numbers from {values[0]} to {values[-1]}, and look "
        "like a quantity. ShiftLab predicts classes, and takes each number as one. To bin them, "
        f"use rules such as '<{middle}=low,>={middle}=high' (⟦map_labels⟧).",
    )


def _merged_classes(dataset: Dataset) -> Iterator[Finding]:
    if rules := [f"{old}={new}" for old, new in dataset.schema.label_rules.items()]:
        yield note("merged-classes", f"Classes are merged or renamed: {listed(rules, 12)}.")


def check_dataset(dataset: Dataset) -> list[Finding]:
    checks = (
        _missing_values,
        _class_coverage,
        _shared_rows,
        _repeated_ids,
        _lookalike_names,
        _several_labels,
        _coarse_and_fine,
        _quantity,
        _merged_classes,
        lambda own: gap_findings(own.domains, own.schema, own.classes),
    )
    return [found for check in checks for found in check(dataset)]


def split_offers(dataset: Dataset) -> Iterator[Finding]:
    """Where the data is one domain, the first column that could make several."""
    if len(dataset.domains) > 1 or dataset.schema.split_by:
        return
    schema, columns = dataset.schema, dataset.domains[0].cells.columns
    offers = []
    for name in schema.dates:
        years = pd.Series(dataset.domains[0].features[:, schema.spans[name].start], dtype=float)
        units = [
            unit for unit, days in _DAYS.items() if 365 * (years.max() - years.min()) >= 2 * days
        ]
        offers += [f"{schema.titles[name]}:{unit}" for unit in units[:1]]
    offers += [
        name
        for name in columns
        if name in schema.titles
        and _PLACES.search(name_key(name))
        and 1 < len(pd.unique(columns[name])) <= limits.MAX_DOMAINS
    ]
    for offer in offers[:1]:
        text = f"If the rows change with column '{column_and_unit(offer)[0]}', make domains of it"
        yield note("could-split", f"{text}: ⟦split_by={offer}⟧.")
