"""A dashboard server on loopback and a Chromium to use it, for tests and benchmarks."""

import math
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)
SCREEN = {"width": 1366, "height": 768}


def find_chromium(playwright):
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    candidates = [*filter(None, found), playwright.chromium.executable_path]
    return next((path for path in candidates if Path(path).exists()), None)


@contextmanager
def chromium(is_thrifty=False):
    """None if there is no Chromium. It resolves no name, so it can reach only loopback.

    A thrifty one spends less on its own windows and on optimising scripts, which suits the short
    visits of tests. Benchmarks use the browser as people have it.
    """
    with sync_playwright() as playwright:
        path = (is_thrifty and shutil.which("chromium-headless-shell")) or find_chromium(playwright)
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        flags += ["--enable-unsafe-swiftshader"]
        if is_thrifty:
            flags += ["--js-flags=--no-turbofan,--single-threaded-gc,--min-semi-space-size=32"]
        yield path and playwright.chromium.launch(executable_path=path, args=flags)


class Server:
    def __init__(self, home, *flags, command=(sys.executable, "-m", "da_core")):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url, self.log = f"http://127.0.0.1:{self.port}", Path(f"{home}.log")
        self.command = [*command, "--port", str(self.port), "--no-browser", *flags]
        self.environment = {**os.environ, "SHIFTLAB_HOME": str(home)}

    def __enter__(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, env=self.environment, cwd=self.log.parent, stdout=log, stderr=log
            )
        while self.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return self
            time.sleep(0.02)
        raise RuntimeError(self.log.read_text())

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


def settle(page, quiet=400):
    """Wait until the script has run and nothing has been stale for `quiet` milliseconds."""
    page.evaluate("window.busyAt = performance.now()")
    page.wait_for_function(
        """quiet => {
            const app = document.querySelector('[data-testid=stApp]');
            const busy = !document.querySelector('h1')
                || app.dataset.testScriptState !== 'notRunning'
                || document.querySelector('[data-stale=true], [data-testid=stSkeleton]');
            if (busy) window.busyAt = performance.now();
            return performance.now() - window.busyAt > quiet;
        }""",
        arg=quiet,
        timeout=90_000,
    )


class SlowLink:
    """Holds back what the server says, and while `is_lossy` drops what the browser does.

    Make it before the page is opened.
    """

    def __init__(self, page):
        self.page, self.held, self.is_lossy = page, None, False
        page.route_web_socket("**/stream", self._relay)

    def _relay(self, browser):
        self.browser, server = browser, browser.connect_to_server()
        browser.on_message(lambda said: self.is_lossy or server.send(said))
        server.on_message(
            lambda said: browser.send(said) if self.held is None else self.held.append(said)
        )

    @contextmanager
    def stalled(self, trickle=0):
        """Afterwards it all reaches a busy browser at once, which draws only the last run. The
        first `trickle` messages are drawn one by one.

        Nothing may wait for the page to settle meanwhile: the stall can begin in the middle of
        a timed refresh, whose end the page then does not hear.
        """
        self.held = []
        yield
        for _ in range(min(trickle, len(self.held))):
            self.browser.send(self.held.pop(0))
            self.page.wait_for_timeout(200)
        tools = self.page.context.new_cdp_session(self.page)
        tools.send("Emulation.setCPUThrottlingRate", {"rate": 6})
        while self.held:  # more may come meanwhile, and must not overtake
            self.browser.send(self.held.pop(0))
        self.held = None
        settle(self.page)
        tools.send("Emulation.setCPUThrottlingRate", {"rate": 1})

    def let_the_server_finish(self):
        heard = None
        while heard != len(self.held) or not self.held:
            heard = len(self.held)
            self.page.wait_for_timeout(800)


def visit(page, name):
    page.get_by_test_id("stSidebarNavLink").filter(has_text=name).click()
    expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()
    settle(page, 150)


def open_tab(page, name):
    page.get_by_role("tab", name=name).first.click()
    settle(page)


def switch(page, name):
    """To one of the choices in a row of them."""
    page.get_by_role("radio", name=name, exact=True).click()
    settle(page)


def choose(page, label, option):
    box = page.get_by_role("combobox", name=label).first
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option).first.click()
    page.keyboard.press("Escape")


def select(page, label, option):
    choose(page, label, option)
    settle(page)


def press(page, label):
    page.get_by_role("button", name=label).first.click()


def wait_for_training(page):
    """A study's first training."""
    expect(page.get_by_text("have a prediction")).to_be_visible(timeout=180_000)
    settle(page)


def tick_label(page, name):
    return page.get_by_test_id("stCheckbox").filter(has_text=name).first.locator("label")


def metric(page, label):
    return page.get_by_test_id("stMetric").filter(has_text=label).get_by_test_id("stMetricValue")


def lasso(page, radius=0.15):
    box = page.locator(".nsewdrag").first.bounding_box()
    turns = [turn * math.tau / 12 for turn in range(12)]
    corners = [(0.5 + radius * math.cos(t), 0.5 + 1.5 * radius * math.sin(t)) for t in turns]
    points = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in corners]
    page.mouse.move(*points[0])
    page.mouse.down()
    for point in points[1:]:
        page.mouse.move(*point)
    page.mouse.up()


def click_mark(page, selector=".scatterlayer .point", position=0):
    mark = page.locator(selector).nth(position)
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=2)
    page.wait_for_selector(".hovertext")
    page.mouse.down()
    page.mouse.up()


def type_into(page, label, text):
    """With no Enter, as when the next click follows at once."""
    box = page.get_by_label(label, exact=True).first
    box.click()
    box.fill(text)


def download(page, label):
    with page.expect_download() as event:
        page.get_by_role("link", name=label).first.click()
    return event.value


def exported(page, content="Predictions"):
    """The Export page's one download."""
    box = page.get_by_role("combobox", name="Content")
    if box.input_value() != content:
        select(page, "Content", content)
    return download(page, "Download")


def upload(page, files):
    page.get_by_test_id("stMain").locator("input[type=file]").first.set_input_files(files)
