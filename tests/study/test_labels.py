"""Labels that the user gave are never lost, and never land on another row."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from da_core import InputError, Study, load_data
from tests.shifted import one_table

GIVEN = {"target-20": "owl", "target-21": "cat"}


def kinds(study):
    return {finding.kind for finding in study.findings}


def files(table):
    """A table for each domain, whose ids are row numbers."""
    return {
        name: own.drop(columns=["domain", "id"]).reset_index(drop=True)
        for name, own in table.groupby("domain")
    }


def test_the_last_answer_wins_and_cleared_stays_cleared(study, task_file):
    study.add_labels(GIVEN).add_labels({"target-20": "dog"}).remove_labels("target-21")
    assert Study.open(study.path).load(task_file).added_labels == {"target-20": "dog"}
    assert study.configure(seed=3, sources=["s0"]).added_labels == {"target-20": "dog"}
    assert study.labels.table()[["id", "label", "chosen"]].to_numpy().tolist() == [
        ["target-20", "dog", "picked"]
    ]
    assert study.configure(added_labels={}).load(task_file).added_labels == {}
    with pytest.raises(InputError, match="no label to id 'target-20'"):
        study.remove_labels(["target-20"])


def test_two_writers_labels_merge(study):
    ids = [f"target-{number}" for number in range(10, 30)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda i: Study.open(study.path).add_labels({i: "cat"}), ids))
    assert study.added_labels == dict.fromkeys(ids, "cat")


def test_half_a_line_costs_no_other_label(study):
    study.add_labels(GIVEN)
    with (study.path / "history.jsonl").open("a") as log:
        log.write('{"domain":"12')
    assert study.add_labels({"target-22": "dog"}).added_labels == GIVEN | {"target-22": "dog"}
    assert "line 2, is damaged" in study.damaged[0]


def test_labels_follow_own_ids_into_a_corrected_and_sorted_file(study):
    table = one_table()[0].sort_values("f1", ignore_index=True)
    study.add_labels(GIVEN).load(table.assign(f0=table.f0 * 10).drop(columns="f2"))
    assert (study.added_labels, "labels-aside" in kinds(study)) == (GIVEN, False)


@pytest.mark.parametrize("name", ["target", "target corrected"])
def test_labels_by_row_number_survive_a_correction_of_their_own_row(name):
    tables = files(one_table()[0])
    tables["target"].loc[20, "f0"] = 9999
    study = Study().load(tables).add_labels({"21": "owl", "22": "cat"})
    tables[name] = tables.pop("target").replace(9999, 0.5)
    assert study.load(tables).added_labels == {"21": "owl", "22": "cat"}


def test_labels_by_row_number_follow_their_rows_into_a_reordered_file():
    tables = files(one_table()[0])
    study = Study().load(tables).add_labels({"21": "owl", "22": "cat"})
    study.load(tables | {"target": tables["target"][::-1].reset_index(drop=True)})
    assert study.added_labels == {"16": "owl", "15": "cat"}
    study.add_labels({"21": "dog"})
    assert study.load(tables).added_labels == {"21": "owl", "22": "cat", "16": "dog"}


@pytest.mark.parametrize("shape", [files, lambda table: table])
def test_labels_are_kept_aside_where_the_same_ids_are_other_rows(shape):
    ids = ["21", "22"] if shape is files else list(GIVEN)
    study = Study().load(shape(one_table()[0])).add_labels(dict.fromkeys(ids, "owl"))
    assert study.load(shape(one_table(seed=1)[0])).added_labels == {}
    assert "2 labels that you gave to other data" in study.findings[-1].message
    assert study.labels.table().in_use.tolist() == [False, False]
    assert list(study.load(shape(one_table()[0])).added_labels) == ids


def test_a_correction_reaches_the_earlier_data_too(study, task_file):
    table = one_table()[0]
    study.add_labels(GIVEN).load(table.assign(f0=table.f0 + 1)).add_labels({"target-20": "dog"})
    assert study.remove_labels("target-21").load(task_file).added_labels == {"target-20": "dog"}


def test_unrelated_data_with_the_same_ids_takes_no_label(study):
    study.add_labels(GIVEN).load(one_table(("x", "y", "z"), seed=4)[0])
    assert (study.added_labels, study.task.classes) == ({}, ("x", "y", "z"))
    study.labels.discard_aside()
    assert "labels-aside" not in kinds(study)


def test_out_of_date_members_still_predict_and_say_so(trained):
    before, member = trained.predictions().set_index("id"), trained.member("pooled")
    after = trained.add_labels(GIVEN).predictions()
    assert after.set_index("id").equals(before.drop(list(GIVEN)))
    assert "out of date" in after.attrs["notes"][0]
    assert len(trained.predictions(member)) == len(after)
    assert [m.out_of_date for m in trained.members] == [True] * 6
    assert not trained.remove_labels(list(GIVEN)).ensemble.out_of_date


def test_retraining_brings_back_every_member_and_ensemble_as_tuned(trained, task_file):
    trained.rename_member(trained.train_method("tradaboost", rounds=3), "mine")
    trained.save_ensemble(trained.combine(["mine", "pooled"], rule="majority"), "vote")
    names, blends = [m.name for m in trained.members], [e.blend for e in trained.ensembles.values()]
    trained.add_labels(GIVEN).retrain()
    assert [(m.name, m.out_of_date) for m in trained.members] == [(name, False) for name in names]
    assert [e.blend for e in trained.ensembles.values()] == blends
    fresh = Study().load(task_file).add_labels(GIVEN).train_method("tradaboost", rounds=3)
    np.testing.assert_array_equal(trained.member("mine").probabilities, fresh.probabilities)
    assert len(trained.remove_labels("target-20").predictions()) == 26


def test_a_label_may_name_a_new_class(trained):
    trained.target.ticks.change(shares={"cat": 2, "dog": 1, "owl": 1})
    trained.add_labels({"target-20": "bat", "target-23": "Bat"}, new_classes=["bat"])
    assert trained.task.classes == ("bat", "cat", "dog", "owl")
    assert "bat" not in set(trained.predictions().prediction)
    assert trained.member("pooled").predict_proba(trained.task.unlabelled)[:, 0].max() == 0
    assert trained.retrain().member("pooled").probabilities[:, 0].min() > 0
    assert (
        trained.add_labels({"target-24": "zebra"}, new_classes="zebra").task.classes[-1] == "zebra"
    )
    trained.configure(added_labels={})
    np.testing.assert_allclose(trained.ensemble.probabilities.sum(axis=1), 1)
    assert len(trained.predict(trained.task.unlabelled).columns) == 6


def test_methods_that_need_target_labels_take_added_ones():
    table, truth = one_table(labels=0)
    study = Study().load(load_data(table, truth=truth))
    assert len(study.train("quick").lacking) == 3
    study.add_labels(truth[:9]).retrain()
    assert study.ensemble.lacking == []
    member = study.train_method("target-only")
    assert (member.estimated_accuracy, member.test_accuracy > 0.9) == (None, True)


def test_the_last_row_can_be_labelled_too(trained):
    assert trained.add_labels(one_table()[1]).predictions().empty
    assert len(trained.added_labels) == 27


def test_ten_rounds_leave_the_study_small(tmp_path):
    table, truth = one_table(rows=60)
    study = Study(tmp_path / "study").load(table)
    study.train("auto")

    def size():
        return sum(path.stat().st_size for path in study.path.rglob("*") if path.is_file())

    first = size()
    for start in range(0, 90, 9):
        study.add_labels(truth[start : start + 9]).retrain()
    assert size() < 1.5 * first


def test_the_shell_keeps_a_saved_vote_and_edits_labels(shiftlab, task_file, tmp_path):
    folder, sheet = tmp_path / "study", tmp_path / "labels.csv"
    shiftlab("run", task_file, "--study", folder, "--recipe", "quick", "--rule", "majority")
    pd.DataFrame(GIVEN.items(), columns=["id", "label"]).to_csv(sheet, index=False)
    for data in ([], [task_file]):
        result = json.loads(
            shiftlab("run", *data, "--study", folder, "--add-labels", sheet, "--json")[1]
        )
        assert (result["ensemble"]["rule"], result["ensemble"]["out_of_date"]) == (
            "majority",
            False,
        )
    _, out, err = shiftlab("labels", folder, "--set", "target-20=dog", "--remove", "target-21")
    assert [line.split(",")[:2] for line in out.splitlines()[1:]] == [["target-20", "dog"]]
    assert "run shiftlab retrain" in err
    assert "out of date" in shiftlab("manage", folder)[1]
    assert "out of date" not in "".join(shiftlab("retrain", folder)[1:])
    assert (
        "'quick', 'command line' now lacks"
        in shiftlab("manage", folder, "--delete-member", "pooled")[2]
    )
    assert "lacks 1 of its 4" in shiftlab("predict", folder, task_file, "--model", "quick")[2]
    assert "--replace" in shiftlab("manage", folder, "--save-ensemble", "command line")[2]
