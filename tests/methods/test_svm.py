import itertools
from contextlib import nullcontext

import numpy as np
import pytest
import scipy.linalg
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV

from da_core import make_method
from da_core.methods.binarised_svm import area_under_curve
from da_core.methods.combinations import all_combinations
from da_core.methods.numerics.kernels import KERNEL_NAMES, Kernel, kernel_grid
from da_core.methods.numerics.linalg import solve_with_ridge
from da_core.methods.numerics.view import view_of
from da_core.methods.screening import screen_kernel
from da_core.methods.svm import Penalty
from tests.reference import plain_svm, training_rows
from tests.shifted import accuracy, blobs, split


@pytest.mark.parametrize("classes", [2, 4])
def test_the_exhaustive_search_scores_what_grid_search_does(classes):
    task = split(blobs(classes=classes, spread=3))[0]
    method = make_method("svm-search", search="exhaustive", c_values=[0.5, 3], nu_values=[0.4])
    search = method.fit(task).history_["search"]
    settings = zip(map(tuple, search["sources"]), search["kernel"], search["penalty"], strict=True)
    ours, features, theirs = (
        dict(zip(settings, search["score"], strict=True)),
        view_of(task).features,
        {},
    )
    for combination, kernel in itertools.product(
        all_combinations((0, 1)), kernel_grid(KERNEL_NAMES)
    ):
        rows = training_rows(task, combination, None)
        held = [np.isin(rows, task.held_rows(fold)) for fold in range(task.n_folds)]
        folds = [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in held]
        for name, values in (("C", [0.5, 3]), ("nu", [0.4])):
            grid = GridSearchCV(plain_svm(kernel, Penalty(name, 0.4)), {name: values}, cv=folds)
            scores = grid.fit(features[rows], task.labels[rows]).cv_results_["mean_test_score"]
            sources = tuple(task.sources[source] for source in combination)
            for value, score in zip(values, scores, strict=True):
                theirs[sources, str(kernel), str(Penalty(name, value))] = score
    assert ours == pytest.approx(theirs)
    assert len(set(ours.values())) > 1


def test_the_pooled_baseline_predicts_what_svc_does():
    task = split(blobs(classes=5, spread=3))[0]
    features = view_of(task).features
    plain = plain_svm(Kernel("rbf", 1), Penalty("C", 3)).fit(
        features[: len(task.labels)], task.labels
    )
    ours = make_method("pooled").fit(task).predict_proba(task.unlabelled).argmax(axis=1)
    np.testing.assert_array_equal(ours, plain.predict(features[task.unlabelled_rows]))


def test_screening_equals_refitting_kernel_ridge_for_each_fold():
    task = split(blobs(sources=4, rows=25, spread=2))[0]
    view, combinations = view_of(task), [*all_combinations((0, 1, 2, 3)), ()]
    scores = screen_kernel(view, (Kernel("rbf", 2.0), combinations))[0]
    for fold, (place, combination) in itertools.product(
        range(task.n_folds), enumerate(combinations)
    ):
        rows = training_rows(task, combination, fold)
        plain = KernelRidge(0.3, kernel="rbf", gamma=2)
        plain.fit(view.features[rows], np.eye(3)[task.labels[rows]] - 1 / 3)
        expected = plain.predict(view.features[task.held_rows(fold)])
        np.testing.assert_allclose(scores[place][task.folds == fold], expected, atol=1e-4)


def test_area_under_curve_matches_scikit_learn():
    random = np.random.default_rng(0)
    scores, positive = random.integers(6, size=40).astype(float), random.random(40) < 0.3
    assert area_under_curve(scores, positive) == pytest.approx(roc_auc_score(positive, scores))


def test_each_class_of_the_binarised_svm_makes_its_own_choice():
    domains = blobs(classes=4, rows=25)
    # Each source confuses a different pair of classes.
    for source, swapped in (("s0", [1, 0, 2, 3]), ("s1", [0, 1, 3, 2])):
        domains[source] = domains[source][0], np.array(swapped)[domains[source][1]]
    task, truth = split(domains, 5)
    method = make_method("binarised-svm").fit(task)
    search = method.history_["class_search"]
    rows = zip(search["class"], search["sources"], search["chosen"], strict=True)
    chosen = {label: sources for label, sources, won in rows if won}
    assert chosen == {"0": ["s1"], "1": ["s1"], "2": ["s0"], "3": ["s0"]}
    assert accuracy(method, task, truth) > 0.9


def test_only_the_picked_combinations_are_searched():
    task = split(blobs(sources=3))[0]
    method = make_method("svm-search", combinations="s0+s2/s1").fit(task)
    assert {tuple(s) for s in method.history_["screening"]["sources"]} == {("s0", "s2"), ("s1",)}


def test_each_fold_of_the_pooled_baseline_is_an_svc_without_its_rows():
    task = split(blobs(classes=5, spread=3))[0]
    features, ours = view_of(task).features, make_method("pooled").fit(task).out_of_fold_
    for fold in range(task.n_folds):
        rows = training_rows(task, range(len(task.sources)), fold)
        plain = plain_svm(Kernel("rbf", 1), Penalty("C", 3)).fit(features[rows], task.labels[rows])
        expected = plain.predict(features[task.held_rows(fold)])
        np.testing.assert_array_equal(ours[task.folds == fold].argmax(axis=1), expected)


@pytest.mark.parametrize("size", [0, 40, 200])
def test_a_ridge_solve_equals_scipys_and_refuses_an_indefinite_matrix(size):
    points, sides = np.split(np.random.default_rng(0).random((size, 12), np.float32), [9], axis=1)
    matrix = points @ points.T
    expected = scipy.linalg.solve(matrix + np.eye(size), sides)
    np.testing.assert_allclose(solve_with_ridge(matrix, 1.0, sides), expected, atol=1e-3)
    with pytest.raises(np.linalg.LinAlgError) if size else nullcontext():
        solve_with_ridge(-matrix, 1.0, sides)
