"""Subsets of the sources."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from da_core.methods.base import Fit, Method, source_positions
from da_core.methods.numerics.source_factors import Combination as Combination
from da_core.methods.parameters import parameter
from da_core.support.text import listed
from da_core.task.task import Task

# Each further source doubles the work.
MAX_EXHAUSTIVE_SOURCES = 5
_SAMPLE_SIZE = 2**MAX_EXHAUSTIVE_SOURCES - 1


def all_combinations(sources: Combination) -> list[Combination]:
    """Largest first, so that ties go to the most data."""
    sizes = range(len(sources), 0, -1)
    return [subset for size in sizes for subset in itertools.combinations(sources, size)]


def sample_combinations(sources: Combination, seed: int) -> list[Combination]:
    """All sources, each alone, all but each one, then random subsets."""
    chosen = dict.fromkeys([sources, *((source,) for source in sources)])
    random = np.random.default_rng(seed)
    without_one = itertools.combinations(sources, len(sources) - 1)
    while len(chosen) < _SAMPLE_SIZE:
        subset = next(without_one, None) or tuple(s for s in sources if random.random() < 0.5)
        chosen[subset or sources] = None
    return sorted(chosen, key=len, reverse=True)


def describe_combination(task: Task, combination: Sequence[int]) -> str:
    return " + ".join(task.sources[source] for source in combination) or "no source"


@dataclass(kw_only=True, eq=False, repr=False)
class CombiningMethod(Method):
    """A method that searches or fuses over combinations of its sources."""

    combinations: Sequence[Sequence[str]] | None = parameter(
        "combinations", None, "Source combinations", "The subsets to try; every one by default."
    )

    effort: str = parameter(
        "choice",
        "full",
        "Effort",
        "Light tries each source alone and all together, with fewer settings and steps.",
        options=("full", "light"),
    )

    @property
    def is_light(self) -> bool:
        return self.effort == "light"

    def uses_seed(self, task: Task) -> bool:
        sources = source_positions(task, self.sources)
        return self.combinations is None and len(sources) > MAX_EXHAUSTIVE_SOURCES

    def _combinations(self, fit: Fit) -> list[Combination]:
        if self.combinations is not None:
            picked = [source_positions(fit.task, names) for names in self.combinations]
            if excluded := sorted({source for own in picked for source in own} - {*fit.sources}):
                names = listed(fit.task.sources[source] for source in excluded)
                fit.note(f"{names} is not among its sources, so the combinations leave it out.")
            kept = [tuple(source for source in own if source in fit.sources) for own in picked]
            return list(dict.fromkeys(filter(None, kept))) or [fit.sources]
        if self.is_light:
            return list(dict.fromkeys([fit.sources, *((source,) for source in fit.sources)]))
        if len(fit.sources) <= MAX_EXHAUSTIVE_SOURCES:
            return all_combinations(fit.sources)
        sample = sample_combinations(fit.sources, self.seed)
        fit.note(
            f"{len(fit.sources)} sources give {2 ** len(fit.sources) - 1:,} combinations, "
            f"so {len(sample)} of them were sampled."
        )
        return sample
