"""Files that agree with their own specifications: those that are read, and those written."""

import csv
import io
import json
import unicodedata
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pyarrow import parquet
from python_calamine import CalamineWorkbook

from da_core import InputError, Study, StudyError, load_data
from da_core.readers.pictures import decode
from da_core.writers.tables import inert, table_bytes, write_table
from tests.media import picture, picture_folder, sentences


def read(path, content, **options):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_data(path, **options)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ("очень хороший товар", "плохое качество")),
        ("cp1250", ("příliš žluťoučký kůň", "čeština je těžká")),
        ("gbk", ("这个产品非常好", "质量很差")),
        ("shift-jis", ("とても良い製品です", "品質が悪い")),
        ("euc-kr", ("아주 좋은 제품입니다", "품질이 나쁩니다")),
    ],
)
def test_the_detector_names_the_encoding(tmp_path, encoding, words):
    text = "x,label\n" + "".join(f"{n},{words[n % 2]}\n" for n in range(20))
    assert set(read(tmp_path / "a.csv", text.encode(encoding)).classes) == set(words)


def test_a_stray_byte_is_named(tmp_path):
    text = "x,label\n" + "1,été\n2,hiver\n" * 10
    with pytest.raises(InputError, match="a.csv, line 22: a character is not UTF-8"):
        read(tmp_path / "a.csv", text.encode() + b"3,\xe9t\xe9\n")


def test_cells_come_through_as_written(tmp_path):
    cells = [json.dumps(f'say "hi" to number {n}') for n in range(12)]
    table = pd.DataFrame({"text": cells, "x": range(12), "label": ["a", "b"] * 6})
    found = read(tmp_path / "a.csv", table.to_csv(index=False), text="text")
    assert found.domains[0].content["text"].tolist() == cells
    text = "text,x,label\n" + "'big, red',1,'a b'\n'it''s, \"so\"',2,c\n" * 6
    (domain,) = read(tmp_path / "a.csv", text, text="text").domains
    assert domain.content["text"][:2].tolist() == ["big, red", 'it\'s, "so"']
    assert domain.labels[:2].tolist() == ["a b", "c"]


@pytest.mark.parametrize("form", ["%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%a, %d %b %Y %H:%M"])
def test_dates_that_name_their_month(form):
    days = pd.date_range("2020-01-01", periods=30, freq="11D")
    named, plain = (
        load_data(pd.DataFrame({"when": days.strftime(own), "label": ["a", "b"] * 15}))
        for own in (form, "%Y-%m-%d")
    )
    np.testing.assert_array_equal(named.domains[0].features, plain.domains[0].features)


def test_class_names_in_metadata_and_a_delta_log(tmp_path):
    for name, classes in (("a", ["neg", "pos"]), ("b", ["pos", "neg"])):
        about = {"info": {"features": {"label": {"_type": "ClassLabel", "names": classes}}}}
        rows = pa.table({"x": [0.5, 1.5, 2.5], "label": [0, 1, -1]})
        rows = rows.replace_schema_metadata({"huggingface": json.dumps(about)})
        parquet.write_table(rows, tmp_path / f"{name}.parquet")
    labels = [own.labels.tolist() for own in load_data(tmp_path).domains]
    assert labels == [["neg", "pos", ""], ["pos", "neg", ""]]
    (log := tmp_path / "_delta_log").mkdir()
    (log / "001.json").write_text('{"remove": {"path": "a.parquet"}}\n')
    assert [own.labels.tolist() for own in load_data(tmp_path).domains] == labels[1:]
    (log / "010.checkpoint.parquet").touch()
    with pytest.raises(InputError, match="Delta table"):
        load_data(tmp_path)


def test_arff_as_weka_reads_it(tmp_path):
    head = "@relation\tr\n@attribute\ta\tinteger [0,10]\n@attribute 'b c' real\n"
    rows = "1.7,2,x,{5}\n0.4\t3\t'y z'\n2.5 1 x\n{0 3,2 x}, {2}\n"
    (domain,) = read(
        tmp_path / "a.arff", f"{head}@attribute class {{x,'y z'}}\n@data\n{rows}"
    ).domains
    np.testing.assert_allclose(domain.features, [[1.7, 2], [0.4, 3], [2.5, 1], [3, 0]])
    assert domain.labels.tolist() == ["x", "y z", "x", "x"]


def test_merged_cells_of_an_open_document_are_warned_of(tmp_path):
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'  # noqa: E501

    firsts = (
        cell("label"),
        cell("a", 'table:number-rows-spanned="2"'),
        "<table:covered-table-cell/>",
    )
    rows = "".join(
        f"<table:table-row>{first}{cell(x)}</table:table-row>"
        for first, x in zip((*firsts, cell("b")), "x123", strict=True)
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<x><table:table table:name="S">{rows}</table:table></x>')
    assert any("merged over" in note for note in load_data(tmp_path / "a.ods").notes)


def test_odd_pictures_linked_folders_and_a_macs_names(tmp_path):
    folder = picture_folder(tmp_path / "photos")
    (folder / "ink" / "box" / "z.avif").write_bytes(picture("box", seed=9, kind="AVIF"))
    (folder / "ink" / "box" / "phone.heic").write_bytes(b"\0\0\0\x18ftypheic")
    (folder / "ink" / "box" / "clip.mov").write_bytes(b"\0\0\0\x14ftypqt  ")
    (folder / "paint").symlink_to((folder / "paint").rename(tmp_path / "elsewhere"))
    (folder / "ink" / "loop").symlink_to(folder)
    dataset = load_data(folder)
    assert {own.name: len(own) for own in dataset.domains} == {"ink": 9, "new": 8, "paint": 8}
    assert all(name in " ".join(dataset.notes) for name in ("phone.heic", "clip.mov"))

    with zipfile.ZipFile(tmp_path / "mac.zip", "w") as archive:
        archive.writestr("t.csv", "file,label\ncafé0.png,a\ncafé1.png,b\n")
        for n in range(2):
            archive.writestr(unicodedata.normalize("NFD", f"café{n}.png"), picture("box", seed=n))
        archive.extractall(tmp_path / "mac")
    for source in ("mac.zip", "mac/t.csv"):
        assert all(load_data(tmp_path / source).domains[0].content["file"])


@pytest.mark.parametrize(("kind", "white"), [("uint16", 4095), ("int32", 255), ("uint16", 65535)])
def test_deep_pictures_are_as_bright_as_a_viewer_shows_them(kind, white):
    Image.fromarray(np.array([[0, white]], kind)).save(stream := io.BytesIO(), "TIFF")
    assert np.array(decode(stream.getvalue(), 8))[0, :, 0].tolist() == [0, 255]


def test_a_turned_picture_in_a_table_is_upright():
    (exif := Image.Exif())[274] = 6
    Image.new("RGB", (40, 20)).save(stream := io.BytesIO(), "JPEG", exif=exif)
    dataset = load_data(pd.DataFrame({"photo": [Image.open(stream)] * 2, "label": ["a", "b"]}))
    thumbnail = dataset.thumbnails(dataset.domains[0].content["photo"].tolist())[0]
    assert Image.open(io.BytesIO(thumbnail)).size == (20, 40)


def test_a_marker_can_be_for_one_column_and_spares_the_labels():
    table = pd.DataFrame({"age": [0, 30, 40, 0], "kids": [0, 1, 0, 2], "label": [0, 1, 0, 1]})
    for marker, blanks in (("0", [2, 2]), ("Age=0", [2, 0])):
        (domain,) = load_data(table, missing=marker).domains
        assert (np.isnan(domain.features).sum(axis=0).tolist(), domain.labelled.sum()) == (
            blanks,
            4,
        )
    assert any("named 'agee'" in note for note in load_data(table, missing="agee=0").notes)


def test_peoples_names_are_not_prose():
    table = sentences()[0]
    table["author"] = [f"{'ABCDEFGH'[n % 8]}nna van {'JKLMNOPRS'[n % 9]}olt" for n in range(72)]
    dataset = load_data(table)
    assert dataset.schema.texts == ["message"]
    assert any("'author' holds people's names" in note for note in dataset.notes)
    assert load_data(table.drop(columns="message")).schema.texts == ["author"]
    assert load_data(table.rename(columns={"author": "title"})).schema.texts == ["message", "title"]


PIECES = ["\r", "\n", "\r\n", '"', ",", "_x0100_", "_x", "\ufffe", "\x01", "=", " ", "007", "猫"]
ODD = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), min_size=1, max_size=4).map("".join)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False, width=32)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(ODD.filter(str.strip), NUMBERS, st.integers(0, 2**62)), min_size=1, max_size=6
    )
)
def test_what_is_written_reads_back_the_same(rows):
    table = pd.DataFrame(rows, columns=["id", "x", "n"])
    assert pd.read_parquet(io.BytesIO(table_bytes(table, "parquet"))).equals(table)
    text = table_bytes(table, "csv", is_exact=True).decode("utf-8-sig")
    found = [
        (a, float(b), int(c)) for a, b, c in list(csv.reader(io.StringIO(text, newline="")))[1:]
    ]
    assert found == [(inert(a), b, c) for a, b, c in rows]
    book = CalamineWorkbook.from_filelike(io.BytesIO(table_bytes(table, "xlsx")))
    for (a, b, c), row in zip(
        book.get_sheet_by_index(0, load_merged_cells=False).to_python()[1:], rows, strict=True
    ):
        assert (a, b, int(c)) == (row[0], pytest.approx(row[1], 1e-14), row[2])


def test_numbers_at_the_edge_of_a_file_stay_numbers(tmp_path):
    rows = [f"{n % 2 + n / 100},{'ab'[n % 2] if n < 30 else ''},0{n},{n}" for n in range(40)]
    dataset = read(tmp_path / "a.csv", "\n".join(["x,label,zip,n", *rows]), categorical="zip")
    (study := Study().load(dataset)).train_method("pooled")
    write_table(study.finished(), tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet").loc[3, ["x", "zip", "n"]].tolist() == [
        1.03,
        "03",
        3,
    ]


def test_a_file_that_is_open_on_windows_stays_whole(tmp_path, monkeypatch):
    (error := PermissionError(13, "Access is denied")).winerror = 5
    (path := tmp_path / "out.xlsx").write_text("old")

    def refuse(*_):
        raise error

    monkeypatch.setattr(type(path), "replace", refuse)
    with pytest.raises(StudyError, match="Close it in Excel"):
        write_table(pd.DataFrame({"a": [1]}), path)
    assert ([own.name for own in tmp_path.iterdir()], path.read_text()) == (["out.xlsx"], "old")
