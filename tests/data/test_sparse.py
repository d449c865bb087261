"""Sparse features: offsets, huge indices, and the reduction of very wide ones."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.preprocessing import normalize

from da_core import InputError, Predictor, ShiftLabClassifier, Study, load_data
from da_core.schema import sparse as spreading
from tests.benchmarks.generated import word_counts


@pytest.fixture
def domains(monkeypatch):
    monkeypatch.setattr(spreading, "_MOST_DENSE_CELLS", 10**5)
    return word_counts(rows=100, words=30_000, classes=3, sources=2)


def test_an_offset_of_one_between_svmlight_files_is_removed(tmp_path):
    x, y = np.arange(1.0, 49).reshape(12, 4), np.arange(12) % 2
    for name, zero_based in (("a", True), ("b", False)):
        dump_svmlight_file(x, y, str(tmp_path / f"{name}.svm"), zero_based=zero_based)
    data = load_data(tmp_path)
    assert [domain.features.tolist() for domain in data.domains] == [x.tolist()] * 2
    assert "offset of one" in data.notes[0]


def test_a_huge_width_takes_no_memory(tmp_path):
    matrix = sparse.csr_array(([1.0, 2, 3], [0, 5, 1_999_999_999], [0, 1, 2, 3]), (3, 2 * 10**9))
    sparse.save_npz(tmp_path / "a.npz", matrix)
    with pytest.raises(InputError, match="a_labels.txt"):
        load_data(tmp_path)
    (tmp_path / "a_labels.txt").write_text("x\ny\nx\n")
    assert load_data(tmp_path).domains[0].features.tolist() == np.diag([1, 2, 3]).tolist()


def test_the_reduction_keeps_the_products_of_tf_idf_rows(domains):
    data = load_data(domains)
    counts = sparse.vstack([x for x, _ in domains.values()]).toarray()
    counts = counts[:, (counts > 0).sum(axis=0) > 1]
    plain = normalize(np.log1p(counts) * (1 + np.log(301 / (1 + (counts > 0).sum(axis=0)))))
    reduced = np.concatenate([domain.features for domain in data.domains])
    assert reduced.shape[1] <= 300
    np.testing.assert_allclose(reduced @ reduced.T, plain @ plain.T, atol=1e-3)


def test_new_rows_are_reduced_alike_by_the_study_and_its_model_file(domains, tmp_path):
    study = Study(tmp_path / "s").load(domains, target="target", labels_per_class=3)
    assert study.train().test_accuracy > 0.8
    x, y = domains["target"]
    dump_svmlight_file(x, y, str(tmp_path / "new.svm"), zero_based=False)
    expected = study.predictions().set_index("id")
    assert "It holds training rows" in study.export_model(tmp_path / "model.zip", exact=True)
    study.export_model(tmp_path / "safe.zip")
    safe = Predictor.open(tmp_path / "safe.zip")
    assert len(safe.schema.reduction["weights"]) <= len(safe.classes)
    labels = safe.predict(tmp_path / "new.svm").set_index("id").prediction[expected.index]
    assert (labels == expected.prediction).mean() > 0.9
    for model in (Study.open(study.path), Predictor.open(tmp_path / "model.zip")):
        found = model.predict(tmp_path / "new.svm").set_index("id").loc[expected.index]
        np.testing.assert_allclose(found.confidence, expected.confidence, atol=0.01)


def test_the_classifier_takes_a_wide_sparse_matrix(domains):
    fitted = ShiftLabClassifier(method="kernel-ridge").fit(*domains["source1"])
    assert fitted.score(*domains["source2"]) > 0.5
