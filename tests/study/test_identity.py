"""Rows, classes and targets stay what they are, whatever is loaded, renamed or added."""

import json

import numpy as np
import pandas as pd
import pytest

from da_core import InputError, Recall, Study, load_data
from tests.shifted import one_table
from tests.study.test_simulated_user import files_of

TABLE, TRUTH = one_table(("0", "1", "2"), labels=0, rows=50, spread=1.4)
TRUE = dict(TRUTH.to_numpy())


def trained(study):
    study.save_ensemble(study.combine([study.train_method("pooled")], calibrate=True), "mine")
    return study


def proved(study, answer=TRUE.get, **aim):
    step = trained(study).review(**aim or {"goal": 0.85})
    while step.status == "asking":
        step = study.review({i: answer(i) for i in step.ids})
    assert study.guarantee().is_proved
    return study


@pytest.mark.parametrize("how", ["revise", "rules", "file"])
@pytest.mark.parametrize(
    "names", [{"0": "1", "1": "2", "2": "3"}, {"0": "1", "1": "0"}, {"2": "two"}]
)
def test_a_claim_and_its_file_follow_a_renaming(how, names):
    study = proved(Study().load(TABLE))
    bound, file, answers = study.guarantee().lower_bound, study.finished(), study.added_labels
    if how == "revise":
        study.revise(map_labels=names)
    elif how == "rules":
        study.load(load_data(TABLE, map_labels=names))
    else:
        study.load(TABLE.assign(label=TABLE.label.replace(names)))
    assert study.guarantee().lower_bound == bound
    assert study.finished().final_label.tolist() == file.final_label.replace(names).tolist()
    assert study.added_labels == {i: names.get(label, label) for i, label in answers.items()}


def test_answers_keep_their_names_when_swapped_sources_are_put_right():
    study = Study().load(TABLE.assign(label=TABLE.label.replace({"0": "1", "1": "0"})))
    answers = dict(TRUTH[:30].to_numpy())
    assert study.add_labels(answers).load(TABLE).added_labels == answers


@pytest.mark.parametrize("how", ["undo", "file"])
def test_a_claim_falls_with_a_split_says_why_and_stands_again_after_the_merge(how):
    merged = {"1": "0"}
    study = Study().load(TABLE).revise(map_labels=merged)
    if how == "file":
        study = Study().load(TABLE.assign(label=TABLE.label.replace(merged)))
    bound = proved(study, lambda i: merged.get(TRUE[i], TRUE[i])).guarantee().lower_bound
    study.undo_merge() if how == "undo" else study.load(TABLE)
    assert not study.guarantee().is_proved
    assert "took '0' as one class" in study.guarantee().claim
    assert set(study.added_labels.values()) == {"2"}
    assert "claim-fell" in {finding.kind for finding in study.findings}
    assert study.revise(map_labels=merged).guarantee().lower_bound == bound


@pytest.mark.parametrize("names", [{"0": "zero"}, {"0": "1", "1": "0"}])
def test_answers_from_before_a_merge_come_back_with_the_unmerged_file(names):
    answers = dict(TRUTH[:30].to_numpy())
    study = Study().load(TABLE).add_labels(answers)
    study.load(renamed := TABLE.assign(label=TABLE.label.replace(names)))
    study.revise(map_labels={"1": names["0"] if names["0"] != "1" else "0"}).load(renamed)
    assert study.added_labels == {i: names.get(label, label) for i, label in answers.items()}


def test_an_answer_counts_under_the_name_that_a_split_class_once_had():
    study = Study().load(TABLE).revise(map_labels={"1": "0"})
    answers = dict(TRUTH[:30].replace({"1": "0"}).to_numpy())
    study.add_labels(answers).undo_merge().revise(map_labels={"2": "0"})
    assert study.added_labels == {i: "0" for i, label in answers.items() if label == "2"}


def test_a_merged_class_has_no_part_in_the_class_that_takes_over_its_name():
    answers = dict(TRUTH[:30].to_numpy())
    study = Study().load(TABLE).revise(map_labels={"1": "0"})
    old_tab = Study.open(study.revise(map_labels={"0": "2", "2": "0"}).path)
    study.load(TABLE).add_labels(answers)
    assert study.dataset.class_ids == Study().load(TABLE).dataset.class_ids
    assert old_tab.added_labels == {i: "0" if own == "2" else "2" for i, own in answers.items()}


def test_to_confirm_a_label_under_a_merged_class_keeps_the_finer_one():
    answers = dict(TRUTH[:30].to_numpy())
    study = Study().load(TABLE).add_labels(answers).revise(map_labels={"1": "0"})
    sheet = study.labels.to_recheck(500)
    sheet = sheet[sheet.id.isin(answers)]
    study.add_labels(sheet.assign(label=sheet.id.map(answers).replace({"1": "0"})))
    assert len(sheet) == 30
    assert study.undo_merge().added_labels == answers


def test_no_export_brings_back_a_label_that_was_corrected_to_a_class_since_split(tmp_path):
    slip, other = TRUTH.id[:2]
    study = Study().load(TABLE).add_labels({slip: "2", other: "1"}).revise(map_labels={"1": "0"})
    assert study.add_labels({slip: "0"}).undo_merge().added_labels == {other: "1"}
    study.export_to(tmp_path / "s.zip", current_only=True)
    assert Study.import_from(tmp_path / "s.zip", tmp_path / "s").added_labels == {other: "1"}


@pytest.mark.parametrize("was_loaded_before", [True, False])
def test_a_class_that_takes_in_part_of_another_is_not_just_renamed(was_loaded_before):
    joined, study = TABLE.assign(label=TABLE.label.replace({"2": "1"})), Study()
    answers = dict(TRUTH[:30].replace({"2": "1"}).to_numpy())
    if was_loaded_before:
        study.load(joined).add_labels(answers)
    old_tab = Study.open(study.load(TABLE).path)
    study.revise(map_labels={"1": "0"}).load(joined)
    if not was_loaded_before:
        study.add_labels(answers)
    assert study.added_labels == answers
    assert old_tab.added_labels == {i: "0" for i in answers if TRUE[i] == "0"}


@pytest.mark.parametrize("rules", ["0=1,1=0", "0=1,1=2,2=3"])
def test_to_run_the_same_renaming_again_changes_nothing(rules):
    study = proved(Study().load(TABLE))
    study.run(map_labels=rules, methods=[("pooled", {})])
    first = study.finished().final_label
    study.run(map_labels=rules)
    assert study.finished().final_label.equals(first)


def test_a_feature_called_y_is_not_said_to_be_the_label_of_a_batch():
    table = TABLE.rename(columns={"f0": "y"})
    batch = table.drop(columns=["label", "domain"])[:20].assign(y=0.5)
    added = Study().load(table).add(batch, name="next", train=False)
    assert not [own for own in added.findings if "taken as the label" in own.text]


def test_y_as_a_label_makes_no_title_of_the_rows_above_it(tmp_path):
    texts = [f"please help me with parcel number {n} again today" for n in range(30)]
    pd.DataFrame({"text": texts, "label": ["x", "y", ""] * 10}).to_csv(
        tmp_path / "a.csv", index=False
    )
    assert load_data(tmp_path / "a.csv").domains[0].content["text"].tolist() == texts


def test_a_merged_class_gives_its_name_to_no_part_that_the_file_has_moved():
    answers = dict(TRUTH[:30].to_numpy())
    study = Study().load(TABLE).add_labels(answers).revise(map_labels={"1": "0"})
    study.load(TABLE.assign(label=TABLE.label.replace({"1": "2"})))
    assert study.added_labels.items() <= dict(TRUTH.replace({"1": "2"}).to_numpy()).items()
    assert {"0", "2"} == set(study.added_labels.values())


def test_a_study_that_was_exported_untrained_can_be_trained(tmp_path):
    Study().load(TABLE).export_to(tmp_path / "s.zip")
    assert Study.import_from(tmp_path / "s.zip", tmp_path / "s").train_method("pooled").has_model


def test_a_recall_follows_its_class_to_another_name():
    table, truth = one_table(("0", "1", "2"), labels=0, rows=150)
    study = proved(Study().load(table), dict(truth.to_numpy()).get, aim=Recall("2", 0.7))
    bound = study.guarantee().lower_bound
    step = study.revise(map_labels={"2": "0", "0": "2"}).review()
    assert (step.status, step.find, step.lower_bound) == ("met", "0", bound)


def month(number, rows=300):
    """So few values that many rows of two months are alike, and yet not of one class."""
    random = np.random.default_rng(number)
    table = pd.DataFrame(random.integers(3, size=(rows, 4))).add_prefix("c")
    return table, np.where(table.c0 + random.normal(0, 0.4, rows) > 1.5, "yes", "no")


def first_files(corrected=False):
    january = month(1)[0].assign(label=month(1)[1])
    january.loc[0, "c1"] += corrected
    return {"jan": january, "feb": month(2)[0]}


@pytest.fixture
def batches(tmp_path):
    study = Study(tmp_path / "study").load(first_files())
    for number, name in ((2, None), (3, "mar"), (4, "apr")):
        if name:
            study.add(month(number)[0], name=name, train=False)
        proved(
            study, {str(i): own for i, own in enumerate(month(number)[1].tolist(), 1)}.get, goal=0.8
        )
    study.add(month(5)[0], name="may", train=False)
    return trained(study)


def standing(study):
    each = map(study.for_target, study.targets)
    return [
        (own.added_labels, own.guarantee().claim, own.finished().final_label.tolist())
        for own in each
    ]


def test_every_target_keeps_its_answers_file_and_claim_when_the_data_changes(batches):
    before = standing(batches)
    for change in (
        lambda: batches.revise(ignore=["c3"]),
        lambda: batches.load(first_files(corrected=True), target="feb"),
        lambda: batches.revise(map_labels={"yes": "y"}).undo_merge(),
    ):
        change()
        assert batches.targets == ["feb", "mar", "apr", "may"]
        assert standing(batches) == before
    may = batches.for_target("may")
    assert (may.dataset.names, may.needs_retraining) == (["jan", *batches.targets], True)
    assert may.retrain().task.sources == ("jan", "feb", "mar", "apr")
    assert {own.setup.target for own in may.other_setups} == {"may"}


def test_bare_ids_do_not_overwrite_an_earlier_batch(batches):
    february = batches.for_target("feb").added_labels
    batches.review(pd.DataFrame({"id": list(february), "label": "no"}))
    assert batches.for_target("feb").added_labels == february
    assert batches.added_labels == dict.fromkeys(february, "no")


def test_a_refused_sheet_leaves_the_current_target_and_all_else(batches, tmp_path, shiftlab):
    (bad := tmp_path / "bad.csv").write_text("id,label\nnobody,yes\n")
    before = files_of(batches.path)
    assert shiftlab("review", batches.path, "--target", "feb", "--answers", bad)[0] == 2
    assert (Study.open(batches.path).task.target, files_of(batches.path)) == ("may", before)


def test_an_earlier_batch_keeps_no_model_and_still_labels_new_rows(tmp_path):
    study, new = Study(tmp_path / "study").load(first_files()), month(9)[0]
    study.add_labels(dict(enumerate(month(2)[1][:20], 1))).train()
    expected = study.add_labels({"21": "no"}).predict(new)
    study.add(month(3)[0], name="mar")
    assert len([*study.path.glob("setups/*/models")]) == 1
    again = Study.open(study.path).for_target("feb").predict(new)
    pd.testing.assert_frame_equal(again, expected, atol=1e-4)


def test_targets_that_were_named_together_stay_together(tmp_path, shiftlab):
    table = TABLE.assign(label=TABLE.label.mask(TABLE.domain == "s1", ""))
    table.to_csv(file := tmp_path / "sites.csv", index=False)
    pd.concat([TRUTH, TABLE.loc[TABLE.domain == "s1", ["id", "label"]]]).to_csv(
        truth := tmp_path / "truth.csv", index=False
    )
    how = ["--target", "s1,target", "--truth", truth, "--study", tmp_path / "s", "--json"]
    told = json.loads(shiftlab("run", file, "--recipe", "quick", *how)[1])
    assert [own["test_accuracy"] > 0.8 for own in told["targets"]] == [True, True]
    study = Study.open(tmp_path / "s")
    for model in (None, "quick", study.ensemble, study.train_method("coral"), "pooled"):
        for own in (study.predictions(model), study.finished(model)):
            assert own.domain.value_counts().to_dict() == {"s1": 150, "target": 150}
    step = study.review(margin=0.2, target="target")
    assert "'target'" in study.review({i: TRUE[i] for i in step.ids}).claim
    assert len(Study.open(study.path).finished()) == 300


def test_votes_that_changed_in_an_export_count_after_a_reload():
    def export(changed):
        rows = np.arange(40)
        first = np.where(rows % 2, "cat", "dog")
        second = np.where(rows < changed, np.where(rows % 2, "dog", "cat"), first)
        votes = {
            f"annotator_{n}": np.where(rows < 30, own, "")
            for n, own in enumerate((first, first, second), 1)
        }
        return pd.DataFrame(
            {"id": [f"r{row}x" for row in rows], "size": rows % 2 + rows / 99} | votes
        )

    study = Study().load(export(0))
    assert len(study.labels.disputes()) == 0
    assert len(study.load(export(10)).labels.disputes()) == 10


@pytest.mark.parametrize("kind", ["categories", "words"])
def test_a_batch_teaches_its_new_values(kind):
    def rows(values, count, labelled):
        random = np.random.default_rng(count)
        truth = random.integers(2, size=count)
        cells = np.array(values)[truth]
        if kind == "words":
            cells = [f"please look at {own} for order {n} today" for n, own in enumerate(cells)]
        table = pd.DataFrame({"about": cells, "size": random.normal(size=count)})
        return table.assign(
            label=np.where(np.arange(count) < labelled, truth.astype(str), "")
        ), truth

    first = {"old": rows(["bolt", "nut"], 200, 200)[0], "new": rows(["bolt", "nut"], 100, 0)[0]}
    study, (batch, truth) = Study().load(first), rows(["жук", "猫猫猫"], 300, 100)
    study.train(encoder="ngrams" if kind == "words" else None)
    study.add(batch, name="later")
    assert (study.predictions().prediction == truth[100:].astype(str)).mean() > 0.97


def test_a_wide_table_comes_back_with_its_exact_cells(tmp_path, shiftlab):
    wide = one_table(features=220)[0].assign(amount=367399.46, stamp=1_700_000_001 + np.arange(108))
    wide.to_csv(tmp_path / "wide.csv", index=False)
    how = ["--method", "pooled", "--out-all", tmp_path / "all.csv"]
    assert shiftlab("run", tmp_path / "wide.csv", *how)[0] == 0
    given, final = (pd.read_csv(tmp_path / name, dtype=str) for name in ("wide.csv", "all.csv"))
    given = given[given.domain == "target"].drop(columns=["domain", "label"])
    assert final[given.columns].to_numpy().tolist() == given.to_numpy().tolist()


def test_a_key_is_in_every_table_once_and_as_written(tmp_path):
    keys = [str(15686835 + 7 * row) for row in range(108)]
    table = one_table()[0].drop(columns="id").assign(CustomerId=keys)
    table.to_csv(file := tmp_path / "customers.csv", index=False)
    study = trained(Study().load(file))
    tables = [study.predictions(), study.all_predictions(), study.finished(), study.predict(file)]
    for own in (*tables, study.rows_to_label(), study.similar_rows(keys[-1])):
        assert [name for name in own if "Customer" in name] == ["CustomerId"]
        assert set(own.CustomerId.astype(str)) <= set(keys)
    assert study.add_labels({keys[-1]: "cat"}).added_labels == {"108": "cat"}


@pytest.mark.parametrize(
    "option", [("--merge", "a,b"), ("--group", "f0"), ("--map-labels", "cat=dog")]
)
def test_predict_refuses_an_option_that_it_cannot_apply(study, task_file, shiftlab, option):
    code, _, message = shiftlab("predict", trained(study).path, task_file, *option)
    assert (code, option[0] in message) == (2, True)


def test_a_refused_change_writes_nothing(batches):
    before = files_of(batches.path)
    with pytest.raises(InputError, match="needs two classes"):
        batches.revise(map_labels={"yes": "no"})
    assert files_of(batches.path) == before
