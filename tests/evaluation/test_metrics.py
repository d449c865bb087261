import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as plain

from da_core.evaluation import metrics


def test_divergence_by_hand():
    predicted = np.array([0, 0, 0, 0, 1, 2])
    assert metrics.divergence(predicted, 3) == 2 + 1 + 1
    assert metrics.divergence(predicted, 3, np.array([0.5, 0.5, 0])) == 1 + 2 + 1
    assert metrics.divergence(np.arange(6) % 3, 3) == 0


@pytest.mark.parametrize(("correct", "total"), [(21, 30), (0, 5), (5, 5), (480, 600)])
def test_the_interval_is_wilsons(correct, total):
    expected = binomtest(correct, total).proportion_ci(method="wilson")
    assert metrics.wilson_interval(correct, total) == pytest.approx(tuple(expected), abs=1e-6)


def test_class_scores_match_scikit_learn():
    labels, predicted = np.random.default_rng(0).integers(4, size=(2, 80))
    confusion = metrics.confusion_matrix(labels, predicted, 4)
    np.testing.assert_array_equal(confusion, plain.confusion_matrix(labels, predicted))
    balanced, f1 = metrics.balanced_accuracy(confusion), metrics.macro_f1(confusion)
    assert balanced == pytest.approx(plain.balanced_accuracy_score(labels, predicted))
    assert f1 == pytest.approx(plain.f1_score(labels, predicted, average="macro"))


def test_the_paired_test_is_an_exact_binomial():
    first, second = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [9, 11, 3, 4], axis=1).astype(bool)
    assert metrics.paired_test(first, second) == (11, 3, pytest.approx(binomtest(3, 14).pvalue))


def test_confidence_figures_by_hand():
    confidence, right = np.array([0.55, 0.95, 0.55, 0.95]), np.array([False, True, True, True])
    assert metrics.calibration_error(confidence, right) == pytest.approx(0.05)
    assert metrics.accuracy_by_coverage(confidence, right)[1] == pytest.approx([1, 1, 2 / 3, 3 / 4])
