"""Columns as users mean them."""

import numpy as np
import pandas as pd
import pytest

from da_core import InputError, Study, load_data
from tests.shifted import learned_from, one_table


@pytest.fixture
def table():
    return one_table(("0", "1", "2", "3"), rows=30)[0]


def test_codes_as_categories_with_or_without_the_files(table, shiftlab, tmp_path):
    table.assign(ward=np.resize([10, 2, 7], len(table))).to_csv(tmp_path / "t.csv", index=False)
    data = load_data(tmp_path / "t.csv", categorical="ward")
    assert data.schema.categories == {"ward": ["10", "2", "7"]}
    shiftlab("run", tmp_path / "t.csv", "--method", "pooled", "--study", tmp_path / "s")
    assert (
        shiftlab("run", "--study", tmp_path / "s", "--categorical", "ward", "--method", "pooled")[0]
        == 0
    )
    assert Study.open(tmp_path / "s").dataset.digest == data.digest


def test_an_id_like_number_is_no_feature(table):
    ids = np.random.default_rng(0).permutation(len(table)) + 15_000_000
    table = table.assign(CustomerId=ids, RowNumber=table.index, humid=ids, shop_id=ids % 3)
    assert load_data(table).schema.columns[-2:] == ["humid", "shop_id"]
    assert "CustomerId" in load_data(table, keep="CustomerId").schema.columns


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M:%SZ"]
)
def test_dates_in_their_usual_forms(table, form):
    days = pd.date_range("2024-01-01 15:30", periods=len(table))
    features = load_data(table.assign(seen=days.strftime(form))).domain("s0").features[:, -5:]
    np.testing.assert_allclose(features[0], [2024, 0, 1, 0, 15.5], atol=1e-3)
    assert features[:8, 3].tolist() == [0, 1, 2, 3, 4, 5, 6, 0]
    assert (
        load_data(table.assign(seen=days)).domain("s0").features[:, -5:].tolist()
        == features.tolist()
    )


def test_ambiguous_dates_are_not_guessed(table):
    table["seen"] = np.resize(["01/02/2024", "03/02/2024"], len(table))
    assert "date_order='dmy'" in load_data(table).notes[0]
    assert load_data(table, date_order="dmy").domains[0].features[:2, -2].tolist() == [3, 5]
    study = Study().load(load_data(table, date_order="mdy"))
    study.train_method("pooled")
    with pytest.raises(InputError, match="row 1, column 'seen': '31/01/2024' is not a date"):
        study.predict(table.assign(seen="31/01/2024"))


@pytest.mark.parametrize(
    "rules",
    ["0=well,1=ill,2=ill,3=ill", "0=well,1-3=ill", {">0": "ill", 0: "well"}, ["*=ill", "0=well"]],
)
def test_merged_classes_reach_the_truth_and_the_added_labels(rules):
    table, truth = one_table(("0", "1", "2", "3"))
    data = load_data(table, truth=truth, map_labels=rules)
    assert data.class_counts().s0.to_dict() == {"ill": 36, "well": 12}
    assert set(data.domain("target").labels) == {"ill", "well"}
    study = (
        Study()
        .load(load_data(table, truth=truth))
        .add_labels({"target-21": "1"})
        .revise(map_labels=rules)
    )
    assert learned_from(study.dataset) == learned_from(data)
    assert study.add_labels({"target-20": "0"}).added_labels == {
        "target-21": "ill",
        "target-20": "well",
    }


def test_a_rule_that_fits_no_label_is_refused(table):
    with pytest.raises(InputError, match="No label is '7'"):
        load_data(table, map_labels="7=ill")
    with pytest.raises(InputError, match="'ill' is not OLD=NEW"):
        load_data(table, map_labels="ill")
