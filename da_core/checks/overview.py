"""All checks of one task, each run when it is first asked for."""

from functools import cached_property

import numpy as np

from da_core.checks import conflicts
from da_core.checks.blanks import blank_findings
from da_core.checks.duplicates import duplicate_findings
from da_core.checks.fair_sample import sample_findings
from da_core.checks.unfamiliar import unfamiliar_findings
from da_core.checks.values import fences_of, number_columns, value_findings, wild_rows
from da_core.dataset.dataset import Dataset
from da_core.explain.overview import Shift
from da_core.support.findings import Finding
from da_core.task.setup import Setup, Split


class Checks:
    """`by_pixels` marks pictures that no model has embedded yet, whose classes cannot be judged."""

    def __init__(
        self, dataset: Dataset, setup: Setup, split: Split, shift: Shift, by_pixels: bool = False
    ) -> None:
        self._dataset, self._setup, self._split, self._shift = dataset, setup, split, shift
        self._task, self._by_pixels = shift.sample.task, by_pixels

    @cached_property
    def _conflicts(self) -> list[conflicts.Conflict]:
        if self._task.has_codes:  # most sets are too rare to be compared between domains
            return []
        return conflicts.find_conflicts(self._task, self._shift.cross)

    @property
    def distrusted_sources(self) -> list[str]:
        return conflicts.distrusted_sources(self._task, self._conflicts)

    @cached_property
    def wild_rows(self) -> np.ndarray:
        """The places in the target of the rows with a value far outside all others."""
        domains = list(map(self._dataset.domain, self._task.domain_names))
        columns = number_columns(self._dataset.schema)[1]
        return wild_rows(domains[-1], columns, *fences_of(domains, columns))

    @cached_property
    def findings(self) -> list[Finding]:
        dataset, task = self._dataset, self._task
        ids = {domain.name: domain.ids for domain in dataset.domains}
        findings = [
            *value_findings(dataset, task.domain_names),
            *blank_findings(dataset, task),
            *duplicate_findings(
                dataset, dataset.domain(task.target), self._split, self._setup.seed
            ),
            *conflicts.conflict_findings(task, self._conflicts, ids),
        ]
        if self._by_pixels:
            return findings
        findings += unfamiliar_findings(self._shift, ids[task.target])
        # The review's own sample is fair. A crowd apart explains an unfair one, and says more.
        if self._split.shown.any() and not self._shift.likeness.unlabelled_crowds:
            is_relied_on = self._split.shown[list(task.drawn)].any()
            findings += [f for f in sample_findings(dataset, task) if is_relied_on or f.fix]
        return findings
