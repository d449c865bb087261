"""Studies as format 2 stored them, which every later version must open. Never regenerate them."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from da_core import Predictor, Study, StudyError
from tests.shifted import one_table
from tests.study.test_format_1 import contents

ARCHIVE = Path(__file__).with_name("format_2.zip")


def test_it_opens_whole_predicts_the_same_and_retrains(tmp_path):
    study = Study.import_from(ARCHIVE, tmp_path / "old")
    expected = pd.read_csv(ARCHIVE.with_suffix(".csv"), dtype=str)
    assert (study.name, study.damaged) == ("Format 2", [])
    assert study.all_predictions().to_dict() == expected.to_dict()
    assert study.added_labels == {"target-20": "owl", "target-22": "emu"}
    assert [member.method for member in study.members if not member.out_of_date] == ["coral"]
    assert study.ensembles["mine"].lacking == ["Best SVM (multi-class) (deleted)"]
    assert study.target.rows.columns(np.array([0, 1])).kind.tolist() == ["Big", "small"]
    for member in study.members:
        again = member.predict_proba(study.task.unlabelled)
        np.testing.assert_allclose(again, member.probabilities, atol=1e-4, err_msg=member.name)
    assert not study.retrain().member("Renamed").out_of_date


def opened(kind, folder):
    study = Study.import_from(ARCHIVE.with_stem(f"format_2_{kind}"), folder / kind)
    table = pd.read_csv(ARCHIVE.with_name("format_2_kinds.csv"), dtype=str)
    assert study.damaged == []
    assert study.predictions().prediction.tolist() == table.prediction[table.study == kind].tolist()
    return study


def test_trees_and_an_audit_open(tmp_path):
    study = opened("review", tmp_path)
    assert study.guarantee().lower_bound == pytest.approx(89 / 111)
    trees = [member for member in study.members if "forest" in member.method]
    assert len(trees) == 2
    for member in trees:
        again = member.predict_proba(study.task.unlabelled)
        np.testing.assert_allclose(again, member.probabilities, atol=1e-4)


def test_n_grams_label_new_texts(tmp_path):
    new = pd.DataFrame({"message": ["I would like some cheese soup", "a report on the hockey"]})
    assert opened("text", tmp_path).predict(new).prediction.tolist() == ["food", "sport"]


def test_pictures_show_and_retrain(tmp_path):
    study = opened("pictures", tmp_path)
    assert [bool(picture) for picture in study.target.rows.pictures(np.array([0, 1]))] == [
        True,
        True,
    ]
    assert len(study.add_labels({"box2.png": "box"}).retrain().predictions()) == 3


AUDITS = json.loads(ARCHIVE.with_name("format_2_audits.json").read_text())
TABLE, TRUTH = one_table(labels=0, rows=50, spread=1.9, shift=1, features=4, seed=3)


def assert_as_it_was(study, then):
    step = study.review()
    assert (step.status, step.step, step.ids) == (then["status"], then["step"], then["asked"])
    assert (step.lower_bound, step.labelled) == (then["lower_bound"], then["labelled"])
    assert study.target.reviewing.answered == then["answered"]
    assert study.finished()[list(then["finished"])].to_dict("list") == then["finished"]
    return step


@pytest.mark.parametrize("moment", ["mid_audit", "met"])
def test_a_review_goes_on_where_it_was(moment, tmp_path):
    study = Study.import_from(ARCHIVE.with_stem(f"format_2_{moment}"), tmp_path / "old")
    step = assert_as_it_was(study, AUDITS[moment])
    assert len(step.skipped) == 1
    assert not [*study.path.rglob("review.json"), *study.path.rglob("labels.jsonl")]
    while step.status == "asking":
        step = study.review(TRUTH[TRUTH.id.isin(step.ids)])
    assert (step.status, study.guarantee().audit.attempt) == ("met", 1)


@pytest.mark.parametrize("file", ["audit.npz", "review.json", "datasets/*.npz"])
def test_a_damaged_one_is_refused_untouched(file, tmp_path):
    with zipfile.ZipFile(ARCHIVE.with_stem("format_2_met")) as archive:
        archive.extractall(tmp_path / "old")
    (damaged := next((tmp_path / "old").rglob(file))).write_text("{ half")
    before = contents(tmp_path / "old")
    with pytest.raises(StudyError, match=f"{damaged.name} is damaged"):
        Study.open(tmp_path / "old")
    assert contents(tmp_path / "old") == before


def test_a_model_file_predicts_the_same():
    rows = TABLE[TABLE.domain == "target"][:10]
    table = Predictor.open(ARCHIVE.with_name("model_1.zip")).predict(rows)
    np.testing.assert_allclose(table.confidence, AUDITS["model"], atol=1e-5)
