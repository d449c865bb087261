"""Members that users bring along."""

import gc
import json
import pickle
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from da_core import InputError, NotApplicableError, Study
from da_core.report.html import html_report
from tests.shifted import one_table


def answers(study, wrong=()):
    """The truth of every target row, but for a wrong label on some."""
    table, truth = one_table()
    labels = table[table.domain == "target"].set_index("id").label.to_dict()
    labels |= truth.set_index("id").label.to_dict()
    return labels | {i: "cat" if labels[i] != "cat" else "dog" for i in wrong}


def test_an_estimator_gets_the_folds_the_sources_and_the_weights(study):
    task, given = study.task, LogisticRegression()
    member = study.add_estimator(given, sources=["s1"], target_share=0.5)
    for fold in task.fits:
        own, source = task.target_training_rows(fold), np.flatnonzero(task.domains == 1)
        rows = np.r_[source, own]
        weights = np.r_[[0.5 / len(source)] * len(source), [0.5 / len(own)] * len(own)] * len(rows)
        plain = LogisticRegression().fit(
            task.features[rows].astype(float), task.labels[rows], weights
        )
        ours = member.probabilities if fold is None else member.out_of_fold[task.folds == fold]
        rows = task.unlabelled if fold is None else task.features[task.held_rows(fold)]
        np.testing.assert_allclose(ours, plain.predict_proba(rows), atol=1e-5)
    assert (member.name, hasattr(given, "coef_")) == ("LogisticRegression", False)


@pytest.mark.parametrize(
    "estimator",
    [LinearSVC(), KNeighborsClassifier(), make_pipeline(StandardScaler(), LogisticRegression())],
    ids=lambda each: type(each).__name__,
)
def test_any_classifier_even_with_gaps(estimator):
    table, truth = one_table()
    table.loc[::9, "f1"] = np.nan
    study = Study().load(table)
    predicted = study.predictions(study.add_estimator(estimator)).prediction
    assert np.mean(predicted.to_numpy() == truth.label.to_numpy()) > 0.8


@pytest.mark.filterwarnings("ignore:The `return_X_y`")
def test_a_skada_pipeline_equals_skada_itself():
    study = Study().load(one_table(labels=0, shift=2)[0])
    task = study.task
    with config_context():
        skada = import_module("skada")
    with config_context(enable_metadata_routing=True):
        pipeline = skada.make_da_pipeline(skada.CORALAdapter(), LogisticRegression())
    member = study.add_estimator(pipeline)
    labels, domains = (
        np.r_[task.labels, [-1] * 36],
        np.where(task.domains < 2, task.domains + 1, -1),
    )
    with config_context(enable_metadata_routing=True):
        pipeline.fit(task.features.astype(float), labels, sample_domain=domains)
        np.testing.assert_allclose(
            member.probabilities, pipeline.predict_proba(task.unlabelled.astype(float)), atol=1e-4
        )
    labelled = Study().load(one_table()[0]).add_estimator(pipeline)
    assert (labelled.name, labelled.estimated_accuracy) == ("CORALAdapter + LogisticRegression", 1)


def test_it_votes_retrains_and_says_what_it_cannot_do_after_reopening(study, task_file):
    mine = study.add_estimator(LogisticRegression(), "mine")
    study.save_ensemble(study.combine([mine, study.train_method("pooled")]), "both")
    assert len(study.predict(task_file)) == 108
    study.add_labels({"target-20": "owl"})
    assert "add_estimator" in study.ensemble.warnings[0]
    assert not study.retrain().ensemble.out_of_date
    with pytest.raises(NotApplicableError, match="holds no code"):
        study.export_model(study.path / "model.zip")

    again = Study.open(study.path)
    assert again.predictions().equals(study.predictions())
    assert "cannot label new files" in again.member("mine").notes[-1]
    assert "mine" in html_report(again, again.ensemble)
    with pytest.raises(NotApplicableError, match="'mine' has no stored model"):
        again.predict(task_file)
    assert not any(b"sklearn" in file.read_bytes() for file in study.path.rglob("*.npz"))
    again.add_estimator(LogisticRegression(), "mine")
    assert (len(again.members), len(again.predict(task_file))) == (2, 108)


def test_members_and_ensembles_outlive_their_study_in_a_pickle(task_file):
    study = Study().load(task_file)
    models = [study.train(), study.member("pooled"), study.add_estimator(LogisticRegression())]
    rows, path = study.task.unlabelled, study.path
    pickled, expected = pickle.dumps(models), [model.predict_proba(rows) for model in models]
    del study, models
    gc.collect()
    for file in path.rglob("*.npz"):
        file.unlink()
    for model, scores in zip(pickle.loads(pickled), expected, strict=True):
        np.testing.assert_array_equal(model.predict_proba(rows), scores)


def test_predictions_are_matched_by_id_and_class(study):
    labels = answers(study, wrong=["target-0"])
    member = study.add_predictions(dict(reversed(labels.items())), "labels", saw_labels=False)
    assert member.estimated_accuracy == pytest.approx(8 / 9)
    assert study.predictions(member).prediction.tolist() == list(labels.values())[9:]
    scores = 0.1 + 0.7 * pd.get_dummies(pd.Series(labels))[["owl", "cat", "dog"]]
    for table in (scores, scores.add_prefix("p_").rename_axis("id").reset_index()):
        member = study.add_predictions(table, "scores", saw_labels=False)
        np.testing.assert_allclose(member.probabilities, scores[["cat", "dog", "owl"]][9:])
    assert [member.name for member in study.members] == ["labels", "scores"]


@pytest.mark.parametrize("covers_labels", [True, False])
def test_a_model_that_saw_the_labels_earns_no_estimate(study, covers_labels):
    honest, labels = study.train_method("pooled"), answers(study)
    memorised = answers(study, wrong=list(labels)[9:])
    given = memorised if covers_labels else dict(list(memorised.items())[9:])
    member = study.add_predictions(given, saw_labels=covers_labels or None)
    both = study.combine([honest, member], rule="evidence")
    assert (member.estimated_accuracy, both.estimated_accuracy, both.expected_accuracy) == (
        None,
    ) * 3
    assert "no estimate" in both.warnings[0]
    assert both.combiner.vote.weights.tolist() == [0.5, 0.5]
    assert [own.key for own in study.combine(suggest=True).members] == [honest.key]
    assert study.target.ticks.effects(study.combine([honest]))[member.key].score is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[:20], "no prediction for 16 unlabelled rows.*'target-20'"),
        (lambda t: t.assign(label="eagle"), "line 2, column 'label': no answer is a class"),
        (lambda t: pd.concat([t, t[:1]]), "line 38.*'target-0' comes twice"),
        (lambda t: t[["id"]].assign(cat=2.5, dog=-1, owl=0), "line 2.*softmax"),
        (lambda t: t[["id"]].assign(cat=0.5, dog=0.5), "for each of 'cat', 'dog', 'owl'"),
    ],
)
def test_bad_predictions_name_the_place(study, tmp_path, change, message):
    table = pd.DataFrame(answers(study).items(), columns=["id", "label"])
    change(table).to_csv(tmp_path / "llm.csv", index=False)
    with pytest.raises(InputError, match=f"llm.csv.*{message}"):
        study.add_predictions(tmp_path / "llm.csv", saw_labels=False)
    assert study.members == []


def test_the_flag_asks_about_the_labels(study, shiftlab, tmp_path):
    pd.Series(answers(study), name="label").rename_axis("id").to_csv(file := tmp_path / "llm.csv")
    command = "run", "--study", study.path, "--method", "pooled", "--add-predictions", file
    assert "--saw-labels or --saw-no-labels" in shiftlab(*command)[2]
    result = json.loads(shiftlab(*command, "--saw-no-labels", "--json")[1])
    assert result["ensemble"]["members"] == ["Pooled", "llm"]
    assert (
        json.loads(shiftlab(*command, "--saw-labels", "--json")[1])["ensemble"]["interval"] is None
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.combine([s.members[0], np.eye(3)]), "not as ndarray.*add_predictions"),
        (lambda s: s.combine(np.eye(3)), "not as ndarray"),
        (lambda s: s.combine(LogisticRegression()), "add_estimator"),
        (lambda s: s.predictions(np.eye(3)), "not ndarray"),
        (lambda s: s.save_ensemble(s.members[0], "x"), "not Member"),
        (lambda s: s.train_method(LogisticRegression()), "no method"),
        (lambda s: s.add_estimator(LogisticRegression), "not its class"),
        (lambda s: s.add_estimator(LinearRegression()), "no scikit-learn classifier"),
        (lambda s: s.add_estimator(LogisticRegression(), "Pooled"), "Choose a different name"),
        (lambda s: s.add_predictions(np.eye(3)), "by id"),
    ],
)
def test_wrong_arguments_get_a_plain_message(study, call, message):
    study.train_method("pooled")
    with pytest.raises(InputError, match=message):
        call(study)


def test_a_review_does_not_wait_for_a_model_that_it_cannot_retrain(study):
    study.save_ensemble(study.combine([study.add_estimator(LogisticRegression())]), "mine")
    again, truth = Study.open(study.path), answers(study)
    step = again.review(goal=0.9)
    while step.status == "asking":
        step = again.review({i: truth[i] for i in step.ids})
    assert step.status == "met"
