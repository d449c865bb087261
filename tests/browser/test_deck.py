"""The next row shows before the server has heard of the answer, and no answer suffers for it."""

from playwright.sync_api import expect

from da_core import Study
from da_core.review.records import Answer
from tests.browser.driver import SlowLink, open_tab, settle, switch, visit
from tests.conftest import wait_for
from tests.review.test_slips import TABLE, ready
from tests.shifted import one_table


def asks_about(page, row_id):
    expect(page.get_by_text(f"Id {row_id} · ")).to_be_visible()


def saved(page):
    wait_for(page, lambda: page.get_by_text("Saving your answers").is_hidden())


def test_answers_ahead_of_the_server_are_each_saved_once(home, page, server):
    study = ready(Study(home / "studies" / "own").load(TABLE))
    link, ids = SlowLink(page), study.review(goal=0.9).ids
    page.goto(f"{server.url}/review")
    with_first_three = dict(zip(ids, ["apple", "pear", "plum"], strict=False))
    asks_about(page, ids[0])
    with link.stalled():
        for row_id, key in zip(ids, "123", strict=False):
            asks_about(page, row_id)
            page.keyboard.press(key)
        page.keyboard.press("1")  # no row is on show
        expect(page.get_by_text("Saving your answers")).to_be_visible()
        wait_for(page, lambda: study.added_labels == with_first_three)
        for key in "uu2":  # only the server knows what an undo brings back
            page.keyboard.press(key)
        page.wait_for_timeout(2_500)  # all of it is sent again
    saved(page)
    asks_about(page, ids[1])
    assert study.added_labels == {ids[0]: "apple"}
    answers = [own for own in study.guarantee().ledger.entries if isinstance(own, Answer)]
    assert [own.kind for own in answers] == ["label", "label", "label", "undo", "undo"]

    link.is_lossy = True
    page.keyboard.press("1")
    page.wait_for_timeout(300)
    link.is_lossy = False
    visit(page, "Data")
    assert ids[1] not in study.added_labels
    visit(page, "Review")
    wait_for(page, lambda: study.added_labels.get(ids[1]) == "apple")
    asks_about(page, ids[2])

    page.keyboard.type("aple")  # a slip finds its class, which Enter alone does not choose
    expect(page.get_by_role("option").first).to_have_text("apple")
    expect(page.get_by_role("option", selected=True)).to_have_count(0)


def test_answers_outlast_a_reload_and_count_once(home, page, server):
    study = ready(Study(home / "studies" / "own").load(TABLE))
    link, ids = SlowLink(page), study.review(goal=0.9).ids
    page.goto(f"{server.url}/review")
    asks_about(page, ids[0])
    link.held = []  # the first is saved, though the browser never hears of it
    page.keyboard.press("1")
    wait_for(page, lambda: study.added_labels)
    link.is_lossy = True
    for key in "23":
        page.keyboard.press(key)
    page.goto("about:blank")
    link.held, link.is_lossy = None, False
    page.goto(f"{server.url}/review")
    asks_about(page, ids[3])
    saved(page)
    assert study.added_labels == dict(zip(ids, ["apple", "pear", "plum"], strict=False))
    assert sum(isinstance(own, Answer) for own in study.guarantee().ledger.entries) == 3


def test_slips_of_the_hand_answer_no_second_row(home, page, server):
    bold = "<img src=x onerror=alert(1)>"
    table = one_table((bold, "carpet", "scar"), labels=0, rows=60)[0]
    study = ready(Study(home / "studies" / "own").load(table))
    ids = study.review(goal=0.9).ids
    page.goto(f"{server.url}/review")
    page.get_by_role("button", name=bold).dblclick()
    asks_about(page, ids[1])
    for _ in range(3):  # a key that is held down
        page.keyboard.down("2")
    page.keyboard.up("2")
    page.keyboard.press("Control+3")
    asks_about(page, ids[2])

    page.get_by_role("combobox", name="Search the classes").press_sequentially("CAR")
    expect(page.get_by_role("option")).to_have_text(["carpet", "scar", "Add “CAR” as a new class"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    asks_about(page, ids[3])
    saved(page)
    settle(page)
    open_tab(page, "Progress")
    page.keyboard.press("1")
    open_tab(page, "Answer")
    asks_about(page, ids[3])
    assert study.added_labels == {ids[0]: bold, ids[1]: "carpet", ids[2]: "scar"}

    # Someone else answers the row on show, while its class is being typed. S starts a class here.
    page.keyboard.type("sc")
    study.review({ids[3]: "carpet"})
    expect(page.get_by_text("4 labels so far")).to_be_visible()
    asks_about(page, ids[3])
    page.keyboard.press("Enter")
    asks_about(page, ids[4])
    saved(page)
    assert (list(study.added_labels), study.added_labels[ids[3]]) == (ids[:4], "scar")
    assert not page.locator(".deck img").count()
    open_tab(page, "Answered")
    switch(page, "Disputes")
    expect(page.get_by_text("someone said carpet")).to_be_visible()
    page.keyboard.press("2")
    wait_for(page, lambda: not study.target.reviewing.agreement.disputes)
    page.keyboard.press("u")
    wait_for(page, lambda: study.target.reviewing.agreement.disputes)
