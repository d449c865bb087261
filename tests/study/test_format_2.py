"""A study as format 2 stored it, which every later version must open. Never regenerate it."""

from pathlib import Path

import numpy as np
import pandas as pd

from da_core import Study

ARCHIVE = Path(__file__).with_name("format_2.zip")


def test_it_opens_whole_predicts_the_same_and_retrains(tmp_path):
    study = Study.import_from(ARCHIVE, tmp_path / "old")
    expected = pd.read_csv(ARCHIVE.with_suffix(".csv"), dtype=str)
    assert (study.name, study.damaged) == ("Format 2", [])
    assert study.all_predictions().to_dict() == expected.to_dict()
    assert study.added_labels == {"target-20": "owl", "target-22": "emu"}
    assert [member.method for member in study.members if not member.out_of_date] == ["coral"]
    assert study.ensembles["mine"].lacking == ["Best SVM (multi-class) (deleted)"]
    assert study.rows.columns(np.array([0, 1])).kind.tolist() == ["Big", "small"]
    for member in study.members:
        again = member.predict_proba(study.task.unlabelled)
        np.testing.assert_allclose(again, member.probabilities, atol=1e-4, err_msg=member.name)
    assert not study.retrain().member("Renamed").out_of_date
