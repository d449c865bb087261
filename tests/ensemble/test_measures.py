import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer

from da_core import InputError, Study, load_data
from da_core.ensemble.thresholds import operating_points
from da_core.evaluation.measures import Measure, decide
from da_core.evaluation.metrics import Accuracy
from da_core.report.html import html_report
from da_core.report.snippet import python_snippet


def posterior(rows=20_000, share=0.12, seed=0):
    random = np.random.default_rng(seed)
    labels = (random.random(rows) < share).astype(int)
    x = 1.5 * labels + random.normal(size=rows)
    odds = share / (1 - share) * np.exp(1.5 * x - 1.125)
    return x, labels, np.column_stack([1 / (1 + odds), odds / (1 + odds)])


@pytest.fixture(scope="module")
def rare():
    x, labels, _ = posterior(1_200, 0.2)
    table = pd.DataFrame(
        {"domain": np.repeat(["a", "b", "t"], 400), "signal": x, "noise": np.roll(x, 7)}
    )
    table["label"], table["id"] = np.where(labels, "ill", "well"), table.index
    table.loc[800:, "noise"] += 2
    return table.assign(label=table.label.mask(table.index >= 860, "")), table[["id", "label"]]


def test_each_measure_and_the_curves_are_scikit_learns():
    _, labels, scores = posterior(300)
    predicted = (scores[:, 1] > 0.3).astype(int)
    expected = {
        "balanced-accuracy": peer.balanced_accuracy_score(labels, predicted),
        "f1": peer.f1_score(labels, predicted),
        "auc": peer.roc_auc_score(labels, scores[:, 1]),
    }
    assert {
        name: Measure(name, 1).value(labels, scores, predicted) for name in expected
    } == pytest.approx(expected)
    points = operating_points(scores[:, 1], labels == 1)
    np.testing.assert_allclose(
        points.precision[::-1], peer.precision_recall_curve(labels, scores[:, 1])[0][:-1]
    )
    np.testing.assert_allclose(
        points.false_alarms, peer.roc_curve(labels, scores[:, 1], drop_intermediate=False)[0][1:]
    )


@pytest.mark.parametrize("name", ["accuracy", "balanced-accuracy", "f1"])
def test_the_decision_rule_is_about_the_best_threshold(name):
    measure, (_, labels, scores) = Measure(name, 1), posterior()
    best = max(
        measure.value(labels, scores, (scores[:, 1] > t) * 1) for t in np.linspace(0.02, 0.9, 45)
    )
    assert (
        measure.value(labels, scores, decide(scores, measure.class_weights(scores))) > best - 0.01
    )


@pytest.mark.parametrize("name", ["balanced-accuracy", "f1", "auc"])
def test_the_interval_covers_the_truth(name):
    measure, (_, labels, scores) = Measure(name, 1), posterior(share=0.25)
    predicted = (scores[:, 1] > 0.3).astype(int)
    truth, covered = measure.value(labels, scores, predicted), []
    for rows in np.split(np.arange(16_000), 400):
        low, high = measure.interval(
            measure.value(labels[rows], scores[rows], predicted[rows]),
            labels[rows],
            predicted[rows],
            Accuracy(0, len(rows)),
        )
        covered.append(low <= truth <= high)
    assert np.mean(covered) > 0.92


def test_the_measure_and_the_threshold_reach_every_export(rare, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = Study("study").load(load_data(rare[0], truth=rare[1]))
    plain, balanced = study.train(), study.train(metric="balanced-accuracy")
    assert balanced.test_score > plain.test.score(balanced.measure) + 0.04
    study.save_ensemble(
        study.combine(rule="evidence", threshold=balanced.threshold_for(cost=9)), "costly"
    )
    study = Study.open("study")
    for table in (study.predictions(), study.predict(rare[0][860:])):
        assert ((table.prediction == "ill") == (table.p_ill >= 0.1)).all()
        assert table.confidence.equals(table.p_ill.where(table.prediction == "ill", table.p_well))
    assert study.all_predictions().costly.equals(study.predictions().prediction)
    assert "from a probability of 0.1." in html_report(study, study.ensemble)
    assert "threshold=0.1" in python_snippet(study, study.ensemble)
    with pytest.raises(InputError, match="not a class"):
        study.combine(positive="sick")


def test_a_wanted_recall_from_the_shell(rare, shiftlab, tmp_path):
    rare[0].to_csv(tmp_path / "t.csv", index=False)
    run = "run", tmp_path / "t.csv", "--study", tmp_path / "s", "--metric", "f1"
    result = json.loads(shiftlab(*run, "--recall", 0.9, "--json", "--out", tmp_path / "p.csv")[1])
    found = pd.read_csv(tmp_path / "p.csv").prediction.to_numpy()[rare[1].label[860:] == "ill"]
    assert (result["ensemble"]["metric"], np.mean(found == "ill") > 0.85) == ("f1", True)
    out = shiftlab(*run, "--out-reliance", tmp_path / "r.csv", "--verbose")[1]
    assert "F1 on your 60 labelled rows" in out
    assert "Always the commonest class" in out
    reliance = pd.read_csv(tmp_path / "r.csv")
    assert (reliance.column.tolist(), (reliance["shift"] > 1).tolist()) == (
        ["signal", "noise"],
        [False, True],
    )
    similar = pd.read_csv(io.StringIO(shiftlab("similar", tmp_path / "s", 900, "--count", 3)[1]))
    known = rare[0][:860][["signal", "noise"]]
    gaps = ((known - rare[0].loc[900, known.columns]) / rare[0][known.columns].std()) ** 2
    assert similar.id.tolist() == gaps.sum(axis=1).astype(float).nsmallest(3).index.tolist()
