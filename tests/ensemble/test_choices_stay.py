"""Each figure describes the labels that would be exported, and no choice is lost on the way."""

import numpy as np
import pytest

from da_core import InputError, Study, load_data
from da_core.report import tables
from tests.shifted import one_table
from tests.study.test_no_lost_work import many_members, wait_for_the_job


def rare_class(labels):
    table, truth = one_table(("stay", "go"), labels=labels, rows=400, spread=2.5, shift=0.2)
    is_kept = (table.index // 2 % 5 == 0) | (table.index % 2 == 0)
    return Study().load(load_data(table[is_kept], truth=truth))


@pytest.mark.parametrize("threshold", [0.001, 0.05, 0.95])
def test_the_guess_follows_the_threshold(threshold):
    study = rare_class(0)
    plain = study.train()
    study.target.ticks.change(threshold=threshold)
    lost = plain.test_accuracy - study.ensemble.test_accuracy
    assert plain.expected_accuracy - study.ensemble.expected_accuracy == pytest.approx(
        lost, abs=0.15
    )


def test_a_wanted_recall_is_kept_through_other_rules_and_recipes_and_refused_for_votes():
    study = rare_class(60)
    study.train()
    study.target.ticks.change(recall=0.9)
    for change in (
        lambda: study.target.ticks.change(rule="probability-sum", calibrate=False),
        study.train,
    ):
        change()
        found = study.ensemble.test
        assert (found.predicted[found.labels == 0] == 0).mean() > 0.8
        assert study.ensemble.blend.recall == 0.9
    with pytest.raises(InputError, match="needs probabilities"):
        study.target.ticks.change(rule="majority")
    with pytest.raises(InputError, match="needs probabilities"):
        study.combine(rule="majority").threshold_for(recall=0.9)
    study.target.ticks.change(threshold=0.123)
    assert (study.train().threshold, study.ensemble.blend.recall) == (0.123, None)


def test_one_measure_decides_for_members_and_ensembles_alike():
    study = rare_class(60)
    study.train()
    plain = study.member("pooled").predicted
    study.target.ticks.change(metric="balanced-accuracy")
    alone = study.combine(["pooled"], metric="balanced-accuracy")
    assert (study.member("pooled").predicted == alone.predicted).all() and (
        alone.predicted != plain
    ).any()
    assert study.predictions("pooled").prediction.equals(study.predictions(alone).prediction)
    board = tables.leaderboard(models := tables.all_models(study), True, study.target.measure)
    best, commonest = models[board.index[0]].test, models[-1].test
    assert best.accuracy.value < commonest.accuracy.value + 0.05
    assert tables.verdict(best, commonest, study.target.measure).startswith(
        "The first is really better"
    )


def test_other_predictions_from_a_file_of_the_same_name_are_another_member(study, tmp_path):
    ids, file = study.task.ids[study.task.unlabelled_rows], tmp_path / "mine.csv"
    for label in ("cat", "cat", "dog"):
        np.savetxt(file, [f"{i},{label}" for i in ids], "%s", header="id,label", comments="")
        study.add_predictions(file)
    assert [member.name for member in study.members] == ["mine", "mine (2)"]


def test_cancelled_work_waits_while_something_else_is_trained(study):
    study.target.job.start(plan := many_members(study, range(6)))
    study.target.job.cancel()
    study.target.job.start(study.target.planner().methods([("coral", {})]))
    wait_for_the_job(study)
    assert (
        study.target.job.status.cancelled
        and len(study.members) + len(study.target.job.status.waiting) == 7
    )
    study.target.job.resume()
    wait_for_the_job(study)
    assert plan.requests.keys() < {member.key for member in study.members}
