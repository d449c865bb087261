"""What offices have: letterheads, money, surveys, e-mails, folders of letters."""

import io
import json
import struct
import zipfile
from contextlib import suppress

import arff
import chardet
import numpy as np
import pandas as pd
import pyreadstat
import pytest

from da_core import AmbiguityError, InputError, Predictor, Study, load_data
from da_core.readers.excel import _merges_unseen
from da_core.readers.table import InputFile
from tests.media import picture

WORDS = {"billing": "invoice", "delivery": "parcel", "login": "password"}
LABELS = list(WORDS) * 8
TEXTS = [f"Hello, my {WORDS[label]} is wrong since day {n}." for n, label in enumerate(LABELS)]
GIVEN = LABELS[:15] + [""] * 9
TICKETS = pd.DataFrame({"text": TEXTS, "size": np.arange(24) + 0.5, "theme": GIVEN})


@pytest.fixture
def read(tmp_path):
    def load(content, name="a.csv", **options):
        (tmp_path / name).write_text(content)
        return load_data(tmp_path / name, **options)

    return load


def assert_tickets(dataset):
    (domain,) = dataset.domains
    assert (domain.labels.tolist(), *map(list, domain.content.values())) == (GIVEN, TEXTS)
    assert domain.features[:, -1].tolist() == TICKETS["size"].tolist()


def said(dataset, *words):
    return any(all(word in note for word in words) for note in dataset.notes)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,234.50", "-$3.00", "($12.00)", "$ -", "7.25"], [1234.5, -3, -12, 0, 7.25]),
        (["-922,17 EUR", "1 005,06 EUR", "3,00 €"], [-922.17, 1005.06, 3]),
        (["£1,250", "£40", "£(5)"], [1250, 40, -5]),
        (["3 kg", "0.5kg", "n/a"], [3, 0.5, np.nan]),
        (["1 day", "12 days", "3 days"], [1, 12, 3]),
        (["21.5 °C", "-3 °C", "0 °C"], [21.5, -3, 0]),
        (["2,849.41 CR", "14.90 DR"], [2849.41, -14.9]),
        (["(12.00)", "3.50", "8.25-"], [-12, 3.5, -8.25]),
    ],
)
def test_money_units_and_accountants_negatives_are_numbers(read, cells, values):
    table = pd.DataFrame({"amount": cells * 2, "label": ["a", "b"] * len(cells)})
    features = read(table.to_csv(index=False)).domains[0].features
    np.testing.assert_allclose(features[:, 0], values * 2, 1e-6)


@pytest.mark.parametrize("cells", [["4G", "5G"], ["1st", "2nd"], ["2 years", "under a year"]])
def test_codes_with_a_number_in_them_stay_categories(cells):
    dataset = load_data(pd.DataFrame({"kind": cells * 4, "label": [*"abba"] * 2}))
    assert list(dataset.schema.categories) == ["kind"]


def test_two_units_are_never_one_column_of_numbers(tmp_path):
    table = pd.DataFrame({"x": range(60), "label": ["a", "b"] * 25 + [""] * 10})
    mixed = table.assign(weight=[f"{n} {'kg' if n % 3 else 'g'}" for n in range(60)])
    assert said(load_data(mixed), "Warning", "'weight' mixes the units")
    (study := Study().load(table.assign(weight=[f"{n} kg" for n in range(60)]))).train("quick")
    study.export_model(tmp_path / "model.zip")
    model = Predictor.open(tmp_path / "model.zip")
    assert len(model.predict(pd.DataFrame({"x": [1, 2], "weight": ["3 kg", "4"]}))) == 2
    with pytest.raises(InputError, match="row 2, column 'weight': '4 lb' is in lb, but.*in kg"):
        model.predict(pd.DataFrame({"x": [1, 2], "weight": ["3 kg", "4 lb"]}))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    "extra",
    [
        [["", "", "kg", ""]],
        [["", "Open-Ended Response", "", "Response"]],
        [["Start Date", "What went wrong for you?", "How large?", ""]],
        [["Start", "Why?", "Size", ""], ['{"ImportId":"a"}', '{"Id":"b"}', '{"Id":"c"}', ""]],
    ],
)
def test_more_header_rows_are_no_data(tmp_path, extra, suffix):
    table = TICKETS.assign(day=pd.date_range("2025-01-01", periods=24).astype(str))
    table = table[["day", "text", "size", "theme"]]
    table = pd.concat([pd.DataFrame(extra, columns=table.columns), table])
    (table.to_csv if suffix == "csv" else table.to_excel)(tmp_path / f"a.{suffix}", index=False)
    assert_tickets(load_data(tmp_path / f"a.{suffix}"))


def test_a_name_over_several_columns_is_completed_from_under_it(read):
    rows = "".join(f"{n},{n}.5,{n}.25,{'ab'[n % 2]}\n" for n in range(8))
    assert read(f"id,size,,label\n,width,height,\n{rows}").schema.columns == [
        "size width",
        "size height",
    ]


def test_a_survey_with_tick_boxes_and_a_time_zone(read):
    rows = "".join(
        f"{n},2024/01/{n} 3:10:05 PM GMT+1,{'Web' * (n % 2)},{'App' * (n % 3 > 0)},{'ab'[n % 2]}\n"
        for n in range(10, 22)
    )
    dataset = read(f"id,When,Which?,,label\n,,Web,App,\n{rows}")
    assert (len(dataset.domains[0]), list(dataset.schema.dates)) == (12, ["When"])
    assert list(dataset.schema.categories) == ["Which? Web", "Which? App"]


def test_a_first_row_with_gaps_is_data(read):
    rows = "".join(f"{n},{n}.5,{n}.25,{'ab'[n % 2]}\n" for n in range(1, 9))
    assert len(read(f"id,x,y,label\n0,,,\n{rows}9,,,\n").domains[0]) == 10


@pytest.mark.parametrize("pad", [False, True])
@pytest.mark.parametrize(
    "footer",
    [
        "\n;;Closing balance;310,55",
        "Source: the ledger",
        "Total;;;288",
        ";Total;;288",
        "\nPage 1;of 1",
    ],
)
def test_a_letterhead_and_a_footer_are_no_rows(read, footer, pad):
    table = TICKETS.assign(day=pd.date_range("2025-01-01", periods=24).astype(str), account="Giro")
    rows = table[["day", "text", "account", "size", "theme"]].to_csv(
        sep=";", decimal=",", index=False
    )
    lines = f"The Bank\n\nCustomer:;Ilka\n4711;EUR;9,10\n\n{rows}{footer}".split("\n")
    lines = [line + ";" * (4 - line.count(";")) * pad for line in lines]
    assert_tickets(dataset := read("\n".join(lines)))
    assert said(dataset, "as a footer")


def test_new_rows_under_a_blank_one_are_no_footer(read):
    text = TICKETS[:15].to_csv(index=False) + ",,\n" + "".join(f'"{t}",,\n' for t in TEXTS[15:])
    assert len(read(text).domains[0]) == 24


@pytest.mark.parametrize("name", ["What could we do better?", "Please tell us what went wrong."])
def test_a_long_question_is_a_header(read, name):
    table = TICKETS.drop(columns="size").rename(columns={"text": name})
    assert read(table.to_csv(index=False)).schema.texts == [name]


def test_one_column_of_letters_and_lines_of_prose(read):
    letters = [f"Hi team,\n\n{text}\n\nThanks,Ann" for text in TEXTS]
    dataset = read(pd.DataFrame({"text": letters}).to_csv(index=False), classes=list(WORDS))
    assert dataset.domains[0].content["text"].tolist() == letters
    lines = [text + " Well, yes." * (n % 3) for n, text in enumerate(TEXTS)]
    for name, options in (("a.txt", {}), ("a.csv", {"delimiter": "none"})):
        dataset = read("\n".join(lines), name, classes=list(WORDS), **options)
        assert dataset.domains[0].content["1"].tolist() == lines


def test_html_is_read_as_its_visible_text_and_kept_as_it_came():
    page = (
        "<html><head><title>Mail</title><style>p{{color:red}}</style></head><body>"
        '<div style="display:none">Unsubscribe</div><p><b>H</b>{} &amp; more</p><p>Ann</p></body>'
    )
    pages = [page.format(text[1:]) for text in TEXTS]
    (domain,) = load_data(TICKETS.assign(text=[*pages[:-1], "Is a < b, or a <p> tag?"])).domains
    assert domain.content["text"][:-1].tolist() == [f"{text} & more\nAnn" for text in TEXTS[:-1]]
    assert domain.content["text"][-1] == "Is a < b, or a <p> tag?"
    assert domain.cells.columns["text"][0] == pages[0]


def letters(folder, place, suffix="txt"):
    for n, (text, label) in enumerate(zip(TEXTS, GIVEN, strict=True)):
        (path := folder / place(label) / f"n{n:02}.{suffix}").parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_text(f"Dear support,\n\n{text}\n\nYours,\nAnn\n")
    return folder


def labelled_letters(dataset):
    pairs = [
        (text.split("\n")[2], label)
        for domain in dataset.domains
        for text, label in zip(*domain.content.values(), domain.labels, strict=True)
    ]
    return sorted(pairs) == sorted(zip(TEXTS, GIVEN, strict=True))


@pytest.mark.parametrize("suffix", ["txt", "md"])
@pytest.mark.parametrize(
    ("place", "names"),
    [
        (lambda label: f"train/{label}" if label else "test", ["test", "train"]),
        (lambda label: label or "__TODO__", ["docs"]),
    ],
)
def test_a_folder_of_documents_is_like_one_of_photos(tmp_path, place, names, suffix):
    (letters(tmp_path / "docs", place, suffix) / "README.md").write_text("Our letters, sorted.")
    dataset = load_data(tmp_path / "docs")
    assert (dataset.names, labelled_letters(dataset)) == (names, True)
    (study := Study().load(dataset)).train_method("pooled", encoder="ngrams")
    new = letters(tmp_path / "new", lambda _: "", suffix)
    assert study.predict(new, "pooled").prediction.tolist() == LABELS


def test_a_table_may_name_the_documents_or_stand_beside_them(tmp_path):
    letters(tmp_path / "in", lambda _: "letters")
    table = pd.DataFrame({"file": [f"letters/n{n:02}.txt" for n in range(24)], "label": GIVEN})
    table.to_csv(tmp_path / "in" / "all.csv", index=False)
    assert labelled_letters(load_data(tmp_path / "in"))
    assert labelled_letters(load_data(tmp_path / "in" / "all.csv"))
    pd.DataFrame({"body": TEXTS, "label": LABELS}).to_csv(tmp_path / "in" / "all.csv", index=False)
    domains = load_data(tmp_path / "in").domains
    assert [(own.name, int(own.labelled.sum())) for own in domains] == [("all", 24), ("letters", 0)]


@pytest.mark.parametrize(
    "mark", ["Uncategorized", "UNCATEGORISED", "__todo__", "[To do]", "Uncategorized Expense"]
)
def test_a_placeholder_is_no_class_and_old_rows_that_have_one_raise_the_question(mark):
    table = TICKETS.assign(theme=[own or mark for own in GIVEN])
    assert_tickets(load_data(table))
    assert load_data({"old": table[:15], "new": table[15:]}).classes == tuple(WORDS)
    doubtful = {"old": table[:17], "new": TICKETS[17:]}
    with pytest.raises(AmbiguityError, match="'old' has it among its labelled rows") as raised:
        load_data(doubtful)
    classes = [load_data(doubtful, **dict([own])).classes for own in raised.value.answers.values()]
    assert [mark in own for own in classes] == [False, True]
    (study := Study().load({"old": TICKETS[:15], "new": TICKETS[15:20]})).add(
        table[20:], name="next"
    )
    assert study.dataset.classes == tuple(WORDS)


def test_an_issue_trackers_export(tmp_path):
    head = "Summary,Issue key,Issue id,Component/s,"
    for name, rows, tags in (("closed", range(15), 3), ("open", range(15, 24), 2)):
        lines = [
            f'"{TEXTS[n]}",HELP-{n},{900 + n},{GIVEN[n]},'
            + ",".join(f"tag{place}" * (n % 4 > place) for place in range(tags))
            for n in rows
        ]
        (tmp_path / f"{name}.csv").write_text(
            "\n".join([head + ",".join(["Labels"] * tags), *lines])
        )
    truth = pd.DataFrame({"id": [f"HELP-{n}" for n in range(15, 24)], "label": LABELS[15:]})
    dataset = load_data(tmp_path, truth=truth)
    assert [label for own in dataset.domains for label in own.labels] == LABELS
    assert dataset.domain("open").hidden.all()


def test_coarse_and_fine_labels_are_named_with_the_rule_that_joins_them():
    x = np.random.default_rng(0).normal(size=240) + 9 * (np.arange(240) % 3)
    table = pd.DataFrame({"x": x, "label": LABELS * 10})
    fine = table.assign(x=x + 0.1, label=table.label + [" > one", " > two"] * 120)
    data = {"coarse": table, "fine": fine, "new": table.assign(x=x + 0.2, label="")}
    (study := Study().load(data)).train()
    findings = {own.kind: own.text for own in study.findings}
    assert "conflicting-source" not in findings
    rule = findings["coarse-and-fine"].split("map_labels=")[1].split("⟧")[0]
    assert load_data(data, map_labels=rule).classes == tuple(WORDS)


def test_a_transposed_file_is_named_as_that():
    genes = pd.DataFrame(np.arange(48).reshape(8, 6), [*"pqrstuvw"]).add_prefix("gene")
    turned = genes.T.rename_axis("name").reset_index()
    with pytest.raises(InputError, match="'new' has 'gene0'.* as rows.*Transpose"):
        load_data({"old": genes.assign(kind=[*"ab"] * 4), "new": turned})


def test_pictures_with_their_labels_in_cocos_form(tmp_path):
    for n in range(6):
        (tmp_path / f"{n}.png").write_bytes(picture("box", seed=n))
    export = {
        "images": [{"id": n, "file_name": f"{n}.png", "width": 9 + n} for n in range(6)],
        "annotations": [{"image_id": n // 2, "category_id": n // 2 % 2} for n in range(8)],
        "categories": [{"id": 0, "name": "fox"}, {"id": 1, "name": "crow"}],
    }
    (tmp_path / "traps.json").write_text(json.dumps(export))
    dataset = load_data(tmp_path)
    assert dataset.domains[0].labels.tolist() == ["fox", "crow", "fox", "crow", "", ""]
    assert list(dataset.schema.titles) == ["file_name"]


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_stata_and_spss_with_their_value_labels(tmp_path, suffix):
    codes = {label: number for number, label in enumerate(WORDS, 1)}
    coded = TICKETS.assign(theme=TICKETS.theme.map(codes))
    coded.insert(0, "region", [1, 2] * 12)
    names = {"theme": {n: label for label, n in codes.items()}, "region": {1: "north", 2: "south"}}
    if suffix == "dta":
        coded.to_stata(tmp_path / "a.dta", write_index=False, value_labels=names)
    else:
        pyreadstat.write_sav(coded, tmp_path / "a.sav", variable_value_labels=names)
    assert_tickets(dataset := load_data(tmp_path / f"a.{suffix}"))
    assert dataset.schema.categories == {"region": ["north", "south"]}


def test_half_an_emoji_is_read(read):
    lines = [json.dumps({"text": f"so very sad \ud83d {n} 🙂", "label": n % 2}) for n in range(6)]
    texts = read("\n".join(lines), "a.jsonl").domains[0].content["text"]
    assert texts[0] == "so very sad \ufffd 0 🙂"


@pytest.mark.parametrize("rows", [(3, 3), (3, 5)])
def test_cells_that_are_merged_over_rows_are_seen_in_a_binary_workbook(tmp_path, rows):
    merges = b"\xb1\x01\x04" + struct.pack("<i", 2)
    merges += b"".join(b"\xb0\x01\x10" + struct.pack("<4i", *own, 0, 1) for own in ((0, 0), rows))
    with zipfile.ZipFile(tmp_path / "a.xlsb", "w") as book:
        book.writestr("xl/worksheets/sheet1.bin", b"\x81\x01\x00" + merges + b"\xb2\x01\x00")
    assert _merges_unseen(InputFile("a.xlsb", tmp_path / "a.xlsb")) == (rows == (3, 5))


@pytest.mark.parametrize(
    ("kind", "row"),
    [
        ("integer", "1.5,x"),
        ("real [0,9]", "1.5,x"),
        ("real", "1.5,x % a note"),
        ("real", "1.5,x,{2}"),
        ("real", "1.5\tx"),
    ],
)
def test_each_rewriting_of_arff_is_needed(read, kind, row):
    text = f"@relation r\n@attribute a {kind}\n@attribute class {{x,'5%'}}\n@data\n{row}\n2,'5%'\n"
    alone = None
    with suppress(arff.ArffException):
        alone = arff.load(io.StringIO(text))["data"][0]
    assert alone != [1.5, "x"]
    (domain,) = read(text, "a.arff").domains
    assert (domain.features[:, 0].tolist(), domain.labels.tolist()) == ([1.5, 2], ["x", "5%"])


def test_the_detector_alone_would_garble_a_file_with_a_stray_byte():
    content = ("x,label\n" + "1,été\n2,hiver\n" * 10).encode() + b"3,\xe9t\xe9\n"
    assert "1,été" not in content.decode(chardet.detect(content)["encoding"], "replace")
