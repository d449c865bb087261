from playwright.sync_api import expect

from da_core.support.codes import NO_CODE
from tests.browser.driver import open_tab, settle, visit
from tests.codes.test_using_codes import trained
from tests.conftest import wait_until


def test_keys_toggle_codes_and_enter_confirms(page, server, home):
    study = trained(home / "studies" / "own")[0]
    study.review(goal=0.9)
    page.goto(f"{server.url}/review")
    expect(page.get_by_role("button", name="No code applies")).to_be_visible()
    settle(page)
    # The second Enter has no code to confirm, and must not answer the next row.
    for key in ("4", "2", "1", "2", "Enter", "Enter", "3", "-", "Enter"):
        page.keyboard.press(key)
    page.keyboard.type("deli")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="login").dblclick()
    page.keyboard.press("Enter")
    wait_until(lambda: len(study.added_labels) == 3)
    assert list(study.added_labels.values()) == ["billing;praise", NO_CODE, "delivery;login"]
    visit(page, "Compare")
    open_tab(page, "By code")
    expect(page.get_by_text("of the rows are exactly right").first).to_be_visible()
