"""Several people in one review: who is asked what, and where they disagree."""

import hashlib
import itertools
import re
import zlib
from dataclasses import dataclass

import numpy as np

from da_core.review.ledger import Ledger
from da_core.review.records import LABEL
from da_core.support.text import counted

# Fewer rows are not worth dividing.
_LEAST_SHARE = 5


def guest_name(browser: str) -> str:
    """For someone on a page who gives no name."""
    return f"guest {hashlib.sha256(browser.encode()).hexdigest()[:6]}"


def holder(by: str) -> str:
    """The name that rows are kept under for this person. None are kept for a guest."""
    return "" if re.fullmatch("guest [0-9a-f]{6}", by) else by


def share_for(ledger: Ledger, rows: np.ndarray, by: str, most: int | None) -> np.ndarray:
    """The part of `rows` for the person `by`: those that they hold, or else some that nobody does.

    They get at most `most`, or by default their fair part. With no name they get all, and as a
    guest all that nobody holds.
    """
    if not by:
        return rows[:most]
    holders = np.array([ledger.handed.get(row, "") for row in rows.tolist()], object)
    if (is_own := holders == holder(by)).any():
        return np.asarray(rows[is_own][:most])
    people = max(2, len({by, *ledger.handed.values()}))
    return np.asarray(rows[holders == ""][: most or max(_LEAST_SHARE, -(-len(rows) // people))])


def to_ask_again(ledger: Ledger, by: str, share: float) -> np.ndarray:
    """The `share` of the rows that one other person has labelled, for `by` to label too."""
    chosen = [
        row
        for row, mark in (ledger.labels if by and share else {}).items()
        if len(ledger.marks[row]) == 1
        and mark.answer.in_review
        and mark.answer.by != by
        and ledger.passed.get(row, ("",))[0] != by
        and zlib.crc32(str(row).encode()) < share * 2**32
    ]
    return np.array(chosen, int)


def _opinions(ledger: Ledger, row: int) -> tuple[dict[str, str], bool]:
    """Each person's own last label for the row, and whether a later one has settled it."""
    opinions = dict(ledger.votes.get(row, {}))
    for mark in ledger.marks.get(row, ()):
        is_ruling = mark.answer.kind != LABEL or not mark.answer.in_review
        if mark.label and len({*opinions.values()}) > 1:
            return opinions, True
        if mark.label:  # a correction outside the review takes the place of what was said
            opinions = ({} if is_ruling else opinions) | {mark.answer.by: mark.label}
    return opinions, False


@dataclass(frozen=True)
class Agreement:
    """Of `pairs` of people's answers to one row, `agreeing` are alike.

    `disputes` has each person's label for the rows that are not settled yet.
    """

    pairs: int
    agreeing: int
    disputes: dict[int, dict[str, str]]


def agreement(ledger: Ledger) -> Agreement:
    """Over the target's rows that more than one person has labelled."""
    rows = {*ledger.votes, *(row for row, marks in ledger.marks.items() if len(marks) > 1)}
    alike, disputes = [], {}
    for row in sorted(row for row in rows if row < ledger.size):
        opinions, is_settled = _opinions(ledger, row)
        alike += [one == other for one, other in itertools.combinations(opinions.values(), 2)]
        if len({*opinions.values()}) > 1 and not is_settled:
            disputes[row] = opinions
    return Agreement(len(alike), sum(alike), disputes)


def describe_agreement(agreed: Agreement) -> str:
    """In a sentence or two; '' if no row has two people's answers."""
    if not agreed.pairs:
        return ""
    return (
        f"People agree in {agreed.agreeing:,} of {counted(agreed.pairs, 'pair')} of answers "
        f"({agreed.agreeing / agreed.pairs:.0%}). Rows in dispute: {len(agreed.disputes):,}."
    )
