"""Groups find what was planted and nothing else, and their figures are those of a plain count."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from da_core import InputError, Study, load_data
from da_core.explain.columns import banded
from da_core.explain.rules import Search, Signal, conditions_on, rows_of
from da_core.report.html import html_report
from da_core.report.maps import rows_in_loop


def customers(rows, random, regions=("north", "south", "west")):
    table = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "income": random.normal(50, 15, rows).round(1),
            "region": random.choice(regions, rows),
            "agent": random.choice(["ann", "bo"], rows),
            "seen": pd.Timestamp("2026-01-01")
            + pd.to_timedelta(random.integers(0, 170, rows), "D"),
        }
    )
    is_rich = table.income + random.normal(0, 3, rows) > 50
    return table.assign(label=np.where(is_rich, "stays", "leaves"), seen=table.seen.astype(str))


def study_of(old, new, labels=300, path=None, **options):
    shown = new.assign(label=new.label.where(np.arange(len(new)) < labels))
    options = {"random_labels": True, "ignore": ["agent", "seen"]} | options
    study = Study(path).load(load_data({"old": old, "new": shown}, **options))
    study.train_method("pooled")
    return study


def ids_of(mask):
    return [str(row + 1) for row in np.flatnonzero(mask)]


@pytest.fixture(scope="module")
def shifted(tmp_path_factory):
    """The east is new, and the old have stopped staying."""
    random = np.random.default_rng(0)
    old, new = customers(900, random), customers(900, random, ("north", "south", "west", "east"))
    new.loc[new.age > 66, "label"] = "leaves"
    return study_of(old, new, path=tmp_path_factory.mktemp("groups") / "study"), new


def test_a_new_value_and_a_changed_segment_are_named(shifted):
    study, new = shifted
    groups = study.explain().set_index("kind")
    assert groups.loc["new", "name"] == "region is east"
    assert groups.loc["new", "ids"] == ids_of(new.region == "east")
    assert groups.loc["new", "source_share"] == 0
    changed = groups.loc[["changed"]].iloc[0]
    assert "weak" not in groups.index and changed.differences
    assert "age > 6" in changed["name"]
    predicted = study.predictions().set_index("id").prediction
    ids = predicted.index.intersection(changed.ids)
    truth = (predicted[ids] == new.label[ids.astype(int) - 1].to_numpy()).mean()
    assert changed.interval[0] < truth < changed.interval[1] < 0.85
    first, second, third = study.explain().attrs["answer"]
    assert "region is east" in first and "other labels" in second and "label some rows" in third
    assert "region is east" in html_report(study, study.ensemble).partition("<h2>")[0]


def test_each_column_that_moved_as_a_whole_and_a_new_class_are_named():
    random = np.random.default_rng(0)
    old, new = customers(300, random), customers(200, random).assign(age=0, region=None)
    new.loc[:9, "label"] = "sues"
    groups = study_of(old, new, 50).explain()
    assert {*groups.name[groups.kind == "new"]} == {"age ≤ 0", "region is blank"}
    assert "no source has the class 'sues'" in groups.attrs["answer"][0]


def test_halves_of_one_table_have_no_groups():
    draws = (np.random.default_rng(seed) for seed in range(6))
    found = [len(study_of(customers(600, own), customers(600, own)).explain()) for own in draws]
    assert sum(map(bool, found)) <= 1


def test_a_drafts_weak_spot_is_named():
    random = np.random.default_rng(1)
    old, new = (customers(600, random) for _ in range(2))
    for table in (old, new):
        is_wrong = random.random(600) < np.where(table.region == "west", 0.5, 0.05)
        table["llm"] = np.where((table.label == "stays") != is_wrong, "stays", "leaves")
    weak = study_of(old, new, draft=["llm"]).explain().query("kind == 'weak' and model == 'llm'")
    assert weak.name.tolist() == ["region is west"]


def test_a_new_topic_is_named_by_its_words():
    random = np.random.default_rng(0)
    topics = {"card": "card lost stolen blocked pin", "fee": "fee charge rate cost extra"}
    topics |= {"app": "app login crash screen phone", "loan": "loan mortgage interest borrow house"}

    def messages(names):
        labels = np.repeat(names, 60)
        words = [[*random.choice(topics[own].split(), 4), "please", "help"] for own in labels]
        return pd.DataFrame({"text": list(map(" ".join, words)), "label": labels})

    old, new = messages(list(topics)[:3]), messages(list(topics)).assign(label=None)
    (group,) = Study().load({"old": old, "new": new}).explain().query("kind == 'new'").itertuples()
    assert {*group.name.split(", ")} < {*topics["loan"].split()}
    assert len({*group.ids} ^ {*map(str, range(181, 241))}) <= 3


def test_a_breakdown_is_a_groupby_with_exact_intervals(shifted):
    study, new = shifted
    sample = study.ensemble.sample
    right = pd.Series(sample.right, study.task.positions[sample.rows])
    for group in study.explain(per=["region", "AGENT"]).itertuples():
        region, agent = (part.split(" is ")[1] for part in group.name.split(" and "))
        mask = (new.region == region) & (new.agent == agent)
        own = right[mask[right.index]]
        assert (group.kind, group.ids, group.accuracy) == ("value", ids_of(mask), own.mean())
        exact = binomtest(own.sum(), len(own)).proportion_ci()
        assert exact.low - 0.1 < group.interval[0] < exact.low and group.interval[1] >= exact.high
        low, high = group.class_shares[0]["interval"]
        assert low - 0.03 < (new.label[mask] == "leaves").mean() < high + 0.03
    assert not study.explain(per="agent").differences.any()
    assert "lower accuracy" in study.explain(per="age").differences.iloc[-1]
    assert study.explain(per="seen").name[0] == "seen is 2026-01"
    with pytest.raises(InputError, match="no column 'agnet'.*'agent'"):
        study.explain(per="agnet")


def test_labels_that_are_not_random_give_no_interval(shifted):
    study = study_of(customers(300, np.random.default_rng(0)), shifted[1], random_labels=False)
    groups = pd.concat([study.explain(), study.explain(per="age")])
    assert groups.interval.isna().all() and groups.class_shares.isna().all()
    assert not groups.kind.isin(["changed", "weak"]).any()


def test_a_groups_labels_teach_and_are_never_random(shifted):
    study = study_of(customers(300, np.random.default_rng(0)), shifted[1], labels=0)
    drawn = study.review(random=30).sheet.id.tolist()
    ids = study.explain().ids[0]
    given = study.labels.give(ids, "abroad")
    assert given == [own for own in ids if own not in drawn] and len(given) < len(ids)
    assert "abroad" in study.task.classes and not study.task.drawn
    assert study.labels.give(ids, "abroad") == []


def test_the_shell(shifted, shiftlab, tmp_path):
    study, new = shifted
    assert shiftlab("explain", study.path)[1].startswith(study.explain().attrs["answer"][0])
    groups = json.loads(shiftlab("explain", study.path, "--per", "region", "--json")[1])["groups"]
    assert {own["name"][10:]: own["rows"] for own in groups} == new.region.value_counts().to_dict()
    table = pd.read_csv(io.StringIO(shiftlab("explain", study.path, "--out", "-")[1]))
    assert table.name.tolist() == study.explain().name.tolist()
    shiftlab("explain", study.path, "--rows", "1", "--out", tmp_path / "ask.csv")
    assert {*pd.read_csv(tmp_path / "ask.csv").region} == {"east"}
    assert "no group 9" in shiftlab("explain", study.path, "--rows", "9")[2]


def test_the_search_finds_the_pair_that_trying_all_pairs_finds():
    random, rows = np.random.default_rng(0), np.arange(400)
    table = pd.DataFrame(random.integers(0, 10, (400, 4)).astype(float), columns=list("abcd"))
    values = random.normal(size=400) + 2 * ((table.a > 5) & (table.c <= 3)).to_numpy()
    conditions = [own for name in table for own in conditions_on(name, table[name], [rows])]
    masks = [rows_of([one, other]) for one in conditions for other in conditions]
    best = max(
        (m for m in masks if 20 <= m.sum() <= 200), key=lambda m: np.corrcoef(m, values)[0, 1]
    )
    found = Search(conditions, rows, 20, 200).best([Signal(values, 0 * rows)])
    assert rows_of(found.rule).tolist() == best.tolist()
    assert {own.text for own in found.rule} == {"a > 5", "c ≤ 3"}


def test_bands_hold_the_values_that_they_name():
    values = pd.Series(
        np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, np.nan], np.float32)
    )
    bands = banded(values, slice(None), 2)
    assert list(bands) == ["up to 0.5"] * 5 + ["over 0.5"] * 5 + ["blank"]


def test_a_loop_takes_the_points_inside_it():
    corners = np.array([[0, 0], [4, 0], [4, 4], [2, 1], [0, 4]])
    points = np.array([[1, 0.5], [2, 3], [3.8, 3], [5, 1]])
    assert rows_in_loop(points, corners).tolist() == [True, False, True, False]


def test_looking_at_a_saved_ensemble_does_not_start_the_search_again(trained):
    first = trained.target.explanation()
    assert list(trained.ensembles) == ["quick"]
    assert trained.target.explanation() is first
