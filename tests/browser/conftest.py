import os

import pytest

from tests.browser.driver import SCREEN, Server, chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        if launched is None:
            reason = "No Chromium was found. Install it, or run: playwright install chromium"
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
        yield launched


@pytest.fixture
def context(browser):
    """Its pages must raise no error and ask for nothing beyond the server."""
    opened, requests = browser.new_context(viewport=SCREEN), []
    opened.on("request", lambda request: requests.append(request.url))
    yield opened
    errors = [page.get_by_test_id("stException").count() for page in opened.pages]
    opened.close()
    assert not any(errors)
    local = "http://127.0.0.1:", "data:", "blob:", "file:"
    assert [url for url in requests if not url.startswith(local)] == []


@pytest.fixture
def page(context):
    return context.new_page()


@pytest.fixture
def server(home):
    with Server(home) as running:
        yield running
    assert "Traceback" not in running.log.read_text()
