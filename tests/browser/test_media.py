"""Pictures and text, from the Data page to a checked CSV."""

import shutil

import pandas as pd
from playwright.sync_api import expect

from da_core import Study
from tests.browser import driver
from tests.browser.driver import exported, open_tab, press, settle, upload, visit
from tests.media import picture, picture_folder, sentences


def test_a_zip_of_pictures(page, server, tmp_path):
    page.goto(f"{server.url}/data")
    settle(page)
    upload(page, shutil.make_archive(tmp_path / "photos", "zip", picture_folder(tmp_path / "in")))
    expect(page.get_by_text("3 domains, 2 classes, 24 pictures")).to_be_visible()
    expect(page.locator("figure img")).to_have_count(6)
    driver.select(page, "Target", "new")
    press(page, "Use this data")
    expect(page.get_by_text("The data is loaded")).to_be_visible()
    visit(page, "Train")
    press(page, "Train the best mix (auto)")
    expect(
        page.get_by_role("button", name="Cancel").or_(page.get_by_role("button", name="Download"))
    ).to_be_visible()
    if page.get_by_role("button", name="Download").count():
        press(page, "Download")
    driver.wait_for_training(page)
    visit(page, "Export")
    table = pd.read_csv(exported(page).path())
    assert table.prediction.tolist() == table.id.str[:-5].tolist() == ["box", "box", "disc", "disc"]
    open_tab(page, "Model, study or code")
    upload(page, {"name": "one.png", "mimeType": "image/png", "buffer": picture("disc", "green")})
    expect(page.get_by_role("link", name="CSV of these 1 row")).to_be_visible(timeout=90_000)


def test_a_download_is_asked_about_and_n_grams_need_none(page, home, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "no models"))
    table, truth = sentences()
    Study(home / "studies" / "own").load(table)
    with driver.Server(home) as server:
        page.goto(f"{server.url}/train")
        press(page, "Train the best mix (auto)")
        expect(page.get_by_text("intfloat/e5-small-v2 (about 135 MB)")).to_be_visible()
        press(page, "Not now")
        settle(page)
        driver.select(page, "Encoders", "ngrams")
        press(page, "Train the best mix (auto)")
        driver.wait_for_training(page)
        visit(page, "Shift")
        driver.type_into(page, "Search the rows", "tonight")
        page.keyboard.press("Enter")
        expect(page.locator("table.pairs td").first).to_contain_text("tonight")
        visit(page, "Export")
        assert pd.read_csv(exported(page).path()).prediction.tolist() == truth
    assert not list(tmp_path.glob("no models/*"))
