"""The dashboard acts on what is on the screen, for a user who hurries and has several tabs."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from da_core import Predictor, Study
from tests.browser.driver import (
    SlowLink,
    choose,
    download,
    exported,
    open_tab,
    press,
    select,
    settle,
    type_into,
    upload,
    visit,
)
from tests.conftest import wait_until
from tests.shifted import one_table


@pytest.fixture
def studies(home):
    return [
        Study(home / "studies" / name, name=name.title()).load(one_table(spread=3)[0])
        for name in ("first", "second")
    ]


def go(page, server, name, study="first"):
    page.goto(f"{server.url}/{name}?study={study}")
    settle(page)


def as_file(table, name="new.csv"):
    return {"name": name, "mimeType": "text/csv", "buffer": table.to_csv(index=False).encode()}


def study_box(page):
    return page.get_by_role("combobox", name="Study")


def test_a_value_typed_just_before_the_click_counts(studies, page, server):
    first = studies[0]
    go(page, server, "train")
    open_tab(page, "Your own choice")
    select(page, "Methods", "Class-mean metric (NCM ML)")
    select(page, "Sources", "s1")
    page.get_by_role("combobox", name="Source combinations").click()
    expect(page.get_by_role("option")).to_have_text(["s1"])
    page.keyboard.press("Escape")
    type_into(page, "Iterations", "900")
    press(page, "Train these methods")
    wait_until(lambda: len(first.members) == 4)
    assert first.members[-1].params == {"sources": ["s1"], "iterations": 900}

    visit(page, "Data")
    page.get_by_text("Preprocessing, hidden labels and seed").click()
    type_into(page, "Labels kept per class", "2")
    page.get_by_role("button", name="Next: see the shift").click()
    wait_until(lambda: Study.open(first.path).target.setup.labels_per_class == 2)

    visit(page, "Data")
    upload(page, as_file(one_table(labels=12, seed=1)[0]))
    expect(page.get_by_text("It takes the place of the data in First")).to_be_visible()
    settle(page)
    type_into(page, "Labels kept per class", "5")
    press(page, "Use this data")
    wait_until(lambda: Study.open(first.path).target.setup.labels_per_class == 5)


def test_renaming_importing_and_exporting_keep_to_the_study(studies, page, server, home):
    Study(home / "studies" / "empty", name="Untrained")
    go(page, server, "data", "second")
    press(page, "Manage studies")
    open_tab(page, "This study")
    for name in ("Renamed", "Again"):
        type_into(page, "This study's name", name)
        page.keyboard.press("Enter")
        expect(study_box(page)).to_have_value(name)
    assert [study.name for study in studies] == ["First", "Again"]
    exported = download(page, "Export it as one file").path()
    open_tab(page, "Import")
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(
        {"name": "s.zip", "mimeType": "application/zip", "buffer": exported.read_bytes()}
    )
    expect(study_box(page)).to_have_value("Again (2)")
    go(page, server, "data", "second")
    expect(study_box(page)).to_have_value("Again")
    go(page, server, "export", "empty")
    press(page, "Manage studies")
    open_tab(page, "This study")
    assert (
        Study.import_from(download(page, "Export it as one").path(), home / "copy").name
        == "Untrained"
    )


def test_an_upload_waits_in_its_own_study(studies, page, server):
    go(page, server, "data")
    upload(page, as_file(one_table(("x", "y"))[0]))
    expect(page.get_by_text("3 domains, 2 classes")).to_be_visible()
    visit(page, "Train")
    visit(page, "Data")
    expect(page.get_by_text("3 domains, 2 classes")).to_be_visible()
    select(page, "Study", "Second")
    expect(page.get_by_role("button", name="Use this data")).to_have_count(0)
    select(page, "Study", "First")
    page.get_by_text("Put it in a new study").click()
    press(page, "Use this data")
    wait_until(lambda: Study.open(studies[0].path).task.classes == ("x", "y"))
    assert len(Study.open(studies[1].path).task.classes) == 3


def test_each_tab_keeps_its_study_even_a_deleted_one(studies, context, page, server):
    go(page, server, "data")
    visit(page, "Train")
    other = context.new_page()
    go(other, server, "data")
    select(other, "Study", "Second")
    page.reload()
    expect(study_box(page)).to_have_value("First")
    select(other, "Study", "First")
    press(other, "Manage studies")
    open_tab(other, "Delete")
    other.get_by_text("and all its members").click()
    press(other, "Delete study")
    expect(study_box(other)).to_have_value("Second")
    expect(page.get_by_text("This study was deleted")).to_be_visible()
    expect(page.get_by_role("button", name="Train the best mix (auto)")).to_have_count(0)
    page.reload()
    expect(page.get_by_text("This study was deleted")).to_be_visible()
    assert (studies[0].path.exists(), studies[1].members) == (False, [])


def test_export_remembers_and_saving_or_deleting_asks(studies, page, server):
    first = studies[0]
    first.train("quick")
    first.save_ensemble(first.combine(["pooled", "target-only"]), "mine")
    go(page, server, "export")
    select(page, "Model", "Member: Sources only")
    open_tab(page, "Model, study or code")
    upload(page, as_file(one_table()[0][:7]))
    expect(page.get_by_role("link", name="CSV of these 7 rows")).to_be_visible()

    visit(page, "Ensemble")
    press(page, "All")
    expect(page.get_by_text("6 of 6 ticked")).to_be_visible()
    type_into(page, "Name this ensemble", "mine")
    page.keyboard.press("Enter")
    expect(page.get_by_text("An ensemble is already saved as")).to_be_visible()
    assert len(first.ensembles["mine"].members) == 2
    press(page, "Replace it")
    wait_until(lambda: len(first.ensembles["mine"].members) == 6)

    visit(page, "Export")
    open_tab(page, "Model, study or code")
    expect(page.get_by_role("link", name="CSV of these 7 rows")).to_be_visible()
    page.reload()
    expect(page.get_by_role("combobox", name="Model")).to_have_value("Member: Sources only")
    table = pd.read_csv(exported(page).path())
    assert table.prediction.tolist() == first.predictions("sources-only").prediction.tolist()

    visit(page, "Train")
    open_tab(page, "Rename or delete")
    select(page, "Member", "Pooled")
    press(page, "Delete")
    expect(page.get_by_text("The saved ensemble 'quick', 'mine' will lack it")).to_be_visible()


def test_uploaded_predictions_become_a_member_and_a_model_downloads(studies, page, server):
    first, (table, truth) = studies[0], one_table(spread=3)
    first.train_method("pooled")
    go(page, server, "train")
    open_tab(page, "Your own model")
    upload(page, as_file(pd.concat([table[table.domain == "target"][:9], truth])[["id", "label"]]))
    page.get_by_text("Yes, or I am not sure").click()
    settle(page)
    type_into(page, "Name", "network")
    press(page, "Add as a member")
    wait_until(lambda: len(first.members) == 2)
    assert (first.members[1].name, first.members[1].estimated_accuracy) == ("network", None)
    visit(page, "Export")
    open_tab(page, "Model, study or code")
    assert len(Predictor.open(download(page, "Model only").path()).predict(table)) == 108


def test_controls_that_a_slow_browser_still_shows_change_nothing(studies, page, server):
    link = SlowLink(page)
    studies[0].configure(seed=7)
    go(page, server, "data")
    with link.stalled():
        choose(page, "Study", "Second")
        link.let_the_server_finish()
        press(page, "Manage studies")
        link.let_the_server_finish()
    expect(study_box(page)).to_have_value("Second")
    assert [Study.open(study.path).target.setup.seed for study in studies] == [7, 0]

    go(page, server, "data", "second")
    upload(page, as_file(one_table(labels=8, seed=1)[0]))
    page.get_by_text("Put it in a new study").click()
    settle(page)
    with link.stalled():
        press(page, "Use this data")
        link.let_the_server_finish()
        page.get_by_test_id("stSidebarNavLink").filter(has_text="Train").click()
        link.let_the_server_finish()
    expect(study_box(page)).to_have_value("Labelling target")


@pytest.mark.parametrize("name", ["Data", "Ensemble"])
def test_a_run_that_a_slow_browser_skips_changes_nothing(studies, page, server, name):
    link, study = SlowLink(page), studies[1]
    study.configure(seed=7, labels_per_class=2)
    study.train_method("pooled")
    study.target.ticks.change(rule="majority")
    before = study.target.setup, study.target.ticks.blend
    go(page, server, "export", "second")
    with link.stalled():
        for _ in range(2):
            page.get_by_test_id("stSidebarNavLink").filter(has_text=name).click()
            link.let_the_server_finish()
    press(page, "Manage studies")
    expect(page.get_by_label("Name of a new study")).to_be_visible()
    after = Study.open(study.path).target
    assert (after.setup, after.ticks.blend) == before


def test_the_sidebar_opens_narrow_on_a_slow_link(studies, page, server):
    link = SlowLink(page)
    with link.stalled(trickle=8):
        page.goto(f"{server.url}/data")
        link.let_the_server_finish()
    assert page.get_by_test_id("stSidebar").bounding_box()["width"] == 232


def test_a_download_from_the_run_before_still_works(studies, page, server):
    studies[0].train_method("pooled")
    link = SlowLink(page)
    go(page, server, "export")
    with link.stalled():
        choose(page, "Content", "Predictions alone")
        link.let_the_server_finish()
        file = download(page, "Download")
    assert pd.read_csv(file.path()).columns.tolist() == ["id", "prediction", "confidence"]
