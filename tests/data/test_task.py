"""The task, its folds, its preprocessing and the demo."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler, normalize

from da_core import InputError, Study, load_demo
from da_core.methods.numerics import view as view_module
from da_core.methods.numerics.view import view_of
from da_core.support.files import ASSETS
from da_core.task.folds import assign_folds
from da_core.task.preprocessing import apply_scaling, automatic_steps, fit_scaling
from tests.shifted import blobs, one_table, split

RANDOM = np.random.default_rng(0)
X, DOMAINS = RANDOM.gamma(2, size=(60, 5)) * [1, 10, 100, 1, 1], np.repeat([0, 1, 2], 20)


def standardised(x):
    return StandardScaler().fit_transform(x)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["none"], X),
        (["standardise"], standardised(X)),
        (["standardise-per-domain"], np.vstack([standardised(part) for part in np.split(X, 3)])),
        (["centre-per-domain"], np.vstack([part - part.mean(0) for part in np.split(X, 3)])),
        (["sqrt", "unit"], normalize(np.sqrt(X))),
    ],
)
def test_scaling_matches_scikit_learn_and_replays_on_target_rows(steps, expected):
    expected = expected - expected.mean(axis=0)
    expected /= np.sqrt((expected**2).sum(axis=1).mean())
    rows, stages = fit_scaling(X, DOMAINS, steps)
    np.testing.assert_allclose(rows, expected, atol=1e-4)
    np.testing.assert_array_equal(apply_scaling(stages, X[40:]), rows[40:])


def test_the_automatic_steps_follow_the_kind_of_data():
    embeddings = RANDOM.normal(size=(100, 64))
    assert automatic_steps(X) == ["standardise"]
    assert automatic_steps(embeddings) == ["unit"]
    assert automatic_steps(RANDOM.poisson(2, (100, 64)).astype(float)) == ["sqrt", "unit"]
    assert automatic_steps(embeddings * [1e4, *[1] * 63]) == ["standardise", "unit"]


def test_every_fold_holds_out_every_class():
    labels = np.repeat(np.arange(4), 6)
    folds = assign_folds(labels, 3, seed=1)
    assert [np.bincount(labels[folds == fold]).tolist() for fold in range(3)] == [[2] * 4] * 3


def test_hiding_labels_is_seeded_and_keeps_them_out_of_the_task():
    (task, truth), again, other = (split(blobs(), 2, seed=seed) for seed in (1, 1, 2))
    assert np.bincount(task.scored_labels).tolist() == [2, 2, 2]
    assert len(task.labels) + len(truth.labels) == len(task.features)
    assert task.ids.tolist() == again[0].ids.tolist() != other[0].ids.tolist()


def test_a_fully_labelled_target_needs_a_choice():
    with pytest.raises(InputError, match="target="):
        Study().load({"a": blobs()["s0"], "b": blobs()["s1"]})
    with pytest.raises(InputError, match="labels_per_class="):
        Study().load(blobs(), target="target")


@pytest.mark.parametrize("target", ["MNIST", "forms", "maps", "pen", "print"])
def test_the_demo_is_shaped_like_the_challenge(target):
    task = Study().load(load_demo(), target=target).task
    assert np.bincount(task.domains).tolist() == [600, 600, 600, 600, 650]
    assert np.bincount(task.scored_labels).tolist() == [5] * 10
    assert (task.target, task.features.shape[1]) == (target, 256)
    assert (ASSETS / "demo" / "digits.npz").stat().st_size < 2**20


def test_a_view_after_new_labels_equals_one_that_is_scaled_afresh():
    study = Study().load(one_table()[0])
    before = view_of(study.task)
    study.add_labels(dict.fromkeys(study.task.ids[-5:].tolist(), "cat"))
    copied = view_of(study.task)
    view_module._latest_views.clear()
    afresh = view_of(replace(study.task))
    assert copied.scaling is before.scaling is not afresh.scaling
    np.testing.assert_array_equal(copied.features, afresh.features)
    assert (
        view_of(replace(study.task, features=study.task.features + 1)).scaling is not afresh.scaling
    )
