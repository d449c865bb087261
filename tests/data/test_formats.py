"""Every format and shape gives the same domains."""

import gzip
import io
import shutil

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import io as matlab
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from da_core import InputError, Study, load_data
from tests.shifted import blobs, one_table

DOMAINS = {name: (x.round(4), y) for name, (x, y) in blobs().items()}


def frame(x, y):
    return pd.DataFrame(x).add_prefix("f").assign(label=y)


def write_v73(path, x, y):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["fts"], file["labels"] = x.T, y[None].astype(float)
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_npy(path, x, y):
    np.save(path, x)
    np.savetxt(path.with_name(f"{path.stem}_labels.txt"), y, "%d")


def write_sparse(path, x, y):
    sparse.save_npz(path, sparse.csc_array(x))
    np.save(path.with_name(f"{path.stem}_y.npy"), y)


def write_arrow_stream(path, x, y):
    table = pa.Table.from_pandas(frame(x, y))
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=7)


def write_arff(path, x, y):
    head = "".join(f"@attribute f{i} numeric\n" for i in range(x.shape[1]))
    head += f"@ATTRIBUTE class {{{','.join(map(str, np.unique(y)))}}}\n"
    rows = frame(x, y).to_csv(index=False, header=False)
    path.write_text(f"% A comment\n@relation 'a b'\n{head}\n@data\n{rows}")


def write_challenge(path, x, y):
    folder = path.with_name(f"S00_{path.stem}")
    folder.mkdir()
    for number, row in enumerate(x, 1):
        np.savetxt(folder / f"{path.stem}_{number}.txt", row)
    (folder / "label.txt").write_text("".join(f"{i}.jpg {label}\n" for i, label in enumerate(y)))


WRITERS = {
    "csv": lambda p, x, y: frame(x, y).to_csv(p, index=False),
    "tsv": lambda p, x, y: frame(x, y).to_csv(p, index=False, sep="\t"),
    "csv.gz": lambda p, x, y: frame(x, y).to_csv(p, index=False),
    "txt": lambda p, x, y: np.savetxt(p, np.column_stack([x, y]), "%10.4f"),
    "xlsx": lambda p, x, y: frame(x, y).to_excel(p, index=False),
    "parquet": lambda p, x, y: frame(x, y).to_parquet(p),
    "parquet lists": lambda p, x, y: pd.DataFrame({"embedding": list(x), "label": y}).to_parquet(p),
    "jsonl": lambda p, x, y: frame(x, y).to_json(p, orient="records", lines=True),
    "json": lambda p, x, y: frame(x, y).to_json(p, orient="records"),
    "json by column": lambda p, x, y: frame(x, y).to_json(p),
    "feather": lambda p, x, y: frame(x, y).to_feather(p),
    "arrow": write_arrow_stream,
    "arff": write_arff,
    "csv of lists": lambda p, x, y: pd.DataFrame({"e": x.tolist(), "label": y}).to_csv(p),
    "csv of arrays": lambda p, x, y: pd.DataFrame({"e": list(x), "label": y}).to_csv(p),
    "npz sparse": write_sparse,
    "mat struct": lambda p, x, y: matlab.savemat(p, {"data": {"X": x, "y": y}, "note": "hi"}),
    "npz": lambda p, x, y: np.savez(p, X=x, y=y),
    "npy": write_npy,
    "mat fts": lambda p, x, y: matlab.savemat(p, {"fts": x, "labels": y[:, None]}),
    "mat feas": lambda p, x, y: matlab.savemat(p, {"feas": x, "label": y[None]}),
    "mat transposed": lambda p, x, y: matlab.savemat(p, {"fea": x.T, "gnd": y}),
    "mat sparse": lambda p, x, y: matlab.savemat(p, {"X": sparse.csc_matrix(x), "Y": y}),
    "mat v7.3": write_v73,
    "dat": lambda p, x, y: dump_svmlight_file(x, y, str(p), zero_based=False),
    "challenge": write_challenge,
}


def assert_same_domains(dataset):
    assert dataset.names == list(DOMAINS)
    for domain, (x, y) in zip(dataset.domains, DOMAINS.values(), strict=True):
        np.testing.assert_allclose(domain.features, x, atol=1e-5)
        assert domain.labels.tolist() == y.astype(str).tolist()


@pytest.mark.parametrize("kind", WRITERS)
def test_each_format_reads_alike_as_a_folder_and_a_zip(tmp_path, kind):
    folder = tmp_path / "data"
    folder.mkdir()
    for name, (x, y) in DOMAINS.items():
        WRITERS[kind](folder / f"{name}.{kind.split()[0]}", x, y)
    assert_same_domains(load_data(folder))
    assert_same_domains(load_data(shutil.make_archive(tmp_path / "packed", "zip", folder)))


def test_arrays_frames_and_uploads_read_alike():
    assert_same_domains(load_data(DOMAINS))
    assert_same_domains(load_data({name: frame(*pair) for name, pair in DOMAINS.items()}))
    whole = pd.concat([frame(*pair).assign(domain=name) for name, pair in DOMAINS.items()])
    assert_same_domains(load_data(whole))
    upload = io.BytesIO(gzip.compress(whole.to_csv(index=False).encode()))
    upload.name = "all.csv.gz"
    assert_same_domains(load_data(upload))


def test_a_workbook_may_have_a_sheet_for_each_domain(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name, pair in DOMAINS.items():
            frame(*pair).to_excel(book, sheet_name=name, index=False, startrow=2)
    assert_same_domains(load_data(tmp_path / "book.xlsx"))


def test_a_split_target_and_a_truth_file_give_the_one_table_task(tmp_path):
    table, truth = one_table()
    rest = table.drop(columns="domain")
    is_target, is_open = table.domain == "target", table.label == ""
    files = {
        "s0": rest[table.domain == "s0"],
        "s1": rest[table.domain == "s1"],
        "target_labelled": rest[is_target & ~is_open],
        "target_unlabelled": rest[is_open].drop(columns="label"),
    }
    for name, part in {**files, "truth": truth[::-1]}.items():
        part.to_csv(tmp_path / f"{name}.csv", index=False)
    paths = [tmp_path / f"{name}.csv" for name in files]
    split = Study().load(load_data(paths, truth=tmp_path / "truth.csv"))
    whole = Study().load(table)
    np.testing.assert_array_equal(split.task.features, whole.task.features)
    member = split.train_method("pooled")
    right = split.predictions(member).prediction.to_numpy() == truth.label.to_numpy()
    assert member.test_accuracy == right.mean()
    assert whole.train_method("pooled").test_accuracy is None


def test_the_challenge_test_folder_is_truth_only(tmp_path):
    x, y = DOMAINS["target"]
    write_challenge(tmp_path / "bing.x", *DOMAINS["s0"])
    for name, rows in (("T00_sun_train", slice(9)), ("T01_sun_test", slice(9, None))):
        write_challenge(tmp_path / "sun.x", x[rows], y[rows])
        (tmp_path / "S00_sun").rename(tmp_path / name)
    sun = load_data(tmp_path).domain("sun")
    assert (sun.labelled.sum(), sun.hidden.sum()) == (9, len(y) - 9)
    np.testing.assert_allclose(sun.features, x, atol=1e-5)


def test_uint8_features_do_not_overflow():
    counts = {n: ((x * 20 + 128).clip(0, 255).round(), y) for n, (x, y) in DOMAINS.items()}
    as_bytes = {name: (x.astype(np.uint8), y) for name, (x, y) in counts.items()}
    studies = [Study().load(d, target="target", labels_per_class=3) for d in (counts, as_bytes)]
    np.testing.assert_array_equal(*(s.train_method("pooled").probabilities for s in studies))


def test_svmlight_files_share_the_highest_index(tmp_path):
    (tmp_path / "a.dat").write_text("1 1:0.5 2:1\n2 2:3\n")
    (tmp_path / "b.dat").write_text("1 1:2 4:7\n2 3:1\n")
    a, b = load_data(tmp_path).domains
    assert a.features.tolist() == [[0.5, 1, 0, 0], [0, 3, 0, 0]]
    assert b.features.tolist() == [[2, 0, 0, 7], [0, 0, 1, 0]]


class Trap:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return open, (str(self.marker), "w")


@pytest.mark.parametrize("suffix", ["npy", "npz", "pkl"])
def test_nothing_is_unpickled(tmp_path, suffix):
    path, trap = tmp_path / f"data.{suffix}", np.array([[Trap(tmp_path / "ran")] * 2] * 2)
    with path.open("wb") as stream:
        (np.savez if suffix == "npz" else np.save)(stream, trap)
    with pytest.raises(InputError, match=f"data.{suffix}"):
        load_data(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "start", "message"),
    [
        ("a.h5ad", b"\x89HDF", "AnnData.*to_parquet"),
        ("a.rda", gzip.compress(b"RDX3\n", mtime=0), "R data.*write.csv"),
        ("a.por", b"SPSS PORT", "SPSS"),
        ("a.csv", b"%PDF-1.7", "a PDF"),
        ("a.dat", b"\x80\x04\x95", "a pickle"),
        ("a.tar.gz", gzip.compress(bytes(600), mtime=0), "archive.*Unpack"),
        ("a.bin", bytes(range(256)), "not in a format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(tmp_path, name, start, message):
    (tmp_path / name).write_bytes(start)
    with pytest.raises(InputError, match=f"{name} is .*{message}"):
        load_data(tmp_path / name)
