"""Finding a class from no labels, answered from the truth: the rows read, and the misses.

python -m tests.benchmarks.finding RUNS CLASS FILE...

Each run reads with the real ranking until the audit is due, and then draws 50 audits.
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from da_core import Recall, load_data
from da_core.encoders.spaces import Spaces
from da_core.review.ledger import Ledger
from da_core.review.loop import Review
from da_core.review.records import LABEL, Answer
from da_core.study.reviewing import ranking

GOAL, AUDITS = 0.9, 50


def scores(features, ledger, find):
    rows = np.array(list(ledger.labels), int)
    is_class = ledger.known(rows) == find
    return ranking.scores_from(features, rows, is_class) if len({*is_class}) == 2 else None


def answered(truth, aim, entries, rank, seed):
    """The review once it asks no more, with `entries` brought up to then."""
    while True:
        ledger = Ledger(np.full(len(truth), ""), entries)
        review = Review(ledger, aim, None, np.ones(len(truth), bool), seed)
        review = replace(review, likelihoods=partial(rank, ledger))
        if (turn := review.next_turn()).status != "asking":
            return review
        entries += [turn.question] if turn.question else []
        entries.append(Answer(LABEL, turn.rows, truth[turn.rows].tolist()))


def searches(truth, find, rank, seed, audits=AUDITS, goal=GOAL):
    before = answered(truth, aim := Recall(find, goal), entries := [], rank, seed)
    frozen, outcomes = before.likelihoods(find), []
    for draw in range(audits):
        review = replace(before, seed=1000 * seed + draw, likelihoods=lambda _: frozen)
        if review.next_turn().status == "audit":
            review = answered(truth, aim, [*entries, aim.new_audit(review)], rank, seed)
        claim = review.guarantee
        recall = claim.found / (truth == find).sum()
        outcome = {"before": len(before.ledger.labels), "read": claim.labelled}
        outcome = {name: count / len(truth) for name, count in outcome.items()}
        outcomes.append(outcome | {"recall": recall, "false": recall < claim.lower_bound - 1e-9})
        assert claim.lower_bound >= goal - 1e-9
    return outcomes


if __name__ == "__main__":
    runs, find, means = int(sys.argv[1]), sys.argv[2], {}
    for path in sys.argv[3:]:
        data = load_data(path)
        truth, rank = data.domains[0].labels, partial(scores, ranking._features(Spaces(data), ()))
        outcomes = Parallel(-1)(delayed(searches)(truth, find, rank, seed) for seed in range(runs))
        means[path] = 100 * pd.DataFrame([own for each in outcomes for own in each]).mean()
        print(path, runs * AUDITS, means[path].round(1).to_dict(), flush=True)
    print(pd.DataFrame(means).T.mean().round(1).to_dict())
