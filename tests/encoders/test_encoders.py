"""Text and pictures from the files to predictions, through real small models."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from da_core import InputError, Study, load_data
from da_core.encoders import catalog, embedding, hub, ngrams
from da_core.encoders.catalog import ENGLISH, MULTILINGUAL, PHOTOS
from da_core.report.html import html_report
from da_core.report.snippet import python_snippet
from tests.media import picture, picture_folder, sentences

PERMIT = hub.Permit(download=True)


@pytest.fixture
def no_extra(monkeypatch):
    for module in (catalog, hub):
        monkeypatch.setattr(module, "has_extra", lambda: False)


@pytest.fixture
def embedded(monkeypatch):
    """How many texts or pictures have gone through a network."""
    counts, batches = [], embedding._batches
    monkeypatch.setattr(
        embedding,
        "_batches",
        lambda kind, cells, times: counts.append(len(cells)) or batches(kind, cells, times),
    )
    return counts


def test_n_grams_keep_the_products_of_scikit_learns_tf_idf():
    texts = sentences()[0].message.to_numpy(object)
    matrix, model = ngrams.fit([texts])
    kinds = (
        {"ngram_range": (1, 2), "token_pattern": r"\w+|[!?]"},
        {"ngram_range": (2, 5), "analyzer": "char"},
    )
    blocks = [
        TfidfVectorizer(sublinear_tf=True, min_df=2, **kind).fit_transform(" " + texts + " ")
        for kind in kinds
    ]
    np.testing.assert_allclose(
        matrix @ matrix.T, sum((b @ b.T).toarray() for b in blocks), atol=0.02
    )
    np.testing.assert_allclose(
        ngrams.apply(ngrams.standalone(model, [texts]), [texts[:3]]), matrix[:3], atol=1e-3
    )


def test_text_works_without_the_extra_and_pictures_say_how_to_get_it(no_extra, tmp_path):
    table, truth = sentences()
    study = Study().load(table)
    study.train()
    assert study.predictions().prediction.tolist() == truth
    assert study.predict(table[-18:].drop(columns="label")).prediction.tolist() == truth
    with pytest.raises(InputError, match=r"pip install '.\[embed\]'"):
        Study().load(picture_folder(tmp_path / "photos")).train()


def test_the_default_encoder_follows_the_language():
    table = sentences()[0]
    assert catalog.default_encoders(load_data(table)) == [ENGLISH]
    table.loc[table.domain == "chat", "message"] = [
        f"Wird es heute um {i} Uhr regnen?" for i in range(24)
    ]
    assert catalog.default_encoders(load_data(table)) == [MULTILINGUAL]
    assert catalog.default_encoders(load_data(table), allowed=[]) == ["ngrams"]


def test_texts_are_embedded_as_the_models_card_says():
    transformers = pytest.importorskip("transformers")
    files, texts = hub.find(ENGLISH, PERMIT), ["a cat", "", "a much longer sentence about a dog"]
    vectors = embedding.embed("text", files, texts, lambda *_: None)
    tokens = transformers.AutoTokenizer.from_pretrained(files.folder)(
        "query: a cat", return_tensors="pt"
    )
    expected = (
        transformers.AutoModel.from_pretrained(files.folder)(**tokens).last_hidden_state[0].mean(0)
    )
    assert vectors[0] @ (expected / expected.norm()).detach().numpy() > 0.999
    assert np.isnan(vectors[1]).all()


def test_a_weak_space_does_not_drag_the_ensemble_down():
    table, truth = sentences()
    table.loc[table.domain == "chat", "label"] = ""
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(table), 4))).add_prefix("x")
    study = Study().load(table.join(noise))
    ensemble = study.train(encoder="ngrams")
    weights = (
        pd.Series(ensemble.combiner.vote.weights)
        .groupby([m.summary()["space"] for m in ensemble.members])
        .sum()
    )
    assert set(weights.index) == {
        "numbers and categories + n-grams",
        "numbers and categories",
        "n-grams",
    }
    assert weights["numbers and categories"] < 0.01
    assert study.predictions().prediction.tolist()[-18:] == truth


def test_pictures_are_embedded_once_and_a_study_travels_without_them(
    tmp_path, embedded, monkeypatch, home
):
    folder = picture_folder(tmp_path / "photos")
    study = Study(tmp_path / "study").load(folder)
    study.train()
    table = study.predictions()
    assert (table.prediction == table.id.str[:-5]).all()
    assert len(study.members[0].summary()["encoders"][PHOTOS]) == 40
    (tmp_path / "one.jpg").write_bytes(picture("disc", "green", kind="JPEG"))
    assert study.predict(tmp_path / "one.jpg").iloc[0].tolist()[:2] == ["one.jpg", "disc"]

    (folder / "new" / "box2.png").rename(folder / "new" / "box" / "renamed.png")
    Study().load(folder.rename(tmp_path / "moved")).train_method("pooled")
    assert embedded == [24, 1]

    study.export_to(tmp_path / "study.zip")
    shutil.rmtree(home / "cache"), shutil.rmtree(tmp_path / "moved")
    monkeypatch.setattr(hub, "_downloaded", lambda *_: None)
    copy = Study.import_from(tmp_path / "study.zip", tmp_path / "copy")
    with pytest.raises(InputError, match=r"about 89 MB\), pass download=True"):
        copy.predict(tmp_path / "one.jpg")
    monkeypatch.setattr(hub, "has_extra", lambda: False)
    assert copy.predictions().equals(table)
    assert len(copy.add_labels({"box2.png": "box"}).retrain().predictions()) == 3
    # Each of the three rows shows among the least sure, and again beside its three neighbours.
    assert html_report(copy, copy.ensemble).count('<img src="data:image/jpeg') == 3 * (1 + 4)


def test_embedding_resumes_where_it_was_cut_short(tmp_path, embedded):
    study = Study().load(picture_folder(tmp_path / "photos"))

    def stop(_, message):
        if "Embedding 8 of 24 pictures, about" in message:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        study.train(progress=stop)
    study.train()
    assert embedded == [24, 16]


def test_a_local_folder_two_encoders_and_the_snippet(shiftlab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(hub.find(ENGLISH, PERMIT).folder, "my-e5")
    table, truth = sentences()
    table.to_csv("t.csv", index=False)
    out = shiftlab(
        "run", "t.csv", "--encoder", "my-e5", "--encoder", "ngrams", "--study", "s", "--json"
    )[1]
    assert {member["space"] for member in json.loads(out)["members"]} == {"my-e5", "n-grams"}
    study = Study.open("s")
    exec(python_snippet(study, study.ensemble), {})
    assert pd.read_csv("predictions.csv").prediction.tolist() == truth
    (tmp_path / "my-e5" / "model.safetensors").rename("my-e5/pytorch_model.bin")
    assert "has changed since" in shiftlab("predict", "s", "t.csv")[2]
    assert "Pickled weights" in shiftlab("run", "t.csv", "--encoder", "my-e5")[2]


def test_a_shared_server_and_a_machine_offline_refuse_plainly(monkeypatch, tmp_path):
    study = Study().load(sentences()[0])
    with pytest.raises(InputError, match="does not offer"):
        Study.open(study.path, allowed_encoders=[ENGLISH]).train(encoder=str(tmp_path))
    monkeypatch.setattr("huggingface_hub.model_info", lambda *_, **__: 1 / 0)
    with pytest.raises(InputError, match="Offline, copy the model's folder"):
        study.train(encoder="someone/model")
