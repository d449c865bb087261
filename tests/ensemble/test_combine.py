from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from da_core import InputError, Study
from da_core.ensemble.calibration import fit_power
from da_core.ensemble.combine import Blend, combine
from da_core.ensemble.effects import tick_effects
from da_core.ensemble.shares import class_factors, estimate_shares, rescale
from da_core.ensemble.voting import RULES
from tests.shifted import blobs


@pytest.fixture(scope="module")
def overlapping():
    study = Study().load(blobs(classes=4, rows=40, spread=3), target="target", labels_per_class=6)
    study.train("quick")
    return study


@pytest.mark.parametrize("rule", ["majority", "probability-sum"])
def test_an_ensemble_of_one_is_that_member(overlapping, rule):
    for member in overlapping.members:
        alone = overlapping.combine([member], rule=rule)
        np.testing.assert_array_equal(alone.probabilities, member.probabilities)
        assert alone.estimated_accuracy == member.estimated_accuracy


@pytest.mark.parametrize("rule", RULES)
def test_new_rows_go_through_the_same_vote(overlapping, rule):
    ensemble = overlapping.combine(rule=rule, suggest=True, calibrate=True, shares="even")
    again = ensemble.predict_proba(overlapping.task.unlabelled)
    np.testing.assert_allclose(again, ensemble.probabilities, atol=1e-12)
    np.testing.assert_allclose(again.sum(axis=1), 1)


@pytest.mark.parametrize("rule", RULES)
def test_choosing_among_many_guessers_is_estimated_at_chance(overlapping, rule):
    random, template, estimates, best = np.random.default_rng(0), overlapping.members[0], [], []
    for _ in range(20):
        guesses = softmax(3 * random.normal(size=(60, *template.out_of_fold.shape)), axis=2)
        pool = {str(i): replace(template, out_of_fold=guess) for i, guess in enumerate(guesses)}
        estimates.append(
            combine(Blend(members=list(pool), rule=rule, suggest=True), pool).estimated_accuracy
        )
        best.append(max(member.estimated_accuracy for member in pool.values()))
    assert np.mean(estimates) < 0.3 < 0.4 < np.mean(best)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("rule_changes", [False, True])
def test_a_tick_does_what_was_announced(overlapping, rule, rule_changes):
    members = {member.key: member for member in overlapping.members}
    blend = Blend(members=list(members)[:3], rule=rule)
    before = combine(replace(blend, rule="evidence") if rule_changes else blend, members)
    for key, change in tick_effects(before, members, rule).items():
        flipped = [k for k in members if (k in blend.members) != (k == key)]
        after = combine(replace(blend, members=flipped), members)
        assert after.estimated_accuracy - before.estimated_accuracy == pytest.approx(change.score)
        assert (after.predicted != before.predicted).sum() == change.changed_rows


def known_posterior(shares, rows=6_000):
    """Gaussian classes: their labels, and exact probabilities under even shares."""
    random = np.random.default_rng(0)
    labels = random.choice(len(shares), rows, p=shares)
    points = 2 * np.eye(len(shares))[labels] + random.normal(size=(rows, len(shares)))
    return softmax(2 * points, axis=1), labels


def test_calibration_undoes_a_known_distortion():
    probabilities, labels = known_posterior([1 / 3] * 3)
    timid = np.sqrt(probabilities) / np.sqrt(probabilities).sum(axis=1, keepdims=True)
    assert fit_power(timid, labels) == pytest.approx(2, rel=0.15)
    assert fit_power(timid[:0], labels[:0]) == pytest.approx(1)


def test_shares_are_estimated_and_imposed():
    shares = np.array([0.7, 0.2, 0.1])
    probabilities, labels = known_posterior(shares)
    np.testing.assert_allclose(estimate_shares(probabilities, np.full(3, 1 / 3)), shares, atol=0.06)
    predicted = rescale(probabilities, class_factors(probabilities, shares)).argmax(axis=1)
    np.testing.assert_allclose(np.bincount(predicted) / len(labels), shares, atol=0.02)
    assert (predicted == labels).mean() > (probabilities.argmax(axis=1) == labels).mean()


def test_divergence_is_also_measured_against_given_shares(overlapping):
    ensemble = overlapping.combine(shares={"0": 5, "1": 1, "2": 1, "3": 1})
    assert ensemble.share_divergence < ensemble.divergence / 3
    assert overlapping.combine().share_divergence is None
    with pytest.raises(InputError, match="one share for each"):
        overlapping.combine(shares={"0": 1})
