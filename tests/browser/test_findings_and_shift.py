import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from da_core import Study
from tests.browser import driver
from tests.browser.driver import open_tab, press, select, settle, visit
from tests.conftest import wait_until
from tests.explain.test_groups import customers, study_of
from tests.shifted import one_table


def test_a_finding_shows_its_rows_and_is_fixed_in_one_click(page, server, home):
    table = one_table(rows=40)[0]
    table["pulse"] = np.where(table.index % 9, np.random.default_rng(0).normal(70, 8, 360), -9)
    study = Study(home / "studies" / "own").load(table)
    page.goto(f"{server.url}/data")
    press(page, "Rows")
    expect(page.get_by_text("14 rows of this finding")).to_be_visible()
    study.train_method("pooled")
    expect(page.get_by_text("1 member")).to_be_visible()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    settle(page)
    press(page, "Read -9 as missing")
    wait_until(lambda: Study.open(study.path).dataset.schema.missing == ["-9"])


def test_the_map_keeps_its_selection_and_cells_open_their_own(page, server, home):
    study = Study(home / "studies" / "own").load(one_table(rows=40, spread=1.5)[0])
    study.train()
    page.goto(f"{server.url}/shift")
    settle(page, 1_000)
    driver.lasso(page, 0.3)
    count = page.get_by_text(re.compile(r"Size: \d+ rows"))
    before = count.inner_text()
    for colour, legend in (("Confidence", "over 90%"), ("Prediction", "owl")):
        select(page, "Colour by", colour)
        expect(page.locator(".legendtext", has_text=legend)).to_be_visible()
        expect(count).to_have_text(before)

    visit(page, "Ensemble")
    open_tab(page, "Classes")
    empty = int(np.flatnonzero(study.ensemble.estimate.confusion.ravel() == 0)[0])
    driver.click_mark(page, ".scatterlayer .point", empty)
    expect(page.get_by_text("0 rows of class cat predicted as")).to_be_visible()


def test_a_group_is_clicked_on_the_map_given_a_class_and_labelled(page, server, home):
    random = np.random.default_rng(0)
    old, new = customers(400, random), customers(400, random, ("north", "south", "west", "east"))
    study = study_of(old, new, 0, home / "studies" / "own")
    east = [str(row + 1) for row in np.flatnonzero(new.region == "east")]
    page.goto(f"{server.url}/shift")
    expect(page.locator(".annotation", has_text="new: region is east")).to_be_visible()
    settle(page)
    driver.click_mark(page, ".scatterlayer .textpoint")
    expect(page.get_by_role("radio", name="region is east")).to_be_checked()
    expect(page.locator("table.pairs td").first).to_contain_text("region east")
    assert len(pd.read_csv(driver.download(page, "Download").path())) == len(east)

    press(page, "Give them all a class")
    page.get_by_role("combobox", name="Class").fill("abroad")
    page.keyboard.press("Enter")
    page.get_by_role("button", name=f"Label {len(east)} rows").dblclick()
    wait_until(lambda: study.added_labels == dict.fromkeys(east, "abroad"))
    assert not study.task.drawn
    press(page, "Take back")
    wait_until(lambda: not study.added_labels)
    settle(page)
    press(page, "Label some of them")
    expect(page.get_by_text("A row that you asked to label")).to_be_visible()
    assert {*study.target.reviewing.questions().ids} < {*east}
