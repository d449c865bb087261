"""ShiftLabClassifier among scikit-learn's tools."""

import pickle
from importlib import import_module

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from da_core import InputError, ShiftLabClassifier, Study
from tests.media import sentences
from tests.shifted import blobs, one_table


def stacked(**shape):
    """Features, true labels, domains, and a mask of the rows whose labels are hidden."""
    domains = blobs(**shape)
    x, y = (np.concatenate(parts) for parts in zip(*domains.values(), strict=True))
    names = np.repeat(list(domains), len(y) // len(domains))
    return x, y, names, np.arange(len(y)) >= len(y) - 27


@pytest.mark.parametrize("params", [{}, {"method": "pooled"}], ids=str)
def test_scikit_learns_own_checks(params):
    why = "32-bit products round differently in batches of another size, by about 3e-7."
    expected = dict.fromkeys(["check_methods_subset_invariance"], why)
    results = check_estimator(
        ShiftLabClassifier(**params), expected_failed_checks=expected, on_fail=None, on_skip=None
    )
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_it_predicts_what_a_study_does():
    table = one_table()[0]
    x = table.filter(regex="^f")
    model = ShiftLabClassifier().fit(x, table.label, sample_domain=table.domain)
    ensemble = Study().load(table).train()
    assert (is_classifier(model), model.target_) == (True, "target")
    np.testing.assert_allclose(
        model.predict_proba(x[table.label == ""]), ensemble.probabilities, atol=1e-5
    )
    assert model.ensemble_.estimated_accuracy == ensemble.estimated_accuracy


@pytest.mark.parametrize(
    ("names", "wrap", "kind"),
    [
        ([10, 2, 33], lambda y: pd.Series(y, dtype="Int64"), "i"),
        ([10, 2, 33], list, "i"),
        ([10, 2, 33], lambda y: np.array(y, float), "f"),
        (["b", "B", "?"], list, "U"),
        (["1", "1.0", "-1"], lambda y: pd.Series(y, dtype="category"), "O"),
        (["NA", "x", "y"], lambda y: np.array(y, object), "O"),
        ([True, False, True], lambda y: pd.Series(y, dtype="boolean"), "b"),
    ],
)
def test_labels_come_back_as_they_were_given(names, wrap, kind):
    x, y, domains, hidden = stacked(spread=0.3)
    given = [
        None if is_hidden else names[label] for label, is_hidden in zip(y, hidden, strict=True)
    ]
    model = ShiftLabClassifier(method="pooled").fit(x, wrap(given), sample_domain=domains)
    assert model.predict(x[hidden]).dtype.kind == kind
    assert model.predict(x[hidden]).tolist() == [names[label] for label in y[hidden]]
    assert model.score(x, wrap(given)) == 1


def test_text_and_categories_and_a_pickle(tmp_path):
    table, truth = sentences()
    x = table[["message"]].assign(shop=pd.Categorical(["a", "b"] * (len(table) // 2)))
    model = ShiftLabClassifier(encoder="ngrams").fit(x, table.label, sample_domain=table.domain)
    waiting = x[table.label == ""]
    assert np.mean(model.predict(waiting) == np.array(truth)) > 0.9
    joblib.dump(model, tmp_path / "model.joblib")
    for copy in (pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "model.joblib")):
        np.testing.assert_array_equal(copy.predict_proba(waiting), model.predict_proba(waiting))
    plain = clone(model).fit(list(table.message), table.label)
    assert np.mean(plain.predict(list(waiting.message)) == np.array(truth)) > 0.9


def test_routing_in_a_pipeline_a_search_and_cross_validation():
    x, y, domains, hidden = stacked()
    y, folds = np.where(hidden, np.nan, y), KFold(3, shuffle=True, random_state=0)
    pipeline = make_pipeline(StandardScaler(), ShiftLabClassifier(method="pooled"))
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(
            pipeline,
            {"shiftlabclassifier__method": ["pooled", "coral"]},
            cv=folds,
            error_score="raise",
        )
        search.fit(x, y, sample_domain=domains)
        scores = cross_validate(
            pipeline, x, y, cv=folds, params={"sample_domain": domains}, error_score="raise"
        )
    assert search.best_estimator_[-1].ensemble_.task.sources == ("s0", "s1")
    assert min(search.best_score_, *scores["test_score"]) > 0.9
    assert cross_val_score(pipeline, x[~hidden], y[~hidden], cv=3).min() > 0.9


def test_a_score_with_domains_is_the_targets():
    x, y, domains, _ = stacked(spread=0.3)
    model = ShiftLabClassifier(method="pooled", target="target").fit(x, y, sample_domain=domains)
    wrong_in_sources = np.where(domains == "target", y, (y + 1) % 3)
    assert model.score(x, wrong_in_sources, sample_domain=domains) == 1
    assert model.score(x, wrong_in_sources) == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("generator", "settings"),
    [
        (
            "make_shifted_datasets",
            {"n_samples_source": 12, "n_samples_target": 12, "shift": "covariate_shift"},
        ),
        ("make_shifted_blobs", {"n_samples": 100, "shift": 0.2, "centers": 3, "cluster_std": 0.5}),
        (
            "make_dataset_from_moons_distribution",
            {"pos_source": 0.1, "pos_target": 0.2, "n_samples_source": 40, "n_samples_target": 40},
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:The `return_X_y`")
def test_skadas_convention_on_its_own_data(generator, settings):
    with config_context():  # importing skada turns routing on
        x, y, domains = getattr(import_module("skada.datasets"), generator)(
            random_state=0, **settings
        )
    is_target = domains < 0
    model = ShiftLabClassifier(convention="skada")
    model.fit(x, np.where(is_target, -1, y), sample_domain=domains)
    assert model.classes_.tolist() == np.unique(y).tolist()
    assert len(model.ensemble_.probabilities) == is_target.sum()
    assert model.score(x, y, sample_domain=domains) > 0.8


def test_minus_one_is_a_class_unless_asked():
    x, y, domains, _ = stacked()
    assert ShiftLabClassifier(method="pooled").fit(x, y - 1, domains).classes_.tolist() == [
        -1,
        0,
        1,
    ]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({}, "'s0', 'target' all have unlabelled rows.*target="),
        ({"target": "moon"}, "'moon' is not in sample_domain"),
        ({"target": "target", "recipe": "best"}, "no recipe 'best'"),
        ({"convention": "skada"}, "holds numbers"),
        ({"method_params": {"c": 1}}, "method="),
    ],
)
def test_wrong_arguments(params, message):
    x, y, domains, hidden = stacked()
    hidden[0] = True
    with pytest.raises(InputError, match=message):
        ShiftLabClassifier(**params).fit(x, np.where(hidden, np.nan, y), sample_domain=domains)
