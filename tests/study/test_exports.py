import csv
import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from da_core import InputError, Study, StudyError, write_csv
from da_core.writers.tables import csv_bytes
from tests.conftest import ODD_NAMES
from tests.data.test_formats import Trap
from tests.shifted import one_table


def test_the_prediction_file(trained, tmp_path):
    write_csv(trained.predictions(), tmp_path / "p.csv")
    table, truth = pd.read_csv(tmp_path / "p.csv"), one_table()[1]
    assert list(table) == ["id", "prediction", "confidence", "p_cat", "p_dog", "p_owl"]
    assert table.id.tolist() == truth.id.tolist()
    assert (table.prediction == truth.label.to_numpy()).mean() > 0.9
    np.testing.assert_allclose(table.filter(like="p_").max(axis=1), table.confidence)
    assert list(trained.predictions("pooled", probabilities=False)) == list(table)[:3]
    assert list(trained.all_predictions()) == ["id", *(m.name for m in trained.members), "quick"]


def test_no_cell_can_act_as_a_formula():
    table = one_table((*ODD_NAMES, "-1", "@x", "-2+3"), spread=0.2)[0]
    study = Study().load(table.assign(id="+" + table.id))
    study.rename_member(study.train_method("pooled"), "=cmd")
    for export in (study.predictions(), study.all_predictions()):
        content = csv_bytes(export)
        assert content.startswith(b"\xef\xbb\xbf")
        rows = list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))
        assert {cell for row in rows for cell in row if cell[0] in "=+-@"} == {"-1"}
        assert {row[1] for row in rows[1:]} >= {"'=1+1", "007", "猫", "<b>", "-1"}
    sheet = study.rows_to_label(2).assign(label="=1+1")
    assert len(study.add_labels(io.BytesIO(csv_bytes(sheet))).task.unlabelled) == len(rows) - 3


def test_a_study_travels_as_one_file(trained, tmp_path):
    trained.rename_member("pooled", "mine")
    trained.export_to(tmp_path / "study.zip")
    copy = Study.import_from(tmp_path / "study.zip", tmp_path / "elsewhere")
    assert copy.all_predictions().equals(trained.all_predictions())
    rows = trained.task.unlabelled
    np.testing.assert_array_equal(copy.ensemble.predict_proba(rows), trained.ensemble.probabilities)
    with pytest.raises(StudyError, match="not empty"):
        Study.import_from(tmp_path / "study.zip", copy.path)


def repacked(study, path, changes):
    study.export_to(path)
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (files | changes).items():
            archive.writestr(name, content)
    return path


def test_an_import_writes_only_study_files_inside_its_folder(trained, tmp_path):
    with pytest.raises(InputError, match="outside the archive"):
        Study.import_from(repacked(trained, tmp_path / "a.zip", {"../up": b""}), tmp_path / "a")
    manifest = json.dumps({"format": 1, "name": "x", "setup": "../../study"})
    with pytest.raises(StudyError, match="damaged"):
        Study.import_from(
            repacked(trained, tmp_path / "a.zip", {"study.json": manifest}), tmp_path / "a"
        )
    assert not (tmp_path / "a").exists()
    extras = {"job.json": b"{}", "run.py": b""}
    copy = Study.import_from(repacked(trained, tmp_path / "a.zip", extras), tmp_path / "a")
    assert {entry.name for entry in copy.path.glob("[!.]*")} == {
        "study.json",
        "data",
        "tables",
        "setups",
    }


def test_a_pickle_in_an_imported_member_is_never_loaded(trained, tmp_path):
    member, stream = next(trained.path.rglob("members/*.npz")), io.BytesIO()
    np.savez(stream, facts=np.array([Trap(tmp_path / "ran")]))
    changes = {member.relative_to(trained.path).as_posix(): stream.getvalue()}
    copy = Study.import_from(repacked(trained, tmp_path / "a.zip", changes), tmp_path / "a")
    assert (len(copy.damaged), len(copy.members)) == (1, len(trained.members) - 1)
    assert not (tmp_path / "ran").exists()
