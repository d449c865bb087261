"""Retake the README's screenshots: python -m tests.browser.screenshots"""

import tempfile
from pathlib import Path

from da_core import Study, load_demo
from da_core.study.library import DEMO_NAME
from da_core.support.files import ASSETS
from tests.browser import driver


def save(page, name):
    page.mouse.move(700, 20)
    driver.settle(page, 1_000)
    page.screenshot(path=ASSETS / "screenshots" / f"{name}.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, driver.chromium() as browser:
        home = Path(folder) / "home"
        study = Study(home / "studies" / "demo", name=DEMO_NAME).load(load_demo())
        study.train()
        with driver.Server(home) as server:
            page = browser.new_page(viewport=driver.SCREEN)
            page.goto(f"{server.url}/train")
            save(page, "train")
            driver.visit(page, "Shift")
            driver.settle(page, 2_000)
            driver.lasso(page, 0.08)
            save(page, "shift")
            driver.visit(page, "Compare")
            page.get_by_text("Test rows").first.click()
            driver.settle(page, 1_000)
            driver.open_tab(page, "Confusion matrices")
            save(page, "compare")
            driver.visit(page, "Ensemble")
            save(page, "ensemble")
