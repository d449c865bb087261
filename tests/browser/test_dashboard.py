"""The dashboard in a real Chromium."""

import re

import pandas as pd
import psutil
from playwright.sync_api import expect

from da_core import Study, load_data, load_demo
from tests.browser import driver
from tests.browser.driver import (
    Server,
    exported,
    metric,
    open_tab,
    press,
    settle,
    tick_label,
    visit,
)
from tests.conftest import ODD_NAMES, wait_until
from tests.shifted import one_table


def test_the_whole_path_from_a_deep_link_to_a_checked_csv(page, server, home):
    page.goto(f"{server.url}/shift")
    expect(page.get_by_text("random labels show no changed")).to_be_visible()
    expect(page.locator(".legendtext").first).to_be_visible()
    driver.lasso(page)
    expect(page.get_by_text(re.compile(r"Size: \d+ rows"))).to_be_visible()
    assert page.locator("figure img").count() == 16
    press(page, "Clear the selection")
    expect(page.locator(".selectionlayer path")).to_have_count(0)
    settle(page)
    page.locator(".scatterlayer .point").first.hover(force=True)
    expect(page.locator("#map-picture")).to_be_visible()

    visit(page, "Train")
    press(page, "Train four classics (quick)")
    driver.wait_for_training(page)
    expect(page.get_by_text("6 members")).to_be_visible()

    visit(page, "Compare")
    open_tab(page, "Confusion matrices")
    driver.click_mark(page)
    expect(page.get_by_text("of class 0 predicted as 0")).to_be_visible()
    page.keyboard.press("Escape")

    visit(page, "Ensemble")
    study = Study.open(home / "studies" / "demo")
    keys = ["target-only", "pooled", "svm-search", "tradaboost", "ncm-mlt"]
    expected = study.combine(keys)
    tick_label(page, "Target only").click()
    expect(page.get_by_text("5 of 6 ticked")).to_be_visible()
    expect(metric(page, "Known truth")).to_have_text(f"{expected.test_accuracy:.1%}")
    expect(metric(page, "Divergence")).to_have_text(f"{expected.divergence:.0f}")

    # A click redraws the page without its frame, which must still show what is its own to show.
    open_tab(page, "Saved ensembles")
    driver.type_into(page, "Name this ensemble", "Five")
    press(page, "Save")
    expect(page.get_by_text("Saved as 'Five'")).to_be_visible()
    press(page, "None")
    expect(page.get_by_text("No member is ticked")).to_be_visible()
    driver.select(page, "Saved ensemble", "Five")
    press(page, "Tick its members")
    expect(page.get_by_text("5 of 6 ticked")).to_be_visible()

    visit(page, "Export")
    table = pd.read_csv(exported(page).path(), dtype={"prediction": str})
    assert table.id.tolist() == list(range(1, 601))
    right = table.prediction == load_demo().domain("MNIST").labels[:600]
    assert right.mean() == expected.test_accuracy > 0.75

    exported(page, "Report").save_as(home / "report.html")
    page.goto((home / "report.html").as_uri())
    expect(page.locator(".js-plotly-plot")).to_have_count(7)


def test_training_survives_a_slider_and_a_reload_until_it_is_cancelled(page, server):
    page.goto(f"{server.url}/train")
    press(page, "Train the 2014 winner (paper)")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    open_tab(page, "Your own choice")
    driver.select(page, "Methods", "Boosting (Tr")
    page.get_by_role("slider").press("ArrowRight")
    page.reload()
    expect(page.get_by_text(re.compile(r"sources · [1-9]\d* member"))).to_be_visible()
    (worker,) = psutil.Process(server.process.pid).children()
    press(page, "Cancel")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    expect(page.get_by_role("heading", name="Leaderboard")).to_be_visible()
    wait_until(lambda: not worker.is_running())


def test_odd_names_two_tabs_and_a_restart(context, page, server, home):
    study = Study(home / "studies" / "odd").load(one_table(ODD_NAMES)[0])
    for name, strength in zip(ODD_NAMES, range(7), strict=True):
        study.rename_member(study.train_method("gaussian-em", strength=strength), name)
    with Server(home) as first:
        other = context.new_page()
        for tab in (other, page):
            tab.goto(f"{first.url}/ensemble")
            expect(tab.get_by_text("3 of 7 ticked")).to_be_visible()
        ticks = page.locator(".js-plotly-plot").first.locator(".xtick")
        expect(ticks).to_have_count(7)
        assert set(ticks.all_text_contents()) == set(ODD_NAMES)
        labels = page.get_by_test_id("stCheckbox").all_inner_texts()
        assert [label.split()[0] for label in labels[:7]] == list(ODD_NAMES)
        press(page, "None")
        expect(other.get_by_text("0 of 7 ticked")).to_be_visible()
        tick_label(page, "猫").click()
        tick_label(other, "007").click()
        for tab in (page, other):
            expect(tab.get_by_text("2 of 7 ticked")).to_be_visible()
        other.close()
    # Another server, as after a restart.
    page.goto(f"{server.url}/ensemble")
    expect(page.get_by_role("checkbox", name="猫")).to_be_checked()
    expect(page.get_by_text("2 of 7 ticked")).to_be_visible()


def test_a_wrong_upload_then_the_office_caltech_files(page, server, home, office_caltech):
    page.goto(f"{server.url}/data")
    uploader = page.get_by_test_id("stMain").locator("input[type=file]").first
    uploader.set_input_files({"name": "bad.mat", "mimeType": "text/plain", "buffer": b"oops"})
    expect(page.get_by_test_id("stAlert")).to_contain_text("bad.mat")
    press(page, "Start over")
    settle(page)
    uploader.set_input_files(office_caltech)
    expect(page.get_by_text("4 domains, 10 classes, 800 features")).to_be_visible()
    expect(page.get_by_text("has a label already")).to_be_visible()
    expect(page.get_by_role("button", name="Use this data")).to_be_disabled()
    driver.type_into(page, "Labels kept per class", "3")
    page.keyboard.press("Enter")
    press(page, "Use this data")
    expect(page.get_by_text("265 rows")).to_be_visible()
    (folder,) = (path for path in (home / "studies").glob("*/") if path.name != "demo")
    assert Study.open(folder).dataset.digest == load_data(office_caltech).digest


def test_visitors_of_a_shared_server_see_only_their_own_studies(browser, page, home):
    Study(home / "studies" / "own", name="The owner's")
    with Server(home, "--allow-host", "127.0.0.1") as server:
        page.goto(server.url)
        expect(page.get_by_text("Use your own data")).to_be_visible()
        expect(page.get_by_placeholder("Or a path")).to_have_count(0)
        press(page, "Manage studies")
        page.get_by_label("Name of a new study").fill("Mine alone")
        press(page, "Create")
        expect(page.get_by_text("This study has no data yet")).to_be_visible()
        page.reload()
        expect(page.get_by_text("This study has no data yet")).to_be_visible()
        stranger = browser.new_page()
        stranger.goto(server.url)
        stranger.get_by_role("combobox", name="Study").click()
        expect(stranger.get_by_role("option")).to_have_text(["Demo: digits"])
        stranger.close()


def test_the_first_click_on_the_demo_gives_a_trained_result(page, server):
    page.goto(server.url)
    ready = wait_until(psutil.Process(server.process.pid).children)
    press(page, "Label them")
    driver.wait_for_training(page)
    expect(page.get_by_text(re.compile(r"Estimated accuracy: 8\d\.\d%"))).to_be_visible()
    assert psutil.Process(server.process.pid).children() == ready
