import json
from dataclasses import replace
from functools import partial

import openpyxl
import pandas as pd
import pytest

from da_core import Accuracy, InputError, Study, load_data, write_table
from da_core.report.html import html_report
from da_core.report.snippet import python_snippet
from da_core.study.jobs.job import Job, JobStatus
from tests.media import picture_folder
from tests.shifted import one_table

TABLE, TRUTH = one_table(labels=0, rows=100, spread=2.2, shift=1)
TRUE = dict(TRUTH.to_numpy())

read_excel = partial(pd.read_excel, engine="openpyxl")


def filled(step):
    return {row_id: TRUE[row_id] for row_id in step.ids}


def until(study, wanted, **aim):
    step, steps = study.review(**aim), []
    while step.status == "asking" and step.step != wanted:
        steps.append(step.step)
        step = study.review(filled(step))
    return step, steps


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path / "study").load(TABLE)
    study.save_ensemble(study.combine([study.train_method("gaussian-em")], calibrate=True), "mine")
    return study


def test_from_no_label_to_a_met_goal_in_the_shell(shiftlab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Study("s").load(TABLE)
    answers, steps = [], []
    while not steps or steps[-1]["status"] == "asking":
        out = shiftlab(
            "review",
            "s",
            "--goal",
            0.93,
            *answers,
            "--out",
            "ask.csv",
            "--out-all",
            "all.csv",
            "--json",
        )
        assert out[0] == 0, out[2]
        steps.append(json.loads(out[1]))
        asked = pd.read_csv("ask.csv")
        assert (list(asked), len(asked)) == (
            ["id", *TABLE.columns[3:], "row_key", "label"],
            steps[-1]["asked"],
        )
        asked.assign(label=asked.id.map(TRUE)).to_csv("ask.csv", index=False)
        answers = ["--answers", "ask.csv"]
    final, last = pd.read_csv("all.csv"), steps[-1]
    assert (steps[0]["step"], "audit" in [step["step"] for step in steps]) == ("random", True)
    assert (final.final_label == final.id.map(TRUE)).mean() >= last["lower_bound"] >= 0.93
    assert (final.label_source == "reviewed").sum() == last["labelled"] < 190
    study = Study.open("s")
    assert study.ensemble.estimate.accuracy.total == steps[0]["asked"]
    assert "With 95% confidence, at least 93" in html_report(study, study.ensemble)
    exec(python_snippet(study, study.ensemble, "csv"), {})
    assert (tmp_path / "labelled.csv").read_bytes() == (tmp_path / "all.csv").read_bytes()
    shiftlab("run", "--study", "s", "--out-all", "again.csv")
    assert pd.read_csv("again.csv").equals(final)


def test_a_claim_stays_with_its_file_and_a_second_audit_costs_more(study):
    until(study, None, goal=0.9)
    first, file = study.guarantee(), study.finished()
    study.train_method("target-only")
    study.target.ticks.change(members=[study.member("target-only").key])
    assert (study.review().status, study.guarantee().lower_bound) == ("met", first.lower_bound)
    assert study.retrain().finished().equals(file)
    newer = study.guarantee(study.ensemble)
    assert (newer.is_void, newer.lower_bound) == (True, first.labelled / 300)
    assert not study.finished(study.ensemble).final_label.equals(file.final_label)
    assert "unproved" in study.predictions().attrs["notes"][-1]
    step = study.review(goal=0.97)
    assert (study.review(goal=0.9).status, study.finished().equals(file)) == ("met", True)
    assert until(study, None, goal=0.97)[0].lower_bound >= 0.97 > step.lower_bound
    risks = [audit.risk for audit in study.guarantee().ledger.audits.values()]
    assert risks[0] == first.audit.risk > 10 * sum(risks[1:])


def test_skipped_rows_count_as_wrong_and_undo_takes_an_answer_back(study):
    step = until(study, "audit", goal=0.9)[0]
    for ids in (step.ids[:-1], step.ids[-1:]):
        study.target.reviewing.answer({row_id: filled(step)[row_id] for row_id in ids})
    whole = study.guarantee().most_errors
    study.target.reviewing.undo()
    assert study.review().ids == step.ids[-1:]
    study.remove_labels(step.ids[:3])
    assert study.review(dict.fromkeys([*step.ids[:3], step.ids[-1]], "?")).step != "audit"
    assert study.guarantee().most_errors >= whole + 3
    assert until(study, None)[0].status == "met"
    assert not set(step.ids[:3]) & set(study.added_labels)


def test_a_budget_and_a_count(study):
    first = study.review(budget=30, count=5)
    assert (len(first.ids), study.review(count=5).ids) == (5, first.ids)
    step, steps = until(study, None)
    assert (step.status, step.labelled, set(steps)) == ("spent", 30, {"random", "teach"})
    assert "Without an audit" in step.claim
    assert "On the same 18 held-out rows" in step.comparison
    with pytest.raises(InputError, match="share from 0 to 1"):
        study.review(goal=95)


def test_a_review_travels_with_its_study(study, tmp_path):
    step = until(study, "audit", goal=0.9)[0]
    study.export_to(tmp_path / "s.zip")
    assert Study.import_from(tmp_path / "s.zip", tmp_path / "copy").review().ids == step.ids


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_the_finished_file_holds_the_users_own_cells(tmp_path, suffix, shiftlab):
    table = one_table(("+ve", "=1+1"))[0].rename(columns={"id": "ticket_id"})
    table = table.assign(
        ticket_id="-" + table.ticket_id, price=1234567.89, count=7, confidence="high"
    )
    table.to_csv(tmp_path / "t.csv", index=False)
    study = (
        Study(tmp_path / "s").load(load_data(tmp_path / "t.csv")).add_labels({"-target-9": "+ve"})
    )
    study.rename_member(study.train_method("pooled"), "id")
    assert list(study.all_predictions()) == ["id", "id "]
    err = shiftlab(
        "run",
        "--study",
        tmp_path / "s",
        "--method",
        "pooled",
        "--out-all",
        tmp_path / f"all.{suffix}",
    )[2]
    read = {"csv": pd.read_csv, "xlsx": read_excel, "parquet": pd.read_parquet}[suffix]
    final, own = read(tmp_path / f"all.{suffix}"), table[table.domain == "target"]
    assert list(final)[-5:] == [
        "confidence (yours)",
        "final_label",
        "label_source",
        "confidence",
        "unfamiliar",
    ]
    assert (
        final.label_source.tolist()
        == ["given"] * 6 + ["predicted"] * 3 + ["reviewed"] + ["predicted"] * 14
    )
    assert (
        final[["f0", "price", "count"]].to_numpy().tolist()
        == own[["f0", "price", "count"]].to_numpy().tolist()
    )
    mark = "'" if suffix == "csv" else ""
    assert (final.ticket_id.tolist(), final.final_label[1]) == (
        (mark + own.ticket_id).tolist(),
        f"{mark}=1+1",
    )
    assert ("apostrophe" in err) == (suffix == "csv")


def test_rows_of_several_new_files_name_their_file(study):
    new = TABLE[:2].drop(columns=["id", "label", "domain"])
    assert study.predict({"a": new, "b": new})[["id", "file"]].to_numpy().tolist() == [
        ["1", "'a'"],
        ["2", "'a'"],
        ["1", "'b'"],
        ["2", "'b'"],
    ]


def test_an_excel_sheet_shows_the_pictures_and_comes_back(tmp_path, shiftlab):
    study = Study(tmp_path / "s").load(picture_folder(tmp_path / "photos"))
    shiftlab("review", study.path, "--out", tmp_path / "ask.xlsx")
    assert len(openpyxl.load_workbook(tmp_path / "ask.xlsx").active._images) == 4
    asked = read_excel(tmp_path / "ask.xlsx")
    write_table(asked.assign(label=asked.id.str[:-5]), tmp_path / "ask.xlsx")
    out = shiftlab("review", study.path, "--answers", tmp_path / "ask.xlsx", "--json")[1]
    assert (json.loads(out)["step"], json.loads(out)["lower_bound"]) == ("confirm", 1)
    assert study.review({i: i[:-5] for i in study.review().ids}).status == "met"
    assert study.added_labels == dict(zip(asked.id, asked.id.str[:-5], strict=True))


def test_no_more_work_is_foretold_than_there_are_rows():
    study = Study().load(one_table(labels=0, rows=2)[0])
    study.train_method("pooled")
    # The six rows, one of them again, and at most one more if that turns out to be a slip.
    assert study.target.reviewing.expected_work(Accuracy(0.99))[1:] == (6 + 1, 6 + 2)


def test_a_finished_file_among_its_inputs_is_refused(trained, task_file, tmp_path):
    write_table(trained.finished(), tmp_path / "labelled.csv")
    with pytest.raises(InputError, match="labelled.csv is a finished file"):
        load_data([task_file, tmp_path / "labelled.csv"])


def test_training_within_a_review_keeps_to_its_budget_and_its_stage(study, monkeypatch):
    step, _ = until(study, "teach", budget=100)
    study.target.reviewing.set_aim(
        replace(study.target.reviewing.aim, budget=step.labelled + len(step.ids) + 2)
    )
    study.target.reviewing.answer(filled(step))
    monkeypatch.setattr(Job, "status", JobStatus(running=True))
    questions = study.target.reviewing.questions()
    assert (questions.status, len(questions.ids), study.target.stage) == ("training", 2, "review")
