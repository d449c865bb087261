"""Reviewers who slip: how often a claim is false, what it costs, and how the forecast holds.

python -m tests.benchmarks.reviewers DRAWS_FILE REVIEWS FOLDER...

Each review has up to 600 rows of a real target, with auto's real probabilities for them, which
also rank the slips. A slip puts any other class on a row, each time afresh. "Never asked again"
is the same review without the questions that confirm.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from da_core import Accuracy, Recall, Shares
from da_core.review.ledger import Ledger
from da_core.review.loop import Forecast, Review
from da_core.review.records import LABEL, Answer
from da_core.review.sample import sample_of
from da_core.review.shares import class_shares
from tests.benchmarks.careless import targets_of

ROWS = 600


def moment(ledger, aim, probabilities, seed, asks_again):
    classes, rows = np.arange(probabilities.shape[1]).astype(str), np.flatnonzero(ledger.is_open)
    predicted, sure = classes[probabilities.argmax(axis=1)], probabilities.max(axis=1)
    drawn = np.array(sample_of(ledger).rows, int)
    forecast = Forecast(
        rows,
        predicted[rows],
        sure[rows],
        np.zeros(ledger.size, bool),
        lambda count: rows[np.argsort(sure[rows])][:count],
        random_errors=int((ledger.known(drawn) != predicted[drawn]).sum()),
    )
    review = Review(
        ledger, aim, forecast, np.ones(ledger.size, bool), seed, random_labels=len(drawn)
    )
    review = replace(review, likelihoods=lambda name: probabilities[:, int(name)])
    review = replace(review, shares=lambda: class_shares(ledger, classes.tolist(), probabilities))
    opinion = (lambda: (probabilities, classes.tolist())) if asks_again else None
    return replace(review, second_opinion=opinion)


def review_of(truth, probabilities, aim, slips, seed, asks_again=True):
    random, entries, forecasts, answers = np.random.default_rng(seed), [], [], 0
    count = probabilities.shape[1]
    while True:
        ledger = Ledger(np.full(len(truth), ""), entries)
        review = moment(ledger, aim, probabilities, seed, asks_again)
        if (turn := review.next_turn()).status == "audit":
            entries = [*entries, aim.new_audit(review)]
            continue
        if turn.status != "asking":
            break
        if work := aim.expected_work(review):
            forecasts.append((answers + work.low, answers + work.high))
        moved = (random.random(len(turn.rows)) < slips) * random.integers(1, count, len(turn.rows))
        labels = ((truth[turn.rows] + moved) % count).astype(str).tolist()
        entries = [*entries, *filter(None, [turn.question]), Answer(LABEL, turn.rows, labels)]
        answers += len(labels)
    work = {
        "answers": answers / len(truth),
        "forecasts hold": np.mean([low <= answers <= high for low, high in forecasts] or [1]),
    }
    if isinstance(aim, Shares):
        return work
    final = ledger.known(np.arange(len(truth)))
    is_right = np.where(
        final == "", probabilities.argmax(axis=1).astype(str), final
    ) == truth.astype(str)
    if isinstance(aim, Recall):
        is_right = (final == aim.find)[truth == int(aim.find)]
    is_met = turn.status == "met"
    return work | {
        "met": is_met,
        "false": is_met and is_right.mean() < aim.goal - 1e-9,
        "told no": aim.is_ruled_out(review),
    }


def trials(targets, count):
    for seed in range(count):
        truth, (probabilities, *_) = targets[seed % len(targets)]
        rows = np.random.default_rng(seed).permutation(len(truth))[:ROWS]
        data, rarest = (truth[rows], probabilities[rows]), pd.Series(truth).value_counts().index[-1]
        aims = {"95%": Accuracy(0.95), "99%": Accuracy(0.99), "find 90%": Recall(str(rarest), 0.9)}
        about = {"goal": "shares", "slips": 0, "asked again": False}
        yield about | review_of(*data, Shares(0.05), 0, seed)
        for name, aim in aims.items():
            for slips in (0, 0.05):
                for asks_again in (False, True):
                    about = {"goal": name, "slips": slips, "asked again": asks_again}
                    yield about | review_of(*data, aim, slips, seed, asks_again)


if __name__ == "__main__":
    found = [own for folder in sys.argv[3:] for own in targets_of(sys.argv[1], folder, 2)]
    table = pd.DataFrame(trials(found, int(sys.argv[2])))
    means = table.groupby(["goal", "slips", "asked again"]).mean().astype(float)
    print((100 * means).round(1).to_string())
