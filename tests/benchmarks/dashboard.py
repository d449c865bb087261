"""The dashboard's response times in Chromium, on the demo with 40 members.

    python -m tests.benchmarks.dashboard [training] [demo] [review] [large]

`large` times the pages at 100,000 rows, and runs only when it is named.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from da_core import Study, load_demo
from da_core.methods.numerics.source_cache import forget_sources
from tests.benchmarks.generated import generate
from tests.benchmarks.measuring import timed
from tests.browser.driver import SCREEN, Server, chromium, press, settle, visit

# The clocks run inside the page. This one is from the click to the frame after the change.
TICK = """async position => {
    const count = () => document.body.textContent.match(/\\d+ of \\d+ ticked/)[0];
    const before = count(), start = performance.now();
    document.querySelectorAll('[data-testid=stCheckbox] input')[position].click();
    while (count() === before) await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""
# From the next key until another row is on the screen, and until the answer is saved.
AWAIT_KEY = """() => { window.timed = new Promise(done => addEventListener('keydown', async key => {
    const about = () => document.querySelector('.deck .card:not(.gone) .about');
    const row = () => about()?.textContent.match(/Id \\d+/)?.[0];
    const before = row(), frame = () => new Promise(requestAnimationFrame);
    do await frame(); while ([before, undefined].includes(row()));
    await frame();  // that one is painted
    const shown = performance.now() - key.timeStamp;
    while (!document.querySelector('.deck .saving').hidden) await frame();
    done([shown, performance.now() - key.timeStamp]);
}, {capture: true, once: true})) }"""
CLICK_GROUP = """async position => {
    const title = () => document.querySelector('table.pairs')?.textContent;
    const before = title(), start = performance.now();
    document.querySelectorAll('.st-key-groups input')[position].click();
    while (title() === before) await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""
SWITCH = """async ([name, ready]) => {
    const links = [...document.querySelectorAll('[data-testid=stSidebarNavLink]')];
    const start = performance.now(), app = document.querySelector('[data-testid=stApp]');
    links.find(link => link.textContent.includes(name)).click();
    const isShown = () => document.querySelector('h1')?.textContent === name
        && app.dataset.testScriptState === 'notRunning'
        && !document.querySelector('[data-stale=true]') && document.querySelector(ready);
    while (!isShown()) await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""
CHART, TABLE = ".js-plotly-plot .xaxislayer-above", "[data-testid=stDataFrame] canvas"
PAGES = {
    "Shift": CHART,
    "Train": TABLE,
    "Compare": CHART,
    "Export": TABLE,
    "Data": CHART,
    "Ensemble": CHART,
}


def median_tick(page):
    times = []
    for position in range(15):
        times.append(page.evaluate(TICK, position))
        page.wait_for_timeout(500)
    return np.median(times)


def report_switches(page, label, rounds):
    times = {name: [] for name in PAGES}
    for _ in range(rounds):
        for name, ready in PAGES.items():
            times[name].append(page.evaluate(SWITCH, [name, ready]))
            settle(page)
    print(f"{label}:", ", ".join(f"{name} {np.median(own):.0f} ms" for name, own in times.items()))


def click_to_result(browser, home, title, data, **setup):
    """Against the same work in this process, whose libraries are loaded."""
    alone = Study().load(data, **setup)
    forget_sources()
    in_python = timed(alone.train)[0]
    study = Study(home / "studies" / "own").load(data, **setup)
    with Server(home) as server:
        page = browser.new_page(viewport=SCREEN)
        page.goto(f"{server.url}/train")
        settle(page)
        page.wait_for_timeout(3_000)  # about the time it takes to read the page
        press(page, "Train the best mix (auto)")
        clicked = time.time()
        is_shown = "document.body.textContent.includes('have a prediction')"
        page.wait_for_function(is_shown, polling=100)
        shown, last = time.time() - clicked, max(m.finished for m in study.members) - clicked
        print(
            f"auto {title}: {in_python:.1f} s in Python; click to last member {last:.1f} s "
            f"({last / in_python:.2f} times), to the result on the page {shown:.1f} s"
        )
        page.close()


def training(browser, home):
    setup = {"target": "target", "labels_per_class": 5}
    Study().load(generate(rows=60, features=128), **setup).train()  # imports
    home.mkdir()
    click_to_result(browser, home / "challenge", "at challenge size", generate(), **setup)
    click_to_result(browser, home / "demo", "on the demo", load_demo())


def demo(browser, home):
    study = Study(home / "studies" / "own").load(load_demo())
    study.train("auto")
    for strength in np.linspace(0.1, 3.1, 30):
        study.train_method("graph-smoothing", strength=strength + 0.01)
    page, start = browser.new_page(viewport=SCREEN), time.perf_counter()
    with Server(home) as server:
        page.goto(server.url)
        page.wait_for_selector(CHART, state="attached")
        print(f"Launch to first chart: {time.perf_counter() - start:.1f} s")
        report_switches(page, "First page switch", 1)
        report_switches(page, "Warm page switch", 5)
        visit(page, "Shift")
        clicks = [(page.evaluate(CLICK_GROUP, n % 2), settle(page))[0] for n in range(9)]
        print(f"Click on a group: {np.median(clicks):.0f} ms")
        visit(page, "Ensemble")
        print(f"Tick to readout, {len(study.members)} members: {median_tick(page):.0f} ms")
        visit(page, "Train")
        press(page, "Train the 2014 winner (paper)")
        visit(page, "Ensemble")
        print(f"The same while training: {median_tick(page):.0f} ms")
        assert page.get_by_text("Training:").is_visible()
        page.close()


def review(browser, home):
    (study := Study(home / "studies" / "own").load(load_demo())).train()
    study.review(goal=0.95)

    def answer_times():
        times = []
        for _ in range(15):
            page.evaluate(AWAIT_KEY)
            page.keyboard.press("3")
            times.append(page.evaluate("window.timed"))
            page.wait_for_timeout(500)
        (shown, saved), slowest = np.median(times, axis=0), np.max(times, axis=0)[0]
        return f"{shown:.0f} ms, at most {slowest:.0f}; saved after {saved:.0f} ms"

    with Server(home) as server:
        page = browser.new_page(viewport=SCREEN)
        page.goto(f"{server.url}/review")
        settle(page)
        page.wait_for_timeout(4_000)  # the worker that stands by loads its libraries
        print(f"Key to next row: {answer_times()}")
        visit(page, "Train")
        press(page, "Train the 2014 winner (paper)")
        visit(page, "Review")
        print(f"The same while training: {answer_times()}")
        assert page.get_by_text("Training:").is_visible()
        page.close()


def large(browser, home):
    data = generate(rows=20_000, features=512)
    Study(home / "studies" / "own").load(data, target="target", labels_per_class=5).train("auto")
    with Server(home) as server:
        page = browser.new_page(viewport=SCREEN)
        page.goto(server.url)
        settle(page)
        report_switches(page, "First page switch", 1)
        report_switches(page, "Warm page switch", 3)
        print(f"Tick to readout: {np.median([page.evaluate(TICK, 0) for _ in range(9)]):.0f} ms")


if __name__ == "__main__":
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        parts = {part.__name__: part for part in (training, demo, review, large)}
        for name in sys.argv[1:] or ["training", "demo", "review"]:
            parts[name](browser, Path(folder) / name)
