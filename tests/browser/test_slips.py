"""A hurried person on the pages loses no answer, no claim and no choice."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from da_core import Study
from tests.browser.driver import (
    SlowLink,
    download,
    open_tab,
    press,
    select,
    settle,
    switch,
    tick_label,
    type_into,
    upload,
    visit,
    wait_for_training,
)
from tests.conftest import wait_for
from tests.review.test_slips import TABLE, filled, ready, until
from tests.shifted import one_table


def as_file(table, name):
    return {"name": name, "mimeType": "text/csv", "buffer": table.to_csv(index=False).encode()}


@pytest.fixture
def study(home):
    return ready(Study(home / "studies" / "own").load(TABLE))


def test_a_claim_outlives_a_tick_and_a_higher_goal(study, page, server):
    until(study, goal=0.8)
    audited, claim = study.finished(), study.guarantee().claim
    study.train_method("target-only")
    page.goto(f"{server.url}/ensemble")
    for name in ("Target only", "Pooled"):
        tick_label(page, name).click()
        settle(page)
    visit(page, "Review")
    expect(page.get_by_text("The goal is met")).to_be_visible()
    press(page, "Change the goal")
    expect(page.get_by_text("Already met")).to_be_visible()
    page.get_by_role("button", name="Start", exact=True).click()  # with both boxes empty
    settle(page)
    assert study.target.reviewing.aim.goal == 0.8
    press(page, "At least 95% right")
    expect(page.get_by_text("Goal: 95% right")).to_be_visible()
    page.reload()
    settle(page)
    visit(page, "Export")
    expect(page.get_by_text(claim)).to_be_visible()
    assert pd.read_csv(download(page, "Download").path()).final_label.equals(audited.final_label)
    select(page, "Content", "Predictions")
    expect(page.get_by_text("unproved predictions")).to_be_visible()
    assert len(study.guarantee().ledger.audits) == 1


def test_a_skip_a_new_class_and_a_sheet(study, page, server):
    step = study.review(goal=0.9)
    page.goto(f"{server.url}/review")
    expect(page.get_by_text(f"Id {step.ids[0]} ")).to_be_visible()
    settle(page)
    page.keyboard.press("1")
    for key, skipped in (("s", step.ids[1:2]), ("u", []), ("s", step.ids[1:2])):
        page.keyboard.press(key)
        wait_for(page, lambda skipped=skipped: study.target.reviewing.skipped == skipped)
        settle(page)
    page.get_by_role("combobox", name="Search the classes").fill("almond")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_text(f"Id {step.ids[3]} ")).to_be_visible()
    settle(page)
    page.keyboard.press("1")
    wait_for(page, lambda: len(study.added_labels) == 3)
    assert list(study.added_labels.values()) == ["apple", "almond", "apple"]
    open_tab(page, "Answered")
    switch(page, "Skipped")
    press(page, "Ask me again")
    expect(page.get_by_text(f"Id {step.ids[1]} ")).to_be_visible()
    switch(page, "Sheet")
    sheet = filled(step.sheet[4:7]).assign(label=["pear", "ask Bob", "pear"])
    upload(page, as_file(sheet, "sheet.csv"))
    press(page, "It was a slip")
    settle(page)
    upload(page, as_file(sheet.replace("ask Bob", "?"), "sheet.csv"))
    wait_for(page, lambda: len(study.added_labels) == 5)
    assert "ask Bob" not in study.task.classes


def test_two_tabs_and_unrelated_data_take_nothing_away(home, context, server):
    study, tabs = Study(home / "studies" / "own"), [context.new_page() for _ in range(2)]
    tabs[0].goto(f"{server.url}/data")
    settle(tabs[0])
    study.load(one_table(("0", "1"))[0])
    press(tabs[0], "Load the demo")
    expect(tabs[0].get_by_text("of MNIST")).to_be_visible()
    link = SlowLink(tabs[1])
    tabs[1].goto(f"{server.url}/data?study=own")
    tabs[1].get_by_text("Preprocessing, hidden labels and seed").click()
    settle(tabs[1])
    with link.stalled():
        study.configure(sources=["s1"])
        type_into(tabs[1], "Seed", "5")
        tabs[1].keyboard.press("Enter")
        link.let_the_server_finish()
    setup = Study.open(study.path).target.setup
    assert (setup.sources, setup.seed) == (["s1"], 5)
    unrelated = one_table(("0", "x", "y"))[0].rename(columns=lambda name: name.replace("f", "g"))
    upload(tabs[1], as_file(unrelated, "other.csv"))
    expect(tabs[1].get_by_role("checkbox", name="Put it in a new study")).to_be_checked()


def test_a_threshold_a_measure_and_own_predictions_stay_as_chosen(home, page, server):
    study = Study(home / "studies" / "own").load(
        one_table(("go", "stay"), 12, rows=40, spread=3)[0]
    )
    study.train()
    link = SlowLink(page)
    page.goto(f"{server.url}/ensemble")
    open_tab(page, "Threshold")
    with link.stalled():
        for _ in range(2):
            page.get_by_role("button", name="Set", exact=True).click()
            link.let_the_server_finish()
    expect(page.get_by_text("follows your wanted recall of 0.9")).to_be_visible()
    visit(page, "Train")
    press(page, "Train the best mix")
    open_tab(page, "Your own model")
    assert study.ensemble.blend.recall == 0.9
    for label in study.task.classes:
        upload(page, as_file(study.predictions()[["id"]].assign(label=label), "mine.csv"))
        settle(page)
        press(page, "Add as a member")
        settle(page)
    assert [member.name for member in study.members][-2:] == ["mine", "mine (2)"]
    visit(page, "Compare")
    select(page, "Metric", "Balanced accuracy")
    open_tab(page, "Confusion")
    expect(page.get_by_text("Their balanced accuracy is")).to_be_visible()


def test_one_click_from_a_training_and_a_test_file_to_labels(page, server):
    table, truth = one_table(labels=8, rows=20, sources=0)
    table = table.drop(columns=["domain", "id"])
    page.goto(server.url)
    settle(page)
    upload(
        page,
        [as_file(table[:24], "train.csv"), as_file(table[24:].drop(columns="label"), "test.csv")],
    )
    expect(page.get_by_text("Check what was understood")).to_be_visible()
    settle(page)
    press(page, "Label them")
    wait_for_training(page)
    labels = pd.read_csv(download(page, "Finished file").path())
    assert (labels.final_label[-36:] == truth.label.to_numpy()).mean() > 0.9


def test_a_lagging_page_undoes_no_choice_that_it_has_yet_to_show(study, page, server):
    keys = [study.train_method(name).key for name in ("pooled", "sources-only", "weighted-linear")]
    study.target.ticks.change(members=keys[:2])
    link = SlowLink(page)
    page.goto(f"{server.url}/ensemble")
    settle(page)
    with link.stalled():
        study.target.ticks.change(rule="majority", calibrate=False)  # as in another tab
        press(page, "None")
        link.let_the_server_finish()
        tick_label(page, "Weighted linear").click()
        link.let_the_server_finish()
    blend = study.target.ticks.blend
    assert (list(blend.members), blend.rule, blend.calibrate) == (keys[2:], "majority", False)
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(1)
