"""With no option set: no false figure, no lost work and no leak."""

import json
import os
import stat

import numpy as np
import pandas as pd
import pytest

from da_core import InputError, Predictor, Study, load_data
from da_core.report.html import html_report
from tests.shifted import blobs, one_table

TABLE, TRUTH = one_table(labels=0, rows=60, spread=1.4)
TRUE = dict(TRUTH.to_numpy())


def easy_first():
    """The first 60 rows are easy and all but a few are 'yes'. The others are guesswork."""
    random = np.random.default_rng(0)
    truth = np.where(random.random(400) < np.where(np.arange(400) < 60, 0.8, 0.2), "yes", "no")
    x = random.normal(size=400) + np.where(np.arange(400) < 60, 8 * (truth == "yes") - 4, 0)
    return pd.DataFrame({"x": x, "label": np.where(np.arange(400) < 60, truth, "")}), truth


def test_labels_that_came_with_the_file_give_no_interval_until_random_rows_are_answered():
    table, truth = easy_first()
    study = Study().load(table)
    told = study.train().summary()
    assert told["estimated_accuracy"] > 0.95 and told["is_guess"]
    assert (told["expected_interval"], told["score_interval"], study.class_shares()) == (None,) * 3
    step = study.review(margin=0.08)
    while step.status == "asking":
        step = study.review({i: truth[int(i) - 1] for i in step.ids})
    low, high = study.class_shares().set_index("class").interval["yes"]
    assert low <= (truth == "yes").mean() <= high
    low, high = study.ensemble.expected_interval
    final = study.finished()
    assert low <= (final.final_label == truth)[final.label_source == "predicted"].mean() <= high


def test_the_user_may_say_that_the_labels_are_random_and_take_that_back(tmp_path, shiftlab):
    one_table(labels=5)[0].to_csv(file := tmp_path / "a.csv", index=False)
    run = "run", "--study", tmp_path / "s", "--recipe", "quick"
    assert "--random 21" in shiftlab(*run, file)[1]
    trained = [own.finished for own in Study.open(tmp_path / "s").members]
    for more, is_guess in (
        (["--random-labels"], False),
        ([], False),
        (["--no-random-labels"], True),
        ([file, "--random-labels"], False),
        ([file], True),
    ):
        told = json.loads(shiftlab(*run, *more, "--json")[1])
        assert (told["ensemble"]["is_guess"], told["class_shares"] is None) == (is_guess, is_guess)
    assert [own.finished for own in Study.open(tmp_path / "s").members] == trained


def test_so_many_labels_a_class_are_weighed_by_the_classes_shares():
    random = np.random.default_rng(0)
    y = (random.random(4000) < 0.08).astype(int)
    x = random.normal(size=(4000, 2)) + y[:, None]
    data = {"old": (x[:2000], y[:2000]), "new": (x[2000:], y[2000:])}
    study = Study().load(data, target="new", labels_per_class=50)
    ensemble = study.combine(study.train_method("sources-only"))
    low, high = ensemble.expected_interval
    assert ensemble.interval[1] < low + 0.1 and low <= ensemble.test_accuracy <= high


def survey(columns_tell=False):
    random = np.random.default_rng(0)
    code = random.choice(["billing", "login"], 110)
    words = np.where(
        code == "billing", "there is an extra fee on my bill", "I cannot sign in at all"
    )
    text = [f"{own} since day {n}" for n, own in enumerate(words)]
    seconds = random.normal(200, 20, 110) + columns_tell * 200 * (code == "login")
    table = pd.DataFrame({"seconds": seconds.round(), "answer": text, "label": code})
    table.loc[60:, "label"], table.loc[97:, "answer"] = "", ""
    return table


def test_a_row_with_nothing_to_go_on_gets_no_label_and_counts_in_no_figure(tmp_path):
    study = Study().load(table := survey())
    study.train(encoder="ngrams")
    final, is_empty = study.finished(), (table.answer == "").to_numpy()
    assert ((final.label_source == "empty") == is_empty).all()
    assert ((final.final_label == "") == is_empty).all()
    study.export_model(tmp_path / "model.zip")
    for own in (study.predictions(), Predictor.open(tmp_path / "model.zip").predict(table[60:])):
        assert ((own.prediction == "") == is_empty[60:]).all() and own.id.is_unique
    assert len(study.all_predictions()) == 50
    assert "13 rows" in next(own.message for own in study.findings if own.kind == "empty-rows")
    step = study.review(goal=1)
    while step.status == "asking":
        assert (step.sheet.answer != "").all()
        step = study.review(
            step.sheet.assign(
                label=np.where(step.sheet.answer.str.contains("fee"), "billing", "login")
            )
        )
    assert "of the 37 rows" in step.claim and study.class_shares().share.sum() == pytest.approx(1)
    assert study.add_labels({"110": "login"}).finished().final_label.iloc[-1] == "login"


def test_a_row_without_text_is_labelled_where_the_other_columns_tell():
    assert not Study().load(survey(columns_tell=True)).task.empty
    table = one_table()[0]
    table.loc[len(table) - 1, table.columns[3:]] = np.nan
    assert list(Study().load(table).task.empty) == [35]


@pytest.mark.parametrize("recipe", ["auto", "quick"])
def test_a_far_value_never_becomes_a_typical_one(recipe):
    random = np.random.default_rng(0)
    is_fraud = np.arange(900) % 15 == 0
    amount = np.where(is_fraud, random.uniform(150, 300, 900), random.uniform(5, 100, 900))
    amount[[615, 630, 645]] = 9_000, 20_000, 48_000
    table = pd.DataFrame({"amount": amount, "hour": random.uniform(0, 24, 900)})
    labels = np.where(is_fraud, "fraud", "fine")
    study = Study().load({"old": table[:600].assign(label=labels[:600]), "new": table[600:]})
    study.train(recipe)
    far = study.finished().iloc[[15, 30, 45]]
    assert (far.final_label == "fraud").all() and (far.unfamiliar > 0.5).all()
    assert (study.predict(table.iloc[[645]]).prediction == "fraud").all()


@pytest.mark.parametrize("name", ["-1", "none", "unknown", "NA"])
def test_a_class_that_the_targets_few_labels_lack_stays(name):
    table = one_table((name, "0", "1"), sources=1)[0]
    table["label"] = table.label.mask((table.domain == "target") & (table.label == name), "")
    assert name in load_data(table).classes


@pytest.mark.parametrize("labels", [0, 3])
@pytest.mark.parametrize("is_inverted", [False, True])
def test_an_inverted_source_is_named_beside_graded_and_lopsided_ones(labels, is_inverted):
    random, domains = np.random.default_rng(1), {}
    sites = {"flipped": (0.5, 1), "plain": (0.4, 1), "lopsided": (0.92, 4), "new": (0.7, 4)}
    for name, (share, grades) in sites.items():
        is_ill = random.random(200) < share
        x = random.normal(size=(200, 8)) + 0.55 * is_ill[:, None] + random.normal(size=8)
        y = is_ill * random.integers(1, grades + 1, 200)
        domains[name] = x, 1 - y if is_inverted and name == "flipped" else y
    study = Study().load(domains, target="new", labels_per_class=labels)
    assert study.target.distrusted_sources == ["flipped"] * is_inverted
    assert "different-grading" in {own.kind for own in study.findings}


def test_the_guess_leaves_out_a_source_that_the_models_leave_out():
    domains = blobs(classes=2, rows=60, sources=3, spread=1.5)
    domains["s1"] = domains["s1"][0], 1 - domains["s1"][1]
    study = Study().load(domains, target="target", labels_per_class=0)
    assert study.target.distrusted_sources == ["s1"]
    assert abs(study.train().expected_accuracy - study.ensemble.test_accuracy) < 0.1


def test_a_batch_is_checked_for_empty_rows_and_wild_cells():
    batch = TABLE[TABLE.domain == "target"].drop(columns=["domain", "id"]).reset_index(drop=True)
    (study := Study().load(TABLE)).train_method("pooled")
    batch.loc[0, "f1"], batch.loc[1, "f0":] = 1e9, np.nan
    added = study.add(batch.assign(id=batch.index + 1000), name="next", train=False)
    assert {"empty-rows", "outlier"} <= {own.kind for own in added.findings}


@pytest.fixture
def asked(tmp_path, shiftlab):
    """A study, and its first sheet, filled in."""
    TABLE.to_csv(tmp_path / "data.csv", index=False)
    shiftlab("run", tmp_path / "data.csv", "--method", "pooled", "--study", tmp_path / "s")
    shiftlab("review", tmp_path / "s", "--out", sheet := tmp_path / "ask.csv")
    table = pd.read_csv(sheet)
    table.assign(label=table.id.map(TRUE)).to_csv(sheet, index=False)
    return tmp_path / "s", sheet


@pytest.mark.parametrize("keeps_key", [True, False])
def test_answers_that_the_study_lacks_are_never_overwritten(asked, shiftlab, keeps_key):
    folder, sheet = asked
    if not keeps_key:
        pd.read_csv(sheet)[["id", "label"]].to_csv(sheet, index=False)
    before = sheet.read_bytes()
    commands = [("review", folder, "--out"), ("labels", folder, "--recheck")]
    commands += [("run", "--study", folder, "--to-label"), ("run", "--demo", "--to-label")]
    commands += [("review", folder, "--out-all"), ("run", "--study", folder, "--out")] * keeps_key
    for command in commands:
        code, _, said = shiftlab(*command, sheet)
        assert (code, "holds answers" in said, sheet.read_bytes()) == (2, True, before)
    assert shiftlab("review", folder, "--answers", sheet)[0] == 0
    assert shiftlab("review", folder, "--out", sheet)[0] == 0 and sheet.read_bytes() != before


def test_answers_in_a_column_beside_the_label_are_not_passed_over(asked, shiftlab):
    folder, sheet = asked
    table = pd.read_csv(sheet)
    table.assign(mine=table.label, label="").to_csv(sheet, index=False)
    before = sheet.read_bytes()
    for options in (["--out"], ["--answers"], ["--answers", sheet, "--out"]):
        code, _, said = shiftlab("review", folder, *options, sheet)
        assert (code, "column 'mine'" in said, sheet.read_bytes()) == (2, True, before)
    table.assign(mine=table.label).to_csv(sheet, index=False)
    assert shiftlab("review", folder, "--answers", sheet)[0] == 0


def test_random_rows_can_be_asked_for_in_the_middle_of_an_audit():
    (study := Study().load(TABLE)).train_method("pooled")
    step = study.review(goal=0.8)
    while step.step != "audit":
        step = study.review({i: TRUE[i] for i in step.ids})
    before, step = len(study.task.drawn), study.review(random=25)
    assert study.review({i: TRUE[i] for i in step.ids}).step == "audit"
    assert (step.step, len(study.task.drawn)) == ("random", before + 25)


def test_a_sheet_with_a_line_that_was_left_out_is_not_written_anew(asked, shiftlab):
    folder, sheet = asked
    (table := pd.read_csv(sheet)).loc[0, "label"] = "tca"
    table.to_csv(sheet, index=False)
    code, _, said = shiftlab("review", folder, "--answers", sheet, "--out", sheet)
    assert (code, "'tca'" in said, pd.read_csv(sheet).label[0]) == (2, True, "tca")
    assert len(Study.open(folder).added_labels) == len(table) - 1


def test_no_output_replaces_an_input_from_wherever_it_is_named(asked, shiftlab, monkeypatch):
    folder, data = asked[0], asked[0].parent / "data.csv"
    TABLE[:20].drop(columns=["domain", "label"]).to_csv(
        batch := data.with_name("b.csv"), index=False
    )
    monkeypatch.chdir(folder.parent)
    shiftlab("add", folder, "b.csv")
    monkeypatch.chdir(folder)
    for file in (data, batch, folder / "history.jsonl"):
        before = file.read_bytes()
        for command in (("run", "--study", folder, "--out"), ("review", folder, "--out-all")):
            assert shiftlab(*command, file)[0] == 2
        with pytest.raises(InputError, match="would be lost"):
            Study.open(folder).predict_to(TABLE, file)
        assert file.read_bytes() == before


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes.")
def test_an_overwritten_file_keeps_its_mode(asked, shiftlab):
    (out := asked[1].with_name("out.csv")).touch(0o600)
    assert shiftlab("run", "--study", asked[0], "--out", out)[0] == 0
    assert out.stat().st_size and stat.S_IMODE(out.stat().st_mode) == 0o600


@pytest.mark.parametrize("columns", [["id", "label"], ["id", "row_key", "label"]])
def test_an_old_sheet_undoes_no_correction(asked, columns):
    study, sheet = Study.open(asked[0]), pd.read_csv(asked[1])[columns]
    study.review(sheet)
    row, other = sheet.id[0], next(own for own in study.task.classes if own != sheet.label[0])
    study.add_labels({row: other})
    assert any(f"'{row}'" in own.message for own in study.review(sheet).findings)
    assert study.add_labels(sheet).added_labels[row] == other
    assert study.add_labels({row: sheet.label[0]}).added_labels[row] == sheet.label[0]


def test_a_report_holds_no_ignored_column_and_no_path(tmp_path):
    table = one_table()[0].drop(columns="id")
    people = {"ssn": "078-05-{}", "email": "p{}@example.org", "patient_id": "P{}", "OrderId": "9{}"}
    for name, form in people.items():
        table.insert(0, name, [form.format(1000 + n) for n in range(len(table))])
    table.to_csv(file := tmp_path / "people.csv", index=False, sep=";")
    study = Study(tmp_path / "s").load(load_data(file, ignore=["ssn", "email", "patient_id"]))
    study.train_method("pooled")
    for _ in range(2):
        report = html_report(study, study.ensemble).partition("<body>")[2]
        assert not [own for own in ("078-05", "@example", "<td>P1", tmp_path.name) if own in report]
        assert "<td>91" in report
        study.review({study.review().ids[0]: "cat"})  # the snippet now opens the study
