"""Class shares from random labels: width and coverage, beside a plain sample's and ppi_py's.

python -m tests.benchmarks.counting DRAWS_FILE FOLDER...   (after pip install ppi-python)

The probabilities are auto's on each target's first draw. The rows that it did not learn from are
then sampled again and again: 100 at once, or in steps until every interval is within 5 points.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from ppi_py import ppi_mean_ci
from scipy.stats import binomtest

from da_core import Shares
from da_core.review.ledger import Ledger
from da_core.review.loop import Review
from da_core.review.records import LABEL, RANDOM, Answer, Question
from da_core.review.shares import class_shares
from tests.benchmarks.careless import targets_of

LABELS, MARGIN, SAMPLES, RARE = 100, 0.05, 40, 0.05


def ends(shares):
    return np.array([(share.low, share.high) for share in shares])


def one_sample(truth, probabilities, seed):
    classes, blank = list(map(str, range(probabilities.shape[1]))), np.full(len(truth), "")
    rows, rest = np.split(np.random.default_rng(seed).permutation(len(truth)), [LABELS])
    answer = Answer(LABEL, rows, truth[rows].astype(str).tolist())
    ledger = Ledger(blank, [Question(RANDOM, rows, np.arange(len(truth))), answer])
    hits = np.eye(len(classes))[truth]
    found = {"ShiftLab": ends(class_shares(ledger, classes, probabilities))}
    found["no model"] = ends(class_shares(ledger, classes, None))
    found["Wilson"] = [
        binomtest(int(n), LABELS).proportion_ci(method="wilson") for n in hits[rows].sum(0)
    ]
    columns = zip(hits.T, probabilities.T, strict=True)
    found["ppi_py"] = [np.ravel(ppi_mean_ci(y[rows], p[rows], p[rest], 0.05)) for y, p in columns]
    entries = []
    while True:
        shares = partial(class_shares, own := Ledger(blank, entries), classes, probabilities)
        review = Review(
            own, Shares(MARGIN), None, blank == "", seed, can_train=False, shares=shares
        )
        if (turn := review.next_turn()).status != "asking":
            break
        entries += [turn.question, Answer(LABEL, turn.rows, truth[turn.rows].astype(str).tolist())]
    found["stopping"] = ends(shares())
    return [
        {"how": how, "width": high - low, "covers": low - 1e-9 <= true <= high + 1e-9}
        | {"covers, rare": low - 1e-9 <= true <= high + 1e-9 if 0 < true < RARE else np.nan}
        for how, own in found.items()
        for (low, high), true in zip(own, hits.mean(axis=0), strict=True)
    ]


if __name__ == "__main__":
    for folder in sys.argv[2:]:
        samples = (
            one_sample(truth, models[0], seed)
            for truth, models in targets_of(sys.argv[1], folder)
            for seed in range(SAMPLES)
        )
        table = pd.DataFrame([row for rows in samples for row in rows]).set_index("how")
        print(
            folder, (100 * table.astype(float).groupby("how").mean()).round(1), sep="\n", flush=True
        )
