"""Inputs that would otherwise give a confident, wrong answer."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, ks_2samp
from sklearn.metrics import roc_auc_score

from da_core import InputError, Study, load_data
from da_core.checks.fair_sample import _largest_gaps
from da_core.evaluation.metrics import mean_auc
from tests.shifted import learned_from, one_table


def warnings_of(study):
    return {finding.kind: finding for finding in study.findings if finding.is_warning}


def trained(table, truth=None, **options):
    study = Study().load(load_data(table, truth=truth, **options))
    study.train()
    return study


def visits(patients=40):
    """Four near-identical rows a patient, whose label the columns say little about."""
    table, truth = one_table(("ill", "well"), labels=10, rows=patients // 2, spread=9)
    table = (
        table.loc[table.index.repeat(4)].rename(columns={"id": "patient"}).reset_index(drop=True)
    )
    table.iloc[:, 3:] += np.random.default_rng(0).normal(size=(len(table), 6)) * 0.1
    return table.assign(id=[f"v{i}" for i in table.index])


@pytest.mark.parametrize("seed", range(5))
def test_clean_data_earns_no_warning(seed):
    assert warnings_of(trained(one_table(labels=8, rows=50, spread=1.5, seed=seed)[0])) == {}


def test_near_duplicates_share_a_fold_and_their_column_is_proposed():
    study = trained(visits())
    finding, accuracy = warnings_of(study)["near-duplicates"], study.ensemble.estimated_accuracy
    assert "Column 'patient' explains them" in finding.message
    assert accuracy < 0.9
    for grouped in (study, Study().load(study.dataset).fix(finding)):
        patients = grouped.target.rows.columns(grouped.task.scored_rows).patient
        assert pd.Series(grouped.task.folds).groupby(patients).nunique().tolist() == [1] * 20
    assert "near-duplicates" not in warnings_of(grouped)
    assert learned_from(grouped.dataset) == learned_from(load_data(visits(), group="patient"))
    expected = binomtest(round(20 * accuracy), 20).proportion_ci(method="wilson")
    assert study.ensemble.interval == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("filler", [np.nan, -1])
def test_a_copy_of_the_label_is_left_out(filler):
    table = one_table(spread=3)[0]
    leaky = table.assign(code=table.label.map({"cat": 0, "dog": 1, "owl": 2}).fillna(filler))
    study = trained(leaky)
    assert "'code'" in warnings_of(study)["leak"].message
    assert study.predictions().equals(trained(table).predictions())
    assert [own.kind for own in study.predict(leaky).attrs["findings"]] == ["scored"]
    assert "code" in load_data(leaky, keep="code").schema.columns


def test_a_giveaway_that_differs_on_the_rows_to_predict_is_named():
    table = one_table(labels=10, rows=40, spread=3)[0]
    noise = np.random.default_rng(0).normal(size=len(table))
    study = Study().load(
        table.assign(code=table.label.map({"cat": 0, "dog": 1, "owl": 2}).fillna(9) + noise / 20)
    )
    assert "code" not in study.fix(warnings_of(study)["leak"]).dataset.schema.columns


def test_labels_that_are_no_fair_sample():
    table, truth = one_table(labels=10, rows=40)
    table["age"] = np.random.default_rng(0).normal(size=len(table)) + 3 * (table.label == "")
    assert "unfair-sample" not in warnings_of(study := Study().load(table))  # nothing rests on them
    assert "column 'age'" in warnings_of(study.revise(random_labels=True))["unfair-sample"].message
    is_labelled = (table.label != "").to_numpy()
    gaps = _largest_gaps(table[["age", "f0"]].to_numpy(), is_labelled)
    assert gaps == pytest.approx(
        [ks_2samp(table[n][is_labelled], table[n][~is_labelled])[0] for n in ("age", "f0")]
    )


@pytest.mark.parametrize("labels", [0, 3])
@pytest.mark.parametrize(
    "recoding", [{"cat": "dog", "dog": "cat"}, {"cat": "dog", "dog": "owl", "owl": "cat"}]
)
def test_a_source_with_swapped_labels_is_named_and_not_trusted(labels, recoding):
    table, truth = one_table(labels=labels, rows=40, sources=3, spread=2)
    is_wrong = table.domain == "s1"
    study = trained(
        table.assign(label=table.label.mask(is_wrong, table.label.replace(recoding))), truth
    )
    assert [f.domain for f in study.findings if f.kind == "conflicting-source"] == ["s1"]
    assert "s1" not in study.target.shift().ranking(study.target.distrusted_sources).best
    assert (
        study.ensemble.test_accuracy
        >= trained(table[~is_wrong], truth).ensemble.test_accuracy - 0.02
    )
    assert study.fix(warnings_of(study)["conflicting-source"]).task.sources == ("s0", "s2")


def test_of_two_sources_that_conflict_neither_is_blamed_without_a_target_label():
    table = one_table(("a", "b"), labels=0, rows=40)[0]
    table.loc[table.domain == "s1", "label"] = table.label.replace({"a": "b", "b": "a"})
    study = Study().load(table)
    assert "Check which side is right" in warnings_of(study)["conflicting-source"].message
    assert study.target.distrusted_sources == []


@pytest.mark.parametrize(
    ("columns", "value"), [(["f3"], 9999), ([f"f{i}" for i in range(6)], 1e12)]
)
def test_a_wild_cell_or_row_is_named_and_hurts_no_other(tmp_path, columns, value):
    table, truth = one_table(rows=40, spread=1.5)
    clean = trained(table, truth).ensemble.test_accuracy
    table.loc[300, columns] = value
    table.to_csv(tmp_path / "t.csv", index=False)
    study = trained(tmp_path / "t.csv", truth)
    assert "t.csv, line 302, column 'f" in warnings_of(study)["outlier"].message
    assert warnings_of(study)["outlier"].ids == ["target-60"]
    assert study.ensemble.test_accuracy >= clean - 0.01


def test_sentinels_constants_and_units():
    table = one_table(rows=40)[0]
    random, in_s1 = np.random.default_rng(0), table.domain == "s1"
    table["pulse"] = np.where(table.index % 9, random.normal(70, 8, len(table)), -9)
    table["cholesterol"] = np.where(in_s1, 0, random.normal(200, 30, len(table)))
    table["height"] = random.normal(1.7, 0.1, len(table)) * np.where(table.domain == "s0", 100, 1)
    study = Study().load(table)
    found = warnings_of(study)
    assert "'pulse' holds -9 in 40 rows" in found["outlier"].message
    assert "'cholesterol' is always 0 in 's1'" in found["constant-column"].message
    assert "'height' are about 100 times larger in 's0'" in found["other-unit"].message
    study.fix(found["outlier"]).fix(found["constant-column"])
    assert learned_from(study.dataset) == learned_from(
        load_data(table, missing="-9", ignore="cholesterol")
    )
    with pytest.raises(InputError, match="no column 'typo'"):
        study.revise(group="typo")


def test_two_new_rows_get_the_same_check():
    table = one_table(rows=40)[0].assign(height=np.random.default_rng(0).normal(170, 9, 360))
    study, new = trained(table), table[-2:].reset_index(drop=True)
    assert study.predict(new).attrs["notes"] == []
    assert (
        "'height' is on another scale"
        in study.predict(new.assign(height=new.height / 100)).attrs["notes"][0]
    )
    assert (
        "'target-119', column 'f1': 9999"
        in study.predict(new.assign(f1=[0, 9999])).attrs["notes"][0]
    )


def test_rows_of_a_class_that_nobody_labelled(shiftlab, tmp_path):
    table, truth = one_table(("cat", "dog", "owl", "emu"), labels=5, rows=50, features=12)
    table = table[table.label != "emu"]
    study, is_new = trained(table), (truth.label == "emu").to_numpy()
    assert "45 rows" in warnings_of(study)["unfamiliar-rows"].message
    assert (study.unfamiliar() > 0.5).tolist() == is_new.tolist()
    table.to_csv(tmp_path / "t.csv", index=False)
    for command in ("inspect", "run"):
        findings = json.loads(shiftlab(command, tmp_path / "t.csv", "--json")[1])["findings"]
        assert [f["ids"] for f in findings if f["kind"] == "unfamiliar-rows"] == [
            truth.id[is_new].tolist()
        ]
    study.add_labels(truth[is_new][:3], new_classes="emu").retrain()
    assert "unfamiliar-rows" not in warnings_of(study)


def test_no_better_than_guessing_and_a_class_that_was_never_scored():
    table = one_table(("a", "b"), labels=15, rows=40, spread=200)[0]
    table.loc[(table.index % 8 > 1) & (table.label != ""), "label"] = "a"
    assert "always guessing 'a'" in warnings_of(trained(table))["no-better-than-majority"].message
    table = one_table(labels=6, rows=20)[0]
    table.loc[(table.domain == "target") & (table.label == "owl"), "label"] = ""
    assert "predicted as 'owl'" in warnings_of(trained(table))["unscored-class"].message


def test_the_area_under_the_curve_is_scikit_learns():
    random = np.random.default_rng(0)
    labels, scores = random.integers(3, size=60), random.dirichlet([1, 1, 1], 20).repeat(3, axis=0)
    assert mean_auc(labels, scores) == pytest.approx(
        roc_auc_score(labels, scores, multi_class="ovr")
    )


def test_the_expectation_is_a_marked_guess_without_labels():
    table, truth = one_table(labels=0, rows=100, spread=3)
    summary = trained(table, truth).ensemble.summary()
    assert (summary["is_guess"], summary["estimated_accuracy"], summary["expected_interval"]) == (
        True,
        None,
        None,
    )
    assert summary["expected_accuracy"] == pytest.approx(summary["test_accuracy"], abs=0.1)


def test_a_columns_distribution_and_its_name_without_a_header(tmp_path):
    table = one_table(rows=40)[0].drop(columns="id")
    table["f4"] += 20 * (table.domain == "target")
    table["kind"] = np.resize(["Big", "small", "small", ""], len(table))
    table.to_csv(tmp_path / "t.csv", index=False, header=False)
    study = Study().load(load_data(tmp_path / "t.csv", header=False, domain=1, label=2, ignore=[3]))
    names = {title: name for name, title in study.dataset.schema.titles.items()}
    assert study.target.shift().by_column.index[0] == names["7"]
    shares = study.explain(per="9").set_index("name").target_share.to_dict()
    assert shares == {"9 is Big": 0.25, "9 is small": 0.5, "9 is blank": 0.25}
