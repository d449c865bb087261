import pandas as pd
import pytest

from da_core import Study
from tests.shifted import one_table

TABLE, TRUTH = one_table(labels=0, rows=100, spread=0.8)
TRUE, NEXT = dict(TRUTH.to_numpy()), {"cat": "dog", "dog": "owl", "owl": "cat"}


def filled(step):
    return {row_id: TRUE[row_id] for row_id in step.ids}


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path / "study").load(TABLE)
    study.train_method("gaussian-em")
    return study


def test_people_get_different_rows_and_reach_one_goal(study):
    steps, asked = {by: study.review(goal=0.9, by=by) for by in ("Ann", "Bob")}, []
    assert study.review(by="Ann").ids == steps["Ann"].ids
    assert study.review(by="Cy").status == "waiting"
    while any(step.status != "met" for step in steps.values()):
        for by, step in steps.items():
            asked += step.ids if step.step != "confirm" else []
            steps[by] = Study.open(study.path).review(filled(step), by=by)
    assert len(asked) == len({*asked}) == len(study.added_labels)
    assert {*study.labels.table().by} == {"Ann", "Bob"}


def test_undo_takes_back_ones_own_answer(study):
    first, people = {}, {name: Study.open(study.path, by=name) for name in ("Ann", "Bob")}
    for name, own in people.items():
        first[name] = own.review(goal=0.9).ids[0]
        own.target.reviewing.mark([first[name]], "cat")
    people["Ann"].target.reviewing.undo()
    assert list(study.added_labels) == [first["Bob"]]


def test_a_dispute_is_counted_listed_and_settled(study, shiftlab, tmp_path):
    own = study.review(goal=0.9, by="Ann", ask_twice=1, count=4)
    study.review(filled(own), by="Ann")
    again = study.review(by="Bob")
    assert (again.step, again.ids) == ("again", own.ids)
    odd = own.ids[0]
    step = study.review(
        again.sheet.assign(label=[NEXT[TRUE[odd]], *map(TRUE.get, own.ids[1:])]), by="Bob"
    )
    assert (step.agreement, step.disputed, study.added_labels[odd]) == (
        0.75,
        [odd],
        NEXT[TRUE[odd]],
    )
    assert "People disagree on 1 of the answers" in step.claim
    shiftlab("labels", study.path, "--disputes", file := tmp_path / "disputes.csv")
    sheet = pd.read_csv(file)
    assert list(sheet.answers) == [f"Ann: {TRUE[odd]}; Bob: {NEXT[TRUE[odd]]}"]
    study.add_labels(sheet.assign(label=NEXT[TRUE[odd]]))  # the same label settles it too
    assert study.review(by="Bob").disputed == []


def test_mistakes_come_first_and_are_corrected_wherever_they_are(shiftlab, tmp_path):
    table, truth = one_table(labels=10, rows=40, spread=0.6)
    true = {**dict(zip(table.id, table.label, strict=True)), **dict(truth.to_numpy())}
    wrong = ["s0-4", "target-2", "target-50"]
    table["label"] = table.label.mask(table.id.isin(wrong[:2]), table.label.map(NEXT))
    study = Study(tmp_path / "study").load(table)
    member, study = study.train_method("pooled"), Study.open(study.path, by="Ann")
    study.add_labels({"target-50": NEXT[true["target-50"]], "target-51": true["target-51"]})
    assert shiftlab("labels", study.path, "--recheck", file := tmp_path / "look.csv")[0] == 0
    sheet = pd.read_csv(file)
    top = sheet[:3].set_index("id").loc[wrong]
    assert sheet.label.isna().all() and not sheet.isin(list(NEXT)).any(axis=None)  # no hint
    assert list(top.by) == ["the data", "the data", "Ann"]
    study.retrain()
    sheet.assign(label=sheet.id.map(true)).to_csv(file, index=False)
    assert shiftlab("labels", study.path, "--add", file)[0] == 0
    task = study.task
    assert [task.classes[own] for own in task.labels] == [
        true[i] for i in task.ids[: len(task.labels)]
    ]
    assert study.member(member).out_of_date and not {*sheet.id} & {*study.labels.suspects().id}
    final = study.finished().set_index("id").loc["target-2"]
    assert (final.final_label, final.label_source) == (true["target-2"], "reviewed")
    assert "labels-overruled" not in {finding.kind for finding in study.findings}


def test_a_correction_reaches_the_claim(study):
    step = study.review(goal=0.95)
    while step.status == "asking":
        step = study.review(filled(step))
    audit = study.guarantee().audit
    surest = audit.rows[audit.is_drawn][: audit.most_caught + 1]
    study.add_labels({f"target-{row}": NEXT[TRUE[f"target-{row}"]] for row in surest})
    assert study.guarantee().lower_bound < 0.95 and study.review().status == "asking"
