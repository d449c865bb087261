"""The learning problem that methods receive. It has no place for hidden labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from da_core.dataset.drafts import Drafts
from da_core.support.codes import all_codes, membership
from da_core.support.findings import Finding

_MORE_GAPS = 0.3


@dataclass(frozen=True, eq=False)
class Task:
    """Rows in a fixed order: each source, the labelled target rows, the unlabelled ones.

    `labels` covers the rows before the unlabelled ones, as positions in `classes`. `folds` covers
    the last labelled rows. Any labelled target rows before those were picked, not sampled, so
    they always train and are never scored.
    """

    classes: tuple[str, ...]
    sources: tuple[str, ...]
    target: str
    features: np.ndarray
    domains: np.ndarray
    ids: np.ndarray
    # Each row's place in its own domain.
    positions: np.ndarray
    labels: np.ndarray
    folds: np.ndarray
    # The first feature of each category's yes/no features, and one past its last.
    categories: tuple[tuple[int, int], ...] = ()
    # For each scored row, if some belong together. A group is in one fold.
    groups: np.ndarray | None = None
    # The places in the target of the scored rows that are known to have been drawn at random.
    # Only those speak for the others. With `is_stratified`, each class had a draw of its own.
    drawn: Sequence[int] = ()
    is_stratified: bool = False
    # The places of the target's unlabelled rows that have nothing to go on. They are not here.
    empty: Sequence[int] = ()
    preprocessing: str = "auto"
    findings: tuple[Finding, ...] = ()
    # How many rows the drawn ones must also stand for, though nothing is known of them.
    unknown_rows: float = 0
    # Changes with the labels that other targets were given, and is '' if there are none.
    taught: str = ""
    # In a study, the number of lines of the log that its labels come from.
    as_of: int | None = None
    # Whether the user named the classes.
    has_names: bool = False
    # By class, where its name lies among the features, if they have a place for words.
    names: Mapping[str, np.ndarray] = field(default_factory=dict)
    # Whether the domains are batches, each later than the one before.
    is_in_order: bool = False
    # For batches, each one's quantiles over all of its rows, labelled or not.
    quantiles: np.ndarray | None = None
    # Somebody else's labels, for all of the rows.
    drafts: Drafts = field(default_factory=Drafts)
    # Whether each class is a set of codes.
    has_codes: bool = False

    @cached_property
    def tallied(self) -> tuple[str, ...]:
        """What is counted, found and given a probability: the codes, or else the classes."""
        return all_codes(self.classes) if self.has_codes else self.classes

    def tally(self, by_class: np.ndarray) -> np.ndarray:
        """From counts or probabilities by class to those of `tallied`."""
        return (
            by_class @ membership(self.classes, self.tallied, True) if self.has_codes else by_class
        )

    @property
    def domain_names(self) -> tuple[str, ...]:
        return (*self.sources, self.target)

    @cached_property
    def n_source_rows(self) -> int:
        return int((self.domains < len(self.sources)).sum())

    @property
    def can_be_learned(self) -> bool:
        """Whether two classes have a labelled row."""
        return len(np.unique(self.labels)) > 1

    @cached_property
    def drafted(self) -> str:
        """Changes with the target's drafts."""
        return self.drafts.key(self.n_source_rows + np.argsort(self.positions[self.target_rows]))

    def lack_drafts(self, rows: np.ndarray, names: Sequence[str]) -> bool:
        """Whether these drafts leave out far more of `rows` than of the rows to predict.

        People often run their model on the unlabelled rows alone.
        """
        is_gap = np.all([self.drafts.said[name].labels == "" for name in names], axis=0)
        waiting = is_gap[self.unlabelled_rows]
        return bool(
            len(rows) and len(waiting) and is_gap[rows].mean() > waiting.mean() + _MORE_GAPS
        )

    @property
    def n_folds(self) -> int:
        return int(self.folds.max(initial=-1)) + 1

    @property
    def target_rows(self) -> slice:
        return slice(self.n_source_rows, len(self.features))

    @property
    def target_size(self) -> int:
        """All rows of the target, the empty ones too."""
        return len(self.features) - self.n_source_rows + len(self.empty)

    @property
    def labelled_target_rows(self) -> np.ndarray:
        return np.arange(self.n_source_rows, len(self.labels))

    @property
    def scored_rows(self) -> np.ndarray:
        return np.arange(len(self.labels) - len(self.folds), len(self.labels))

    @cached_property
    def is_drawn(self) -> np.ndarray:
        """A mask of the scored rows."""
        return np.isin(self.positions[self.scored_rows], self.drawn)

    @property
    def scored_labels(self) -> np.ndarray:
        return np.asarray(self.labels[self.scored_rows])

    @property
    def unlabelled_rows(self) -> slice:
        return slice(len(self.labels), len(self.features))

    @property
    def unlabelled(self) -> np.ndarray:
        """The features of the rows to predict."""
        return self.features[self.unlabelled_rows]

    def held_rows(self, fold: int | None) -> np.ndarray:
        return np.asarray(self.scored_rows[self.folds == fold])

    def target_training_rows(self, fold: int | None) -> np.ndarray:
        """The labelled target rows outside `fold`; all of them for None, the final fit."""
        return np.delete(self.labelled_target_rows, self.held_rows(fold) - self.n_source_rows)

    @property
    def fits(self) -> list[int | None]:
        """Each fold, then None for the final fit on all labels."""
        return [*range(self.n_folds), None]
