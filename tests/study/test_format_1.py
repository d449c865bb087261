"""A study as format 1 stored it, which every later version must open. Never regenerate it."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from da_core import Study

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
    assert [member.method for member in old.configure(added_labels={}).members] == ["target-only"]


def test_its_models_still_predict(old):
    for model in (*old.members, *old.ensembles.values()):
        again = model.predict_proba(old.task.unlabelled)
        np.testing.assert_allclose(again, model.probabilities, atol=1e-4, err_msg=model.name)
    assert old.member("tradaboost").history["curve"].shape == (10,)


def test_it_takes_new_members(old):
    old.train_method("pooled", c=1)
    old.train_method("pooled")
    assert len(Study.open(old.path).members) == 24
