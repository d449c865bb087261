"""Files as people save them."""

import numpy as np
import pandas as pd
import pytest

from da_core import InputError, Study, load_data
from da_core.readers import text as text_reader
from tests.shifted import one_table


@pytest.fixture
def read(tmp_path):
    def load(options=None, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.csv").write_text(text)
        return load_data([tmp_path / f"{name}.csv" for name in files], **(options or {}))

    return load


def rows(*labels, start=0):
    return "".join(f"{start + i}.5,{i * i}.25,{label}\n" for i, label in enumerate(labels))


def labelled(*labels, start=0):
    return "a,b,label\n" + rows(*labels, start=start)


def has_note(dataset, *words):
    return any(all(word in note for word in words) for note in dataset.notes)


@pytest.mark.parametrize("seed", range(60))
def test_any_mix_of_habits_gives_the_clean_task(tmp_path, seed):
    random = np.random.default_rng(seed)

    def pick(*options):
        return options[random.integers(len(options))]

    table = one_table(("café", "big dog", "NA"), rows=4, seed=seed)[0]
    table.loc[random.integers(len(table), size=3), "f2"] = np.nan
    delimiter, decimal = pick(
        (",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", ".")
    )
    saved = table.rename(columns=pick(str.upper, str.title, str))
    text = saved.to_csv(
        sep=delimiter, decimal=decimal, index=pick(True, False), na_rep=pick("", "?", "NaN", "NA")
    )
    lines = text.splitlines()
    if pick(True, False):
        lines = [line.replace(delimiter, f" {delimiter} ") for line in lines]
    lines.insert(random.integers(2, len(lines)), pick("", delimiter * lines[0].count(delimiter)))
    lines = [*pick((), ("Results of 2026", ""), ("# exported",)), *lines, *pick((), ("", ""))]
    encoding = pick("utf-8", "utf-8-sig", "utf-16", "windows-1252")
    (tmp_path / "saved.csv").write_bytes(pick("\n", "\r\n", "\r").join(lines).encode(encoding))

    clean, messy = Study().load(table).task, Study().load(tmp_path / "saved.csv").task
    assert (messy.classes, messy.sources) == (("big dog", "café", "NA"), clean.sources)
    for part in ("features", "labels", "ids"):
        np.testing.assert_array_equal(getattr(messy, part), getattr(clean, part))


def test_minus_one_and_plus_one_are_two_classes(read):
    data = read(s=labelled("-1", "+1", "-1"), t=labelled("-1", "1", "", start=9))
    assert len(data.classes) == 2
    assert data.domain("t").labelled.tolist() == [True, True, False]


def test_blank_and_question_mark_are_unlabelled(read):
    data = read(s=labelled("cat", "dog"), t=labelled("cat", "", "?", start=9))
    assert data.classes == ("cat", "dog")
    assert data.domain("t").labelled.tolist() == [True, False, False]


def test_minus_one_in_the_target_alone_is_never_a_silent_class(read):
    files = {"s": labelled("cat", "dog"), "t": labelled("cat", "-1", start=9)}
    assert read(**files).classes == ("cat", "dog")
    assert has_note(read(**files), "'-1'", "no_label=")
    assert read({"no_label": [""]}, **files).classes == ("-1", "cat", "dog")


def test_a_label_is_the_same_as_integer_and_float(read):
    assert read(s=labelled("1", "2"), t=labelled("1.0", "2.0", "", start=9)).classes == ("1", "2")


def test_spellings_merge_while_odd_names_and_ids_survive(read):
    data = read(
        s="id,a,label\n007,1,Dog\n008,2,dog \n009,3,dog\n010,4,NA\n011,5,None\n",
        t="id,a,label\n001,6,NA\n002,7,None\n003,8,\n",
    )
    assert data.classes == ("dog", "NA", "None")
    assert has_note(data, "'Dog'", "one class")
    assert data.domain("s").ids[0] == "007"


def test_an_offset_in_class_numbers_is_named(read):
    data = read(s=labelled(*range(10)), t=labelled(*range(1, 11), start=20))
    assert has_note(data, "Warning", "offset of 1")


def test_columns_are_matched_by_name(read):
    data = read(s="a,b,label\n1,2,x\n3,4,y\n", t="label,B,a\nx,6,5\n,8,7\n")
    assert data.domain("t").features.tolist() == [[5, 6], [7, 8]]
    with pytest.raises(InputError, match=r"t\.csv lacks the column 'b'"):
        read(s="a,b,label\n1,2,x\n3,4,y\n", t="a,label\n5,x\n7,\n")


@pytest.mark.parametrize("first", ["", "Unnamed: 0", "id"])
def test_an_index_or_id_is_not_a_feature(read, first):
    data = read(s=f"{first},a,label\n0,1.5,x\n1,2.5,y\n", t=f"{first},a,label\n0,3.5,x\n1,4.5,\n")
    assert data.schema.feature_names == ["a"]


def test_without_a_header_the_first_row_is_data(read):
    data = read(s=rows("cat", "dog", "cat"), t=rows("dog", "cat", "", start=9))
    assert [len(domain) for domain in data.domains] == [3, 3]
    assert data.classes == ("cat", "dog")


def test_missing_cells_are_counted_and_imputed(read):
    data = read(
        {"missing": ["-9"]},
        s="a,b,label\n1,,x\n?,2,y\nNaN,3,x\n-9,4,y\n5,6,x\n",
        t="a,b,label\n1,,x\n2,,y\n3,,\n",
    )
    assert has_note(data, "'s', 't' have 7 missing values")
    assert has_note(data, "'b' is empty in 't'")
    assert np.isfinite(Study().load(data).train_method("pooled").probabilities).all()


def test_a_text_column_is_a_category_or_text():
    table = one_table()[0]
    table["colour"] = np.where(table.f0 > 0, "red", "green")
    table["remark"] = [f"seen on day {i}" for i in range(len(table))]
    data = load_data(table)
    assert data.schema.feature_names[-2:] == ["colour=green", "colour=red"]
    assert has_note(data, "'colour' is read as 2 categories")
    assert data.schema.texts == ["remark"]


def test_a_row_of_totals_is_not_data(read):
    data = read(all="domain,a,label\ns,1,x\ns,2,y\nt,3,x\nt,4,\nTotal,10,\n")
    assert data.names == ["s", "t"]
    assert has_note(data, "skipped the last row")


def test_names_that_look_alike_earn_a_warning(read):
    assert has_note(read(s=labelled("cat", "cat.", "dog")), "Warning", "'cat', 'cat.'")


def test_rows_shared_with_the_target_earn_a_warning(read):
    assert has_note(read(s=labelled("x", "y"), t=labelled("x", "y", "")), "Warning", "inflated")


def test_a_corrected_cell_is_recomputed(study, task_file):
    before = study.train_method("pooled")
    table = pd.read_csv(task_file)
    table.loc[len(table) - 1, "f0"] += 5
    table.to_csv(task_file, index=False)
    assert study.load(task_file).members == []
    assert not np.allclose(study.train_method("pooled").probabilities[-1], before.probabilities[-1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b;label\n1,234;2,500;x\n3,000;4,100;y\n", r"line 2: '1,234'.*decimal="),
        ("a,b,label\n1,2,x\n3,4,x\n5,oops,y\n", r"line 4, column 'b': 'oops' is not a number"),
        ("a,b,label\n1,2,x\n3,4,y\n5,6", r"line 4: 2 values where the table has 3"),
        ("a,b,label\n1,inf,x\n3,4,y\n", r"line 2, column 'b'.*infinite"),
        ("a,b,label\n", "no rows"),
    ],
)
def test_a_bad_file_names_the_place_and_the_fix(read, text, message):
    with pytest.raises(InputError, match=rf"bad\.csv.*{message}"):
        read(bad=text)


@pytest.mark.parametrize("decimal", ".,")
def test_a_long_file_is_the_same_read_in_pieces(tmp_path, monkeypatch, decimal):
    table = one_table(rows=200)[0].round(3).assign(note="two\nlines")
    table["f1"] = [*table.f1[:-1], "n/a"]
    table.loc[: len(table) // 2, "note"] = "one line"
    table.to_csv(tmp_path / "a.csv", sep=";", index=False)
    (tmp_path / "a.csv").write_text((tmp_path / "a.csv").read_text().replace(".", decimal))
    whole = load_data(tmp_path / "a.csv")
    monkeypatch.setattr(text_reader, "_PART_CHARACTERS", 9_000)
    pieces = load_data(tmp_path / "a.csv")
    np.testing.assert_array_equal(
        *(np.vstack([d.features for d in own.domains]) for own in (pieces, whole))
    )
    assert pieces.notes == whole.notes
    assert pieces.domains[-1].cells.lines.tolist() == whole.domains[-1].cells.lines.tolist()
