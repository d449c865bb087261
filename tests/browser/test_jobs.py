import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from da_core import Study, load_data
from tests.browser import driver
from tests.browser.driver import open_tab, press, settle, switch, type_into, visit
from tests.conftest import wait_until
from tests.media import abstracts
from tests.shifted import one_table


def shown_id(page):
    settle(page, 100)
    return re.search(r"Id (\S+)", page.get_by_text(re.compile(r"Id \S+ ")).first.inner_text())[1]


def test_finding_a_class_by_keyboard_and_by_sheet(page, server, home):
    table, truth = abstracts()
    study = Study(home / "studies" / "own").load(load_data(table, classes=["include", "exclude"]))
    page.goto(f"{server.url}/review")
    page.get_by_text("Nearly all rows of one class").click()
    type_into(page, "At least, in %", "80")
    press(page, "Start finding")
    expect(page.get_by_text("0 found")).to_be_visible()
    row_id = shown_id(page)
    page.keyboard.press("2")
    wait_until(lambda: study.added_labels == {row_id: "include"})
    step = study.review({row_id: truth[row_id]})
    assert (step.find, step.goal) == ("include", 0.8)
    while step.status == "asking":
        step = study.review({i: truth[i] for i in step.ids})
    page.reload()
    expect(page.get_by_text("of the 'include' rows")).to_be_visible()
    open_tab(page, "Progress")
    expect(page.get_by_text("Rows found")).to_be_visible()
    visit(page, "Export")
    assert driver.download(page, "Download").suggested_filename.endswith("labelled.csv")


def test_two_people_count_and_recheck(context, server, home):
    table, truth = one_table(labels=0, rows=60, spread=0.6)
    true, study = dict(truth.to_numpy()), Study(home / "studies" / "own").load(table)
    study.train_method("pooled")
    ann, bob = context.new_page(), context.new_page()
    ann.goto(f"{server.url}/review")
    ann.get_by_text("Each class's share").click()
    press(ann, "Start counting")
    expect(ann.get_by_text("±3 points")).to_be_visible()
    for page, name in ((ann, "Ann"), (bob, "Bob")):
        page.goto(f"{server.url}/review")
        press(page, "You are guest")
        type_into(page, "Your name", name)
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name=f"You are {name}")).to_be_visible()
    bob.reload()
    expect(bob.get_by_text("You are Bob")).to_be_visible()
    assert (slip := shown_id(bob)) != shown_id(ann)
    bob.keyboard.press("1" if true[slip] != "cat" else "2")
    wait_until(lambda: list(study.labels.table().by) == ["Bob"])
    study.review({i: true[i] for i in study.review().ids})
    ann.reload()
    open_tab(ann, "Answered")
    switch(ann, "Recheck")
    assert shown_id(ann) == slip
    ann.get_by_role("button", name=true[slip]).click()
    wait_until(lambda: study.added_labels[slip] == true[slip])
    ann.keyboard.press("u")
    wait_until(lambda: study.added_labels[slip] != true[slip])
    visit(ann, "Export")
    open_tab(ann, "Class shares")
    expect(ann.get_by_text("corrected by the random labels")).to_be_visible()
    table = pd.read_csv(driver.download(ann, "Shares CSV").path())
    assert table.share.sum() == pytest.approx(1, abs=0.01) and (table.low < table.high).all()
