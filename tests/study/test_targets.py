import json

import numpy as np
import pandas as pd
import pytest

from da_core import InputError, Predictor, Study, load_data
from da_core.report.html import html_report
from da_core.report.targets import target_table
from da_core.study.standings import next_step
from tests.media import picture_folder, sentences
from tests.study.test_simulated_user import files_of


def month(number, labels=None, rows=120, level=0.0, flipped=False):
    """Whether x is above the month's own level. The order number and the date only move on."""
    random = np.random.default_rng(number)
    x, noise = random.normal(size=(2, rows))
    table = pd.DataFrame({"x": (x + level).round(4), "noise": noise.round(4)})
    table["code"] = random.choice(["A1", "B2", "03"], rows)
    table["order"], table["day"] = 1000 * number + np.arange(rows), f"2024-{number + 1:02}-15"
    truth = np.where((x > 0) != flipped, "up", "down")
    return table.assign(label=np.where(np.arange(rows) < (labels or 0), truth, "")), truth


@pytest.fixture
def study(tmp_path):
    data = {"jan": month(0, 120)[0], "feb": month(1, 120)[0], "mar": month(2, 30)[0]}
    (study := Study(tmp_path / "study").load(data)).train()
    return study


def kinds(findings):
    return [finding.kind for finding in findings if finding.is_warning]


def test_a_claim_and_its_file_outlast_later_batches(study, tmp_path, shiftlab):
    truth, step = month(2)[1], study.review(goal=0.8)
    while step.status == "asking":
        step = study.review({i: truth[int(i) - 1] for i in step.ids})
    before = study.finished()
    for number, name in ((3, "apr"), (4, "may")):
        month(number, 10)[0].to_csv(file := tmp_path / f"{name}.csv", index=False)
        told = json.loads(
            shiftlab("add", study.path, file, "--out", tmp_path / "o.csv", "--json")[1]
        )
        Study.open(study.path).add_labels({"50": month(number)[1][49]})
    assert [own["name"] for own in told["targets"]] == ["mar", "apr", "may"]
    assert told["targets"][0]["claim"] == step.claim and told["target"] == "may"
    assert (pd.read_csv(tmp_path / "o.csv").prediction == month(4)[1][10:]).mean() > 0.9
    study = Study.open(study.path)
    assert study.task.n_source_rows == 240 + 30 + step.labelled + 11
    assert "Is the model still good?" in html_report(study, study.ensemble)
    study.export_to(tmp_path / "all.zip")
    copy = Study.import_from(tmp_path / "all.zip", tmp_path / "copy").configure(target="mar")
    for own in (study.for_target("mar"), copy):
        pd.testing.assert_frame_equal(own.finished(), before)
        assert own.guarantee().claim == step.claim and not kinds(own.labels.findings)
    assert copy.configure(target="may").added_labels == study.added_labels
    study.export_to(tmp_path / "last.zip", current_only=True)
    last = Study.import_from(tmp_path / "last.zip", tmp_path / "last")
    pd.testing.assert_frame_equal(last.predictions(), study.predictions())


def test_the_same_rows_or_a_bad_file_change_nothing(study):
    april = month(3)[0]
    study.add(april, name="apr")
    before = files_of(study.path)
    assert study.add(april[::-1]).targets == ["apr"]
    assert kinds(study.add(month(3, 5)[0]).findings) == ["already-added"]
    with pytest.raises(InputError, match="lacks the column 'x'"):
        study.add(month(4)[0].drop(columns="x"))
    with pytest.raises(InputError, match="oops"):
        study.add(month(4)[0].astype({"x": object}).assign(x=[*range(119), "oops"]))
    assert files_of(study.path) == before
    assert study.add(month(4)[0], name="apr", train=False).targets == ["apr (2)"]


def test_each_batch_is_stored_once(study):
    sizes = []
    for number in range(3, 9):
        study.add(month(number, 10)[0], name=f"m{number}", train=False)
        sizes.append(sum(own.stat().st_size for own in study.path.glob("tables/*")))
    assert np.ptp(np.diff(sizes)) < 0.1 * np.diff(sizes).min()


def test_a_change_of_level_is_undone_by_scaling_the_batch(study):
    table, truth = month(3, 20, level=3)
    added = study.add(table, name="apr", random_labels=True)
    assert kinds(added.findings) == ["drift"] and "'x'" in added.findings[-1].message
    assert (study.predictions().prediction == truth[20:]).mean() > 0.85
    assert study.standings()[-1].moved == ["x"] and "drift" not in kinds(study.findings)


def advice(standings):
    return next_step(standings).text


def answer_random_rows(study, truth):
    ids = study.review(random=30).ids
    study.target.reviewing.answer({i: truth[int(i) - 1] for i in ids})
    return study.retrain()


@pytest.mark.parametrize("flipped", [False, True])
def test_only_random_answers_lead_to_carry_on(study, flipped):
    assert advice(answer_random_rows(study, month(2)[1]).standings()).startswith("The model is")
    study.add(month(3, 20)[0], name="apr")
    assert advice(study.standings()).startswith("Answer 30 random rows of 'apr'")
    study.add_labels({"100": month(3)[1][99]})
    assert advice(study.standings()).startswith("Retrain")
    truth = np.random.default_rng(0).permutation(month(3)[1]) if flipped else month(3)[1]
    said = advice(answer_random_rows(study, truth).standings())
    assert "more random rows" in said if flipped else said.startswith("Carry on")


def test_each_labelled_batch_is_scored_and_its_score_is_kept(study, tmp_path):
    days = [
        month(3, 120)[0].assign(domain="good"),
        month(4, 120, flipped=True)[0].assign(domain="bad"),
    ]
    said = " ".join(own.message for own in study.add(pd.concat(days)).findings)
    assert "rows of 'good'" in said and "rows of 'bad'" in said
    study.revise(ignore=["noise"]).export_to(tmp_path / "s.zip")
    standings = Study.import_from(tmp_path / "s.zip", tmp_path / "copy").standings()
    assert [own.name for own in standings] == ["mar", "good", "bad"]
    assert standings[1].score.value > 0.9 and standings[2].score.value < 0.1
    assert advice(standings).startswith(
        f"The model was {standings[2].score.value:.0%} right on 'bad'"
    )
    assert target_table(standings)["On arrival"][2].endswith("of 120 right")


def test_new_categories_and_moved_columns_are_named_whatever_they_cost(study):
    april = month(3)[0]
    april["code"], april["noise"] = april.code.mask(april.x > 0, "Z9"), april.noise + 1.5
    said = study.predict(april).attrs["notes"]
    assert any("column 'noise'" in own for own in said) and any("'z9'" in own for own in said)
    study.add(april, name="apr")
    assert {"code=z9", "noise"} <= {*study.standings()[-1].moved}
    assert "'code is Z9'" in study.explain().attrs["answer"][0]


def test_a_log_that_has_grown_gives_its_new_months(tmp_path):
    log = pd.concat([month(0, 120)[0], month(1, 30)[0], month(2)[0], month(3)[0]])
    study = Study().load(load_data(log[:240], split_by="day:month"))
    assert study.add(log).targets == ["2024-03", "2024-04"]
    assert study.task.target == "2024-04"
    assert study.predictions().domain.value_counts().to_dict() == {"2024-03": 120, "2024-04": 120}


def test_a_fully_labelled_file_only_teaches(study):
    assert study.add(month(3, 120)[0], name="apr").targets == []
    study.add(month(4)[0], name="may", train=False)
    assert study.task.sources == ("jan", "feb", "mar", "apr")


def test_text_and_pictures_are_encoded_a_batch_at_a_time(tmp_path):
    table = sentences()[0]
    study = Study(tmp_path / "text").load(table)
    study.train(encoder="ngrams")
    old = table[table.label != ""][:10]
    study.add(old.drop(columns=["domain", "label"]), name="next")
    assert list(Study.open(study.path).predictions().prediction) == list(old.label)
    picture_folder(tmp_path / "photos")
    study = Study(tmp_path / "pictures").load(tmp_path / "photos")
    study.train(encoder="pixels")
    study.add(next(path for path in (tmp_path / "photos").glob("*/*") if path.is_dir()), name="b")
    assert (study.task.target, all(study.target.rows.pictures(np.array([0, -1])))) == ("b", True)


def test_several_targets_at_once(tmp_path, shiftlab):
    months = {"a": month(0, 120), "b": month(1, 20), "c": month(2)}
    table = pd.concat(own.assign(domain=name) for name, (own, _) in months.items())
    table.to_csv(file := tmp_path / "sites.csv", index=False)
    out = ["--out-all", tmp_path / "all.csv", "--study", tmp_path / "s", "--json"]
    told = json.loads(shiftlab("run", file, "--target", "b,c", "--random-labels", *out)[1])
    assert [(own["name"], own["is_guess"]) for own in told["targets"]] == [
        ("b", False),
        ("c", True),
    ]
    final = pd.read_csv(tmp_path / "all.csv")
    assert list(final.domain) == ["b"] * 120 + ["c"] * 120
    assert (final.final_label == np.r_[months["b"][1], months["c"][1]]).mean() > 0.9
    study = Study.open(tmp_path / "s").add_labels({"200": months["b"][1][79]})
    assert study.for_target("c").task.n_source_rows == 141
    hidden = Study().load(table[:240], target=["a", "b"], labels_per_class=2)
    assert [own.task.sources for own in hidden.current_targets] == [(), ()]


def test_predict_warns_of_a_loss_and_not_of_time_passing(study, tmp_path):
    study.export_model(tmp_path / "model.zip")
    for model in (study, Predictor.open(tmp_path / "model.zip")):

        def said(table, model=model):
            found = model.predict(table).attrs["findings"]
            return {own.kind: own.message for own in found if own.kind != "other-unit"}

        assert not any("drift" in said(month(n, rows=rows)[0]) for n in (3, 4) for rows in (1, 99))
        assert "well below" in said(month(3, 120, flipped=True)[0])["drift"]
        assert "scored" in said(month(3, 120)[0])
        assert "'noise'" in said(month(3)[0].assign(noise=np.nan))["blank-column"]


def test_a_target_that_is_all_answered_does_not_stop_the_training_of_another():
    data = {"jan": month(0, 120)[0], "feb": month(1, 30, 60)[0], "mar": month(2, 30, 90)[0]}
    study = Study().load(data, target=["feb", "mar"])
    done = study.for_target("mar")
    done.add_labels(dict.fromkeys(done.task.ids[done.task.unlabelled_rows], done.task.classes[0]))
    assert len(study.train_method("pooled").predicted) == 30
