import math

import numpy as np
import pytest

from da_core import make_method
from da_core.methods.numerics.view import view_of
from da_core.methods.tradaboost import boosting_round
from tests.reference import plain_boosting
from tests.shifted import accuracy, blobs, split

IS_TARGET = np.array([False, False, True, True, True, True])


def test_a_round_by_hand():
    losses = np.array([0.0, 1, 1, 0, 0, 0])
    weights, error, vote = boosting_round(np.full(6, 1 / 6), losses, IS_TARGET, rounds=10)
    # eps = 1/4, so the vote is ln(3) / 2, gamma is 3/2, and the wrong target row triples.
    beta = 1 / (1 + math.sqrt(2 * math.log(4) / 10))
    expected = np.array([1.5, 1.5 * math.exp(-beta), 3, 1, 1, 1])
    assert (error, vote) == pytest.approx((0.25, math.log(3) / 2))
    np.testing.assert_allclose(weights, expected / expected.sum())


@pytest.mark.parametrize("seed", range(5))
def test_a_source_row_that_is_always_right_never_loses_share(seed):
    random, weights = np.random.default_rng(seed), np.full(6, 1 / 6)
    for _ in range(20):
        losses = np.array([0, random.integers(2), *random.uniform(0, 0.5, 4)])
        share, weights = weights[0], boosting_round(weights, losses, IS_TARGET, 20)[0]
        assert weights[0] >= share - 1e-12


def test_it_matches_the_plain_loop_over_svc():
    task = split(blobs(classes=4, spread=2.5))[0]
    method, rows = make_method("tradaboost", use="all", rounds=4).fit(task), view_of(task).features
    final, held = plain_boosting(task, rows, None, 4), plain_boosting(task, rows, 0, 4)
    np.testing.assert_allclose(method.predict_proba(task.unlabelled), final, atol=0.01)
    np.testing.assert_allclose(method.out_of_fold_[task.folds == 0], held, atol=0.01)
    assert len(method.history_["curve"]) == 4


def test_fusing_averages_the_combinations():
    task = split(blobs(spread=2))[0]
    parts = [
        make_method("tradaboost", use="all", sources=sources)
        .fit(task)
        .predict_proba(task.unlabelled)
        for sources in (["s0"], ["s1"], ["s0", "s1"])
    ]
    fused = make_method("tradaboost", use="fused").fit(task).predict_proba(task.unlabelled)
    np.testing.assert_allclose(fused, np.mean(parts, axis=0), atol=1e-5)


def test_no_target_error_gives_finite_weights():
    task, truth = split(blobs(spread=0.05, shift=0))
    method = make_method("tradaboost", error="zero-one").fit(task)
    assert method.history_["curve"][0] == 0
    assert np.isfinite(method.history_["row_weights"]).all()
    assert accuracy(method, task, truth) == 1


@pytest.mark.parametrize("name", ["tradaboost", "multi-source-tradaboost"])
def test_a_high_error_and_200_rounds_leave_a_usable_model(name):
    task, truth = split(blobs(classes=10, features=2, rows=20, spread=2), 6, folds=2)
    method = make_method(name, rounds=200, error="zero-one", target_share=0).fit(task)
    assert method.history_["curve"][0] > 0.55
    assert np.isfinite(method.history_["row_weights"]).all()
    pooled = accuracy(make_method("pooled").fit(task), task, truth)
    assert accuracy(method, task, truth) > pooled - 0.08 > 0.1
