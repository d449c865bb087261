"""Each class's share of the target: the model's probabilities, corrected by random labels.

The share among a pool of rows is the mean prediction over the pool plus the mean error, and a
random sample estimates that error (Angelopoulos et al. 2023, PPI++). The interval weighs the
sample's errors at random beside one more of the worst kind (Gaffke 2005). With no model, that is
the exact hypergeometric interval, so it holds for a class that the sample hardly has.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from da_core.review.bound import RISK
from da_core.review.ledger import Ledger
from da_core.review.records import RANDOM
from da_core.review.sample import is_current, random_given, reached
from da_core.support.codes import membership

# Enough for the ends of an interval to vary by a fiftieth of its width.
_WEIGHINGS = 4_000
# Less than half the risk, by the two standard errors of so many weighings.
_TAIL = RISK / 2 - 2 * (RISK / 2 / _WEIGHINGS) ** 0.5
_LEAST_ROWS, _MOST_NAMED = 10, 6
ASSUMPTION = "Each interval holds with 95% confidence by itself, if the labels are right."
# Of a pool. More labels that were not drawn make the model's probabilities partly its own answers.
_FEW_PICKED = 0.01


@dataclass(frozen=True)
class Share:
    """Of all the target's rows, with its 95% interval."""

    name: str
    share: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2


@dataclass(frozen=True, eq=False)
class _Draw:
    """`rows` are a random part of `pool`. `predicted` is (target rows, classes), if it is fair."""

    pool: np.ndarray
    rows: np.ndarray
    predicted: np.ndarray | None = None


def _random_draws(ledger: Ledger) -> list[_Draw]:
    """Draws in a row from one pool, with few picked labels between them, are one larger draw."""
    draws = []
    # Where only so many labels a class are shown, they say nothing of the shares.
    if len(given := random_given(ledger)) and len(given) == len(ledger.declared.rows):
        draws.append(_Draw(ledger.counted_rows, given))
    for question in ledger.questions.values():
        if question.why != RANDOM or not is_current(ledger, question):
            continue
        pool, rows = np.asarray(question.pool, int), np.array(reached(ledger, question), int)
        pool = np.intersect1d(pool, ledger.counted_rows)
        last = draws[-1] if draws else _Draw(rows[:0], rows[:0])
        picked = np.setdiff1d(last.pool, np.concatenate([pool, last.rows]))
        # Rows can join the pool: a file grows, or the class of their label is split.
        is_same_pool = np.isin(pool, last.pool).all()
        if draws and is_same_pool and len(picked) <= _FEW_PICKED * len(last.pool):
            draws[-1] = _Draw(np.setdiff1d(last.pool, picked), np.union1d(last.rows, rows))
        else:
            draws.append(_Draw(pool, rows))
    return draws


def _audit_draws(ledger: Ledger, classes: Sequence[str]) -> list[_Draw]:
    """An audit that has been answered is a random sample too, with predictions of its own."""
    draws = []
    for turn, audit in ledger.audits.items():
        is_here = np.isin(audit.rows, ledger.counted_rows)
        pool, rows = audit.rows[is_here], audit.rows[is_here & audit.is_drawn]
        if not len(ledger.waiting(rows, turn)):
            predicted = np.zeros((ledger.size, len(classes)))
            is_class = membership(audit.predictions[is_here], classes, ledger.has_codes)
            sure = audit.confidences[is_here, None]
            predicted[pool] = np.where(is_class, sure, (1 - sure) / max(1, len(classes) - 1))
            draws.append(_Draw(pool, rows, predicted))
    return draws


@lru_cache(maxsize=1)  # a step of the review asks several times
def _weighings(drawn: int, pool: int) -> np.ndarray:
    """(weighings, drawn + 1): how many rows of the pool each drawn row stands for.

    Each other row is like one of the sample's, or of the worst kind, which is last (Polya's urn).
    """
    random = np.random.default_rng(0)
    times = random.multinomial(pool - drawn, random.dirichlet(np.ones(drawn + 1), _WEIGHINGS))
    return np.asarray(times + (np.arange(drawn + 1) < drawn), float)


def _means(
    labels: np.ndarray, is_blank: np.ndarray, guesses: np.ndarray, pool: np.ndarray
) -> np.ndarray:
    """(3, classes): the low end, the estimate and the high end of the share in the pool.

    `labels` and `guesses` are (sample, classes), and `pool` has the guesses for all of its rows.
    """
    known, spread = labels[~is_blank], guesses[~is_blank] - guesses[~is_blank].mean(axis=0)
    trust = np.clip((known * spread).sum(axis=0) / ((spread**2).sum(axis=0) + 1e-9), 0, 1)
    errors = labels - trust * guesses
    error = errors[~is_blank].mean(axis=0)
    times = _weighings(len(labels), len(pool))
    # A row that was drawn and got no label may be of any class.
    lows = np.vstack([errors, -trust * pool.max(axis=0)])
    highs = np.vstack([errors + is_blank[:, None], 1 - trust * pool.min(axis=0)])
    low = np.quantile(times @ lows, _TAIL, axis=0, method="lower") / len(pool)
    high = np.quantile(times @ highs, 1 - _TAIL, axis=0, method="higher") / len(pool)
    return np.asarray(trust * pool.mean(axis=0) + np.array([low, error, high]))


def class_shares(
    ledger: Ledger,
    classes: Sequence[str],
    predicted: np.ndarray | None,
    among: np.ndarray | None = None,
) -> list[Share] | None:
    """Each of `classes` with its share, or None if no random labels support that.

    `predicted` is (target rows, classes), made without a drawn row's own label. The shares
    are of all rows, or of those `among`: the part of a random draw that falls there is one too.
    """
    counted = ledger.counted_rows if among is None else np.intersect1d(ledger.counted_rows, among)
    labels = membership(ledger.known(np.arange(ledger.size)), classes, ledger.has_codes).astype(
        float
    )
    certain, unknown = labels[counted].sum(axis=0), int(ledger.is_open[counted].sum())
    counts = np.tile(certain, (3, 1))
    if unknown:
        draws = [
            _Draw(
                np.intersect1d(own.pool, counted),
                own.rows[np.isin(own.rows, counted)],
                own.predicted,
            )
            for own in (*_random_draws(ledger), *_audit_draws(ledger, classes))
        ]
        draw = max(draws, key=lambda own: (~ledger.is_open[own.rows]).sum(), default=None)
        if draw is None or (~ledger.is_open[draw.rows]).sum() < _LEAST_ROWS:
            return None
        picked = (~ledger.is_open[draw.pool]).sum() - (~ledger.is_open[draw.rows]).sum()
        guesses = draw.predicted
        if guesses is None:
            is_fair = predicted is not None and picked <= _FEW_PICKED * len(draw.pool)
            guesses = predicted if predicted is not None and is_fair else np.zeros_like(labels)
        rows, outside = draw.rows, np.setdiff1d(counted, draw.pool)
        means = _means(labels[rows], ledger.is_open[rows], guesses[rows], guesses[draw.pool])
        unsampled = ledger.is_open[outside].sum() * np.vstack(
            [0 * certain, means[1], 1 + 0 * certain]
        )
        counts = len(draw.pool) * means + labels[outside].sum(axis=0) + unsampled
        counts[0], counts[2] = np.ceil(counts[0] - 1e-6), np.floor(counts[2] + 1e-6)  # whole rows
        counts = np.clip(counts, certain, certain + unknown)
        extra = counts[1] - certain + 1e-9
        # The shares of classes add up to 1, and those of codes need not.
        extra *= 1 if ledger.has_codes else unknown / extra.sum()
        counts[1] = np.clip(certain + extra, counts[0], counts[2])
    lows, shares, highs = (counts / len(counted)).tolist()
    return list(map(Share, classes, shares, lows, highs))


def labels_for_margin(shares: Sequence[Share], labelled: int, rows: int, margin: float) -> int:
    """About how many more random labels bring every interval within `margin`, of `rows` in all."""
    widest = max(share.margin for share in shares)
    if widest <= margin or labelled >= rows:
        return 0
    endless = (widest / margin) ** 2 / (1 / labelled - 1 / rows)
    return max(1, round(1 / (1 / endless + 1 / rows)) - labelled)


def listed_shares(shares: Sequence[Share] | None) -> list[dict[str, Any]] | None:
    """As `--json` has them."""
    if shares is None:
        return None
    return [{"class": s.name, "share": s.share, "interval": [s.low, s.high]} for s in shares]


def describe_shares(shares: Sequence[Share] | None, target: str) -> str:
    """The claim about the largest classes, with what it assumes."""
    if shares is None:
        return f"The classes' shares need {_LEAST_ROWS} labels of rows that were drawn at random."
    largest = sorted(shares, key=lambda own: -own.share)[:_MOST_NAMED]
    parts = [f"'{s.name}' {s.share:.1%} ({s.low:.1%} to {s.high:.1%})" for s in largest]
    more = (
        f", and {len(shares) - len(largest)} smaller classes" if len(shares) > len(largest) else ""
    )
    return f"Of all rows of '{target}': {', '.join(parts)}{more}. {ASSUMPTION}"
