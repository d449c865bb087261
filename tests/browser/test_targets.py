import pandas as pd
from playwright.sync_api import expect

from da_core import Study
from tests.browser import driver
from tests.browser.driver import press, settle, visit
from tests.study.test_targets import month


def test_the_first_file_and_its_claim_outlast_the_next_ones(page, server, home, tmp_path):
    study = Study(home / "studies" / "own").load({"jan": month(0, 120)[0], "feb": month(1, 30)[0]})
    step = study.review(goal=0.8)
    while step.status == "asking":
        step = study.review({i: month(1)[1][int(i) - 1] for i in step.ids})
    page.goto(f"{server.url}/data")
    driver.open_tab(page, "Targets")
    for number, name in ((2, "mar"), (3, "apr")):
        month(number, 30)[0].to_csv(file := tmp_path / f"{name}.csv", index=False)
        settle(page)
        driver.upload(page, file)
        settle(page)
        press(page, "Add and label it")
        expect(page.get_by_text(f"Answer 30 random rows of '{name}'")).to_be_visible(
            timeout=120_000
        )
    expect(page.get_by_text("Estimated or proved")).to_be_visible()
    driver.select(page, "Target", "feb")
    visit(page, "Export")
    expect(page.get_by_text(step.claim[:50])).to_be_visible()
    final = pd.read_csv(driver.download(page, "Download").path())
    assert list(final.final_label) == list(study.finished().final_label)
