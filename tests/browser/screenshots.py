"""Retake the manual's screenshots: python -m tests.browser.screenshots"""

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
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            page.goto(f"{server.url}/shift")
            driver.settle(page, 2_000)
            save(page, "shift")
            driver.visit(page, "Ensemble")
            driver.tick_label(page, "Sources only").click()
            save(page, "ensemble")
