import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import rbf_kernel

from da_core.explain import sample as sampling
from da_core.explain.distances import class_shift, domain_distances, feature_shift, squared_mmd
from da_core.explain.projection import class_moves, pca, space_rows, tsne
from da_core.explain.ranking import rank_sources
from tests.shifted import blobs, split


def test_pca_matches_scikit_learn():
    rows = space_rows(sampling.sample_task(split(blobs())[0]), "preprocessed")
    ours, plain = pca(rows), PCA().fit(rows)
    np.testing.assert_allclose(ours.explained, plain.explained_variance_ratio_, atol=1e-5)
    np.testing.assert_allclose(np.abs(ours.coordinates), np.abs(plain.transform(rows)), atol=1e-3)


def test_tsne_keeps_classes_together():
    sample = sampling.sample_task(split(blobs(spread=0.3, shift=0))[0])
    moves = class_moves(sample, tsne(space_rows(sample, "raw")).coordinates)
    between = np.linalg.norm(moves[0][0] - moves[1][0])
    assert max(np.linalg.norm(source - target) for source, target in moves.values()) < between / 3


def test_mmd_matches_its_definition():
    a, b = np.random.default_rng(0).normal(size=(2, 20, 3)) + [[[0]], [[1]]]
    off_diagonal = ~np.eye(20, dtype=bool)
    expected = rbf_kernel(a)[off_diagonal].mean() + rbf_kernel(b)[off_diagonal].mean()
    ours = squared_mmd(rbf_kernel(np.vstack([a, b])), np.arange(40) < 20)
    assert ours == pytest.approx(expected - 2 * rbf_kernel(a, b).mean())


def test_a_planted_shift_is_found_by_domain_class_and_feature():
    domains = blobs(rows=80, shift=0)
    x, y = domains["s1"]
    x[y == 2, 4] += 15
    task = split(domains, 10)[0]
    mmd, separability = domain_distances(task)
    assert mmd[2, 0] < 0.08 < 0.2 < mmd[2, 1]
    assert abs(separability[2, 0] - 0.5) < 0.08 < separability[2, 1] - 0.5
    assert np.unravel_index(class_shift(task).argmax(), (3, 2)) == (2, 1)
    assert feature_shift(task)["shift"].abs().idxmax() == 4
    assert rank_sources(split(domains, 0)[0], mmd[2]).sources == ["s0", "s1"]


def test_a_sample_keeps_every_domain_and_the_target_labels(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ROWS", 60)
    task = split(blobs(rows=50))[0]
    sample = sampling.sample_task(task)
    assert np.bincount(sample.task.domains).tolist() == [17, 17, 26]
    np.testing.assert_array_equal(sample.task.features, task.features[sample.rows])
    np.testing.assert_array_equal(sample.task.scored_labels, task.scored_labels)
