"""A study as format 1 stored it, which every later version must open. Never regenerate it."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from da_core import Study, StudyError
from da_core.study.store import migration

ARCHIVE = Path(__file__).with_name("format_1.zip")
EXPECTED = pd.read_csv(Path(__file__).with_name("format_1.csv"), dtype=str)


@pytest.fixture(params=["folder", "exported file"])
def old(request, tmp_path):
    if request.param == "exported file":
        return Study.import_from(ARCHIVE, tmp_path / "old")
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extractall(tmp_path / "old")
    return Study.open(tmp_path / "old")


def test_it_opens_whole(old):
    assert (old.name, old.damaged, len(old.members)) == ("Format 1", [], 23)
    assert old.all_predictions().to_dict() == EXPECTED.to_dict()
    assert old.member("Renamed").method == "pooled"
    assert (old.ensemble.rule, old.ensemble.shares.tolist()) == ("confusion", [0.5, 0.25, 0.25])
    assert (old.ensemble.estimated_accuracy, old.ensemble.test_accuracy) == pytest.approx(
        (3 / 9, 8 / 14)
    )
    assert len(old.added_labels) == 1
    assert not any(member.out_of_date for member in old.members)
    assert [m.method for m in old.return_to(old.other_setups[0].id).members] == ["target-only"]


def test_its_models_still_predict(old):
    for model in (*old.members, *old.ensembles.values()):
        again = model.predict_proba(old.task.unlabelled)
        np.testing.assert_allclose(again, model.probabilities, atol=1e-4, err_msg=model.name)
    assert old.member("tradaboost").history["curve"].shape == (10,)


def test_it_takes_new_members(old):
    old.train_method("pooled", c=1)
    old.train_method("pooled")
    assert len(Study.open(old.path).members) == 24


@pytest.fixture
def folder(tmp_path):
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extractall(tmp_path / "old")
    return tmp_path / "old"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def test_one_that_cannot_be_written_is_still_read(folder, monkeypatch):
    before = contents(folder)
    monkeypatch.setattr(migration.os, "access", lambda *_: False)
    study = Study.open(folder)
    assert study.all_predictions().to_dict() == EXPECTED.to_dict()
    with pytest.raises(StudyError, match="Make its folder writable"):
        study.rename("other")
    assert contents(folder) == before


def test_members_that_added_labels_had_hidden_come_back(folder):
    current = json.loads((folder / "study.json").read_text())["setup"]
    shutil.rmtree(folder / "setups" / current / "members")
    study = Study.open(folder)
    assert [(m.method, m.out_of_date) for m in study.members] == [("target-only", True)]
