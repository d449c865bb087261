"""Which column is the label or the id, and labels that may not be what they seem."""

import unicodedata

import numpy as np
import pandas as pd
import pytest

from da_core import AmbiguityError, InputError, Study, load_data

RANDOM = np.random.default_rng(0)


def numbers(rows=40):
    return RANDOM.normal(size=rows).round(3)


def some(*values, rows=40):
    return [values[i % len(values)] for i in RANDOM.permutation(rows)]


def label_of(dataset):
    return next(name for name, role in dataset.schema.roles if role == "label")


def warnings(dataset, kind):
    return [f.message for f in dataset.findings if f.kind == kind and f.is_warning]


def test_where_no_column_has_gaps_the_label_is_asked_for():
    pupils = {"sex": some("F", "M"), "hours": numbers(), "G1": some(8, 9), "G3": some(8, 9, 12)}
    with pytest.raises(AmbiguityError, match="could be 'G3', 'sex', 'G1'.*label=") as raised:
        load_data(pd.DataFrame(pupils))
    assert label_of(load_data(pd.DataFrame(pupils), **dict([raised.value.answers["G3"]]))) == "G3"


@pytest.mark.parametrize("gap", ["", "?", "NA", "to do", -1])
@pytest.mark.parametrize("other", ["colour", "category", "y"])
def test_the_label_is_what_the_new_rows_lack_whatever_its_name_and_place(gap, other):
    old = pd.DataFrame({other: some(1, 2), "kind": some("x", "y"), "b": some("p", "q", "", "r")})
    assert label_of(load_data({"old": old, "new": old.assign(kind=gap)})) == "kind"
    if gap != -1:
        assert label_of(load_data(pd.concat([old, old[:5].assign(kind=gap)]))) == "kind"


@pytest.mark.parametrize("name", ["team", "class"])
def test_two_columns_that_could_be_it_are_named(name):
    old = pd.DataFrame({"a": numbers(), name: some(1, 2), "kind": some("x", "y")})
    new = old.assign(kind="", **{"team": ""} if name == "team" else {})
    with pytest.raises(AmbiguityError) as raised:
        load_data({"old": old, "new": new})
    assert {*raised.value.answers} == {name, "kind", "None of them"}


def test_a_file_without_the_label_column_gives_no_other_column_for_it():
    old = pd.DataFrame({"a": numbers(), "label": some("x", "y")})
    new = pd.DataFrame({"a": numbers(), "batch": some("p", "q")})
    dataset = load_data(
        {"old": old, "other": old.rename(columns={"label": "kind"}), "new": new},
        shared_columns=True,
    )
    assert [bool(own.labelled.any()) for own in dataset.domains] == [True, True, False]


def test_with_nothing_to_predict_the_message_says_where_the_labels_came_from():
    table = pd.DataFrame({"a": numbers(), "colour": some("red", "later")})
    for data in (table, {"p": table, "q": table}):
        with pytest.raises(InputError, match="column 'colour': 'later', 'red'.*label=.*no_label="):
            Study().load(data)


def test_a_project_name_a_version_and_a_doubled_name_stop_nothing(tmp_path):
    for project, version in (("ant", "1.7"), ("camel", "1.6.1")):
        cells = [[project] * 40, [version] * 40, [f"org.C{i}" for i in range(40)], numbers()]
        frame = pd.DataFrame([*cells, some(0, 1, 2)], ["name", "version", "name", "wmc", "bug"]).T
        frame.to_csv(tmp_path / f"{project}.csv", index=False)
    data = load_data(tmp_path)
    assert label_of(data) == "bug"
    assert data.schema.categories["version"] == ["1.6.1", "1.7"]
    assert "name (2)" in data.column_names


def test_the_column_that_the_target_lacks_is_the_label():
    source = pd.DataFrame({"a": some(1, 2), "kind": some("x", "y"), "b": some("p", "q")})
    assert label_of(load_data({"s": source, "t": source.drop(columns="kind")})) == "kind"


def test_with_no_reason_for_any_the_candidates_are_listed():
    with pytest.raises(InputError, match="could be 'kind', 'b'.*label="):
        load_data(
            pd.DataFrame({"a": numbers(), "kind": some(1, 2), "b": some(3, 4), "c": numbers()})
        )


def test_a_version_or_an_error_among_measurements_is_missing():
    cells = [*numbers(38).astype(str), "1.6.1", "#DIV/0!"]
    data = load_data(pd.DataFrame({"a": cells, "label": some(0, 1)}))
    assert np.isnan(data.domains[0].features[:, 0]).tolist() == [False] * 38 + [True] * 2
    assert "row 39, column 'a'" in warnings(data, "column")[0]


def test_one_repeated_id_is_read_and_its_truth_left_aside():
    def tickets(ids, labels):
        return pd.DataFrame({"ticket_id": ids, "a": numbers(), "label": labels})

    ids = [f"t{i}" for i in range(40)]
    target = tickets([*ids[:39], "t0"], "")
    truth = pd.DataFrame({"id": target.ticket_id, "label": ["x", "y"] * 20})
    data = load_data({"s": tickets(ids, some("x", "y")), "t": target}, truth=truth)
    assert (data.schema.feature_names, int(data.domain("t").hidden.sum())) == (["a"], 38)
    assert "'t0'" in warnings(data, "repeated-id")[0]


def with_labels(**labels):
    return load_data(
        {n: pd.DataFrame({"a": numbers(), "label": some(*own)}) for n, own in labels.items()}
    )


def test_accents_that_look_alike_are_alike():
    assert len(with_labels(s=["café", unicodedata.normalize("NFD", "café"), "tea"]).classes) == 2


def test_several_labels_a_row_are_codes_or_if_in_doubt_earn_a_warning():
    assert with_labels(s=["bee;cat", "cat;bee", "ant"]).classes == ("ant", "bee;cat")
    assert warnings(with_labels(s=["bee+cat", "cat", "bee"]), "several-labels")
    assert not warnings(with_labels(s=["Hand, left", "Hand, right", "C++"]), "several-labels")


@pytest.mark.parametrize(
    ("labels", "doubted"),
    [
        ({"s": [0, 1, 2], "t": [-1], "u": [-1, 0]}, "'-1'"),
        ({"s": [-1, 1], "t": [-1, 0, 1]}, "'0'"),
        ({"s": [-1, 0, 1], "t": [-1, 0, 1]}, None),
        ({"s": [-1, 1], "t": [-1, 1]}, None),
    ],
)
def test_a_number_that_may_mean_no_label(labels, doubted):
    found = warnings(with_labels(**labels), "placeholder-label")
    assert [f"no_label={doubted}" in text for text in found] == ([True] if doubted else [])
