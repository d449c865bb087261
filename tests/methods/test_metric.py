import numpy as np
import pytest

from da_core import make_method
from da_core.methods.metric import objectives
from tests.shifted import accuracy, blobs, split

RANDOM = np.random.default_rng(0)
PROJECTION = RANDOM.normal(size=(5, 3)) * 0.5


def finite_differences(loss):
    gradient = np.zeros_like(PROJECTION)
    for cell in np.ndindex(PROJECTION.shape):
        step = np.zeros_like(PROJECTION)
        step[cell] = 1e-6
        gradient[cell] = (loss(PROJECTION + step) - loss(PROJECTION - step)) / 2e-6
    return gradient


def distance(projection, a, b):
    return (((a - b) @ projection) ** 2).sum(axis=-1)


@pytest.mark.parametrize("domain_weights", [[1.0], [1.0, 1.0, 2.0]], ids=["NCM", "NCMC"])
def test_centroid_loss_and_gradient(domain_weights):
    rows, labels = RANDOM.normal(size=(6, 5)), np.arange(6) % 3
    centroids, weights = (
        RANDOM.normal(size=(3 * len(domain_weights), 5)),
        np.repeat(domain_weights, 3),
    )
    own = labels[:, None] == np.arange(len(centroids)) % 3

    def plain(projection):
        pull = weights * np.exp(-distance(projection, rows[:, None], centroids) / 2)
        return -np.log((pull * own).sum(axis=1) / pull.sum(axis=1)).mean()

    points = np.vstack([rows, centroids])
    loss, gradient = objectives.centroid_loss(PROJECTION, points, np.log(weights), own)
    assert loss == pytest.approx(plain(PROJECTION))
    np.testing.assert_allclose(gradient, finite_differences(plain), atol=1e-6)


def test_triplet_loss_and_gradient():
    query, positives, negatives = (RANDOM.normal(size=(count, 5)) for count in (1, 8, 8))

    def plain(projection):
        gaps = distance(projection, query, positives) - distance(projection, query, negatives)
        return np.maximum(0, 1 + gaps).mean()

    loss, gradient = objectives.triplet_loss(PROJECTION, query, positives, negatives)
    assert 0 < loss == pytest.approx(plain(PROJECTION))
    np.testing.assert_allclose(gradient, finite_differences(plain), atol=1e-6)


@pytest.mark.parametrize("objective", ["knn", "ncm", "ncmc"])
def test_learning_removes_a_nuisance_direction(objective):
    random, domains = np.random.default_rng(1), {}
    for name, (x, y) in blobs(rows=60, spread=0.7, shift=0).items():
        domains[name] = x + 5 * random.normal(size=(len(y), 1)) * np.linspace(1, 2, 6), y
    task, truth = split(domains, preprocessing="none")
    unlearned = accuracy(make_method(f"{objective}-ml", iterations=0).fit(task), task, truth)
    learned = make_method(f"{objective}-mlt").fit(task)
    assert accuracy(learned, task, truth) > unlearned + 0.15
    curve = learned.history_["curve"]
    assert curve[-50:].mean() < curve[:10].mean()


def test_continuing_from_the_stage_before_changes_nothing():
    continued, alone = split(blobs())[0], split(blobs())[0]
    for name in ("ncm-ml", "ncm-mlt"):
        make_method(name).fit(continued)
    first, second = (make_method("ncm-mlda").fit(task) for task in (continued, alone))
    np.testing.assert_array_equal(first.projection_, second.projection_)


def test_mlda_adds_target_rows_and_removes_source_rows():
    task, truth = split(blobs(spread=0.5))
    history = make_method("ncm-mlda", rounds=2, combinations=[["s0"]]).fit(task).history_
    rows, labels, _ = history["added_rows"].T
    assert np.bincount(labels).tolist() == [2, 2, 2]
    np.testing.assert_array_equal(labels, truth.labels[rows - len(task.labels)])
    assert task.domains[history["removed_rows"][:, 0]].tolist() == [0] * 6


@pytest.mark.parametrize("classifier", ["NCMC", "NCM", "KNN"])
def test_late_fusion_averages_the_combinations(classifier):
    task = split(blobs(features=80, spread=5))[0]

    def fitted(combinations):
        settings = {"classifier": classifier, "dimensions": 64, "combinations": combinations}
        return make_method("ncmc-ml", **settings).fit(task)

    parts = [fitted([[source]]).predict_proba(task.unlabelled) for source in task.sources]
    fused = fitted("s0/s1")
    np.testing.assert_allclose(fused.predict_proba(task.unlabelled), np.mean(parts, 0), atol=1e-5)
    assert fused.projection_.shape == (80, 64)
