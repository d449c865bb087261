"""Whatever says something of a model says it of the same labels."""

import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from da_core import Predictor, Study, load_data, write_csv
from da_core.cli.output import _with_flag
from da_core.ensemble.voting import RULES
from da_core.evaluation.measures import MEASURES
from da_core.report import html
from da_core.report.snippet import python_snippet
from da_core.report.tables import all_models, leaderboard
from da_core.support.findings import Fix, warning
from da_core.support.text import percent

METHODS = ("pooled", "weighted-linear", "kernel-ridge")


@pytest.fixture(scope="module")
def customers(tmp_path_factory):
    """A rare class, which each measure cuts somewhere else."""
    folder, random = tmp_path_factory.mktemp("customers"), np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(500, 3)).round(4), columns=["age", "spend", "calls"])
    truth = np.where(table.spend + random.normal(size=500) > 1.2, "leaves", "stays")
    table = table.assign(domain=np.repeat(["old", "new"], 250), id=[f"c{n}x" for n in range(500)])
    table.assign(label=np.where(table.index < 310, truth, "")).to_csv(
        folder / "all.csv", index=False
    )
    table.assign(label=truth)[["id", "label"]][310:].to_csv(folder / "truth.csv", index=False)
    study = Study(folder / "study").load(load_data(folder / "all.csv", truth=folder / "truth.csv"))
    for method in METHODS:
        study.train_method(method)
    return study, table[310:], truth[310:]


def snippet_file(study, model, folder):
    exec(python_snippet(study, model), {})
    return pd.read_csv(folder / "predictions.csv")


@pytest.mark.parametrize(("metric", "rule"), list(itertools.product(MEASURES, RULES)))
def test_the_summary_compare_each_file_the_report_and_the_snippet_agree(
    customers, metric, rule, tmp_path, monkeypatch, shiftlab
):
    study, rows, truth = customers
    monkeypatch.chdir(tmp_path)
    # Plotly's script is most of a report's bytes.
    monkeypatch.setattr(html, "get_plotlyjs", str)
    study.save_ensemble(study.combine(METHODS, rule=rule, metric=metric), "mine")
    labels = study.predictions("mine").prediction.tolist()
    accuracy = metrics.accuracy_score(truth, labels)

    files = ["--out", "out.csv", "--out-all", "all.csv", "--out-members", "members.csv"]
    told = json.loads(
        shiftlab("run", "--study", study.path, *files, "--report", "r.html", "--json")[1]
    )
    members = pd.read_csv("members.csv")
    study.export_model("model.zip", exact=True)
    assert pd.read_csv("out.csv").prediction.tolist() == labels == members.mine.tolist()
    assert pd.read_csv("all.csv").final_label.tolist()[60:] == labels
    assert Predictor.open("model.zip").predict(rows).prediction.tolist() == labels
    assert study.summary().test_accuracy == told["ensemble"]["test_accuracy"] == accuracy
    assert told["targets"][0]["test_accuracy"] == accuracy
    write_csv(study.predictions(), "download.csv")
    pd.testing.assert_frame_equal(
        snippet_file(study, study.ensemble, tmp_path), pd.read_csv("download.csv")
    )

    # Compare may be sorted by any measure, and shows the same labels.
    board = all_models(study)
    shown = {model.name: np.array(study.task.classes)[model.predicted].tolist() for model in board}
    assert shown["Ensemble: mine"] == labels
    assert all(shown[member.name] == members[member.name].tolist() for member in study.members)
    score = leaderboard(board, True, study.target.measure).set_index("name").test["Ensemble: mine"]
    assert score == told["ensemble"]["test_score"]
    if metric == "balanced-accuracy":
        assert score == pytest.approx(metrics.balanced_accuracy_score(truth, labels))
    line = re.search(r"<td>Ensemble</td>.*?</tr>", (tmp_path / "r.html").read_text(), re.S)[0]
    assert f"<td>{percent(score)}</td>" in line
    if rule == "majority":
        assert members[[member.name for member in study.members]].mode(axis=1)[0].tolist() == labels
        member = study.member("pooled")
        assert (
            snippet_file(study, member, tmp_path).prediction.tolist()
            == members[member.name].tolist()
        )


def test_a_saved_ensemble_keeps_its_labels_under_another_current_measure(customers):
    study = customers[0]
    study.save_ensemble(study.combine(METHODS, rule="majority"), "plain")
    before = study.predictions("plain").prediction
    study.target.ticks.change(metric="balanced-accuracy")
    assert not study.predictions().prediction.equals(before)
    shown = next(model for model in all_models(study) if model.name == "Ensemble: plain")
    assert np.array(study.task.classes)[shown.predicted].tolist() == before.tolist()
    assert study.predictions("plain").prediction.equals(before)


def test_ticks_outlast_a_recipe(trained):
    trained.target.ticks.change(members=[trained.members[0].key], rule="majority")
    mine = trained.ensemble.blend
    assert trained.target.job.start(trained.target.planner().recipe("quick")) == 0
    assert trained.ensemble.blend == mine
    assert trained.train("quick").blend == trained.ensemble.blend != mine
    assert trained.ensembles["Ticked by hand"].blend == mine


def test_a_fix_that_is_a_number_is_told_as_a_flag():
    finding = warning("near-duplicates", "They are alike.", Fix("Use fewer", "labels_per_class", 3))
    assert _with_flag(finding) == "They are alike. Use fewer: --labels-per-class 3"
