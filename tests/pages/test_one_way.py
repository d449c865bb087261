"""Each page leads to the next, and says what a click will do."""

import pytest

from da_core import Study
from pages.ui.shared.heading import PAGES
from tests.pages.driver import checked, open_page, press, text_of, widget
from tests.review.test_slips import TABLE, ready, until
from tests.shifted import one_table


@pytest.fixture
def study(home):
    return Study(home / "studies" / "own").load(one_table(spread=3)[0])


def next_steps(page):
    return [own.label for own in open_page(page).button if own.label.startswith("Next:")]


def test_each_page_has_one_next_step_and_none_leads_to_an_empty_page(study):
    assert next_steps("shift") == next_steps("ensemble") == ["Next: train models"]
    study.train_method("pooled")
    wanted = [[f"Next: {words}"] for words in list(PAGES.values())[1:]]
    wanted[1] = wanted[2]  # there is no need to train again
    assert [next_steps(page) for page in PAGES] == [*wanted, []]


def test_the_first_tick_after_auto_counts_and_shows_what_it_moved(study):
    before = study.train()
    assert "Your first tick changes the rule" in text_of(app := open_page("ensemble"))
    checked(next(own for own in app.checkbox if own.value).uncheck().run())
    after = Study.open(study.path).ensemble
    assert (after.rule, len(after.members)) == ("majority", len(before.members) - 1)
    moved = float(widget(app.metric, "Divergence").delta)
    assert moved == pytest.approx(after.divergence - before.divergence, abs=0.05)
    assert study.ensembles["auto"].rule == "evidence"


def test_a_recipes_name_is_refused_without_an_offer_to_replace_it(study):
    study.train("quick")
    widget((app := open_page("ensemble")).text_input, "Name this").set_value("quick")
    assert "Replace it" not in [own.label for own in press(app, "Save").button]


def test_members_that_do_not_vote_are_pointed_out(study):
    study.train("quick")
    assert "once you tick it" in text_of(open_page("train"))


def test_export_shows_a_claim_only_above_the_file_that_it_is_about(home):
    until(study := ready(Study(home / "studies" / "own").load(TABLE)), goal=0.8)
    wrong = study.predictions()[["id"]].assign(label="apple")
    key = study.add_predictions(wrong, "wrong", saw_labels=False).key
    assert (app := open_page("export")).success
    checked(widget(app.selectbox, "Model").select(key).run())
    assert not app.success and "unproved predictions" in text_of(app)


def test_a_spent_budget_leads_to_retraining(home):
    until(ready(Study(home / "studies" / "own").load(TABLE)), budget=12)
    assert widget(open_page("review").button, "Retrain").proto.type == "primary"
