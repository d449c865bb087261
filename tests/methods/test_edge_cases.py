"""Inputs that break similar tools, against the whole catalog."""

from dataclasses import replace

import numpy as np
import pytest

from da_core import NotApplicableError, Study, load_data, make_method, method_names
from da_core.evaluation.scorecard import estimate_caveat
from da_core.explain.ranking import rank_sources
from da_core.methods.catalog import CATALOG
from da_core.methods.numerics import memory
from tests.shifted import accuracy, blobs, one_table, split


def quick(name):
    return make_method(name, **({"iterations": 20} if "-ml" in name else {}))


def assert_all_run(task):
    for name in method_names():
        method = quick(name).fit(task)
        for scores in (method.predict_proba(task.unlabelled), method.out_of_fold_):
            assert scores.shape[1] == len(task.classes), name
            np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-4, err_msg=name)


def without(domains, names, label, keep=0):
    for name in names:
        x, y = domains[name]
        dropped = np.flatnonzero(y == label)[keep:]
        domains[name] = np.delete(x, dropped, axis=0), np.delete(y, dropped)
    return domains


def test_a_class_with_one_source_row():
    task = split(without(blobs(classes=5, sources=1), ["s0"], 4, keep=1))[0]
    assert len(task.classes) == 5
    assert_all_run(task)


@pytest.mark.parametrize("lacking", [["s0"], ["s0", "s1"], ["target"]])
def test_a_class_missing_somewhere(lacking):
    domains = without(blobs(), lacking, 1)
    task = split(domains)[0]
    assert task.classes == ("0", "1", "2")
    assert f"'{lacking[0]}' has no labelled row of class '1'." in load_data(domains).notes
    assert_all_run(task)


@pytest.mark.parametrize(
    "shape", [{"features": 2}, {"features": 1}, {"classes": 2}, {"sources": 1}]
)
def test_the_smallest_shapes(shape):
    assert_all_run(split(blobs(**shape))[0])


def test_wide_constant_duplicate_and_zero_rows():
    domains = blobs(classes=2, features=100, rows=6)
    for x, _ in domains.values():
        x[:, 0], x[2], x[5] = 7, x[0], 0
    assert_all_run(split(domains, 2)[0])


def test_twelve_sources_are_sampled_and_it_says_so():
    task = split(blobs(sources=12, rows=4), 2)[0]
    assert_all_run(task)
    assert "4,095 combinations" in make_method("svm-search").fit(task).notes_[0]


def test_one_label_a_class_gives_no_estimate():
    study = Study().load(blobs(), target="target", labels_per_class=1)
    assert_all_run(study.task)
    ensemble = study.train("auto")
    assert (ensemble.estimated_accuracy, ensemble.interval) == (None, None)
    assert "one label a class" in estimate_caveat(study.task)
    assert ensemble.test_accuracy > 0.9


def test_a_single_target_label():
    table = one_table(labels=0)[0]
    table.loc[len(table) - 1, "label"] = "owl"
    assert_all_run(Study().load(table).task)


def test_no_target_label():
    study = Study().load(blobs(), target="target", labels_per_class=0)
    for name, info in CATALOG.items():
        if info.estimator.needs_target_labels or name.endswith("mlt"):
            with pytest.raises(NotApplicableError, match="labelled target rows"):
                study.train_method(name)
        else:
            assert study.train_method(name).test_accuracy > 0.8, name
    for recipe in ("auto", "quick", "paper"):
        ensemble = study.train(recipe)
        assert ensemble.estimated_accuracy is None
        assert ensemble.test_accuracy > 0.8


def test_a_source_with_permuted_labels_is_found_out():
    domains = blobs(classes=4, rows=25, spread=1.5)
    domains["s0"] = domains["s0"][0], (domains["s0"][1] + 1) % 4
    task = split(domains, 5)[0]
    assert make_method("svm-search").fit(task).history_["choice"].startswith("s1;")
    weights = make_method("tradaboost", use="all").fit(task).history_["row_weights"]
    permuted, sound, _ = np.bincount(task.domains[: len(weights)], weights)
    assert permuted < 0.8 * sound
    assert rank_sources(task, np.zeros(2)).sources == ["s1", "s0"]


def test_an_impossible_nu_is_skipped_with_a_note():
    domains = without(blobs(classes=2, rows=20, sources=1), ["s0"], 1, keep=2)
    method = make_method("svm-search", nu_values=[0.5]).fit(split(domains, 2)[0])
    assert "nu = 0.5 was skipped" in method.notes_[0]
    assert "C = " in method.history_["choice"]


def test_near_duplicates_with_a_polynomial_nu_svm_end():
    noise = np.random.default_rng(0).normal(size=(2, 6, 3)) * 1e-6
    domains = {"s": (1 + noise[0], np.arange(6) % 2), "target": (5 + noise[1], np.arange(6) % 2)}
    task = split(domains, 2)[0]
    method = make_method("svm-search", kernels=["polynomial"], search="exhaustive").fit(task)
    assert np.isfinite(method.predict_proba(task.unlabelled)).all()


@pytest.mark.parametrize("preprocessing", ["auto", "none"])
def test_units_do_not_matter(preprocessing):
    domains, scores = blobs(features=40, rows=40, sources=1, spread=5), []
    for factor in (1, 1_000, 0.001):
        scaled = {name: (x * factor, y) for name, (x, y) in domains.items()}
        task, truth = split(scaled, preprocessing=preprocessing)
        scores.append([accuracy(quick(name).fit(task), task, truth) for name in method_names()])
    assert np.ptp(scores, axis=0).max() <= 0.01


@pytest.mark.parametrize("recipe", ["paper", "auto"])
def test_shuffling_the_hidden_labels_changes_only_the_test_score(recipe):
    table, truth = one_table(spread=2)
    shuffled = truth.assign(label=np.random.default_rng(0).permutation(truth.label))
    first, second = (
        Study().load(load_data(table, truth=t)).train(recipe) for t in (truth, shuffled)
    )
    np.testing.assert_array_equal(first.probabilities, second.probabilities)
    choices = [[(m.name, m.history.get("choice")) for m in e.members] for e in (first, second)]
    assert choices[0] == choices[1]
    assert first.test_accuracy > second.test_accuracy


def test_random_target_labels_are_estimated_near_chance():
    estimates = []
    for seed in range(6):
        domains = blobs(classes=4, sources=3, rows=10, spread=3, seed=seed)
        x, y = domains["target"]
        domains["target"] = x, np.random.default_rng(seed).permutation(y)
        study = Study().load(domains, target="target", labels_per_class=6, folds=3)
        models = [study.train("auto"), *map(study.train_method, ["svm-search", "binarised-svm"])]
        models += [study.combine(suggest=True), study.combine(rule="confusion")]
        estimates.append([model.estimated_accuracy for model in models])
    assert np.mean(estimates, axis=0).max() < 0.25 + 0.1


def test_a_fit_shrinks_or_is_refused_when_memory_is_short(monkeypatch):
    study = Study().load(blobs(rows=100), target="target", labels_per_class=3)
    monkeypatch.setattr(memory, "available_bytes", lambda: 10 * memory.kernel_bytes(study.task))
    assert "1 of 2 cores" in study.train_method("pooled", jobs=2).notes[0]
    monkeypatch.undo()
    monkeypatch.setenv("SHIFTLAB_MEMORY_GB", "0.001")
    with pytest.raises(NotApplicableError, match="needs about .* GB of memory"):
        study.train_method("kernel-ridge")


@pytest.mark.parametrize(
    "name", ["target-only", "svm-search", "binarised-svm", "tradaboost", "gaussian-em"]
)
def test_the_default_searches_do_not_learn_a_held_label(name):
    """They choose by models that saw the held fold, so a wrong label there must not pull at it."""
    gains = []
    for seed in range(4):
        task = split(blobs(spread=2, seed=seed), labels=4)[0]
        labels, held = task.labels.copy(), task.held_rows(0)
        labels[held] = np.roll(labels[held], 1)
        before, after = (
            make_method(name).fit(t).out_of_fold_[task.folds == 0]
            for t in (task, replace(task, labels=labels))
        )
        gains += (after - before)[np.arange(len(held)), labels[held]].tolist()
    assert np.mean(gains) < 0.04


@pytest.mark.parametrize(("name", "params"), [("tradaboost", {"rounds": 4}), ("ncm-mlda", {})])
def test_a_curve_grows_before_the_first_fit_ends(name, params):
    reports = []
    make_method(name, **params).fit(split(blobs())[0], reports.append)
    early = [len(report.curve) for report in reports if " of " not in report.message]
    assert len(set(early) - {0}) >= 4
