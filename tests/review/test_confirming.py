"""Answers that may be slips are asked again, and the claim allows for those that remain."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from da_core import Accuracy, Study
from tests.benchmarks.reviewers import review_of
from tests.shifted import one_table

TABLE, TRUTH = one_table(labels=0, rows=100, spread=1.2)
TRUE = dict(TRUTH.to_numpy())
NEXT = {"cat": "dog", "dog": "owl", "owl": "cat"}


def reviews(goal, slips, asks_again=True):
    random = np.random.default_rng(0)
    probabilities = softmax(3 * random.normal(size=(400, 4)), axis=1)
    truth = (random.random((400, 1)) > probabilities.cumsum(axis=1)).sum(axis=1)
    each = (
        review_of(truth, probabilities, Accuracy(goal), slips, n, asks_again) for n in range(20)
    )
    return pd.DataFrame(each).mean()


def test_asking_again_changes_nothing_for_a_careful_reviewer_but_a_few_answers():
    plain, again = reviews(0.95, 0, False), reviews(0.95, 0)
    assert (again.met, again.false) == (1, plain.false)
    assert 0 < again.answers - plain.answers <= 0.03 and again["forecasts hold"] >= 0.8


def test_slips_seldom_make_a_claim_false_and_rule_out_too_high_a_goal():
    assert reviews(0.95, 0.05).false <= 0.1 < reviews(0.95, 0.05, False).false
    assert reviews(0.99, 0.08)["told no"] == 1


def test_a_goal_that_slips_rule_out_is_not_claimed():
    study, random = Study().load(TABLE), np.random.default_rng(0)
    study.train_method("pooled")
    step = study.review(goal=0.99)
    while step.status == "asking":
        step = study.review(
            {i: NEXT[TRUE[i]] if random.random() < 0.1 else TRUE[i] for i in step.ids}
        )
    assert "cannot be proved" in step.reason
    assert step.lower_bound < 0.99 and "allows for your slips" in step.claim


@pytest.fixture
def doubting():
    """A study at its first question that confirms, and the one answer that was a slip."""
    study, slip = Study().load(TABLE), None
    study.save_ensemble(study.combine(study.train_method("pooled"), calibrate=True), "mine")
    step = study.review(goal=0.9)
    while step.step != "confirm":
        sheet = step.sheet.assign(label=step.sheet.id.map(TRUE))
        if step.step == "audit":
            sheet.loc[0, "label"], slip = NEXT[sheet.label[0]], sheet.id[0]
        step = study.review(sheet)
    return study, step, slip, sheet


def test_a_slip_is_asked_again_unprompted_until_two_answers_agree(doubting):
    study, step, slip, last_sheet = doubting
    assert slip in step.ids and not step.sheet.isin(list(NEXT)).any(axis=None)
    assert study.review(last_sheet).ids == step.ids  # the old sheet confirms nothing
    second = step.sheet.assign(label=step.sheet.id.map(TRUE))
    assert study.review(second).ids == study.review(second).ids == [slip]
    step = study.review({slip: TRUE[slip]})
    while step.status == "asking":
        step = study.review({i: TRUE[i] for i in step.ids})
    assert (step.status, study.added_labels[slip]) == ("met", TRUE[slip])
    assert "changed 1 answer" in next(own.message for own in step.findings if own.kind == "slips")


@pytest.mark.parametrize("answer", ["?", ""])
def test_an_answer_stands_if_its_second_asking_is_skipped(doubting, answer):
    study, step, *_ = doubting
    before = study.added_labels
    for _ in range(2):
        last = study.review(step.sheet.assign(label=answer))
    assert not {*last.ids} & {*step.ids} and study.added_labels == before


def test_answers_that_confirm_spend_the_budget(doubting):
    study, step, *_ = doubting
    step = study.review(budget=step.labelled + 2)
    assert len(step.ids) == 2
    assert study.review({i: study.added_labels[i] for i in step.ids}).status == "spent"
