"""A model on its own, a study without its past, and files that are predicted in parts."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from da_core import InputError, Predictor, Study, StudyError, write_csv
from da_core.readers import dispatch
from tests.media import sentences
from tests.shifted import one_table


def unpacked(file):
    with zipfile.ZipFile(file) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def holds(content, text):
    return text.encode() in content or text.encode("utf-32-le") in content


@pytest.mark.parametrize("kind", ["table", "paper", "text"])
def test_a_model_file_predicts_as_its_study_and_holds_no_raw_row(kind, tmp_path, shiftlab):
    table = (
        sentences()[0].assign(size=lambda t: t.message.str.len())
        if kind == "text"
        else one_table()[0]
    )
    table.to_csv(data := tmp_path / "private.csv", index=False)
    study = Study(tmp_path / "study").load(data)
    study.train(
        "paper" if kind == "paper" else "auto",
        encoder="ngrams" if kind == "text" else None,
        metric="f1",
    )
    code, _, said = shiftlab("export", study.path, model := tmp_path / "model.zip", "--model-only")
    assert (code, "no raw row" in said) == (0, True)
    assert shiftlab("predict", model, data)[1] == shiftlab("predict", study.path, data)[1] != ""
    assert Predictor.open(model).predict(table).equals(study.predict(table))
    secrets = ["private.csv", *(table.message[:3] if kind == "text" else table.id[:3])]
    study.export_to(whole := io.BytesIO())
    assert all(
        holds(unpacked(whole), each) and not holds(unpacked(model), each) for each in secrets
    )


def test_what_a_model_holds_is_said_by_its_kind(study):
    assert "training row" in study.export_model(io.BytesIO(), study.train_method("pooled"))
    for method in ("weighted-linear", "forest"):
        said = study.export_model(io.BytesIO(), study.train_method(method))
        assert ("training row" in said, "coordinates" in said, "trees" in said) == (
            False,
            False,
            method == "forest",
        )


def test_a_wrong_or_damaged_model_file(study, tmp_path, shiftlab, task_file):
    study.export_model(model := tmp_path / "model.zip", study.train_method("pooled"))
    assert "shiftlab predict" in shiftlab("import", model, tmp_path / "new")[2]
    study.export_to(tmp_path / "study.zip")
    with pytest.raises(StudyError, match="not a model file"):
        Predictor.open(tmp_path / "study.zip")
    model.write_bytes(model.read_bytes()[:-300])
    assert "model.zip is damaged" in shiftlab("predict", model, task_file)[2]


def test_an_export_without_earlier_data_keeps_the_labels(tmp_path, shiftlab):
    table = one_table()[0]
    study = Study(tmp_path / "study").load(table.assign(id=table.id.replace("s0-0", "secret")))
    study.add_labels({"target-20": "owl"}).load(table).train_method("pooled")
    for flags, is_kept in (([], True), (["--current-only"], False)):
        said = shiftlab("export", study.path, tmp_path / "a.zip", *flags)[2]
        assert (
            holds(unpacked(tmp_path / "a.zip"), "secret")
            == ("1 earlier data set" in said)
            == is_kept
        )
    again = Study.import_from(tmp_path / "a.zip", tmp_path / "again")
    assert (again.added_labels, again.needs_retraining) == ({"target-20": "owl"}, False)
    assert again.predictions().equals(study.predictions())


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet"])
@pytest.mark.parametrize("ids", [[], ["id"]])
def test_parts_give_what_the_whole_file_gives(study, tmp_path, monkeypatch, suffix, ids):
    study.train_method("pooled")
    new = one_table(seed=0)[0].drop(columns=["domain", "label", *ids]).assign(remark="two,\nlines")
    new.loc[[3, 90], "f1"], new.loc[70, "f2"] = np.nan, 1e6
    if not ids:
        new.loc[100, "id"] = "=é"
    path = tmp_path / f"new.{suffix}"
    new.to_parquet(path) if suffix == "parquet" else new.to_csv(path, index=False)
    whole = study.predict(path)
    write_csv(whole, tmp_path / "whole.csv")
    monkeypatch.setattr(dispatch, "PART_BYTES", 700)
    assert len(list(dispatch.stream_tables([path], dispatch.ReadOptions(), []))) > 5
    findings = study.predict_to(path, tmp_path / "parts.csv")
    study.predict_to(path, tmp_path / "parts.parquet")
    assert [str(f) for f in findings if f.kind != "guarded-cells"] == whole.attrs["notes"]
    assert any("2 missing values" in note for note in whole.attrs["notes"])
    assert (tmp_path / "parts.csv").read_bytes()[:30] == (tmp_path / "whole.csv").read_bytes()[:30]
    pd.testing.assert_frame_equal(
        *(pd.read_csv(tmp_path / n) for n in ("parts.csv", "whole.csv")), atol=1e-5
    )
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "parts.parquet"), whole, atol=1e-5)


def test_a_fault_in_a_late_part_names_its_line_and_writes_nothing(study, tmp_path, monkeypatch):
    study.train_method("pooled")
    new = one_table()[0].astype({"f3": object})
    new.loc[99, "f3"] = "oops"
    new.to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.setattr(dispatch, "PART_BYTES", 700)
    with pytest.raises(InputError, match="line 101, column 'f3': 'oops'"):
        study.predict_to(tmp_path / "new.csv", tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()
