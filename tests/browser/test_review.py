import io
import re

import pandas as pd
from playwright.sync_api import expect

from da_core import Study
from tests.browser import driver
from tests.browser.driver import download, open_tab, press, select, settle, switch, visit
from tests.conftest import wait_until
from tests.shifted import one_table

TABLE, TRUTH = one_table(labels=0, rows=40, spread=1.8)
TRUE, KEYS = dict(TRUTH.to_numpy()), ["cat 1", "dog 2", "owl 3"]


def answer(page, study, count):
    """By keyboard, up to `count` rows. Returns False if the page asks for none before that."""
    asked = page.get_by_text(re.compile(r"^Id target-\d+ · "))
    paused = page.get_by_text("The goal is met").or_(page.get_by_text("Train the models"))
    audit = page.get_by_role("button", name="Start the audit")
    wanted = len(study.added_labels) + count
    while len(study.added_labels) < wanted:
        expect(asked.or_(paused).or_(audit).first).to_be_visible(timeout=120_000)
        settle(page, 60)
        if audit.count():
            audit.click()
            expect(audit).to_have_count(0)
            continue
        if paused.count():
            return False
        for text in asked.all_inner_texts()[:1]:
            row_id = text.split()[1]
            if (
                row_id in study.added_labels
                and row_id not in study.target.reviewing.questions().ids
            ):
                continue
            assert page.locator(".deck .classes button").all_inner_texts() == KEYS
            page.keyboard.press(str(1 + ["cat", "dog", "owl"].index(TRUE[row_id])))
            expect(page.get_by_text("Saving your answers")).to_be_hidden()
    return True


def test_from_no_label_to_a_met_goal_and_a_checked_file(page, server, home):
    study = Study(home / "studies" / "own").load(TABLE)
    with driver.Server(home) as first:
        page.goto(f"{first.url}/review")
        press(page, "At least 80% right")
        answer(page, study, 3)
        settle(page)
        page.keyboard.press("u")
        wait_until(lambda: len(study.added_labels) == 2)
        page.reload()
        assert not answer(page, study, 30)
        press(page, "Train the models")
        expect(page.get_by_text("Train the models")).to_have_count(0)
        assert answer(page, study, 3)
        wait_until(lambda: not study.target.job.status.running)
    # Another server, as after a restart.
    page.goto(f"{server.url}/review")
    assert not answer(page, study, 120)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.get_by_text("With 95% confidence").bounding_box()["width"] > 250
    page.set_viewport_size(driver.SCREEN)
    in_place = download(page, "Finished file").path().read_bytes()
    open_tab(page, "Progress")
    expect(page.get_by_text("Audit 1 drew")).to_be_visible()
    visit(page, "Export")
    expect(page.get_by_text("With 95% confidence, at least")).to_be_visible()
    final = pd.read_csv(download(page, "Download").path())
    assert final.equals(pd.read_csv(io.BytesIO(in_place)))
    assert final.id.tolist() == TRUTH.id.tolist()
    assert (final.final_label == final.id.map(TRUE)).mean() >= study.guarantee().lower_bound >= 0.8
    assert (final.label_source == "reviewed").sum() < 70


def test_a_grid_a_new_class_a_correction_and_a_cancelled_retraining(page, server, home):
    study = Study(home / "studies" / "own").load(TABLE)
    study.train_method("pooled")
    study.train_method("ncm-mlda", iterations=5000)  # long enough to be cancelled
    study.save_ensemble(study.combine(rule="majority"), "mine")
    ids = study.predictions().query("prediction == 'cat'").id[:5].tolist()
    study.target.reviewing.ask_about(ids)
    with driver.Server(home) as first:
        page.goto(f"{first.url}/review")
        switch(page, "Grid")
        boxes = page.locator(".deck").get_by_role("checkbox")
        expect(boxes).to_have_count(5)
        press(page, "cat")
        expect(page.get_by_text("Which of these are “cat”?")).to_be_visible()
        for is_undone in (True, False):
            assert not page.get_by_role("checkbox", checked=True).count()
            for row_id in ids[1:]:
                boxes.filter(has=page.get_by_text(f"Id {row_id}", exact=True)).click()
            page.get_by_role("button", name="Save 4 as “cat”").dblclick()
            wait_until(lambda: list(study.added_labels.values()) == ["cat"] * 4)
            if is_undone:
                page.keyboard.press("u")
                wait_until(lambda: not study.added_labels)
                settle(page)
        switch(page, "One row")
        page.get_by_role("combobox", name="Search the classes").fill("sun bear")
        for _ in range(2):
            page.keyboard.press("Enter")
        settle(page)
        assert len(study.added_labels) == 4
        page.get_by_role("option", name="Add “sun bear”").click()
        wait_until(lambda: "sun bear" in study.added_labels.values())
        visit(page, "Train")
        press(page, "Retrain")
        press(page, "Cancel")
        expect(page.get_by_role("button", name="Resume")).to_be_visible()
    # Another server, as after a restart.
    page.goto(f"{server.url}/review")
    page.get_by_text("To add or check labels").click()
    select(page, f"Label of {ids[0]}", "dog")
    visit(page, "Train")
    press(page, "Resume")
    wait_until(lambda: not ((status := study.target.job.status).running or status.unfinished))
    assert (study.added_labels[ids[0]], len(study.added_labels)) == ("dog", 5)
    assert [member.method for member in study.ensembles["mine"].members] == ["pooled", "ncm-mlda"]
    assert not study.member("ncm-mlda").out_of_date


def test_labels_of_the_file_give_a_guess_until_random_rows_are_answered(page, server, home):
    table, truth = one_table(labels=5, rows=40, spread=1.8)
    true, study = dict(truth.to_numpy()), Study(home / "studies" / "own").load(table)
    study.train_method("pooled")
    page.goto(f"{server.url}/export")
    expect(page.get_by_text("on your 15 labelled rows").first).to_be_visible()
    page.get_by_role("button", name="Answer 30 random rows").dblclick()
    expect(page.get_by_text(re.compile(r"^Id target-\d+ · "))).to_be_visible()
    assert study.ensemble.expectation.is_guess
    assert len(ids := study.target.reviewing.questions().ids) == 30
    study.review({i: true[i] for i in ids})
    assert not study.ensemble.expectation.is_guess
    visit(page, "Export")
    expect(page.get_by_role("button", name="Answer 30 random rows")).to_have_count(0)
