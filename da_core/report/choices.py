"""What the pages may offer the user to choose from."""

# ruff: noqa: F401
from collections.abc import Sequence

from da_core.encoders import catalog as encoders
from da_core.ensemble.voting import RULES
from da_core.evaluation.measures import MEASURES, Measure
from da_core.methods.catalog import BASELINES, CATALOG, FAMILIES, method_info
from da_core.methods.combinations import all_combinations, sample_combinations
from da_core.methods.parameters import Parameter
from da_core.readers.options import NO_COLUMN, ReadOptions
from da_core.study.target import Target
from da_core.tables.class_names import pairs_in_text
from da_core.tables.periods import UNITS
from da_core.task.setup import Setup, likely_targets
from da_core.training.recipes import DEFAULT_RECIPE, RECIPES, Plan

PREPROCESSING = (
    *("auto", "none", "standardise", "standardise-per-domain", "unit", "sqrt,unit"),
    *("sqrt,standardise,unit", "sqrt,standardise-per-domain,unit", "auto,centre-per-domain"),
)
_MOST_LISTED_SOURCES = 8


def source_combinations(names: Sequence[str]) -> dict[str, list[str]]:
    """By title. Of many sources, only some."""
    everything, is_few = tuple(range(len(names))), len(names) <= _MOST_LISTED_SOURCES
    subsets = all_combinations(everything) if is_few else sample_combinations(everything, 0)
    return {" + ".join(names[s] for s in own): [names[s] for s in own] for own in subsets}


def encoder_names(target: Target) -> list[str]:
    """Those that suit its texts or pictures, and may be used here."""
    kinds = encoders.kinds_of(target.dataset)
    names = [name for name, known in encoders.KNOWN.items() if known.kind in kinds]
    if (allowed := target.allowed_encoders) is not None:
        return [*(name for name in names if name in (encoders.NGRAMS, encoders.PIXELS)), *allowed]
    return [*encoders.WORDS, *names] if encoders.has_extra() else names
