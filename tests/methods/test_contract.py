"""What every method in the catalog must do."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone

from da_core import InputError, Study, make_method, method_names
from da_core.methods.catalog import CATALOG
from tests.shifted import accuracy, blobs, split

pytestmark = pytest.mark.parametrize("name", method_names())
NAMES = np.array(["pear", "apple", "fig"])


def fruit():
    return {domain: (x, NAMES[y]) for domain, (x, y) in blobs().items()}


def test_shapes_sums_and_class_order(name):
    task, truth = split(fruit())
    method = make_method(name).fit(task)
    probabilities = method.predict_proba(task.unlabelled)
    assert method.classes_.tolist() == ["apple", "fig", "pear"]
    assert (probabilities.shape, method.out_of_fold_.shape) == ((27, 3), (9, 3))
    for scores in (probabilities, method.out_of_fold_):
        assert (scores >= 0).all()
        np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-5)
    assert (method.predict(task.unlabelled) == method.classes_[probabilities.argmax(axis=1)]).all()
    assert accuracy(method, task, truth) > 0.85
    np.testing.assert_allclose(
        method.predict_proba(task.unlabelled[:1]), probabilities[:1], atol=1e-4
    )


def test_a_clone_with_the_same_seed_repeats_it(name):
    first = make_method(name, seed=3).fit(split(fruit())[0])
    second, task = clone(first), split(fruit())[0]
    assert not hasattr(second, "model_")
    assert second.get_params() == first.get_params()
    assert clone(first).set_params(seed=4).seed == 4
    np.testing.assert_array_equal(
        second.fit(task).predict_proba(task.unlabelled), first.predict_proba(task.unlabelled)
    )


def test_it_survives_saving(name, tmp_path):
    study = Study(tmp_path / "study").load(fruit(), target="target", labels_per_class=3)
    fresh = make_method(name).fit(study.task)
    study.train_method(name)
    stored = Study.open(study.path).member(name)
    expected = fresh.predict_proba(study.task.unlabelled)
    np.testing.assert_array_equal(stored.probabilities, expected)
    np.testing.assert_array_equal(stored.predict_proba(study.task.unlabelled), expected)
    assert stored.history.keys() == fresh.history_.keys()


def test_a_held_label_reaches_nothing_that_predicts_it(name):
    """One setting only, since a search does judge by models that saw the other folds."""
    task = split(blobs(spread=2))[0]
    known = {parameter.name for parameter in CATALOG[name].parameters}
    single = {"combinations": [task.sources], "kernels": ["rbf"], "c_values": [3], "nu_values": []}
    params = {key: value for key, value in single.items() if key in known}
    labels = task.labels.copy()
    labels[task.held_rows(0)] = np.roll(labels[task.held_rows(0)], 1)
    tasks = task, replace(task, labels=labels)
    before, after = (
        make_method(name, **params).fit(t).out_of_fold_[task.folds == 0] for t in tasks
    )
    # These still choose or calibrate on the other folds, which can move a close call.
    if name in ("target-only", "svm-search", "binarised-svm"):
        gained = (after - before)[np.arange(len(after)), labels[task.held_rows(0)]]
        assert gained.mean() < 0.1
    else:
        np.testing.assert_allclose(before, after, atol=1e-5)


def test_bad_parameters_are_refused_by_name(name):
    with pytest.raises(InputError, match="no parameter 'colour'"):
        make_method(name, colour=1)
    with pytest.raises(InputError, match="'seed' must be"):
        make_method(name, seed=-1)
