"""Measuring drafts, learning from them, and the other jobs on top of them."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import binomtest
from sklearn.linear_model import Ridge
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from da_core import InputError, Predictor, Study, load_data
from da_core.methods.drafts import _opinion
from da_core.methods.numerics.labellers import Rows, _gradients, _start, logits_of
from da_core.report.html import html_report
from tests.drafted import (
    answer_random,
    carry_through,
    drafted_table,
    labeller,
    leader_and_flock,
    share_right,
)

TABLE, TRUTH = drafted_table()
OWN_SHARE = share_right(TABLE, TRUTH, "llm_label")


def with_flock(seed=0):
    table, truth = drafted_table(seed=seed)
    drafts = leader_and_flock(truth.to_numpy(), seed)
    # Noise, so that the drafts are all there is to go by.
    return (
        table[["id"]].assign(x=np.random.default_rng(9 + seed).uniform(0, 3, len(table)), **drafts),
        truth,
        list(drafts),
    )


def test_the_gradients_are_the_logits():
    random = np.random.default_rng(0)
    normal = lambda *shape: random.normal(size=shape)  # noqa: E731
    rows = Rows(random.integers(-1, 3, (2, 30)), normal(2, 30), normal(2, 30, 3), normal(30, 4))
    trust, errors = _start(rows, random.integers(0, 3, 30), np.ones(30)), normal(30, 3)
    for name, gradient in _gradients(rows, errors).items():

        def total(flat, name=name):
            return (logits_of(trust | {name: flat.reshape(trust[name].shape)}, rows) * errors).sum()

        np.testing.assert_allclose(
            gradient.ravel(), approx_fprime(trust[name].ravel(), total), atol=1e-4
        )


def test_the_echo_is_ridge_regression_without_the_row_itself():
    points = TABLE[["a", "b", "c"]].to_numpy()[:60]
    shares = pd.get_dummies(TABLE.llm_label[:60]).to_numpy(float)
    odds = _opinion(points, np.arange(60), shares)[1]
    ridges = np.geomspace(0.03, 30, 7) * 60 * points.var(axis=0).mean()
    held = [cross_val_predict(Ridge(own), points, shares, cv=LeaveOneOut()) for own in ridges]
    best = min(held, key=lambda own: ((own - shares) ** 2).sum())
    np.testing.assert_allclose(odds / odds.sum(axis=1, keepdims=True), best, atol=1e-4)


def test_with_no_answer_it_is_the_majority_whatever_a_source_says():
    table, _, names = with_flock()
    source = table[["x"]].assign(label=np.where(table.x > 1.5, "login", "billing"))
    source.loc[:9, "label"] = "delivery"
    study = Study().load(load_data({"old": source, "new": table}, draft=names))
    study.train()
    votes = table[names].apply(pd.Series.value_counts, axis=1)
    chosen = [votes.loc[row, label] for row, label in study.finished().final_label.items()]
    assert chosen == votes.max(axis=1).tolist()


def test_a_drafts_figures_are_those_of_the_random_answers(tmp_path, shiftlab):
    study = Study(tmp_path / "study").load(TABLE)
    study.add_labels(TRUTH[TABLE.llm_label.to_numpy() != TRUTH][:20].to_dict())
    assert study.target.drafts[0].accuracy is None
    study.remove_labels(list(study.added_labels))
    asked = answer_random(study, TRUTH, 120)
    said = TABLE.set_index("id").llm_label[asked]
    for command in (("run", "--study"), ("review",)):
        (score,) = json.loads(shiftlab(*command, study.path, "--json")[1])["drafts"]
        test = binomtest(int((said == TRUTH[asked]).sum()), 120)
        assert score["accuracy"] == test.statistic
        np.testing.assert_allclose(score["interval"], test.proportion_ci(method="wilson"), 1e-5)
        assert score["confusion"] == confusion_matrix(TRUTH[asked], said).tolist()
        assert score["confidence"] == "telling"
    assert study.member("Draft · llm_label").estimated_accuracy == test.statistic
    assert study.review().status == "spent"

    finished = study.finished()
    is_changed = finished.final_label != TABLE.llm_label
    assert finished.changed_from.tolist() == TABLE.llm_label.where(is_changed, "").tolist()
    assert finished.llm_label.tolist() == TABLE.llm_label.tolist()
    assert share_right(finished[finished.label_source == "predicted"], TRUTH) > OWN_SHARE + 0.07
    assert "surer labels are more often right" in html_report(study, study.ensembles["auto"])
    assert "llm_label" in study.reliance().column.tolist()


def test_one_labeller_far_ahead_overrules_four_that_err_together():
    table, truth, names = with_flock()
    study = Study().load(load_data(table, draft=names))
    answer_random(study, truth, 50)
    study.train()
    assert (
        share_right(study.predictions(), truth, "prediction")
        > share_right(table, truth, "leader") - 0.03
    )
    beats = {own.name: own.beats for own in study.target.drafts}
    assert beats["leader"]
    assert not any(beats[name] for name in names[:4])


def test_a_confidently_wrong_draft_is_seen_through_and_the_claim_holds():
    table, truth = drafted_table(is_misleading=True)
    study = Study().load(table)
    answer_random(study, truth, 100)
    assert study.target.drafts[0].confidence == "misleading"
    assert carry_through(study, truth, goal=0.9).status == "met"
    assert share_right(study.finished(), truth) >= 0.9


def test_a_ticked_draft_is_proved_without_waiting_for_it_to_learn():
    study = Study().load(TABLE)
    study.train()
    study.save_ensemble(study.combine(["Draft · llm_label"]), "as it came")
    assert carry_through(study, TRUTH, goal=0.85).status == "met"
    assert share_right(study.finished(), TRUTH) >= 0.85


def test_finding_starts_from_the_draft_and_counting_corrects_it():
    study = Study().load(TABLE)
    first = study.review(find="login", goal=0.8).ids
    assert (TRUTH[first] == "login").mean() > 0.8
    counting = Study().load(TABLE)
    counting.train()
    assert carry_through(counting, TRUTH, margin=0.06).status == "met"
    shares = counting.class_shares().set_index("class").share
    assert (shares - TRUTH.value_counts(normalize=True)).abs().max() < 0.09


@pytest.mark.parametrize("in_files", [False, True])
def test_what_was_learned_of_each_labeller_serves_the_next_batch(in_files):
    (table, truth, names), (later, later_truth, _) = with_flock(), with_flock(1)

    def files(rows):
        return [(name, rows.set_index("id")[name]) for name in names * in_files]

    own = ["id", "x"] if in_files else list(table)
    options = {"classes": sorted({*truth})} if in_files else {"draft": names}
    study = Study().load(load_data(table[own], **options))
    study.run(add_predictions=files(table))
    answer_random(study, truth, 80)
    study.add(later[own], name="later", add_predictions=files(later))
    best = share_right(later, later_truth, "leader")
    assert share_right(study.finished(), later_truth) > best - 0.03
    bare = study.add(with_flock(2)[0][["id", "x"]], name="bare", train=False)
    assert any(own.kind == "draft-gaps" and own.is_warning for own in bare.findings)


def test_new_predictions_put_the_learner_out_of_date():
    study = Study().load(TABLE)
    study.train()
    vendor = pd.Series(labeller(TRUTH.to_numpy(), 0.9, np.random.default_rng(0)), TRUTH.index)
    member = study.add_predictions(vendor, "vendor")
    assert [own.name for own in study.target.drafts] == ["llm_label", "vendor"]
    assert study.member("corrected-drafts").out_of_date
    study.retrain()
    assert not study.needs_retraining
    study.delete_member(member)
    assert [own.name for own in study.target.drafts] == ["llm_label"]
    assert study.needs_retraining


def test_a_model_file_takes_the_draft_and_says_so(tmp_path):
    study = Study().load(TABLE)
    answer_random(study, TRUTH, 80)
    study.train()
    assert "column 'llm_label' as an input" in study.export_model(tmp_path / "model.zip")
    model, (later, truth) = Predictor.open(tmp_path / "model.zip"), drafted_table(seed=1)
    messy = later.assign(
        llm_label="**" + later.llm_label + "**", llm_confidence=100 * later.llm_confidence
    )
    predicted = model.predict(messy)
    assert predicted.prediction.tolist() == model.predict(later).prediction.tolist()
    assert (
        share_right(predicted, truth, "prediction") > share_right(later, truth, "llm_label") + 0.05
    )
    with pytest.raises(InputError, match="lacks the column 'llm_label'"):
        model.predict(later.drop(columns="llm_label"))
    blank = model.predict(later.assign(llm_label=""))
    assert share_right(blank, truth, "prediction") > 0.65
    assert any("no class to 400 rows" in note for note in blank.attrs["notes"])


def test_drafts_follow_a_merge_and_can_be_changed_later(tmp_path):
    table = TABLE.assign(vendor=labeller(TRUTH.to_numpy(), 0.9, np.random.default_rng(0)))
    study = Study(tmp_path / "study").load(table)
    asked = answer_random(study, TRUTH, 40)
    study.revise(map_labels="billing=other,delivery=other")
    right = (TABLE.set_index("id").llm_label[asked] == "login") == (TRUTH[asked] == "login")
    assert study.target.drafts[0].accuracy == right.mean()
    study.revise(draft="vendor")
    study = Study.open(study.path)
    assert [own.name for own in study.target.drafts] == ["vendor"]
    assert study.dataset.column_names == ["a", "b", "c"]


def test_labelled_rows_without_a_draft_neither_score_it_nor_outvote_it():
    is_old, random = np.arange(400) < 150, np.random.default_rng(0)
    draft = np.where(is_old, "", labeller(TRUTH.to_numpy(), 0.97, random))
    table = TABLE.iloc[:, :4].assign(label=np.where(is_old, TRUTH, ""), llm_label=draft)
    study = Study().load(load_data(table, random_labels=True))
    assert study.train().expected_accuracy is None
    assert study.member("Draft · llm_label").estimated_accuracy is None
    assert share_right(study.predictions(), TRUTH, "prediction") > 0.93


def test_hiding_every_label_leaves_the_drafts_classes():
    study = Study().load(TABLE.assign(label=TRUTH.to_numpy()), labels_per_class=0)
    assert study.train().test_accuracy == OWN_SHARE
