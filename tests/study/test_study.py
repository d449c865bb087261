import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from da_core import InputError, Study, StudyError, load_data
from da_core.methods.baselines import Pooled
from da_core.methods.catalog import method_info
from da_core.methods.numerics import source_factors
from da_core.methods.numerics.linalg import cholesky, with_enough_ridge
from da_core.methods.request import Request
from da_core.schema.schema import Schema
from da_core.study.jobs import training
from da_core.study.library import Library
from da_core.support.wording import front_end
from da_core.training import loop
from tests.shifted import blobs, one_table


def test_identical_work_is_never_redone(trained, monkeypatch):
    monkeypatch.setattr(loop, "train", None)
    finished = [member.finished for member in trained.members]
    again = Study.open(trained.path)
    again.train("quick")
    again.train_method("pooled", c=3, sources=["s1", "s0"], preprocessing="auto", seed=7)
    assert [member.finished for member in again.members] == finished
    assert again.failures == {}


def test_a_failing_member_says_why_and_the_others_go_on(study, monkeypatch):
    monkeypatch.setattr(Pooled, "_fit", lambda *_: 1 / 0)
    assert len(study.train("quick").members) == 3
    assert "division by zero" in study.failures["Pooled"]
    monkeypatch.undo()
    assert len(study.train("quick").members) == 4
    assert study.failures == {}


@pytest.mark.parametrize("change", [{"preprocessing": "unit"}, {"sources": ["s0"]}, {"seed": 4}])
def test_members_stay_with_their_setup(trained, change):
    old, before = trained.members[0], trained.predictions()
    assert trained.configure(**change).members == []
    trained.train_method("target-only")
    with pytest.raises(InputError, match="under this setup"):
        trained.combine([old])
    trained.configure(preprocessing="auto", sources=None, seed=0)
    assert trained.predictions().equals(before)


def test_names_are_text_and_never_paths(trained, tmp_path):
    files = set(tmp_path.rglob("*"))
    trained.rename_member("pooled", "../../<b>escape")
    trained.save_ensemble(trained.combine(["../../<b>escape"]), "C:\\up")
    assert set(tmp_path.rglob("*")) == files
    assert Study.open(trained.path).ensembles["C:\\up"].members[0].name == "../../<b>escape"
    with pytest.raises(InputError, match="Another member"):
        trained.rename_member("target-only", "../../<b>escape")
    library = Library.of()
    assert (library.path / library.create("../../up")).resolve().parent == library.path


def test_a_deleted_member_leaves_its_ensembles_with_a_warning(trained):
    assert trained.delete_member("pooled") == ["quick"]
    assert trained.retrain().ensembles["quick"].lacking == ["Pooled (deleted)"]
    assert (
        "lacks 1 of its 4 members"
        in trained.predict(trained.task.unlabelled, "quick").attrs["notes"][0]
    )
    assert trained.ensemble.warnings == []
    assert [m.method for m in trained.ensembles["quick"].members] == [
        "svm-search",
        "tradaboost",
        "ncm-mlt",
    ]


def test_ticks_from_two_tabs_both_stay(trained):
    tabs, keys = [Study.open(trained.path) for _ in range(2)], [m.key for m in trained.members]
    tabs[0].target.ticks.set(keys[0], True)
    tabs[1].target.ticks.set(keys[2], False)
    assert [member.key for member in trained.ensemble.members] == [keys[0], *keys[3:]]


def test_the_lowest_divergence_among_saved_ensembles(trained):
    trained.save_ensemble(trained.combine(shares={"cat": 9, "dog": 1, "owl": 1}), "skewed")
    assert trained.lowest_divergence().name == "quick"


def test_a_folder_of_other_files_is_left_alone(task_file):
    with pytest.raises(StudyError, match="not a study"):
        Study(task_file.parent)
    assert list(task_file.parent.iterdir()) == [task_file]


def test_the_rows_to_label_are_doubtful_and_spread_out():
    study = Study().load(blobs(rows=60, spread=2.5), target="target", labels_per_class=2)
    study.train("auto")
    asked = study.rows_to_label(12)
    assert asked.id.is_unique
    assert list(asked) == list(study.review(goal=0.9).sheet)
    predictions = study.predictions().set_index("id")
    assert predictions.confidence[asked.id].mean() < predictions.confidence.quantile(0.3)
    assert predictions.prediction[asked.id].nunique() > 1


def test_added_labels_train_but_are_never_scored():
    table, truth = one_table(spread=2.5)
    study = Study().load(load_data(table, truth=truth))
    study.train("quick")
    scored = study.task.ids[study.task.scored_rows].tolist()
    answers = study.rows_to_label(4).drop(columns="label").merge(truth)
    member = study.add_labels(answers).train_method("target-only")
    assert list(study.ensembles) == ["quick"]
    assert study.task.ids[member.estimate.rows].tolist() == scored
    assert len(study.task.labelled_target_rows) == len(scored) + 4
    assert set(study.predictions(member).id) == set(truth.id) - set(answers.id)
    with pytest.raises(InputError, match="'nobody' is not the id"):
        study.add_labels({"nobody": "cat"})
    with pytest.raises(InputError, match="'caat' is not a class"):
        study.add_labels({truth.id.iloc[0]: "caat"})


@pytest.mark.parametrize("recipe", ["auto", "paper"])
def test_predicting_the_own_rows_equals_the_export(study, task_file, recipe):
    study.train(recipe)
    table = pd.read_csv(task_file)
    own = (
        table[table.label.isna()]
        .drop(columns=["label", "domain"])
        .iloc[:, ::-1]
        .reset_index(drop=True)
    )
    predicted = Study.open(study.path).predict(own)
    pd.testing.assert_frame_equal(predicted, study.predictions())
    assert predicted.attrs["notes"] == []
    drifted = own.assign(**{f"f{i}": np.float64(50) for i in range(3)})
    assert "drifted" in study.predict(drifted).attrs["notes"][-1]
    with pytest.raises(InputError, match="lacks the column 'f3'"):
        study.predict(own.drop(columns="f3"))


def test_added_labels_come_back_with_their_target(study, task_file):
    study.add_labels({"target-20": "owl"}).load(task_file).add_labels(
        pd.Series({"target-21": "cat"})
    )
    assert study.configure(target="s0", labels_per_class=2).added_labels == {}
    assert study.configure(target="target").added_labels == {"target-20": "owl", "target-21": "cat"}


def test_the_stored_split_outlives_a_change_of_random_numbers(tmp_path, monkeypatch):
    study = Study(tmp_path / "study").load(blobs(spread=3), target="target", labels_per_class=3)
    before, generator = study.train_method("pooled").summary(), np.random.default_rng
    monkeypatch.setattr(np.random, "default_rng", lambda seed: generator(seed + 1))
    assert Study.open(study.path).member("pooled").summary() == before
    assert study.configure(seed=0).member("pooled").summary() == before


def test_ticks_made_while_a_recipe_trains_stay(trained):
    before = trained.ensemble.blend
    trained.target.ticks.set(trained.member("pooled").key, False)
    training.finish(trained._results, "quick", before, replaces=before)
    assert (len(trained.ensemble.members), len(trained.ensembles["quick"].members)) == (3, 4)


def test_natural_arguments_are_understood():
    years = dict(zip((2020, 2021, 2022), blobs().values(), strict=True))
    study = Study().load(years, target=2022, sources=2021, labels_per_class=np.int64(3))
    assert (study.task.target, study.task.sources) == ("2022", ("2021",))
    study.train_method("pooled")
    assert study.combine("pooled", shares=np.array([2, 1, 1])).shares.tolist() == [0.5, 0.25, 0.25]


def test_mistaken_arguments_are_refused_plainly(trained, task_file):
    member = trained.members[0]
    for mistake, message in (
        (lambda: trained.configure(folds=2.5), "whole number"),
        (lambda: trained.load(task_file, label="label"), "go to load_data"),
        (lambda: load_data(task_file, lable="label"), "no option 'lable'"),
        (lambda: member.predict_proba(pd.DataFrame(trained.task.unlabelled)), "Study.predict"),
        (lambda: member.predict_proba(np.full((1, 6), np.inf)), "infinite"),
        (lambda: trained.save_ensemble(trained.ensemble, "auto"), "names a recipe"),
        (lambda: trained.delete_ensemble("typo"), "no saved ensemble"),
    ):
        with pytest.raises(InputError, match=message):
            mistake()
    with pytest.raises(ZeroDivisionError):
        trained.train_method("coral", progress=lambda _, message: 1 / ("Fitting" not in message))


def test_truth_by_row_number_goes_to_the_target_alone():
    (x, y), (tx, ty) = blobs()["s0"], blobs()["target"]
    domains = {"s": (x, [*y[:30], *[None] * 6]), "t": (tx, [*ty[:6], *[None] * 30])}
    data = load_data(domains, truth=pd.DataFrame({"id": range(1, 37), "label": ty}))
    assert [domain.hidden.sum() for domain in data.domains] == [0, 30]


def test_a_recipe_on_some_sources_is_saved_beside_the_one_on_all(study):
    whole = study.train("auto").blend
    assert study.train("auto", sources=["s1"]).name == "auto on s1"
    assert list(study.ensembles) == ["auto", "auto on s1"]
    assert study.ensembles["auto"].blend == whole


def test_combinations_cannot_bring_back_an_excluded_source(study):
    member = study.train_method("svm-search", sources=["s0"], combinations=[["s0", "s1"], ["s1"]])
    assert {tuple(own) for own in member.history["search"]["sources"]} == {("s0",)}
    assert "'s1' is not among its sources" in member.notes[0]


def test_a_later_default_or_field_orphans_nothing(trained, task_file, monkeypatch):
    before = trained.member("pooled")
    field = Pooled.__dataclass_fields__["c"]
    monkeypatch.setattr(
        field, "metadata", {"parameter": replace(field.metadata["parameter"], default=9.0)}
    )
    monkeypatch.delitem(vars(method_info("pooled")), "parameters")  # a later release starts afresh
    monkeypatch.setattr(Request, "new_key", lambda _: "f" * 16)
    stored = Schema.stored
    monkeypatch.setattr(Schema, "stored", lambda own: stored(own) | {"a later field": 1})
    study = Study.open(shutil.copytree(trained.path, trained.path.with_name("later"))).load(
        task_file
    )
    assert (study.target.setup_id, len(study.members)) == (trained.target.setup_id, 6)
    assert study.train_method("pooled", c=3).finished == before.finished
    assert study.member("Pooled").params == {"c": 3}


def test_an_option_is_named_as_its_reader_meets_it(study, shiftlab, task_file):
    with pytest.raises(InputError, match=r"\(given as label=\)") as refusal:
        load_data(task_file, label="colour")
    assert "(given as --label)" in shiftlab("inspect", task_file, "--label", "colour")[2]
    for where, more in (("upload", ""), ("page", ", when you upload the files")):
        token = front_end.set(where)
        message = str(refusal.value)
        front_end.reset(token)
        assert f"(given as “Label column”{more})" in message


def test_a_ridge_that_had_to_be_raised_is_noted(study, monkeypatch):
    monkeypatch.setattr(
        source_factors,
        "cholesky",
        lambda square, ridge: cholesky(square - np.eye(len(square)), ridge),
    )
    assert "got a larger ridge" in study.train_method("svm-search", kernels=["linear"]).notes[0]
    monkeypatch.undo()
    assert not any(
        "larger ridge" in note for note in study.train_method("svm-search", kernels=["rbf"]).notes
    )
    indefinite = np.array([[1.0, 5.0], [5.0, 1.0]])
    factor, ridge = with_enough_ridge(partial(cholesky, indefinite), 0.3)
    np.testing.assert_allclose(factor.lower @ factor.lower.T, indefinite + 30 * np.eye(2))
    assert ridge == 30


def test_a_dataset_keeps_the_users_columns(tmp_path):
    table = one_table()[0].assign(price=1234567.89, kind=["Big", "small"] * 54, memo=" x")
    table.to_csv(tmp_path / "t.csv", index=False)
    Study(tmp_path / "s").load(load_data(tmp_path / "t.csv", ignore=["memo"]))
    study = Study.open(tmp_path / "s")
    shown = study.target.rows.columns(study.target.rows.of_ids(["target-11"]))
    assert shown.iloc[0].to_dict() == table.iloc[83, 3:].to_dict() | {"memo": "x"}


def test_a_light_member_is_marked_only_beside_its_full_twin(trained):
    assert trained.member("tradaboost").name == "Boosting (TrAdaBoost)"
    assert trained.train_method("tradaboost").name == "Boosting (TrAdaBoost)"
    assert trained.member("Boosting (TrAdaBoost) · light").params == {"effort": "light"}


def test_thousands_of_target_labels_tune_on_a_sample():
    study = Study().load(blobs(rows=420, spread=0.7), target="target", labels_per_class=400)
    alone, ridge = study.train_method("target-only"), study.train_method("kernel-ridge")
    assert "tuned on a sample" in alone.notes[0]
    assert "takes the sources together" in ridge.notes[0]
    assert min(alone.test_accuracy, ridge.test_accuracy) > 0.95
    blend = study.target.planner().recipe("auto").blend
    assert (blend.rule, blend.suggest) == ("probability-sum", True)
