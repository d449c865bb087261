"""Kernel ridge, its refinements, and the linear methods."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from da_core import Study, make_method
from da_core.methods import baselines
from da_core.methods.linear import Coral, SubspaceAlignment
from da_core.methods.numerics import kernels
from da_core.methods.numerics.view import forget_views, principal_axes, view_of
from da_core.methods.ridge import estimator as ridge
from da_core.methods.ridge import sources
from da_core.training.recipes import Planner
from tests.reference import training_rows
from tests.shifted import accuracy, blobs, split


def plain_ridge(task, fold, noise):
    """One linear system over all training rows, scaled to logits over all target rows."""
    x, rows = view_of(task).features.astype(float), training_rows(task, range(2), fold)
    kernel = rbf_kernel(x, x[rows], gamma=1) * (
        1 + 0.3 * (task.domains[:, None] == task.domains[rows])
    )
    ridge = np.where(rows < task.n_source_rows, max(0.3, noise), noise)
    weights = np.linalg.solve(kernel[rows] + np.diag(ridge), np.eye(3)[task.labels[rows]] - 1 / 3)
    scores = kernel @ weights
    return 2 * scores / scores[task.target_rows].std()


@pytest.mark.parametrize("is_low_rank", [False, True])
def test_kernel_ridge_matches_one_plain_solve(monkeypatch, is_low_rank):
    if is_low_rank:
        for module in (sources, kernels):
            monkeypatch.setattr(module, "MAX_SOURCE_ROWS", 100)
        monkeypatch.setattr(sources, "LANDMARKS", 120)
    task = split(blobs(features=3, rows=40, spread=1.5))[0]
    method = make_method("kernel-ridge", combinations=[task.sources]).fit(task)
    noise, slack = sources.label_noise(view_of(task), kernels.Kernel("rbf", 1), (0, 1)), 1e-3
    slack = 0.06 if is_low_rank else slack
    expected = softmax(plain_ridge(task, None, noise)[task.unlabelled_rows], axis=1)
    np.testing.assert_allclose(method.predict_proba(task.unlabelled), expected, atol=slack)
    expected = softmax(plain_ridge(task, 1, noise)[task.held_rows(1)], axis=1)
    np.testing.assert_allclose(method.out_of_fold_[task.folds == 1], expected, atol=slack)
    assert any("low-rank" in note for note in method.notes_) == is_low_rank


def test_smoothing_is_the_fixed_point_over_the_neighbour_graph():
    task = split(blobs(rows=20, spread=2))[0]
    method = make_method("graph-smoothing", combinations=[task.sources]).fit(task)
    x = view_of(task).features[task.target_rows].astype(float)
    gaps = ((x[:, None] - x) ** 2).sum(axis=2)
    linked = np.zeros(gaps.shape, bool)
    np.put_along_axis(linked, gaps.argsort(axis=1)[:, 1:6], True, axis=1)
    linked |= linked.T
    alpha, noise = (
        method.model_["refinement"]["alpha"],
        sources.label_noise(view_of(task), kernels.Kernel("rbf", 1), (0, 1)),
    )
    system = np.eye(len(x)) - alpha * linked / linked.sum(axis=1, keepdims=True)
    smoothed = np.linalg.solve(system, plain_ridge(task, None, noise)[task.target_rows])
    expected = softmax(2 * smoothed / smoothed.std(), axis=1)[len(task.folds) :]
    np.testing.assert_allclose(method.predict_proba(task.unlabelled), expected, atol=2e-3)


@pytest.mark.parametrize("name", ["gaussian-em", "graph-smoothing", "self-training"])
def test_unlabelled_rows_help_when_labels_are_few(name):
    gains = []
    for seed in range(3):
        domains = blobs(classes=4, features=60, rows=80, sources=1, spread=6, seed=seed)
        domains["s0"] = domains["s0"][0][:8], domains["s0"][1][:8]
        task, truth = split(domains, 2)
        scores = [accuracy(make_method(n).fit(task), task, truth) for n in (name, "kernel-ridge")]
        gains.append(scores[0] - scores[1])
    assert np.mean(gains) > 0.02


def test_the_weighted_linear_model_matches_scikit_learn():
    task = split(blobs(spread=3))[0]
    x, is_target = view_of(task).features, np.arange(len(task.labels)) >= task.n_source_rows
    weights = np.where(is_target, 0.5 / is_target.sum(), 0.5 / task.n_source_rows) * len(is_target)
    plain = LogisticRegression(C=3).fit(x[: len(weights)], task.labels, weights)
    ours = make_method("weighted-linear", target_share=0.5).fit(task).predict_proba(task.unlabelled)
    np.testing.assert_allclose(ours, plain.predict_proba(x[task.unlabelled_rows]), atol=5e-3)


def test_coral_gives_a_source_the_covariance_of_the_target():
    random = np.random.default_rng(0)
    source, target = (random.normal(size=(200, 4)) @ random.normal(size=(4, 4)) for _ in range(2))
    moved = Coral(shrinkage=1e-4)._align([source], [], target).sources[0]
    np.testing.assert_allclose(np.cov(moved.T), np.cov(target.T), atol=0.02)


def test_subspace_alignment_keeps_what_both_subspaces_hold():
    random = np.random.default_rng(0)
    source, target = random.normal(size=(2, 500, 3)) * [[[5, 3, 0.01]], [[5, 0.01, 3]]]
    moved = SubspaceAlignment(dimensions=2)._align([source], [], target).sources[0]
    np.testing.assert_allclose(moved[:, 0], source[:, 0] - source[:, 0].mean(), atol=0.8)
    assert moved[:, 1].std() < 0.5


@pytest.mark.parametrize("damage", ["one permuted", "all permuted", "all noise"])
def test_auto_keeps_up_with_the_best_baseline_despite_bad_sources(damage):
    scores = []
    for seed in range(4):
        domains = blobs(classes=4, features=20, rows=40, spread=3.5, seed=seed)
        for source in ["s0"] if damage == "one permuted" else ["s0", "s1"]:
            x, y = domains[source]
            wrong = np.random.default_rng(seed).permutation(y) if "noise" in damage else (y + 1) % 4
            domains[source] = x, wrong
        study = Study().load(domains, target="target", labels_per_class=4, seed=seed)
        scores.append([m.test_accuracy for m in (study.train("auto"), *study.members[:3])])
    auto, *baselines = np.mean(scores, axis=0)
    assert auto > max(baselines) - 0.01


def test_auto_does_not_centre_narrow_domains_whose_class_mix_varies():
    def centres(domains):
        requests = Planner(split(domains)[0]).recipe("auto").requests.values()
        return any("centre" in request.params.get("preprocessing", "") for request in requests)

    domains = blobs(classes=21)  # too many for trees
    x, y = domains["s0"]
    assert centres(domains)
    assert not centres(domains | {"s0": (x[y > 6], y[y > 6])})


@pytest.mark.parametrize("is_low_rank", [False, True])
def test_kernel_ridge_averages_its_combinations_by_their_weights(monkeypatch, is_low_rank):
    monkeypatch.setattr(sources, "MAX_SOURCE_ROWS", 50 if is_low_rank else 6_000)
    monkeypatch.setattr(ridge, "scale_of", lambda _: 1.0)
    task = split(blobs(sources=3, spread=2))[0]
    whole = make_method("kernel-ridge", combinations="s0+s1+s2/s0+s2/s1/s1+s2").fit(task)
    fusion = whole.history_["fusion"]
    parts = [make_method("kernel-ridge", combinations=[own]).fit(task) for own in fusion["sources"]]
    found, *each = (method.model_["ridge"]["coefficients"] for method in (whole, *parts))
    np.testing.assert_allclose(found, np.tensordot(fusion["weight"], each, 1), atol=1e-3)


def test_new_labels_reuse_the_sources_part_and_change_no_result(monkeypatch):
    factorised, factors = [], sources._factors
    monkeypatch.setattr(sources, "_factors", lambda *given: factorised.append(1) or factors(*given))
    study = Study().load(blobs(spread=2), target="target", labels_per_class=3)
    study.train_method("kernel-ridge")
    study.add_labels(dict.fromkeys(study.predictions().id[-3:], "1")).retrain()
    assert len(factorised) == 1
    forget_views(study.task)
    afresh = make_method("kernel-ridge").fit(study.task).predict_proba(study.task.unlabelled)
    assert len(factorised) == 2
    np.testing.assert_array_equal(study.members[0].probabilities, afresh)


def test_the_axes_of_few_wide_rows_are_scikit_learns():
    rows = np.random.default_rng(0).normal(size=(40, 90)).astype(np.float32)
    axes, variances = principal_axes(rows - rows.mean(axis=0), 5)
    plain = PCA(5, svd_solver="full").fit(rows)
    np.testing.assert_allclose(np.abs(plain.components_ @ axes), np.eye(5), atol=1e-3)
    np.testing.assert_allclose(variances, plain.explained_variance_ * 39 / 40, rtol=1e-4)


def test_very_many_labels_take_the_short_ways_and_say_so(monkeypatch):
    for module in (ridge, baselines):
        monkeypatch.setattr(module, "MANY_LABELS", 5)
    task = split(blobs(spread=2))[0]
    short, alone = (make_method(name).fit(task) for name in ("kernel-ridge", "target-only"))
    together = make_method("kernel-ridge", combinations=[task.sources]).fit(task)
    np.testing.assert_array_equal(short.out_of_fold_, together.out_of_fold_)
    assert all("so many" in method.notes_[0] for method in (short, alone))
