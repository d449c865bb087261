import os
import time
from pathlib import Path

import pytest

from da_core import Study
from da_core.cli.main import main
from da_core.methods.numerics.source_cache import forget_sources
from tests.shifted import one_table

# The tests run side by side on tiny data, where more threads only get in the way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

ROOT = Path(__file__).parent.parent
ODD_NAMES = ("*a*", "$x$", "<b>", "a->b", "=1+1", "007", "猫")


def wait_until(condition, seconds=180, pause=0.01):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(pause)
    return result


def wait_for(page, condition):
    """A slow link passes messages on only while the page is waited for."""
    wait_until(lambda: page.wait_for_timeout(20) or condition(), seconds=60)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SHIFTLAB_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("SHIFTLAB_CACHE", raising=False)
    forget_sources()
    return tmp_path / "home"


@pytest.fixture
def task_file(tmp_path):
    one_table()[0].to_csv(tmp_path / "task.csv", index=False)
    return tmp_path / "task.csv"


@pytest.fixture
def study(tmp_path, task_file):
    return Study(tmp_path / "study").load(task_file)


@pytest.fixture
def trained(study):
    study.train("quick")
    return study


@pytest.fixture
def shiftlab(capsys):
    """Run the command in this process: its exit code, stdout and stderr."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def office_caltech():
    files = sorted((ROOT.parent / "shared" / "data" / "office-caltech").glob("*.mat"))
    if not files:
        pytest.skip("The Office-Caltech files are not beside the checkout; see docs/benchmarks.md.")
    return files
