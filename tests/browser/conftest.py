import os
from contextlib import suppress

import psutil
import pytest

from tests.browser.driver import SCREEN, Server, chromium


@pytest.fixture(scope="module")
def browser():
    with chromium(is_thrifty=True) as launched:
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


@pytest.fixture(scope="session")
def lasting_server(tmp_path_factory):
    """Starting one takes longer than many a test. Its home is a link to that of the test."""
    link = tmp_path_factory.mktemp("server") / "home"
    with Server(link) as running:
        yield running, link


@pytest.fixture
def server(home, lasting_server):
    running, link = lasting_server
    home.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(home)
    end_workers(running)  # again, as a page that was still open may have started one
    logged = len(running.log.read_text())
    yield running
    end_workers(running)
    assert "Traceback" not in running.log.read_text()[logged:]


def end_workers(server):
    for worker in (workers := psutil.Process(server.process.pid).children()):
        with suppress(psutil.NoSuchProcess):
            worker.kill()
    psutil.wait_procs(workers, 10)
