"""Which rows are labelled in each run: drawn here, or listed in a draws file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from da_core.dataset.dataset import Dataset
from da_core.dataset.demo import load_demo
from da_core.dataset.loading import to_tables
from da_core.readers.options import ReadOptions
from da_core.readers.table import as_text, name_key
from da_core.support.errors import InputError
from da_core.support.text import listed
from da_core.task.setup import Setup, Truth, split_dataset
from da_core.task.task import Task


@dataclass(frozen=True)
class Draw:
    """Row lists hold 0-based positions in the domain."""

    target: str
    sources: list[str] | None
    seed: int
    labels_per_class: int | None = None
    labelled_rows: list[int] | None = None
    source_rows: list[int] | None = None

    def split(self, dataset: Dataset, preprocessing: str) -> tuple[Task, Truth | None]:
        return split_dataset(*self.applied(dataset, preprocessing))

    def applied(self, dataset: Dataset, preprocessing: str) -> tuple[Dataset, Setup]:
        """The dataset with only this draw's labels shown, and the setup."""
        domains, dataset = [], load_demo(self.target) if dataset.is_demo else dataset
        for domain in dataset.domains:
            is_target = domain.name == self.target
            known = domain.labelled | (domain.hidden & is_target)
            rows = self.labelled_rows if is_target else self.source_rows
            shown = known if rows is None else known & np.isin(np.arange(len(domain)), rows)
            domains.append(replace(domain, labelled=shown, hidden=known & ~shown))
        setup = Setup(
            target=self.target,
            sources=self.sources,
            preprocessing=preprocessing,
            labels_per_class=self.labels_per_class,
            seed=self.seed,
        )
        return replace(dataset, domains=tuple(domains), random_labels=True), setup


def random_draws(
    targets: Sequence[str], sources: Sequence[str] | None, count: int, labels: int, seed: int
) -> list[Draw]:
    others = {t: None if sources is None else [s for s in sources if s != t] for t in targets}
    usable = [target for target in targets if others[target] != []]
    return [Draw(t, others[t], seed + number, labels) for t in usable for number in range(count)]


def _positions(place: str, cell: str, size: int) -> list[int]:
    if not all(word.isdecimal() and int(word) < size for word in cell.split()):
        raise InputError(f"{place}: list row numbers from 0 to {size - 1}, separated by spaces.")
    return [int(word) for word in cell.split()]


def read_draws(
    path: str | Path, dataset: Dataset, suite: str | None, most: int | None
) -> list[Draw]:
    """The lines of `suite`, or of every suite that this data has the domains for."""
    as_written = ReadOptions(header=True, decimal=".", text=("labelled_rows", "source_rows"))
    table = to_tables(path, as_written, [])[0]
    at = {name_key(name).replace(" ", "_"): column for column, name in enumerate(table.names)}
    if absent := [name for name in ("target", "labelled_rows") if name not in at]:
        raise InputError(f"{table.origin} lacks the column {listed(absent)}. Add it.")
    cells = {name: as_text(table.columns[column]) for name, column in at.items()}
    lines = [{name: column[row] for name, column in cells.items()} for row in range(len(table))]
    suites = {line.get("suite", "") for line in lines if line["target"] in dataset.names}
    draws, seen = [], Counter[tuple[str, str]]()
    for row, line in enumerate(lines):
        if line.get("suite", "") not in (suites if suite is None else [suite]):
            continue
        sources = line.get("sources", "").split()
        if unknown := [name for name in [line["target"], *sources] if name not in dataset.names]:
            raise InputError(
                f"{table.place(row, at['target'])}: the data has no domain {listed(unknown)}. "
                f"Its domains are {listed(dataset.names, 20)}."
            )
        size = len(dataset.domain(line["target"]))
        labelled = _positions(table.place(row, at["labelled_rows"]), line["labelled_rows"], size)
        kept = None
        if line.get("source_rows"):
            size = max(len(dataset.domain(name)) for name in sources or dataset.names)
            kept = _positions(table.place(row, at["source_rows"]), line["source_rows"], size)
        group = line["target"], line.get("sources", "")
        if most is None or seen[group] < most:
            draws.append(Draw(line["target"], sources or None, seen[group], None, labelled, kept))
        seen[group] += 1
    if not draws:
        raise InputError(
            f"No line of {table.origin} fits the domains {listed(dataset.names)}. Check the files "
            "and the suite (⟦suite⟧)."
        )
    return draws
