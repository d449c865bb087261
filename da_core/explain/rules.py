"""Rules of up to three conditions, and the search for the one where a signal stands out most.

The best of many rules always looks good. So the same search is run on shuffled signals, and a rule
counts only if it beats nearly all that those find.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from da_core.explain.columns import cut_points, written

_MOST_CONDITIONS, _BEAM = 3, 4
# What a further condition must add to the squared z-score: about what chance adds, and a fifth.
_COST, _GAIN = 5.0, 1.2
_QUANTILES = [0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99]
_MOST_LEVELS = 12
_SHUFFLES_AT_ONCE = 50


@dataclass(frozen=True, eq=False)
class Condition:
    """`values` has an entry for each row of the task. One without a `text` is named by its rows."""

    text: str
    values: np.ndarray = field(repr=False)
    test: Literal["≤", ">", "is", "is not"]
    value: float

    def holds(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        compare = {"≤": np.less_equal, ">": np.greater, "is": np.equal, "is not": np.not_equal}
        return np.asarray(compare[self.test](self.values[rows], self.value))


Rule = Sequence[Condition]


def rows_of(rule: Rule) -> np.ndarray:
    """A mask of the task's rows."""
    return np.all([condition.holds() for condition in rule], axis=0)


def conditions_on(title: str, values: pd.Series, like: Sequence[np.ndarray]) -> list[Condition]:
    """For a column of numbers or categories, with the cuts that suit each set of rows `like`."""
    found = []
    if values.hasnans:
        is_blank = values.isna().to_numpy()
        found.append(Condition(f"{title} is blank", is_blank, "is", True))
    if values.dtype.kind == "f" and values[np.concatenate(like)].nunique() > 2:
        numbers = values.to_numpy()
        cuts = {cut for rows in like for cut in cut_points(numbers[rows], _QUANTILES)}
        # A single value in one set of rows has no cut of its own.
        for cut in sorted(cuts | {*cut_points(numbers[np.concatenate(like)], [0.01, 0.99])}):
            found.append(Condition(f"{title} ≤ {written(cut)}", numbers, "≤", cut))
            found.append(Condition(f"{title} > {written(cut)}", numbers, ">", cut))
        return found
    codes, levels = pd.factorize(values)
    common = [pd.Series(codes[rows]).value_counts().index[:_MOST_LEVELS] for rows in like]
    for code in sorted({int(code) for own in common for code in own} - {-1}):
        name = levels[code] if isinstance(levels[code], str) else written(levels[code])
        found.append(Condition(f"{title} is {name}", codes, "is", code))
        if len(levels) > 2:
            found.append(Condition(f"{title} is not {name}", codes, "is not", code))
    return found


class Signal(NamedTuple):
    """A number for each searched row. By chance alone, any row of its stratum could have had it."""

    values: np.ndarray
    strata: np.ndarray
    # Whether a rule with a low mean counts too.
    is_two_sided: bool = True


class Found(NamedTuple):
    rule: Rule
    # The squared z-score of its mean against the other rows', less the cost of its conditions.
    score: float
    signal: int


class Search:
    """Over the task's `rows`, among the rules that hold from `least` to `most` of them."""

    def __init__(
        self, conditions: Sequence[Condition], rows: np.ndarray, least: float, most: float
    ) -> None:
        self._least, self._most, self._size = least, most, len(rows)
        distinct: dict[bytes, tuple[Condition, np.ndarray]] = {}
        for condition in conditions:
            if least <= (mask := condition.holds(rows)).sum() < len(rows):
                distinct.setdefault(np.packbits(mask).tobytes(), (condition, mask))
        self._conditions = [condition for condition, _ in distinct.values()]
        self._columns = np.array([id(condition.values) for condition in self._conditions])
        masks = [mask for _, mask in distinct.values()]
        self._masks = np.array(masks, np.float32).reshape(len(masks), len(rows))

    def _scores(
        self, within: np.ndarray, signals: np.ndarray, variances: np.ndarray, is_two_sided: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """[signal, condition] of the rows `within` that meet it: squared z-scores, and sizes."""
        sums = (signals * within) @ self._masks.T
        sizes, inside = within @ self._masks.T, (within * variances) @ self._masks.T
        share = sizes / self._size
        spread = (1 - share) ** 2 * inside + share**2 * (variances.sum() - inside)
        counts = (sizes >= self._least) & (is_two_sided | (sums > 0))
        return np.where(counts, sums**2 / (spread + 1e-9), 0), sizes

    def _beam(self, scores: np.ndarray) -> np.ndarray:
        """[signal, branch, 1]: the best single conditions, each on another column."""
        stems = []
        for _ in range(_BEAM):
            stems.append(top := scores.argmax(axis=1))
            scores = np.where(self._columns == self._columns[top, None], -1, scores)
        return np.stack(stems, axis=1)[:, :, None]

    def _best(
        self, signals: np.ndarray, variances: np.ndarray, is_two_sided: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each of `signals`, its best rule's score and conditions; -1 fills up the latter."""
        signals = (signals - signals.mean(axis=1, keepdims=True)).astype(np.float32)
        each, count = np.arange(len(signals)), len(self._conditions)
        # For each number of conditions.
        best = np.zeros((len(signals), _MOST_CONDITIONS))
        rules = np.full((*best.shape, _MOST_CONDITIONS), -1)

        def extend(stems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Try every condition on `stems`, which are [signal, branch, condition].

            Returns all scores, and the top rule of any size.
            """
            depth, withins = stems.shape[2], self._masks[stems].prod(axis=2).transpose(1, 0, 2)
            branches = [self._scores(own, signals, variances, is_two_sided) for own in withins]
            scores, sizes = (np.hstack(own) for own in zip(*branches, strict=True))
            allowed = np.where(sizes <= self._most, scores, 0) - _COST * depth
            chosen, top = (
                np.column_stack([stems[each % len(stems), places // count], places % count])
                for places in (allowed.argmax(axis=1), scores.argmax(axis=1))
            )
            is_better = allowed.max(axis=1) > best[:, depth]
            best[is_better, depth] = allowed.max(axis=1)[is_better]
            rules[is_better, depth, : depth + 1] = chosen[is_better]
            return scores, top[:, None]

        singles = extend(np.zeros((1, 1, 0), int))[0]
        pair = extend(self._beam(singles))[1]
        # The first condition was chosen without the second, so it is chosen again.
        extend(extend(pair[:, :, 1:])[1])
        depth = (best / _GAIN ** np.arange(_MOST_CONDITIONS)).argmax(axis=1)
        return best[each, depth], rules[each, depth]

    @staticmethod
    def _variances(signal: Signal) -> np.ndarray:
        """Partly the stratum's own. Alone, that would let two odd rows make a rule."""
        own = pd.Series(signal.values).groupby(signal.strata).transform("var", ddof=0).to_numpy()
        return np.asarray(0.7 * own + 0.3 * signal.values.var(), np.float32)

    def best(self, signals: Sequence[Signal]) -> Found | None:
        found = []
        for place, signal in enumerate(signals if self._conditions else ()):
            scores, rules = self._best(
                signal.values[None], self._variances(signal), signal.is_two_sided
            )
            if rule := [self._conditions[own] for own in rules[0] if own >= 0]:
                found.append(Found(rule, float(scores[0]), place))
        return max(found, key=lambda own: own.score, default=None)

    def by_chance(self, signals: Sequence[Signal], risk: float, shuffles: int) -> float:
        """The score that `best` passes with a chance of at most `risk`, where no rule matters."""
        random, scores = np.random.default_rng(0), np.zeros(shuffles)
        for signal in signals:
            shuffled = np.zeros((shuffles, self._size))
            for stratum in np.unique(signal.strata):
                own = signal.values[rows := signal.strata == stratum]
                shuffled[:, rows] = random.permuted(
                    np.tile(own - own.mean(), (shuffles, 1)), axis=1
                )
            parts = np.array_split(shuffled, max(1, shuffles // _SHUFFLES_AT_ONCE))
            variances = self._variances(signal)
            best = [self._best(part, variances, signal.is_two_sided)[0] for part in parts]
            scores = np.maximum(scores, np.concatenate(best))
        return float(np.sort(scores)[-max(1, int(risk * (shuffles + 1)))])
