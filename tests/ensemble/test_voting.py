"""Each rule on an example that is small enough to work by hand."""

import numpy as np
import pytest

from da_core.ensemble.selection import suggest
from da_core.ensemble.voting import fit_vote

LABELS = np.array([0, 0, 1, 1])
# The first member is right 4 times in 4; the second once; the third twice.
OUT_OF_FOLD = np.eye(2)[[[0, 0, 1, 1], [0, 1, 0, 0], [0, 0, 0, 0]]] * 0.8 + 0.1
ROW = np.array([[[0.9, 0.1]], [[0.4, 0.6]], [[0.45, 0.55]]])


def vote(rule):
    return fit_vote(rule, OUT_OF_FOLD, LABELS).apply(ROW)[0]


def test_majority():
    assert vote("majority") == pytest.approx([1 / 3, 2 / 3], abs=1e-3)


def test_a_tie_goes_to_the_summed_probabilities():
    tied = fit_vote("majority", OUT_OF_FOLD[:2], LABELS)
    assert (tied.apply(ROW[:2]).argmax(), tied.apply(ROW[:2, :, ::-1]).argmax()) == (0, 1)


def test_probability_sum():
    assert vote("probability-sum") == pytest.approx([1.75 / 3, 1.25 / 3])


def test_accuracy_weights():
    assert vote("weighted-majority") == pytest.approx([4 / 7, 3 / 7], abs=1e-3)
    assert vote("weighted-probability-sum")[0] == pytest.approx((4 * 0.9 + 0.4 + 2 * 0.45) / 7)


def test_evidence_weights():
    weights = np.array([0.905**4, 0.905 * 0.105**3, 0.905**2 * 0.105**2]) ** 0.3
    assert vote("evidence") == pytest.approx(weights @ ROW[:, 0] / weights.sum())


def test_confusion_matrix_vote():
    # Each member's counts for its vote, plus two rows that follow its smoothed accuracy.
    first = np.array([2 + 2 * 5 / 6, 0 + 2 * 1 / 6])
    second = np.array([1 + 2 * 4 / 6, 0 + 2 * 2 / 6])
    third = np.array([0 + 2 * 3 / 6, 0 + 2 * 3 / 6])
    product = first * second * third
    assert vote("confusion") == pytest.approx(product / product.sum(), abs=1e-3)


def test_a_suggestion_has_three_to_six_members_from_several_families():
    families = list("aaaaabbbcd")
    assert suggest(np.array([0.9, 0.5, 0.5, 0.5, 0.5, 0.6, 0.5, 0.5, 0.55, 0.1]), families) == [
        0,
        5,
        8,
    ]
    assert suggest(0.9 - np.arange(10) / 1000, families) == [0, 1, 2, 5, 6, 8]
    assert suggest(np.array([0.9, 0.1, 0.2, 0.3]), "aaaa") == [0, 2, 3]
