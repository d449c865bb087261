"""Two hurried people and 77 classes: each stored answer is on the row that was on screen."""

import itertools
import os
import random
import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from da_core import Study
from da_core.review.records import Answer
from tests.browser.driver import SCREEN, download, settle
from tests.conftest import wait_for

THINGS = "top_up card transfer refund pin account salary cash_withdrawal exchange unblock sum"
FATES = "failed", "pending", "declined", "reverted", "limits", "fee", "missing"
CLASSES = [f"{thing}_{fate}" for thing, fate in itertools.product(THINGS.split(), FATES)]
ROWS = 200


def table():
    draw = np.random.default_rng(0)
    labels = np.arange(77 * 4 + 600) % 77
    x = draw.normal(size=(77, 6))[labels] * 2 + draw.normal(size=(len(labels), 6))
    is_old = np.arange(len(labels)) < 77 * 4
    return (
        pd.DataFrame(x.round(3))
        .add_prefix("f")
        .assign(
            id=[f"row{n}" for n in range(len(labels))],
            domain=np.where(is_old, "old", "new"),
            label=np.where(is_old, np.array(CLASSES)[labels], ""),
        )
    )


class Reviewer:
    def __init__(self, browser, url, seed):
        self.page, self.random = (
            browser.new_context(viewport=SCREEN).new_page(),
            random.Random(seed),
        )
        self.page.goto(f"{url}/review")
        # The answers that stand, as the screen showed them; and a class that is half typed.
        self.given, self.typing = [], None

    def shown(self):
        texts = self.page.locator(".deck .card:not(.gone) .about").all_inner_texts()
        return texts[0].split()[1] if texts else None

    def move(self):
        page, luck = self.page, self.random.random()
        page.wait_for_timeout(self.random.choice([0, 0, 0, 20, 150]))
        if self.typing:
            (row, label, rest), self.typing = self.typing, None
            assert self.shown() == row
            page.keyboard.type(rest)
            if luck < 0.15:
                page.get_by_role("option", name=label, exact=True).dblclick()
            else:
                for _ in range(1 + (luck < 0.3)):
                    page.keyboard.press("Enter")
            self.given.append((row, label))
        elif (row := self.shown()) is None:
            page.wait_for_timeout(50)
        elif luck < 0.03:
            page.reload()
            expect(page.locator(".deck")).to_be_attached()
        elif luck < 0.09 and self.given:
            page.keyboard.press("Control+z")
            self.given.pop()
        elif luck < 0.12:
            page.keyboard.press("?")
            self.given.append((row, None))
        elif luck < 0.25 and (buttons := page.locator(".deck .classes button").all()):
            self.given.append((row, (button := self.random.choice(buttons)).get_attribute("value")))
            button.dblclick()
        else:
            words = (label := self.random.choice(CLASSES)).split("_")
            typed = " ".join(self.random.sample(words, len(words))).capitalize()
            page.keyboard.type(typed[:3])
            self.typing = row, label, typed[3:]

    def name(self):
        return re.search(r"guest \w+", self.page.get_by_text("You are guest").inner_text())[0]


def test_every_answer_is_on_the_row_that_was_read(browser, server, home):
    study = Study(home / "studies" / "own").load(table())
    study.save_ensemble(study.combine([study.train_method("pooled")]), "mine")
    study.review(budget=400)
    seed, first = int(os.environ.get("SHIFTLAB_SEED", 0)), study.member("pooled").finished
    people = [Reviewer(browser, server.url, 2 * seed + number) for number in range(2)]
    for turn in range(20 * ROWS):
        if sum(len(own.given) for own in people) >= ROWS:
            break
        people[turn % 2].move()
    for own in people:
        expect(own.page.locator(".deck .saving")).to_be_hidden()
    entries = [own for own in study.guarantee().ledger.entries if isinstance(own, Answer)]
    undone, ids = {own.undoes for own in entries}, study.dataset.domain("new").ids
    for own in people:
        name = own.name()
        stored = [
            (ids[answer.rows[0]], next(iter(answer.labels), None))
            for answer in entries
            if answer.by == name and not answer.undoes and answer.action not in undone
        ]
        assert stored == own.given
    rows = [{row for row, label in own.given if label} for own in people]
    assert sum(len(own.given) for own in people) >= ROWS and not rows[0] & rows[1]
    assert len(undone) > 5 and study.member("pooled").finished != first
    for own in people:
        own.page.context.close()


def test_downloads_work_with_five_tabs_open(context, server, home):
    study = Study(home / "studies" / "own").load(table())
    study.train_method("pooled")
    tabs = [context.new_page() for _ in range(5)]
    for tab in tabs:
        tab.goto(f"{server.url}/export")
        settle(tab, 100)
    for number, tab in enumerate(tabs * 2):
        study.rename(f"Study {number}")  # every tab's page runs again
        tabs[number % 5 - 1].get_by_role("radio", name="CSV").click()
        assert len(pd.read_csv(download(tab, "Download").path())) == 600
    assert context.request.get(f"{server.url}/download/guess/0").status == 410


def test_the_styles_that_name_streamlits_own_elements_still_apply(page, server, home):
    (study := Study(home / "studies" / "own").load(table())).review(budget=9)
    page.goto(f"{server.url}/review")
    wait_for(page, page.locator(".deck .card").count)
    expect(page.locator(".stMainBlockContainer")).to_have_css("padding-top", "36px")
    expect(page.locator(".stAppHeader")).to_have_css("height", "34.5px")
    expect(page.locator("[data-stale]:has(.deck)")).to_have_count(1)
    expect(page.get_by_test_id("stProgress")).to_be_visible()
    assert not study.added_labels
