import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, precision_recall_fscore_support
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier

from da_core import Predictor, Study, load_data
from da_core.methods import codes
from da_core.methods import codes as by_code
from da_core.report.codes import ALL, code_scores
from da_core.report.html import html_report
from da_core.support.codes import NO_CODE, membership
from tests.coded import CODES, coded_table
from tests.pages.driver import open_page


def trained(path=None, draft=None, **how):
    table, truth = coded_table(**how)
    table = table if draft is None else table.assign(llm_label=draft(truth).to_numpy())
    study = Study(path).load(
        load_data(table, truth=truth.rename_axis("id").reset_index(name="label"))
    )
    study.train()
    return study, table, truth


def ticks(labels):
    return membership(np.array(labels, object), CODES, True)


def test_scores_without_each_row_are_those_of_a_plain_refit(monkeypatch):
    monkeypatch.setattr(by_code, "_RIDGES", (0.5,))
    random = np.random.default_rng(0)
    for width in (4, 40):
        points, has = (
            random.normal(size=(20, width)).astype(np.float32),
            random.random((20, 2)) < 0.5,
        )
        weights = random.uniform(0.5, 2, 20)
        held_out = by_code._ridge(points, has, weights)[2]
        plain = Ridge(0.5).fit(points[1:], has[1:], weights[1:]).predict(points[:1])
        assert held_out[0] == pytest.approx(plain[0], abs=0.02)


def test_it_is_level_with_one_against_rest_and_scores_as_scikit_learn_does():
    study, table, truth = trained(rows=600, labelled=300, noise=0.3)
    points, wanted = table.filter(like="x"), ticks(truth[300:])
    peer = OneVsRestClassifier(LogisticRegression(C=10)).fit(points[:300], ticks(truth[:300]))
    predictions = study.predictions()
    ours = ticks(predictions.prediction)
    assert study.ensemble.test_accuracy == (ours == wanted).all(axis=1).mean()
    assert (
        study.ensemble.test_accuracy
        > (peer.predict(points[300:]) == wanted).all(axis=1).mean() - 0.03
    )
    scores = code_scores(study.task, study.ensemble.test)
    plain = np.column_stack(precision_recall_fscore_support(wanted, ours)[:3])
    assert scores.loc[CODES, ["Precision", "Recall", "F1"]].to_numpy() == pytest.approx(plain)
    assert scores.F1[ALL] == pytest.approx(f1_score(wanted, ours, average="micro"))
    chances = predictions[[f"p_{code}" for code in CODES]]
    assert np.abs(chances.mean().to_numpy() - wanted.mean(axis=0)).max() < 0.08
    assert "Each code" in html_report(study, study.ensemble)


def test_a_set_that_no_labelled_row_has_is_predicted_also_by_a_model_file(tmp_path):
    study, table, truth = trained(tmp_path / "study", with_unseen=True)
    unseen = truth.index[truth == "billing;praise"]
    assert "billing;praise" not in table.label.tolist() and len(unseen)
    for opened in (study, Study.open(study.path)):
        assert {*opened.predictions().set_index("id").prediction[unseen]} == {"billing;praise"}
    study.export_model(tmp_path / "model.zip")
    new = table[:2].drop(columns="label").assign(x0=[1, 0], x1=[1, 0], x2=[1, 0], x3=[1, 0])
    predicted = Predictor.open(tmp_path / "model.zip").predict(new)
    assert predicted.prediction.tolist() == [";".join(CODES), NO_CODE]
    assert predicted.p_praise[0] > 0.9 > 0.1 > predicted.p_praise[1]


def test_a_model_file_of_texts_keeps_one_direction_a_code_and_answers_alike(tmp_path):
    random = np.random.default_rng(0)
    words = ["".join(random.choice([*"abcdefghiklmnoprstu"], 6)) for _ in range(400)]
    has = random.random((400, len(CODES))) < 0.4
    texts = [
        " ".join(words[n] for n in [*(5 * np.flatnonzero(own) + random.integers(5)), *noise])
        for own, noise in zip(has, random.integers(20, 400, (400, 8)), strict=True)
    ]
    labels = [";".join(np.array(CODES)[own]) or NO_CODE for own in has]
    table = pd.DataFrame({"text": texts, "label": labels})
    study = Study().load(table[:200].assign(label=table.label[:150]))
    study.train(encoder="ngrams")
    study.export_model(tmp_path / "model.zip")
    model, new = Predictor.open(tmp_path / "model.zip"), table[200:][["text"]]
    assert [len(own["weights"]) for own in model.reductions.values()] == [len(CODES)]
    assert (model.predict(new).prediction == study.predict(new).prediction).mean() > 0.93


def test_with_few_features_each_code_is_a_logistic_regression_scored_without_its_row():
    random = np.random.default_rng(0)
    points = random.normal(size=(60, 3)) / 2
    has = points @ random.normal(size=(3, 2)) + random.normal(size=(60, 2)) / 2 > 0.2
    slopes, offsets, held_out = codes._logistic(points, has, np.ones(60))
    design = np.column_stack([points, np.full(60, 3)])
    fits = [
        LogisticRegression(C=1 / own, fit_intercept=False, tol=1e-9) for own in codes._PENALTIES
    ]
    fit = min(fits, key=lambda own: abs(own.fit(design, has[:, 0]).coef_[0, 0] - 8 * slopes[0, 0]))
    assert 8 * slopes[:, 0] == pytest.approx(fit.coef_[0, :3], abs=0.01)
    plain = cross_val_predict(fit, design, has[:, 0], cv=LeaveOneOut(), method="decision_function")
    moves = 8 * (held_out - points @ slopes - offsets)[:, 0]
    assert moves == pytest.approx(plain - fit.decision_function(design), abs=0.1)


def test_a_sheet_takes_codes_in_any_order_and_asks_only_about_a_new_code():
    study = trained()[0]
    sheet = study.review(random=6).sheet[:6]
    answers = ["praise, Billing", "login+delivery", "none", "", "billing;logn", "billing;?"]
    step = study.review(sheet.assign(label=answers))
    assert list(study.added_labels.values()) == ["billing;praise", "delivery;login", NO_CODE]
    assert any("'logn'" in own.message and "'login'" in own.message for own in step.findings)
    study.add_labels({sheet.id[4]: ["refund", "login"]}, new_classes=["refund"])
    assert study.added_labels[sheet.id[4]] == "login;refund"


def reviewed(study, truth, **aim):
    step = study.review(**aim)
    while step.status == "asking":
        step = study.review(truth[step.ids].to_dict())
    return step


def test_a_goal_a_search_and_the_shares(shiftlab):
    study, _, truth = trained(rows=700, labelled=100, noise=0.25)
    reviewed(study, truth, margin=0.08)
    for own in study.class_shares().itertuples():
        assert own.interval[0] <= truth.str.contains(own[1]).mean() <= own.interval[1]
    assert study.class_shares()["class"].tolist() == list(CODES)
    assert reviewed(study, truth, find="Login", goal=0.9).status == "met"
    found = (
        sum("login" in own for own in study.added_labels.values())
        + truth[:100].str.contains("login").sum()
    )
    assert found >= 0.9 * truth.str.contains("login").sum()
    assert reviewed(study, truth, find="", goal=0.9).status == "met"
    assert (study.finished().final_label == truth.to_numpy()).mean() >= 0.9
    groups = json.loads(shiftlab("explain", study.path, "--per", "x0", "--json")[1])["groups"]
    assert groups[-1]["class_shares"][0]["share"] > 0.8


def test_a_draft_of_codes_is_measured_and_helps():
    def draft(truth):
        return truth.str.replace(";", ", ").where(np.arange(len(truth)) % 4 > 0, "login")

    plain, (study, _, truth) = trained(noise=0.6)[0], trained(draft=draft, noise=0.6)
    assert study.ensemble.test_accuracy > plain.ensemble.test_accuracy + 0.2
    step = study.review(truth[study.review(random=30).ids].to_dict())
    assert step.drafts[0].interval[0] < 0.77 < step.drafts[0].interval[1]
    member = study.add_predictions(truth[160:].to_dict(), "oracle", saw_labels=False)
    assert member.test_accuracy == 1


@pytest.mark.parametrize(
    "page", ["data", "shift", "train", "compare", "ensemble", "review", "export"]
)
def test_every_tab_of_every_page(page, home):
    trained(home / "studies" / "own")[0].train_method("weighted-linear")
    app = open_page(page)
    for tab in [own.label for own in app.tabs]:
        app.session_state[f"{page} tab"] = tab
        assert not app.run().exception and not app.error, tab
