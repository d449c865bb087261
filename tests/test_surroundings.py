"""What ShiftLab assumes of Streamlit and of the operating system."""

import tomllib

import psutil
import pytest
from streamlit import config
from streamlit.web.server.starlette.starlette_websocket import is_host_allowed

from da_core.cli.dashboard import host_name
from da_core.methods.numerics import memory
from da_core.support.storage import write_json
from tests.conftest import ROOT


@pytest.mark.parametrize(
    ("given", "header"),
    [
        (None, "[::1]:8501"),
        ("lab.example.org:8443", "lab.example.org:8443"),
        ("https://Lab.example.org/", "lab.example.org"),
        ("[fd00::1]:80", "[fd00::1]"),
        ("fd00::1", "[fd00::1]:8501"),
        ("*.example.org", "lab.example.org"),
    ],
)
def test_streamlit_lets_in_the_hosts_that_we_name(given, header, monkeypatch):
    usual = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())["server"]
    allowed = [host_name(given)] if given else usual["allowedHosts"]
    monkeypatch.setattr(config, "get_option", lambda _: allowed)
    assert is_host_allowed(header)
    assert not is_host_allowed("other.test")


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/a/b", "a/memory.max"), ("4:cpu,memory:/a/b", "memory/a/b/memory.limit_in_bytes")],
)
def test_the_limit_of_a_nested_control_group_counts(tmp_path, monkeypatch, line, file):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(str(psutil.Process().memory_info().rss + 10**8))
    (tmp_path / "memory.max").write_text("max")
    (tmp_path / "own").write_text(line)
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    assert memory.available_bytes() == pytest.approx(10**8, rel=0.3)


def test_a_job_is_known_by_its_command_whatever_the_clock_says(study, monkeypatch):
    write_json(study.path / "job.json", {"pid": psutil.Process().pid, "queue": []})
    assert not study.target.job.status.running
    study.target.job.start(
        study.target.planner().methods([("tradaboost", {"rounds": 500, "use": "fused"})])
    )
    with monkeypatch.context() as patch:
        patch.setattr(psutil.Process, "create_time", lambda _: 0.0)
        assert study.target.job.status.running
    study.target.job.cancel()
    assert not study.target.job.status.running
