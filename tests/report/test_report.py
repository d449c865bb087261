import numpy as np
import pytest

from da_core import Study, load_data, load_demo
from da_core.evaluation.scorecard import Outcome
from da_core.report.html import html_report
from da_core.report.snippet import python_snippet
from da_core.report.tables import is_real_gain, leaderboard, verdict
from da_core.writers.tables import csv_bytes
from tests.shifted import blobs, one_table


def from_files(task_file):
    study = Study().load(load_data([task_file], ignore=["f1"], missing=["-9"]), seed=5, folds=2)
    study.add_labels({"target-20": "owl"}).train("quick")
    return study, study.combine(
        rule="confusion", suggest=True, shares={"cat": 2, "dog": 1, "owl": 1}
    )


def from_arrays(_):
    study = Study().load(blobs(), target="target", labels_per_class=2, preprocessing="unit")
    return study, study.train("auto", sources=["s1"])


def from_the_demo(_):
    study = Study().load(load_demo("pen"), sources=["forms"])
    return study, study.train_method("ncm-ml", iterations=10, combinations=[["forms"]])


@pytest.mark.parametrize("make", [from_files, from_arrays, from_the_demo])
def test_the_snippet_reproduces_the_predictions(make, task_file, monkeypatch):
    monkeypatch.chdir(task_file.parent)
    study, model = make(task_file)
    exec(python_snippet(study, model), {})
    assert (task_file.parent / "predictions.csv").read_bytes() == csv_bytes(
        study.predictions(model)
    )


@pytest.mark.parametrize("labels", [0, 3])
def test_the_report_escapes_users_text(labels):
    table = one_table(("<img src=x>", "</script><i>"), labels)[0].replace("target", "<u>t")
    study = Study(name="<marquee>").load(table)
    study.rename_member(study.train_method("pooled"), "<blink>")
    body = html_report(study, study.ensemble).partition("<body>")[2]
    assert "&lt;blink&gt;" in body
    assert not any(tag in body for tag in ("<img", "<i>", "<u>", "<blink", "<marquee"))


def test_the_gain_is_over_the_best_baseline():
    study = Study().load(blobs(spread=3), target="target", labels_per_class=4)
    study.train("quick")
    board, scores = (
        leaderboard(study.members, on_test=True),
        [m.test_accuracy for m in study.members],
    )
    assert board.test.is_monotonic_decreasing
    assert board.gain.sort_index()[3:].tolist() == [s - max(scores[:3]) for s in scores[3:]]


def test_the_verdict_in_words():
    def outcome(right):
        return Outcome(np.arange(30), np.ones(30, int), np.eye(2)[(np.arange(30) < right) * 1])

    assert verdict(outcome(10), outcome(25)).startswith("The second is really better")
    assert verdict(outcome(12), outcome(10)).startswith("No clear difference")


def test_a_gain_must_be_clearer_for_the_best_of_many():
    best, baseline = (
        Outcome(np.arange(30), np.ones(30, int), np.eye(2)[(np.arange(30) < n) * 1])
        for n in (27, 20)
    )
    assert (is_real_gain(best, baseline, 1), is_real_gain(best, baseline, 12)) == (True, False)
