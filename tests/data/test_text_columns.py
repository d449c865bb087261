import pytest

from da_core import load_data
from tests.media import sentences
from tests.shifted import one_table

LINES = [
    "Good case, excellent value.",
    '"Never again, said my aunt',
    'The 5" screen is too small',
    "Ça ne marche pas du tout !",
    'It was "fine", I suppose"',
    "Works as it should, every day",
]


@pytest.mark.parametrize("labels", [("1", "0"), ("good", "bad")])
def test_a_sentence_a_tab_and_a_label(tmp_path, labels):
    (tmp_path / "old.txt").write_text(
        "".join(f"{s}\t{labels[i % 2]}\n" for i, s in enumerate(LINES)), "utf-8"
    )
    (tmp_path / "new.txt").write_text("".join(f"{line} again\n" for line in LINES), "utf-8")
    data = load_data([tmp_path / "old.txt", tmp_path / "new.txt"])
    old, new = data.domains
    assert (old.content["1"].tolist(), old.labels.tolist()) == (LINES, list(labels) * 3)
    assert (new.content["1"].tolist(), new.labelled.any()) == (
        [f"{line} again" for line in LINES],
        False,
    )


def test_a_first_sentence_without_a_label_is_no_title(tmp_path):
    (tmp_path / "t.tsv").write_text(
        "".join(f"{s}\t{['', 'a', 'b'][i % 3]}\n" for i, s in enumerate(LINES)), "utf-8"
    )
    assert load_data(tmp_path / "t.tsv").domains[0].content["1"].tolist() == LINES


def test_each_kind_of_column_is_recognised():
    table = one_table()[0]
    table["review"] = [f"这个产品非常好用{chr(0x4E00 + i)}" for i in range(len(table))]
    table["colour"], table["code"] = ["dark red", "blue"] * 54, [f"X{i}Z" for i in range(108)]
    data = load_data(table)
    assert (data.schema.texts, list(data.schema.categories)) == (["review"], ["colour"])
    assert [f.kind for f in data.findings if f.is_warning] == ["unused-column"]
    assert load_data(table, text="code").schema.texts == ["review", "code"]


def test_texts_from_python_and_a_corrected_text():
    table = sentences()[0]
    data = load_data(
        {name: (own.message.tolist(), own.label) for name, own in table.groupby("domain")}
    )
    assert data.describe() == "3 domains, 2 classes, 1 text column"
    assert load_data(table).digest != load_data(table.replace("soup", "stew", regex=True)).digest
