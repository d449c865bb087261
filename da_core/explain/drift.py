"""What a shift in new rows likely costs a model, and which columns or words moved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from da_core.dataset.domain import Domain
from da_core.evaluation.metrics import Accuracy
from da_core.explain.words import telling_words
from da_core.schema.schema import Schema
from da_core.support.findings import Finding, note, warning
from da_core.support.text import listed
from da_core.support.thinning import at_most

_MOST_ROWS, _MOST_NAMED = 1_000, 5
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
# In standard errors. The mean of a few rows is often far from the usual one.
_BY_CHANCE = 4.5


def running_numbers(features: np.ndarray) -> np.ndarray:
    """A mask of the features that rise from row to row, or count the rows."""
    ordered = np.diff(np.sort(features[:_MOST_ROWS], axis=0), axis=0)
    steps = np.diff(at_most(features, _MOST_ROWS).astype(float), axis=0)
    is_rising = (steps >= 0).all(axis=0) & ((steps > 0).sum(axis=0) > 1)
    return np.asarray(is_rising | ((ordered == 1).sum(axis=0) > 0.9 * len(ordered)))


def _moments(features: np.ndarray) -> np.ndarray:
    """(5, features): the mean, the variance, the two ends, and 1 for a running number."""
    table = pd.DataFrame(at_most(features, _MOST_ROWS), dtype=float)
    return np.array(
        [table.mean(), table.var(ddof=0), table.min(), table.max(), running_numbers(features)]
    )


def _by_column(schema: Schema, before: np.ndarray, sizes: np.ndarray) -> dict[str, float]:
    """The largest of each column's `sizes`, but for dates and running numbers, which move on."""
    sizes = np.where(before[4] > 0, 0, np.nan_to_num(sizes))
    names = [] if schema.reduction else [n for n in schema.columns if n not in schema.dates]
    return {schema.titles[name]: sizes[schema.spans[name]].max(initial=0) for name in names}


def _moved_columns(schema: Schema, before: np.ndarray, after: np.ndarray, rows: int) -> list[str]:
    """From two sets of moments, of which the smaller is of so many `rows`.

    A column that is constant in both is a batch's own stamp.
    """
    spread = np.sqrt((before[1] + after[1]) / 2)
    gaps = np.abs(after[0] - before[0]) / np.where(spread > 0, spread, np.inf)
    sizes, least = _by_column(schema, before, gaps), max(_MOVED_COLUMN, _BY_CHANCE / rows**0.5)
    moved = [name for name in sorted(sizes, key=sizes.__getitem__) if sizes[name] > least]
    return moved[::-1][:_MOST_NAMED]


def _new_categories(schema: Schema, earlier: Sequence[Domain], after: Domain) -> list[str]:
    """As 'column=value', the commonest first."""
    counts: dict[str, float] = {}
    for name in schema.categories:
        span = schema.spans[name]
        is_known = np.any([own.features[:, span].any(axis=0) for own in earlier], axis=0)
        rows = np.where(is_known, 0, after.features[:, span].sum(axis=0))
        counts |= {schema.feature_names[span][level]: rows[level] for level in np.flatnonzero(rows)}
    return sorted(counts, key=lambda name: -counts[name])[:_MOST_NAMED]


def _has_left_its_range(schema: Schema, before: np.ndarray, after: np.ndarray) -> bool:
    """Whether a column's mean is now past its earlier ends, as no mix of classes could take it."""
    is_outside = (before[1] > 0) & ((after[0] < before[2]) | (after[0] > before[3]))
    return any(_by_column(schema, before, is_outside).values())


def what_moved(schema: Schema, earlier: Sequence[Domain], after: Domain) -> list[str]:
    """Its new categories; then the columns and words that differ most from the domain before."""
    before, moved = earlier[-1], _new_categories(schema, earlier, after)
    if schema.columns:
        moments = _moments(before.features), _moments(after.features)
        named = {own.partition("=")[0] for own in moved}
        columns = _moved_columns(schema, *moments, min(len(before), len(after)))
        moved += [name for name in columns if name not in named]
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
        self._rows = self.labelled = self.right = 0
        self._squares = 0.0

    def add(
        self, features: np.ndarray, votes: np.ndarray, scores: np.ndarray, is_right: np.ndarray
    ) -> None:
        """`is_right` has an entry for each row that came with a label."""
        signs = _signs(votes, scores)
        if self._reference is not None:  # without the sets of codes that are new here
            signs = signs[:, : len(self._reference.signs)]
        self._sums.append(signs.sum(axis=0))
        self._squares += float(((signs[:, :2] @ [_DOUBT, _DISSENT]) ** 2).sum())
        self._samples = [at_most(np.concatenate([*self._samples, features]), _MOST_ROWS)]
        self._rows += len(scores)
        self.labelled, self.right = self.labelled + len(is_right), self.right + int(is_right.sum())

    def _likely_loss(self, usual: Reference) -> tuple[float, float]:
        """The accuracy that was likely lost, and its standard error from sampling."""
        now, shares = np.sum(self._sums, axis=0) / self._rows, usual.signs[2:]
        is_outside = _has_left_its_range(self._schema, usual.moments, _moments(self._samples[0]))
        weights = np.array([_DOUBT, _DISSENT])
        # Among hundreds of sets of codes, the mix always differs.
        mix_weight = (
            0
            if self._schema.codes
            else _MIX * (1 if is_outside else min(1, now[:2].sum() / _FULL_UNEASE))
        )
        by_chance = 0.4 * np.sqrt(shares * (1 - shares) * (1 / self._rows + 1 / usual.rows)).sum()
        mix = max(0, np.abs(now[2:] - shares).sum() / 2 - by_chance)
        variance = max(0.01, self._squares / self._rows - (now[:2] @ weights) ** 2)
        error = np.sqrt((variance + 0.15 * mix_weight**2) * (1 / self._rows + 0.5 / usual.rows))
        return float((now - usual.signs)[:2] @ weights + mix_weight * mix), float(error)

    def _loss(self, usual: Reference) -> str:
        """In words, if it is large and the labels show it or are too few to tell."""
        if self.labelled and (before := usual.accuracy) is not None:
            score = Accuracy(self.right, self.labelled)
            if before > max(score.value + _SCORED_LOSS, score.interval[1]):
                return f"That is well below the {before:.0%} that was expected of it."
        loss, error = self._likely_loss(usual)
        if self.labelled >= _ENOUGH_LABELS or loss - 2 * error <= _GUESSED_LOSS:
            return ""
        return (
            f"The shift likely costs the model about {max(5, 5 * round(20 * loss))} points of "
            "accuracy, which is a guess. Answer some random rows to know."
        )

    def findings(self, subject: str = "new rows") -> Iterator[Finding]:
        usual, parts, loss, moved = self._reference, [], "", []
        if usual is not None and self._rows:
            loss, rows = self._loss(usual), min(self._rows, usual.rows)
            moved = _moved_columns(self._schema, usual.moments, _moments(self._samples[0]), rows)
        if usual is not None and (moved or loss):
            columns = f", most in column {listed(moved, _MOST_NAMED)}" if moved else ""
            parts.append(f"The {subject} have drifted from '{usual.target}'{columns}.")
        if self.labelled:
            parts.append(
                f"The model is right on {self.right / self.labelled:.0%} of the "
                f"{self.labelled:,} {subject} that came with a label."
            )
        if loss:
            yield warning("drift", " ".join([*parts, loss]))
        elif self.labelled:
            yield note("scored", " ".join(parts))
        elif moved:
            yield warning("moved", f"{parts[0]} Answer some random rows to learn what that costs.")
