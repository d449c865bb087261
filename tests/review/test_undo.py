"""Undo takes back one's own last action, whatever it was and whoever has acted since."""

import pytest

from da_core import InputError, Study, load_data
from da_core.study.reviewing.aims import changed_aim
from tests.review.test_slips import TABLE, filled, ready


@pytest.fixture
def study(tmp_path):
    (study := ready(Study(tmp_path / "study").load(TABLE))).review(goal=0.9)
    return study


def person(study, name):
    return Study.open(study.path, by=name).target


def state(study):
    target = study.target
    return target.added_labels, target.reviewing.skipped, target.task.labels.tolist()


ACTIONS = {
    "a label": lambda own, ids: own.reviewing.mark(ids[1:2], "pear"),
    "a skip": lambda own, ids: own.reviewing.mark(ids[1:2], None),
    "a skip of an answered row": lambda own, ids: own.reviewing.mark(ids[:1], None),
    "a grid": lambda own, ids: own.reviewing.mark(ids[1:5], "plum"),
    "a new class": lambda own, ids: own.reviewing.mark(ids[1:2], "fig"),
    "a sheet": lambda own, ids: own.reviewing.answer(
        own.labels.sheet(ids[1:4]).assign(label=["pear", "?", ""])
    ),
    "a correction": lambda own, ids: own.labels.add({ids[0]: "plum"}),
    "a clearing": lambda own, ids: own.labels.remove(ids[:1]),
    "a source's label": lambda own, ids: own.labels.recheck("s0", 0, "plum"),
}


@pytest.mark.parametrize("name", ACTIONS)
def test_any_action_is_taken_back_whole(study, name):
    ann, ids = person(study, "Ann"), study.review().ids
    ann.reviewing.mark(ids[:1], "apple")
    before = state(study)
    ACTIONS[name](ann, ids)
    assert state(study) != before or name == "a skip of an answered row"
    ann.reviewing.undo()
    assert (state(study), ann.reviewing.last_action) == (before, f"id {ids[0]}: apple")
    ann.reviewing.undo()
    with pytest.raises(InputError, match="no answer to undo"):
        ann.reviewing.undo()


def test_a_second_opinion_outlives_the_first_and_nobody_waits_for_an_undo(study):
    ann, bob, ids = person(study, "Ann"), person(study, "Bob"), study.review().ids
    ann.reviewing.mark(ids[1:2], "plum")
    ann.reviewing.mark(ids[:1], "apple")
    bob.reviewing.mark(ids[:1], "pear")
    ann.reviewing.undo()
    assert study.added_labels == {ids[1]: "plum", ids[0]: "pear"}
    own = bob.reviewing.hand_out().ids
    ann.reviewing.undo()
    assert (ann.reviewing.questions().ids[0], bob.reviewing.questions().ids) == (ids[1], own)


def test_a_sources_row_is_corrected_by_a_recheck_sheet_that_is_handed_to_the_review(study):
    sheet = study.labels.to_recheck(1)
    row = study.labels.suspects().index[0]
    other = (study.task.labels[row] + 1) % 3
    study.review(sheet.assign(label=study.task.classes[other]))
    assert (sheet.domain[0] != "target", study.task.labels[row]) == (True, other)


@pytest.mark.parametrize("then", [{}, {"goal": 0.99}, {"find": "", "goal": 0.9}])
@pytest.mark.parametrize("goal", [0.6, 1])
def test_a_search_that_has_met_its_goal_has_a_file_without_a_model(goal, then):
    table = TABLE[TABLE.domain == "target"]
    study = Study().load(load_data(table, classes=["apple", "pear", "plum"]))
    step = study.review(find="pear", goal=goal)
    while step.status == "asking":
        step = study.review(filled(step.sheet))
    review = study.target.reviewing
    review.set_aim(changed_aim(review.aim, then))
    table = study.finished()
    assert (step.status, study.members, review.can_finish) == ("met", [], True)
    assert table[table.label_source == "reviewed"].set_index("id").final_label.to_dict() == (
        study.added_labels
    )
    assert {*table.label_source[table.final_label == ""]} <= {"unread"}


def test_a_sheet_that_was_undone_can_be_handed_in_again(study):
    review, ids = study.target.reviewing, study.review().ids
    sheet = study.labels.sheet(ids[:2]).assign(label=["pear", "plum"])
    review.answer(sheet)
    review.undo()
    review.mark(ids[:1], "apple")
    review.answer(sheet)
    assert study.added_labels == {ids[0]: "apple", ids[1]: "plum"}


def test_an_undone_row_comes_first_and_the_others_are_still_asked(study):
    review, ids = study.target.reviewing, study.review().ids
    review.mark(ids[3:4], "pear")
    review.undo()
    assert list(review.questions().ids) == [ids[3], *ids[:3], *ids[4:]]
