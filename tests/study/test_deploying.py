"""A model on its own, a study without its past, and files that are predicted in parts."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from da_core import InputError, Predictor, Study, StudyError, write_csv
from da_core.predict.stand_in import centres_of, rows_kept
from da_core.readers import dispatch
from da_core.task.preprocessing import apply_scaling
from tests.media import sentences
from tests.shifted import one_table


def unpacked(file):
    with zipfile.ZipFile(file) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def holds(content, text):
    return text.encode() in content or text.encode("utf-32-le") in content


@pytest.mark.parametrize("kind", ["table", "paper", "text"])
def test_a_model_file_predicts_as_its_study_and_holds_no_row(kind, tmp_path, shiftlab):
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
    export = "export", study.path, (exact := tmp_path / "exact.zip"), "--model-only", "--exact"
    assert "It holds training rows" in shiftlab(*export)[2]
    assert shiftlab("predict", exact, data)[1] == shiftlab("predict", study.path, data)[1] != ""
    assert Predictor.open(exact).predict(table).equals(study.predict(table))
    code, _, said = shiftlab("export", study.path, model := tmp_path / "model.zip", "--model-only")
    assert (code, "holds no training row" in said, "It agrees with" in said) == (0, True, True)
    assert Predictor.open(model).contents in said
    own = Predictor.open(model).predict(table).prediction == study.predict(table).prediction
    assert own[table.label == ""].mean() > 0.9
    for part in Predictor.open(model).reductions.values():
        assert len(part["weights"]) <= len(study.task.classes)
    secrets = ["private.csv", *(table.message[:3] if kind == "text" else table.id[:3])]
    study.export_to(whole := io.BytesIO())
    assert all(
        holds(unpacked(whole), each) and not holds(unpacked(model), each) for each in secrets
    )


def matrices_in(file, width):
    with np.load(file) as arrays:
        return [own for own in arrays.values() if own.ndim == 2 and own.shape[1] == width]


@pytest.mark.parametrize("method", ["pooled", "kernel-ridge", "self-training", "knn-ml"])
def test_no_matrix_of_a_model_file_has_a_training_row(method, tmp_path):
    study = Study().load(one_table(rows=30, features=20)[0])
    member = study.train_method(method)
    points = apply_scaling(member.estimator.scaling_, study.task.features)
    assert "means of groups of 10" in study.export_model(tmp_path / "safe.zip", member)
    centres = np.vstack(matrices_in(tmp_path / "safe.zip", 20))  # with the columns' five moments
    usual = np.sort(cdist(points, points), axis=1)[:, 1].mean()
    assert len(centres) <= len(points) / 10 + 5 and cdist(centres, points).min() > usual / 3
    assert not rows_kept(Predictor.open(tmp_path / "safe.zip").voters[0][1].model_)


def test_each_centre_is_the_mean_of_ten_rows_or_more():
    for count in (9, 10, 19, 20, 39, 137):
        shares = np.array(centres_of(np.eye(count))).reshape(-1, count)
        assert ((shares > 0).sum(axis=1) >= 10).all() and (shares > 0).sum(axis=0).max(
            initial=0
        ) <= 1


def test_a_model_that_keeps_no_row_is_exported_as_it_is(study):
    for method in ("weighted-linear", "forest"):
        said = study.export_model(io.BytesIO(), study.train_method(method))
        assert ("exact model" in said, "trees" in said) == (True, method == "forest")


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
