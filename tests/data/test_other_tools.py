"""Files as pandas, Spark, Hugging Face, R, MATLAB and Excel write them."""

import struct
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import io as matlab

from da_core import InputError, Study, load_data
from da_core.readers import dispatch
from tests.shifted import one_table

X = np.arange(24).reshape(12, 2) / 4 + 0.1
Y = np.arange(12) % 3
NAMES = np.array(["cat", "dog", "owl"])[Y].tolist()


def table(**more):
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "label": NAMES} | more)


def said(dataset, *words):
    return any(all(word in note for word in words) for note in dataset.notes)


def assert_whole(dataset, labels=NAMES):
    np.testing.assert_allclose(np.concatenate([d.features for d in dataset.domains]), X, 1e-6)
    assert [label for d in dataset.domains for label in d.labels] == list(map(str, labels))


@pytest.fixture
def parquet(tmp_path):
    def load(frame, **options):
        frame.to_parquet(tmp_path / "data.parquet")
        return load_data(tmp_path / "data.parquet", **options)

    return load


@pytest.mark.parametrize("index", [["domain"], ["domain", "patient"], ["patient"]])
def test_named_index_levels_are_columns_and_a_unique_one_is_the_id(parquet, index):
    frame = table(domain=list("p" * 6 + "q" * 6), patient=range(100, 112))
    data = parquet(frame.set_index(index).drop(columns="patient", errors="ignore"))
    assert_whole(data)
    assert data.names == ["p", "q"]
    assert data.domain("q").ids[0] == ("106" if "patient" in index else "7")


def test_a_stored_range_gives_the_same_ids_to_a_file_read_in_parts(trained, tmp_path, monkeypatch):
    new = one_table()[0].drop(columns=["id", "label", "domain"])
    new.set_axis(pd.RangeIndex(100, 100 + len(new), name="patient")).to_parquet(tmp_path / "n.pq")
    monkeypatch.setattr(dispatch, "PART_BYTES", 500)
    assert trained.predict(tmp_path / "n.pq").id.tolist() == [str(100 + i) for i in range(len(new))]


def spark(row, is_sparse):
    where = {"size": 2, "indices": [0, 1]} if is_sparse else {"size": None, "indices": None}
    return {"type": int(not is_sparse), **where, "values": list(row)}


@pytest.mark.parametrize(
    "cells",
    [
        [[[a], [b]] for a, b in X],
        [spark(row, i % 2) for i, row in enumerate(X)],
        [{"a": a, "b": b} for a, b in X],
    ],
)
def test_nested_cells_are_features(parquet, cells):
    assert_whole(parquet(pd.DataFrame({"e": cells, "label": NAMES})))


def test_a_null_list_is_missing_and_a_short_one_is_named(parquet):
    data = parquet(pd.DataFrame({"e": [None, *X[1:].tolist()], "label": NAMES}))
    assert np.isnan(data.domains[0].features).sum(axis=1).tolist() == [2] + [0] * 11
    frame = table(e=[*X[:11].tolist(), [1.0]])
    with pytest.raises(InputError, match="row 12, column 'e': expected a list of 2"):
        parquet(frame)
    assert_whole(parquet(frame, ignore="e"))


@pytest.mark.parametrize("cell", ["x", 7])
def test_tags_and_tokens_are_left_out(parquet, cell):
    data = parquet(table(tags=[[cell] * (1 + i % 4) for i in range(12)]))
    assert_whole(data)
    assert said(data, "'tags'", "left out")


def test_one_hot_labels_become_classes(parquet, tmp_path):
    hot, cells = np.eye(3, dtype=int)[Y], np.empty(12, object)
    assert_whole(parquet(table(label=hot.tolist())), Y)
    cells[:] = list(hot)
    matlab.savemat(tmp_path / "a.mat", {"X": X, "y": cells})
    assert_whole(load_data(tmp_path / "a.mat"), Y)
    np.savez(tmp_path / "a.npz", X=X.T, y=np.eye(12)[[3, 7]])
    assert load_data(tmp_path / "a.npz").domains[0].labels.tolist() == ["3", "7"]


def test_class_names_beside_the_labels_are_not_the_labels(tmp_path):
    np.savez(tmp_path / "a.npz", data=X, targets=Y, classes=["cat", "dog", "owl"], about=[{}])
    assert_whole(load_data(tmp_path / "a.npz"), Y)


@pytest.mark.parametrize("by", [["domain"], ["label"], ["site"], ["domain", "label"]])
def test_partitions_come_back_as_columns(tmp_path, by):
    folder, key = tmp_path / "lr=0.1" / "out", "site" if "site" in by else "domain"
    table(**{key: ["a b"] * 6 + ["c/d"] * 6}).to_parquet(
        folder.parent.mkdir() or folder, partition_cols=by
    )
    (folder / "_SUCCESS").touch()
    data = load_data(folder)
    assert {
        d.name: sorted(zip(d.features[:, 0].round().tolist(), d.labels, strict=True))
        for d in data.domains
    } == {
        name: sorted(zip(X[rows, 0].round(), NAMES[rows], strict=True))
        for name, rows in (("a b", slice(6)), ("c/d", slice(6, 12)))
    }
    assert data.schema.feature_names == ["a", "b"]


@pytest.mark.parametrize("form", ["train-0000{}-of-00003", "train/part-0000{}-ab.snappy"])
def test_shards_are_joined(tmp_path, form):
    for number, rows in enumerate((slice(5), slice(5, 5), slice(5, 12))):
        (path := tmp_path / f"{form.format(number)}.parquet").parent.mkdir(exist_ok=True)
        table()[rows].to_parquet(path, index=False)
    (tmp_path / "NOTE.txt").write_text("These rows were exported on Monday, by the lab.\nAsk us.\n")
    data = load_data(tmp_path)
    assert_whole(data)
    assert (data.names, data.domains[0].ids.tolist()) == (
        ["train"],
        [str(i + 1) for i in range(12)],
    )
    assert said(data, "NOTE.txt", "skipped")


def test_lines_of_text_beside_a_table_of_text_are_data(tmp_path):
    texts = [f"this is a {'very ' * i}short sentence" for i in range(12)]
    pd.DataFrame({"text": texts, "label": NAMES}).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "target.txt").write_text("\n".join(texts).replace("this", "that"))
    (tmp_path / "notes.txt").write_text("These rows were exported on Monday.\n")
    assert load_data(tmp_path).names == ["a", "target"]


def test_a_zip_names_domains_by_what_differs_and_reads_unmarked_utf_8(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("ZXXrich", "Bern"):
            archive.writestr(f"all/{name}/features/data.csv", table().to_csv(index=False))
        archive.writestr("all/Icon\r", "")
    content = (tmp_path / "a.zip").read_bytes()
    (tmp_path / "a.zip").write_bytes(content.replace(b"ZXXrich", "Zürich".encode()))
    assert load_data(tmp_path / "a.zip").names == ["Bern", "Zürich"]


def test_merged_cells_fill_their_rows(tmp_path):
    frame = table(domain=list("p" * 6 + "q" * 6), id=range(12)).set_index(["domain", "id"])
    frame.to_excel(tmp_path / "a.xlsx")
    assert_whole(data := load_data(tmp_path / "a.xlsx"))
    assert data.names == ["p", "q"]


def test_unsaved_formulas_error_cells_and_a_legend(tmp_path):
    book = openpyxl.Workbook()
    for row in [["a", "b", "label"], *table().to_numpy().tolist()]:
        book.active.append(row)
    book.active["C13"], book.active["A2"] = '=IF(A13>0,"cat","dog")', "#DIV/0!"
    legend = book.create_sheet("Legend")
    for row in (["column", "meaning"], ["a", "the width"], ["label", "the animal"]):
        legend.append(row)
    book.save(tmp_path / "a.xlsx")
    data = load_data(tmp_path / "a.xlsx")
    assert (data.names, int(data.domains[0].labelled.sum())) == (["a"], 11)
    assert np.isnan(data.domains[0].features[0, 0])
    assert said(data, "Warning", "1 formula", "C13")
    assert said(data, "'Legend'", "skipped")


def test_files_and_sheets_can_be_left_out(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name in "pqr":
            table().to_excel(book, sheet_name=name, index=False)
    (tmp_path / "broken.csv").write_text("a,b\n1\n2,3,4\n5,6\n7,8\n")
    assert f"{tmp_path.name}/book.xlsx, sheet 'q'" in dispatch.files_and_sheets([tmp_path])
    assert load_data(tmp_path, leave_out=["broken.csv", "q"]).names == ["p", "r"]
    with pytest.raises(InputError, match="No file or sheet is named 's'"):
        load_data(tmp_path, leave_out="s")


def matlab_object(name, kind):
    """A variable of MATLAB's opaque class, as a string or a categorical is in a v5 file."""

    def element(code, content):
        return struct.pack("<II", code, len(content)) + content + bytes(-len(content) % 8)

    def flags(code):
        return element(6, struct.pack("<II", code, 0))

    inner = flags(13) + element(5, struct.pack("<ii", 1, 1)) + element(1, b"")
    texts = b"".join(element(1, text.encode()) for text in (name, "MCOS", kind))
    return element(14, flags(17) + texts + element(14, inner + element(6, bytes(4))))


def test_a_matlab_string_is_skipped_and_unreadable_labels_are_named(tmp_path):
    matlab.savemat(path := tmp_path / "a.mat", {"X": X, "y": Y})
    path.write_bytes(path.read_bytes() + matlab_object("about", "string"))
    assert_whole(load_data(path), Y)
    matlab.savemat(path, {"X": X})
    path.write_bytes(path.read_bytes() + matlab_object("y", "categorical"))
    with pytest.raises(InputError, match="'y' is a MATLAB categorical.*cellstr"):
        load_data(path)
    with h5py.File(path, "w", userblock_size=512) as file:
        file["X"], file["y"] = X.T, np.ones((6, 1), np.uint32)
        file["y"].attrs.update(MATLAB_class=np.bytes_("string"), MATLAB_object_decode=3)
    with pytest.raises(InputError, match="'y' is a MATLAB string"):
        load_data(path)


def test_arff_has_sparse_rows_dates_and_coded_categories(tmp_path):
    head = (
        '@relation r\n@attribute n real\n@attribute code {1,2}\n@attribute day date "yyyy-MM-dd"\n'
    )
    rows = "1.5,1,2024-01-05,x\n?,2,2024-03-05,y\n{0 2.5, 2 2024-04-01, 3 y}\n"
    (path := tmp_path / "a.arff").write_text(f"{head}@attribute class {{x,y}}\n@data\n{rows}")
    data = load_data(path)
    assert data.schema.feature_names[:4] == ["n", "code=1", "code=2", "day"]
    np.testing.assert_array_equal(
        data.domains[0].features[:, :2], [[1.5, 1], [np.nan, 0], [2.5, 1]]
    )
    path.write_text(path.read_text() + "1,2\n")
    with pytest.raises(InputError, match="a.arff, line 10"):
        load_data(path)


def test_json_lines_keep_long_ids_and_name_a_broken_line(tmp_path):
    rows = [f'{{"id": {2**60 + i}, "a": {i}.5, "label": {i % 2}}}' for i in range(3)]
    (path := tmp_path / "a.jsonl").write_text("\n".join([*rows, '{"id": 5, "a": null}', ""]))
    (domain,) = load_data(path).domains
    assert (domain.ids[1], domain.labels.tolist()) == (str(2**60 + 1), ["0", "1", "0", ""])
    path.write_text("\n".join([rows[0], "", rows[1][:-4]]))
    with pytest.raises(InputError, match="a.jsonl, line 3"):
        load_data(path)


def test_r_escapes_long_cells_and_the_line_that_an_editor_shows(tmp_path):
    rows = "".join(f'"{i + 1}" {a} {b} "1{i % 2}\\" wide"\n' for i, (a, b) in enumerate(X))
    (path := tmp_path / "a.txt").write_text(f'"a" "b" "label"\n{rows}')
    assert_whole(load_data(path), ['10" wide', '11" wide'] * 6)
    table(note=["w " * 100_000, *["two\nlines"] * 11]).to_csv(path, index=False)
    assert_whole(load_data(path, ignore="note"))
    path.write_text(path.read_text().replace("2.1,", "oops,"))
    with pytest.raises(InputError, match="line 9, column 'a'"):
        load_data(path)


def test_only_the_shared_columns(tmp_path, shiftlab):
    table(c=1.5).to_csv(tmp_path / "p.csv", index=False)
    table(d=2.5)[:9].assign(label=[*NAMES[:3], *[""] * 6]).to_csv(tmp_path / "q.csv", index=False)
    assert "--shared-columns" in shiftlab("inspect", tmp_path / "p.csv", tmp_path / "q.csv")[2]
    assert shiftlab("inspect", tmp_path / "p.csv", tmp_path / "q.csv", "--shared-columns")[0] == 0
    study = Study().load(load_data([tmp_path / "p.csv", tmp_path / "q.csv"], shared_columns=True))
    assert study.dataset.schema.feature_names == ["a", "b"]
    assert (
        study.revise(ignore=[*study.target.column_choices["ignore"], "b"]).task.features.shape[1]
        == 1
    )
