import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier

from da_core import Study, load_data, make_method
from da_core.methods.numerics.linalg import softmax
from da_core.methods.trees import growing
from da_core.methods.trees.growing import boost, grow_forest
from da_core.methods.trees.packed import total
from tests.shifted import accuracy, blobs, split


def test_a_packed_forest_predicts_as_scikit_learns():
    x, y = blobs(rows=60, spread=3)["s0"]
    x = np.where(np.random.default_rng(0).random(x.shape) < 0.15, np.nan, x).astype(np.float32)
    settings = {"n_estimators": 15, "min_samples_leaf": 2, "random_state": 1}
    packed = grow_forest(x[:120], 2 * y[:120], 5, **settings)[0]
    expected = ExtraTreesClassifier(**settings).fit(x[:120], y[:120]).predict_proba(x)
    np.testing.assert_allclose(total(packed, x)[:, ::2], expected, atol=1e-3)
    assert all(isinstance(value, np.ndarray) and value.dtype != object for value in packed.values())


def test_boosting_takes_scikit_learns_steps_for_two_classes(monkeypatch):
    monkeypatch.setattr(growing, "_DAMPING", 1e-9)
    x, y = blobs(classes=2, features=3, rows=3_000, spread=3)["s0"]
    x = x.astype(np.float32)
    packed, losses = boost(x, y, np.ones(len(y)), np.zeros((len(y), 2)), 5, 2, 0.3, 0)
    peer = GradientBoostingClassifier(
        n_estimators=5, max_depth=2, learning_rate=0.3, min_samples_leaf=8
    )
    np.testing.assert_allclose(
        softmax(total(packed, x)), peer.fit(x, y).predict_proba(x), atol=5e-4
    )
    assert losses == sorted(losses, reverse=True)


@pytest.mark.parametrize("name", ["forest", "gradient-boosting"])
def test_a_gap_and_a_category_of_many_values_carry_the_class(name):
    random = np.random.default_rng(0)
    town, is_blank = random.integers(120, size=1_800), random.random(1_800) < 0.5
    table = pd.DataFrame(
        {"domain": np.repeat(["a", "b", "target"], 600), "town": [f"t{t}" for t in town]}
    )
    table["dose"] = np.where(is_blank, np.nan, random.normal(size=1_800))
    table["label"] = np.where(is_blank, "none", np.where(town % 2, "odd", "even"))
    study = Study().load(load_data(table), target="target", labels_per_class=3)
    assert study.train_method(name, smoothing=0).test_accuracy > 0.95


def test_weight_moves_off_a_source_with_random_labels():
    domains = blobs(rows=40)
    domains["s1"] = domains["s1"][0], np.random.default_rng(0).permutation(domains["s1"][1])
    weights = make_method("forest").fit(split(domains, labels=8)[0]).history_["fusion"]["weight"]
    assert weights[0] > 3 * weights[1]


def test_the_sources_tell_the_targets_forest_which_columns_matter():
    random, domains = np.random.default_rng(0), {}
    for name, sign in (("s0", 1), ("s1", 1), ("target", -1)):
        y = np.arange(200) % 2
        domains[name] = (
            np.column_stack(
                [sign * 3 * y + random.normal(size=200), random.normal(size=(200, 40))]
            ),
            y,
        )
    task, truth = split(domains, labels=4)
    seen = task.labelled_target_rows
    plain = ExtraTreesClassifier(random_state=0).fit(task.features[seen], task.labels[seen])
    assert (
        accuracy(make_method("target-forest", smoothing=0).fit(task), task, truth)
        > plain.score(task.unlabelled, truth.labels) + 0.05
    )
