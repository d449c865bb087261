"""What a shift in new rows likely costs a model, and which columns or words moved."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from da_core.dataset.domain import Domain
from da_core.evaluation.metrics import Accuracy
from da_core.schema.schema import Schema
from da_core.shift.words import telling_words
from da_core.support.findings import Finding, note, warning
from da_core.support.text import counted, listed, percent_range
from da_core.support.thinning import at_most

_MOST_ROWS, _MOST_NAMED = 1_000, 3
# The accuracy lost for each unit of lost confidence, of dissent among the members, and of change
# in the predicted classes. Fitted on the benchmark suites; docs/benchmarks.md has the method.
_DOUBT, _DISSENT, _MIX = 0.3, 0.4, 0.4
# Another mix of classes is harmless while the model stays sure. It counts in full from this unease.
_FULL_UNEASE = 0.4
# A loss worth a warning, once sampling is allowed for: as a guess, and as labels show it.
_GUESSED_LOSS, _SCORED_LOSS = 0.05, 0.05
# So many labels say more than the guess.
_ENOUGH_LABELS = 30
# In standard deviations; and as a word's z-score.
_MOVED_COLUMN, _MOVED_WORD = 0.5, 4


def _moments(features: np.ndarray) -> np.ndarray:
    """(5, features): the mean, the variance, the two ends, and 1 for a running number."""
    table = pd.DataFrame(at_most(features, _MOST_ROWS), dtype=float)
    ordered = np.diff(np.sort(features[:_MOST_ROWS], axis=0), axis=0)
    steps = np.diff(table.to_numpy(), axis=0)
    is_rising = (steps >= 0).all(axis=0) & ((steps > 0).sum(axis=0) > 1)
    is_count = (ordered == 1).sum(axis=0) > 0.9 * len(ordered)
    return np.array(
        [table.mean(), table.var(ddof=0), table.min(), table.max(), is_rising | is_count]
    )


def _by_column(schema: Schema, before: np.ndarray, sizes: np.ndarray) -> dict[str, float]:
    """The largest of each column's `sizes`, but for dates and running numbers, which move on."""
    sizes = np.where(before[4] > 0, 0, np.nan_to_num(sizes))
    names = [] if schema.reduction else [n for n in schema.columns if n not in schema.dates]
    return {schema.titles[name]: sizes[schema.spans[name]].max(initial=0) for name in names}


def _moved_columns(schema: Schema, before: np.ndarray, after: np.ndarray) -> list[str]:
    """From two sets of moments. A column that is constant in both is a batch's own stamp."""
    spread = np.sqrt((before[1] + after[1]) / 2)
    gaps = np.abs(after[0] - before[0]) / np.where(spread > 0, spread, np.inf)
    sizes = _by_column(schema, before, gaps)
    moved = [name for name in sorted(sizes, key=sizes.__getitem__) if sizes[name] > _MOVED_COLUMN]
    return moved[::-1][:_MOST_NAMED]


def _has_left_its_range(schema: Schema, before: np.ndarray, after: np.ndarray) -> bool:
    """Whether a column's mean is now past its earlier ends, as no mix of classes could take it."""
    is_outside = (before[1] > 0) & ((after[0] < before[2]) | (after[0] > before[3]))
    return any(_by_column(schema, before, is_outside).values())


def what_moved(schema: Schema, before: Domain, after: Domain) -> list[str]:
    """The columns that differ most between two domains, then the words that the second has more."""
    moved = []
    if schema.columns:
        moved = _moved_columns(schema, _moments(before.features), _moments(after.features))
    for name in schema.texts[:1]:
        words = telling_words(
            *(at_most(d.content[name], _MOST_ROWS).tolist() for d in (before, after))
        )
        moved += list(words.index[words["shift"] > _MOVED_WORD][:_MOST_NAMED])
    return moved


def _signs(votes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each row, the doubt and the dissent; then a 1 for its likeliest class."""
    likeliest = scores.argmax(axis=1)
    dissent = (votes != likeliest).mean(axis=0)
    return np.column_stack([1 - scores.max(axis=1), dissent, np.eye(scores.shape[1])[likeliest]])


@dataclass(frozen=True, eq=False)
class Reference:
    """How a model behaved on its own target. It holds no row."""

    target: str
    rows: int
    accuracy: float | None
    signs: np.ndarray
    moments: np.ndarray

    @classmethod
    def of(
        cls, target: Domain, votes: np.ndarray, scores: np.ndarray, accuracy: float | None
    ) -> "Reference":
        """`votes` is each member's class for each row, and `scores` the model's probabilities."""
        signs = _signs(votes, scores).mean(axis=0)
        return cls(target.name, len(scores), accuracy, signs, _moments(target.features))


class DriftCheck:
    """It takes the rows in parts. Without a reference, it only scores their labels."""

    def __init__(self, schema: Schema, reference: Reference | None) -> None:
        self._schema, self._reference = schema, reference
        self._sums: list[np.ndarray] = []
        self._samples: list[np.ndarray] = []
        self._rows = self._labelled = self._right = 0
        self._squares = 0.0

    def add(
        self, features: np.ndarray, votes: np.ndarray, scores: np.ndarray, is_right: np.ndarray
    ) -> None:
        """`is_right` has an entry for each row that came with a label."""
        signs = _signs(votes, scores)
        self._sums.append(signs.sum(axis=0))
        self._squares += float(((signs[:, :2] @ [_DOUBT, _DISSENT]) ** 2).sum())
        self._samples = [at_most(np.concatenate([*self._samples, features]), _MOST_ROWS)]
        self._rows += len(scores)
        self._labelled, self._right = self._labelled + len(is_right), self._right + is_right.sum()

    def _likely_loss(self, usual: Reference) -> tuple[float, float]:
        """The accuracy that was likely lost, and its standard error from sampling."""
        now, shares = np.sum(self._sums, axis=0) / self._rows, usual.signs[2:]
        is_outside = _has_left_its_range(self._schema, usual.moments, _moments(self._samples[0]))
        weights = np.array([_DOUBT, _DISSENT])
        mix_weight = _MIX * (1 if is_outside else min(1, now[:2].sum() / _FULL_UNEASE))
        by_chance = 0.4 * np.sqrt(shares * (1 - shares) * (1 / self._rows + 1 / usual.rows)).sum()
        mix = max(0, np.abs(now[2:] - shares).sum() / 2 - by_chance)
        variance = max(0.01, self._squares / self._rows - (now[:2] @ weights) ** 2)
        error = np.sqrt((variance + 0.15 * mix_weight**2) * (1 / self._rows + 0.5 / usual.rows))
        return float((now - usual.signs)[:2] @ weights + mix_weight * mix), float(error)

    def _columns(self, usual: Reference) -> str:
        moved = _moved_columns(self._schema, usual.moments, _moments(self._samples[0]))
        return f", most in column {listed(moved)}" if moved else ""

    def findings(self) -> Iterator[Finding]:
        usual = self._reference
        if self._labelled:
            score = Accuracy(int(self._right), self._labelled)
            text = (
                f"The model{f' for {usual.target!r}' if usual else ''} is right on "
                f"{score.value:.0%} of the {counted(score.total, 'new row')} that came with a "
                f"label (95% interval {percent_range(score.interval)})."
            )
            if usual and (before := usual.accuracy or 0) > max(
                score.value + _SCORED_LOSS, score.interval[1]
            ):
                yield warning(
                    "drift",
                    f"{text} That is down from about {before:.0%}: the rows have drifted"
                    f"{self._columns(usual)}.",
                )
                return
            yield note("scored", text)
        if usual is None or self._labelled >= _ENOUGH_LABELS:
            return
        loss, error = self._likely_loss(usual)
        if loss - 2 * error > _GUESSED_LOSS:
            yield warning(
                "drift",
                f"The new rows have drifted from '{usual.target}'{self._columns(usual)}. That "
                f"likely costs its model about {max(5, 5 * round(20 * loss))} points of accuracy, "
                "which is a guess. Label some of them to know.",
            )
