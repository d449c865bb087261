"""The bound, against every draw that an audit of a few rows could make."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from da_core.review.bound import RISK, Bound, chance_for, risk_of
from da_core.review.planning import allowed_errors, plan_audit


@pytest.mark.parametrize(("most_caught", "most_missed"), [(0, 2), (1, 2), (2, 3)])
@pytest.mark.parametrize("wrong_share", [0.7, 1])
def test_it_fails_as_rarely_as_it_says_however_often_one_looks(
    most_caught, most_missed, wrong_share
):
    random, rows, risk = np.random.default_rng(most_caught), 9, 0.1
    chance, is_wrong = (
        chance_for(np.array(most_caught), most_missed, risk),
        random.random(rows) < wrong_share,
    )
    turns, failing, is_useful = random.permutation(rows), 0.0, False
    for is_drawn in np.array(list(itertools.product([False, True], repeat=rows))):
        # The drawn rows are answered first, then the others; the user may stop after any of them.
        ranks = np.argsort(np.argsort(turns + rows * ~is_drawn))
        bounds = np.array(
            [
                Bound(most_caught, most_missed, is_drawn, ranks < n, is_wrong).most_errors
                for n in range(rows + 1)
            ]
        )
        remaining = [is_wrong[ranks >= n].sum() for n in range(rows + 1)]
        failing += np.where(is_drawn, chance, 1 - chance).prod() * (bounds < remaining).any()
        is_useful |= (bounds < rows - np.arange(rows + 1)).any()
    assert failing <= risk + 1e-9
    assert is_useful
    if wrong_share == 1:  # the worst case uses all of the risk
        assert failing == pytest.approx(risk)


def test_a_worked_example():
    assert chance_for(np.array(0), 28, 0.05) == pytest.approx(1 - 0.05 ** (1 / 29))
    rows = np.arange(1_000)
    is_drawn, is_wrong = rows % 10 == 0, np.isin(rows, [500, 900])
    audit = Bound(1, 40, is_drawn, is_drawn, is_wrong)
    assert (audit.cut, audit.most_errors) == (900, 40 + 90)
    assert audit.rows_to_check(40, rows < 0).tolist() == rows[900:][~is_drawn[900:]][::-1].tolist()
    skipped = Bound(1, 40, is_drawn, is_drawn & (rows > 0), is_wrong)
    assert (skipped.cut, skipped.most_errors) == (500, 40 + 1 + 450)


def test_all_audits_together_keep_to_the_risk():
    assert sum(risk_of(attempt) for attempt in range(1, 60)) == pytest.approx(RISK)


@pytest.mark.parametrize("confidences", ["true", "too sure", "reversed"])
def test_the_rows_to_check_meet_the_goal(confidences):
    random, doubts = np.random.default_rng(0), np.sort(np.random.default_rng(1).beta(0.5, 4, 400))
    claimed = 1 - doubts / 10 if confidences == "too sure" else 1 - doubts
    allowed, met, work = allowed_errors(0.93, 400), [], []
    design = plan_audit(claimed, allowed, risk_of(1))
    for _ in range(2_000):
        is_wrong = random.random(400) < (doubts[::-1] if confidences == "reversed" else doubts)
        is_drawn = random.random(400) < design.chance
        audit = Bound(design.most_caught, allowed, is_drawn, is_drawn, is_wrong)
        is_answered = is_drawn.copy()
        is_answered[audit.rows_to_check(allowed, np.zeros(400, bool))] = True
        audit = replace(audit, is_answered=is_answered)
        assert audit.most_errors <= allowed
        met.append(is_wrong[~audit.is_answered].sum() <= allowed)
        work.append(audit.is_answered.sum())
    assert np.mean(met) >= 0.945
    if confidences == "true":
        assert np.mean(work) == pytest.approx(design.work, rel=0.1)
