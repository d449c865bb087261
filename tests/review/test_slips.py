"""An ordinary slip neither puts an answer on another row nor makes a claim false."""

import errno
import json
import os

import numpy as np
import pandas as pd
import pytest

from da_core import InputError, Study, StudyError, load_data, write_table
from da_core.evaluation.metrics import wilson_interval
from tests.shifted import one_table

TABLE, TRUTH = one_table(("apple", "pear", "plum"), labels=0, rows=60, spread=2.2, shift=1)
TRUE = dict(TRUTH.to_numpy())
# The first column tells the rows apart, whatever their ids.
BY_CELL = {TABLE.f0[row]: label for row, label in TRUTH.label.items()}


def files(table=TABLE):
    """The ids are row numbers."""
    groups = table.drop(columns="id").groupby("domain")
    return {name: own.drop(columns="domain").reset_index(drop=True) for name, own in groups}


def ready(study):
    study.save_ensemble(study.combine([study.train_method("pooled")], calibrate=True), "mine")
    return study


def filled(sheet):
    return sheet.assign(label=sheet.f0.map(BY_CELL))


def until(study, wanted=None, answer=filled, **aim):
    step = study.review(**aim)
    while step.status == "asking" and step.step != wanted:
        step = study.review(answer(step.sheet))
    return step


def kinds(findings):
    return {finding.kind for finding in findings}


def assert_on_their_rows(study, count):
    reviewed = study.labels.sheet(list(study.added_labels))
    assert list(study.added_labels.values()) == reviewed.f0.map(BY_CELL).tolist()
    assert len(reviewed) == count


@pytest.fixture
def study(tmp_path):
    return ready(Study(tmp_path / "study").load(TABLE))


@pytest.mark.parametrize(
    "change", [lambda t: t[1:], lambda t: t.sort_values("f1")], ids=["cut", "sorted"]
)
@pytest.mark.parametrize(
    "kept", [None, ["id", "f0", "f1", "label"], ["row_key", "label"], ["id", "label"]], ids=str
)
def test_a_stale_sheet_reaches_the_rows_that_it_showed(change, kept, tmp_path):
    data = files()
    study = Study().load(data)
    sheet = filled(study.review(goal=0.9).sheet).query("id != '1'")
    study.load(data | {"target": change(data["target"]).reset_index(drop=True)})
    sheet[kept or sheet.columns].sort_values("label").to_csv(tmp_path / "a.csv", index=False)
    study.target.reviewing.answer(tmp_path / "a.csv")
    assert_on_their_rows(study, len(sheet))
    assert len(study.task.folds) == len(sheet)  # and they are still a random sample


def test_a_bare_sheet_from_between_two_reloads_reaches_its_rows():
    data = files()
    study = Study().load(data)
    study.review(goal=0.9)
    study.load(data | {"target": data["target"].sort_values("f1", ignore_index=True)})
    sheet = filled(study.review().sheet)
    study.load(data | {"target": data["target"].sort_values("f2", ignore_index=True)})
    study.target.reviewing.answer(sheet[["id", "label"]])
    assert_on_their_rows(study, len(sheet))


def test_bare_ids_that_could_be_of_two_files_are_kept_aside():
    data = files()
    study = Study().load(data)
    asked = study.review(goal=0.9).ids
    study.load(data | {"target": data["target"][::-1].reset_index(drop=True)})
    others = sorted({str(n) for n in range(1, 181)} - {*asked, *study.review().ids})[:5]
    step = study.review(sheet := pd.DataFrame({"id": others, "label": "pear"}))
    assert (study.added_labels, "labels-aside" in kinds(step.findings)) == ({}, True)
    assert list(study.add_labels(sheet).added_labels) == others
    assert "labels-aside" not in kinds(study.findings)


def test_next_weeks_rows_take_no_answer_and_no_claim_but_a_corrected_row_does(study):
    assert until(study, goal=0.85).status == "met"
    labels, bound, corrected = study.added_labels, study.guarantee().lower_bound, TABLE.copy()
    study.load(one_table(("apple", "pear", "plum"), labels=0, rows=60, seed=1)[0])
    assert (study.added_labels, study.guarantee().lower_bound) == ({}, 0)
    corrected.loc[corrected.id.isin(list(labels)[:3]), "f2"] = 99
    assert (study.load(corrected).added_labels, study.guarantee().lower_bound) == (labels, bound)
    assert study.members == [] and set(study.finished().label_source) == {"reviewed", "predicted"}


def test_a_sample_and_an_audit_speak_only_for_the_rows_that_they_were_drawn_from(study):
    until(study, goal=0.85)
    errors, new = study.guarantee().most_errors, TABLE[TABLE.domain == "target"]
    new = new.assign(id=new.id + "b", f0=new.f0 + 50)
    ready(study.load(pd.concat([TABLE, new])))
    assert (study.ensemble.estimate, study.guarantee().most_errors) == (None, errors + 180)
    assert "outdated-sample" in kinds(study.findings)
    assert study.review().step == "random"


def test_rows_left_out_of_the_sample_widen_its_interval(study):
    sheet = filled(study.review(goal=0.9).sheet)
    hard = sheet.index[:4]
    step = study.review(sheet.assign(label=sheet.label.mask(sheet.index.isin(hard), "")))
    right = study.retrain().ensemble.estimate.accuracy.correct
    assert study.ensemble.interval[0] < right / len(sheet)
    assert study.ensemble.interval[0] == pytest.approx(wilson_interval(right, len(sheet))[0])
    assert ("skipped-sample" in kinds(step.findings), step.ids) == (True, sheet.id[hard].tolist())
    assert "skipped-sample" not in kinds(study.review(sheet).findings)


@pytest.mark.parametrize(
    "text", ["unsure", "n/a", "-", "skip", "??", "Don’t know", "NOT SURE", "plum?", "none yet"]
)
@pytest.mark.parametrize("rules", [None, "apple=good,*=bad"])
def test_dont_know_is_a_skip(text, rules):
    study = Study().load(load_data(TABLE, no_label="none yet", map_labels=rules))
    first = study.review(goal=0.9).ids[0]
    assert (study.review({first: text}).skipped, study.added_labels) == ([first], {})


def test_a_slip_is_matched_or_left_out_and_named(shiftlab):
    coded = Study().load(one_table(("0", "01", "02", "10"), labels=0)[0])
    step = coded.review({"target-1": "O", "target-2": "1", "target-3": "1O"})
    assert list(coded.added_labels.values()) == ["0", "01", "10"]
    assert "'1' is read as '01'" in step.findings[1].message
    study = Study().load(TABLE)
    with pytest.raises(InputError, match="'p' is not a class, but is much like 'pear', 'plum'"):
        study.review({"target-2": "p"}, goal=0.8)
    assert (study.added_labels, study.target.reviewing.aim.is_set) == ({}, False)
    said = study.review({"target-1": "apple", "target-2": "palpe"}).findings[0]
    assert said.is_warning and "'palpe'" in said.message and "'target-2'" in said.message
    assert study.added_labels == {"target-1": "apple"}
    assert shiftlab("labels", study.path, "--set", "target-3=fig")[0] == 2
    assert shiftlab("labels", study.path, "--set", "target-3=fig", "--new-classes", "fig")[0] == 0


IDS = {
    "dotted": (lambda n: f"{n // 20}.{n % 20 + 1}", float),
    "zeros": (lambda n: f"{n:05}", int),
    "long": (lambda n: str(10**17 + 7 * n), lambda text: f"{float(text):.5E}"),
}


@pytest.mark.parametrize("form", IDS)
@pytest.mark.parametrize("dropped", [[], ["row_key"], ["row_key", *TABLE.columns[3:]]], ids=str)
def test_ids_that_excel_rewrote(form, dropped, tmp_path):
    make, rewrite = IDS[form]
    study = Study().load(TABLE.assign(id=[make(n) for n in range(len(TABLE))]))
    study.target.reviewing.ask_about(study.task.ids[-40:-22].tolist())  # both 25.1 and 25.10
    sheet = filled(study.review().sheet)
    sheet.assign(id=sheet.id.map(rewrite)).drop(columns=dropped).to_csv(
        tmp_path / "a.csv", index=False
    )
    if len(dropped) > 1 and form != "zeros":
        with pytest.raises(InputError, match="a.csv, line .* spreadsheet may have rewritten"):
            study.review(tmp_path / "a.csv")
        assert study.added_labels == {}
    else:
        study.target.reviewing.answer(tmp_path / "a.csv")
        assert_on_their_rows(study, len(sheet))


def test_several_sheets_and_the_skipped_rows_in_the_shell(study, shiftlab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sheet = filled(study.review(goal=0.9).sheet)
    sheet.loc[0, "label"] = "?"
    write_table(sheet[:4], "a.csv"), write_table(sheet[4:], "b.xlsx")
    flags = "--answers", "a.csv", "--answers", "b.xlsx", "--out-skipped", "s.csv", "--json"
    result = json.loads(shiftlab("review", study.path, *flags)[1])
    assert (result["labelled"], result["skipped"]) == (len(sheet) - 1, [sheet.id[0]])
    assert study.review(filled(pd.read_csv("s.csv"))).skipped == []


@pytest.mark.parametrize("keeps_the_old_one", [False, True])
def test_risk_follows_a_renamed_target_and_a_copy_is_a_target_of_its_own(study, keeps_the_old_one):
    until(study, "audit", goal=0.85)
    renamed = TABLE[TABLE.domain == "target"].assign(domain="next")
    kept = TABLE if keeps_the_old_one else TABLE[TABLE.domain != "target"]
    until(ready(study.load(pd.concat([kept, renamed]), target="next")), "audit", goal=0.85)
    # The renamed one goes on with its audit. No row is ever matched across two domains.
    assert (study.guarantee().audit.attempt, len(study.targets)) == (1, 1 + keeps_the_old_one)
    assert len(study.guarantee().ledger.audits) == 1


def test_a_full_disk_as_an_audit_starts_changes_nothing(study, monkeypatch):
    def run_out(_):
        if any(study.path.glob("audits/*.npz")):  # its file is written, and its line is next
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(StudyError, match="Free some disk space"):
        patch.setattr(os, "fsync", run_out)
        until(study, "audit", goal=0.85)
    assert (study.guarantee().audit, study.damaged) == (None, [])
    until(study, "audit")
    assert study.guarantee().audit.attempt == 1


def test_a_lost_audit_keeps_its_risk_spent(study):
    until(study, "audit", goal=0.85)
    next(study.path.glob("audits/*.npz")).write_text("half")
    study.add_labels({study.task.ids[-1]: TRUE[study.task.ids[-1]]})
    assert "is damaged" in study.damaged[0]
    until(study, "audit")
    assert study.guarantee().audit.attempt == 2


def test_corrected_groups_are_used():
    table = one_table(labels=4)[0].assign(visit=lambda own: own.index)
    study = Study().load(load_data(table, group="visit"))
    study.load(load_data(table.assign(visit=table.index // 2), group="visit"))
    assert len(set(study.task.groups)) == 6


def test_a_goal_that_the_commonest_class_would_meet_says_so():
    table, truth = one_table(("stay", "go"), labels=0, rows=300, spread=2)
    is_dropped = table.id.isin(truth.id[truth.label == "go"][6:])
    study, true = ready(Study().load(table[~is_dropped])), dict(truth.to_numpy())
    step = until(study, answer=lambda sheet: sheet.assign(label=sheet.id.map(true)), goal=0.9)
    assert "always guessing that class would meet this goal" in step.findings[0].message


def test_half_filled_sheets_take_no_more_labels(tmp_path):
    def half(sheet):
        return filled(sheet).assign(label=lambda s: s.label.mask(s.index >= (len(s) + 1) // 2, ""))

    whole, halves = (
        until(ready(Study().load(TABLE)), answer=own, goal=0.9) for own in (filled, half)
    )
    assert (halves.status, halves.skipped) == ("met", [])
    assert halves.labelled <= 1.3 * whole.labelled


def test_a_blank_is_asked_once_more_and_a_skip_says_what_it_costs(study):
    sheet = filled(until(study, "audit", goal=0.85).sheet)
    sheet.loc[:5, "label"] = ""
    again = study.review(sheet)
    assert again.ids == study.review(sheet).ids == sheet.id[:6].tolist()  # handed in twice
    step = study.review(again.sheet)
    assert (step.step, step.skipped) == ("confirm", again.ids)
    assert "costs about" in next(f.message for f in step.findings if f.kind == "skipped")
    assert study.review(filled(again.sheet)).expected_work < step.expected_work - 6


def test_a_row_that_was_skipped_before_the_audit_drew_it_is_asked_again(study):
    review, skipped = study.target.reviewing, study.task.ids[-60:].tolist()
    review.mark(skipped, None)
    assert {*until(study, "audit", goal=0.85).ids} & {*skipped}


def test_undo_takes_back_a_skip(study):
    first, second = study.review(goal=0.9).ids[:2]
    study.target.reviewing.mark([first], "apple")
    study.target.reviewing.mark([second], None)
    study.target.reviewing.undo()
    assert (study.added_labels, study.target.reviewing.skipped) == ({first: "apple"}, [])
    assert study.target.reviewing.questions().ids[0] == second


def test_another_targets_answers_are_listed_and_teach():
    table = TABLE.assign(label=TABLE.label.mask(TABLE.domain == "s1", ""))
    study = ready(Study().load(table, target="s1"))
    ready(study.configure(target="target")).add_labels(TRUTH[:9])
    assert study.configure(target="s1").task.sources == ("s0", "target")
    assert (study.task.n_source_rows, study.ensemble.out_of_date) == (189, True)
    assert "Your 9 labels for 'target' teach this target." in map(str, study.findings)
    assert (study.targets, study.retrain().ensemble.out_of_date) == (["s1", "target"], False)


def test_looking_writes_nothing_and_starts_no_audit(study):
    until(study, "teach", goal=0.9)
    while (questions := study.target.reviewing.questions()).status != "audit":
        study.target.reviewing.answer({i: TRUE[i] for i in questions.ids})
        study.retrain()
    log = (study.path / "history.jsonl").read_bytes()
    assert study.findings and len(study.finished()) and study.target.reviewing.history
    assert study.target.reviewing.questions().status == "audit"
    assert (study.path / "history.jsonl").read_bytes() == log


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_new_file_is_read_with_the_stored_kinds(in_memory, tmp_path):
    codes = np.array(["01", "B", "C"])[np.arange(90) % 3]
    table = pd.DataFrame({"x": np.arange(90) % 7, "code": codes, "y2": np.arange(90) % 5})
    study = Study().load(
        {"old": table.assign(label=np.where(codes == "01", "a", "b")), "new": table}
    )
    table[codes == "01"].to_csv(file := tmp_path / "only.csv", index=False)
    study.train_method("pooled")
    predictions = study.predict(pd.read_csv(file) if in_memory else file)
    assert set(predictions.prediction) == {"a"}
    assert not [note for note in predictions.attrs["notes"] if "new value" in note]
