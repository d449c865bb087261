import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, hypergeom

from da_core import InputError, Study, load_data
from da_core.report.html import html_report
from da_core.review.ledger import Ledger
from da_core.review.records import LABEL, RANDOM, SKIP, Answer, Question
from da_core.review.shares import class_shares
from tests.benchmarks.finding import searches
from tests.media import abstracts
from tests.shifted import one_table

TABLE, TRUTH = one_table(labels=0, rows=100, spread=1.6)
TRUE = dict(TRUTH.to_numpy())


def to_the_end(study, truth, **aim):
    step = study.review(**aim)
    while step.status == "asking":
        step = study.review({row_id: truth[row_id] for row_id in step.ids})
    return step


def test_a_class_is_found_from_no_labels_in_the_shell(shiftlab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, truth = abstracts()
    Study("s").load(load_data(table, classes=["include", "exclude"]))
    answers, step = ["--find", "Include", "--goal", 0.8], {"status": "asking"}
    while step["status"] == "asking":
        step = json.loads(shiftlab("review", "s", *answers, "--out", "ask.csv", "--json")[1])
        asked = pd.read_csv("ask.csv")
        asked.assign(label=asked.id.map(truth)).to_csv("ask.csv", index=False)
        answers = ["--answers", "ask.csv"]
    assert shiftlab("review", "s", "--out-all", "all.csv")[0] == 0
    final = pd.read_csv("all.csv")
    recall = (final.final_label[final.id.map(truth) == "include"] == "include").mean()
    assert recall >= step["lower_bound"] >= 0.8
    assert (step["status"], "of the 'include' rows" in step["claim"]) == ("met", True)
    assert step["labelled"] < 0.6 * len(table) and not Study.open("s").members


@pytest.mark.parametrize("signal", [0, 2])
def test_the_recall_holds_whether_or_not_the_ranking_is_any_good(signal):
    random = np.random.default_rng(signal)
    truth = np.where(np.arange(300) < 40, "yes", "no")
    # A sixth of the class is ranked last of all, which is the worst case.
    scores = signal * (truth == "yes") + random.normal(size=300) - 9 * (np.arange(300) < 7)
    runs = pd.DataFrame(searches(truth, "yes", lambda *_: scores, 0, 150, 0.85))
    assert runs["false"].mean() <= 0.08


def test_an_absent_class_is_said_early():
    table, _ = abstracts()
    study = Study().load(load_data(table, classes=["include", "exclude"]))
    step = study.review(find="include", goal=0.9)
    while step.labelled < 100:
        step = study.review(dict.fromkeys(step.ids, "exclude"))
    assert ([f.kind for f in step.findings], step.lower_bound) == (["none-found"], 0)


def test_claims_of_two_kinds_stand_side_by_side():
    study = Study().load(TABLE)
    found = to_the_end(study, TRUE, find="owl", goal=0.7)
    right = to_the_end(study, TRUE, find="", goal=0.9)
    assert (found.status, right.status, right.find) == ("met", "met", None)
    claims = [own.claim for own in study.target.reviewing.proved]
    assert len(claims) == 2 and all("With 95% confidence" in claim for claim in claims)
    assert "of the &#x27;owl&#x27; rows" in html_report(study, study.ensemble)
    assert study.review(find="owl", goal=0.7).lower_bound >= found.lower_bound


@pytest.mark.parametrize(
    ("aim", "message"),
    [
        ({"find": "emu"}, "'emu' is not a class"),
        ({"find": "owl", "margin": 0.1}, "two jobs"),
        ({"margin": 3}, "such as 0.03"),
        ({"find": "owl", "goal": 90}, "such as 0.95"),
        ({"ask_twice": 10}, "such as 0.1"),
        ({"target": "mars"}, "no domain named"),
    ],
)
def test_a_bad_aim_changes_nothing(aim, message):
    before = (study := Study().load(TABLE)).target.revision
    with pytest.raises(InputError, match=message):
        study.review({"target-0": "cat"}, **aim)
    assert study.target.revision == before


def sampled(truth, rows, skipped=()):
    entries = [Question(RANDOM, [*skipped, *rows], np.arange(len(truth))), Answer(SKIP, skipped)]
    return Ledger(np.full(len(truth), ""), [*entries, Answer(LABEL, rows, truth[rows].tolist())])


@pytest.mark.parametrize("count", [0, 2, 20])
def test_with_no_model_the_interval_is_clopper_and_pearsons(count):
    truth = np.where(np.arange(100_000) < count, "a", "b")
    share = class_shares(sampled(truth, np.arange(50)), ["a", "b"], None)[0]
    assert (share.low, share.high) == pytest.approx(
        tuple(binomtest(count, 50).proportion_ci()), abs=0.01
    )


@pytest.mark.parametrize(("rows", "drawn"), [(200, 150), (60, 10), (30, 28)])
def test_the_interval_holds_for_every_share_of_a_small_pool(rows, drawn):
    ends = []
    for count in range(drawn + 1):
        truth = np.where(np.arange(rows) < count, "a", "b")
        share = class_shares(sampled(truth, np.arange(drawn)), ["a", "b"], None)[0]
        ends.append((round(share.low * rows), round(share.high * rows)))
    low, high = np.transpose(ends)
    for true in range(rows + 1):
        chances = hypergeom.pmf(np.arange(drawn + 1), rows, true, drawn)
        assert chances[(low <= true) & (true <= high)].sum() >= 0.95


def test_a_biased_model_is_corrected_and_still_narrows_the_interval():
    random = np.random.default_rng(0)
    truth = random.choice(["a", "b", "c"], 1000, p=[0.18, 0.8, 0.02])
    is_class = truth[:, None] == np.array([*"abc"])
    model = 0.7 * is_class + [0.2, 0.05, 0.05]
    covered, widths = [], []
    for _ in range(100):
        ledger = sampled(truth, random.permutation(1000)[:100])
        shares, plain = (class_shares(ledger, [*"abc"], own) for own in (model, None))
        covered.append(
            [s.low <= t <= s.high for s, t in zip(shares, is_class.mean(0), strict=True)]
        )
        widths.append(shares[0].margin / plain[0].margin)
    assert np.mean(covered, axis=0).min() >= 0.94 and np.mean(widths) < 0.7


def test_skipped_rows_may_be_of_any_class():
    truth = np.where(np.arange(1000) % 2, "a", "b")
    rows = np.flatnonzero(truth == "b")[:30]
    share = class_shares(sampled(truth, rows, np.flatnonzero(truth == "a")[:30]), ["a", "b"], None)
    assert share[0].low <= 0.5 <= share[0].high


@pytest.mark.parametrize("drawn", [600, 985])
def test_rows_that_came_between_two_draws_count_once(drawn):
    truth = np.where(np.arange(1000) < 920, "a", "b")
    first, later = np.arange(10), np.random.default_rng(0).permutation(np.arange(10, 1000))[:drawn]
    entries = []
    for rows, pool in ((first, np.arange(920)), (later, np.arange(10, 1000))):
        entries += [Question(RANDOM, rows, pool), Answer(LABEL, rows, truth[rows].tolist())]
    share = class_shares(Ledger(np.full(1000, ""), entries), ["a", "b"], None)[1]
    assert share.low <= 0.08 <= share.high and share.margin < 0.02


def test_labels_are_asked_for_until_the_margin_is_met(shiftlab):
    study = Study().load(TABLE)
    assert study.add_labels({"target-0": "cat"}).class_shares() is None
    step = to_the_end(study, TRUE, margin=0.06)
    shares = study.class_shares()
    assert (step.status, step.labelled < 200, shares.share.sum()) == ("met", True, pytest.approx(1))
    assert all(low <= 1 / 3 <= high <= low + 0.12 for low, high in shares.interval)
    assert (
        json.loads(shiftlab("review", study.path, "--json")[1])["class_shares"] == step.class_shares
    )


def test_so_many_labels_a_class_are_no_random_sample():
    assert Study().load(one_table(labels=5)[0]).class_shares() is None
    table = TABLE.assign(label=TABLE.label.mask(TABLE.id.isin([*TRUE][:40]), TABLE.id.map(TRUE)))
    assert (study := Study().load(table)).class_shares() is None
    assert list(study.revise(random_labels=True).class_shares()["class"]) == ["cat", "dog", "owl"]
    assert study.configure(labels_per_class=5).class_shares() is None
