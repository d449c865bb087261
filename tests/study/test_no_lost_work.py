"""After each mishap the study opens, its members are whole, and training does only what is left."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from da_core import Study, StudyError
from da_core.study.jobs import job as jobs
from tests.conftest import wait_until

SERVER = """
import sys, time
from da_core import Study
Study.open(sys.argv[1]).target.job.resume()
time.sleep(600)
"""


def workers_of(study):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cmdline()[-2:] == [jobs.WORKER_MODULE, str(study.path)]:
                found.append(process)
    return found


def whole_members(study):
    """When each member finished, once every one has been checked against its own model."""
    opened = Study.open(study.path)
    assert opened.damaged == []
    for member in opened.members:
        again = member.predict_proba(opened.task.unlabelled)
        np.testing.assert_allclose(again, member.probabilities, atol=1e-6)
    return {member.key: member.finished for member in opened.members}


def assert_resumes(study, recipe):
    before = whole_members(study)
    Study.open(study.path).train(recipe)
    after = whole_members(study)
    assert before.items() <= after.items()
    assert study.target.planner().recipe(recipe).requests.keys() <= after.keys()


def many_members(study, numbers):
    methods = ("pooled", "c"), ("gaussian-em", "ridge"), ("tradaboost", "c")
    wanted = [(methods[i % 3][0], {methods[i % 3][1]: 1 + i / 100}) for i in numbers]
    return study.target.planner().methods(wanted)


def _queue(status):
    return status.running, len(status.waiting)


def wait_for_the_job(study):
    """The worker gives way on a busy machine, so only a queue that stands still is a failure."""
    while (now := study.target.job.status).running:
        wait_until(lambda now=now: _queue(study.target.job.status) != _queue(now), pause=0.1)
    wait_until(lambda: not workers_of(study))


@pytest.mark.parametrize("victim", ["worker", "server"])
def test_a_kill_at_six_seeded_moments_each(study, victim):
    random, plan = np.random.default_rng(len(victim)), many_members(study, range(60))
    study.target.job.start(plan)
    wait_until(lambda: workers_of(study))[0].kill()
    wait_for_the_job(study)
    kept = whole_members(study)
    for moment in range(6):
        server = None
        if victim == "server":
            server = subprocess.Popen([sys.executable, "-c", SERVER, str(study.path)])
        else:
            study.target.job.resume()
        wait_until(lambda kept=kept: len(study.members) > len(kept))
        target = server or workers_of(study)[0]
        time.sleep(random.uniform(0, 0.05))
        if moment % 2:  # in the middle of a save
            left, deadline = set(study.path.rglob("members/.*")), time.monotonic() + 0.2
            while set(study.path.rglob("members/.*")) <= left and time.monotonic() < deadline:
                pass
        target.kill()
        wait_for_the_job(study)
        if server:
            server.wait()
        assert study.target.job.status.unfinished
        before, kept = kept, whole_members(study)
        assert before.items() <= kept.items()
    study.target.job.resume()
    wait_for_the_job(study)
    final = whole_members(study)
    assert kept.items() <= final.items()
    assert final.keys() == plan.requests.keys()


def test_cancel_ends_the_worker_and_keeps_what_finished(study):
    study.target.job.start(many_members(study, range(200)))
    wait_until(lambda: study.members)
    study.target.job.cancel()
    assert not workers_of(study)
    assert study.target.job.status.cancelled
    study.target.job.discard()
    assert study.target.job.status == jobs.JobStatus()
    assert 0 < len(whole_members(study)) < 200


def test_a_full_disk(study, monkeypatch):
    study.train_method("pooled")

    def run_out(stream, **_):
        stream.write(b"PK half a member")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(StudyError, match="Free some disk space"):
        patch.setattr(np, "savez", run_out)
        study.train("quick")
    assert not list(study.path.rglob("*.partial"))
    assert_resumes(study, "quick")


def test_a_worker_that_cannot_save_stops_and_says_why(study, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # the limit would cut Python's files short
    resource = pytest.importorskip("resource", reason="File size limits are a POSIX feature.")
    study.target.job.start(study.target.planner().recipe("quick"))
    worker = wait_until(lambda: workers_of(study))[0]
    if not hasattr(worker, "rlimit"):
        study.target.job.cancel()
        pytest.skip("Only Linux can limit another process.")
    worker.rlimit(resource.RLIMIT_FSIZE, (4_500, 4_500))  # the queue fits, and no member
    wait_for_the_job(study)
    assert "Free some disk space" in study.target.job.status.error
    study.target.job.resume()
    wait_for_the_job(study)
    assert len(whole_members(study)) == 6
    assert list(study.ensembles) == ["quick"]


def test_a_read_only_folder(study, monkeypatch):
    """Permissions do not bind root, so the refusal is made where files are opened."""
    study.train_method("pooled")
    open_path, open_descriptor = Path.open, os.open

    def refuse(path, is_writing):
        if is_writing and str(path).startswith(str(study.path)):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))

    def guarded_path(path, mode="r", *args, **kwargs):
        refuse(path, "w" in mode)
        return open_path(path, mode, *args, **kwargs)

    def guarded_descriptor(path, flags, *args, **kwargs):
        refuse(path, flags & (os.O_WRONLY | os.O_RDWR))
        return open_descriptor(path, flags, *args, **kwargs)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", guarded_path)
        patch.setattr(os, "open", guarded_descriptor)
        assert len(Study.open(study.path).predictions()) == 27
        for write in (
            lambda: study.train("quick"),
            lambda: study.rename_member("pooled", "x"),
            lambda: study.target.job.start(many_members(study, range(3))),
        ):
            with pytest.raises(StudyError, match="Make its folder writable"):
                write()
    assert not workers_of(study)
    assert_resumes(study, "quick")


def test_a_truncated_member_is_reported_and_the_rest_load(trained):
    key = trained.member("pooled").key
    path = next(trained.path.rglob(f"{key}.npz"))
    path.write_bytes(path.read_bytes()[:500])
    opened = Study.open(trained.path)
    others = {member.key: member.finished for member in opened.members}
    assert (len(others), len(opened.ensemble.members)) == (5, 3)
    assert f"{key}.npz is damaged" in opened.damaged[0]
    assert opened.ensemble.lacking == ["Pooled (damaged)"]
    opened.train("quick")
    assert others.items() < whole_members(trained).items()


def test_two_tabs_and_the_command_line_write_at_once(study):
    first = study.train_method("pooled")
    command = [sys.executable, "-m", "da_core", "run", "--study", study.path, "--recipe", "paper"]
    tabs, plan = [Study.open(study.path) for _ in range(2)], many_members(study, range(30))
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        tabs[0].target.job.start(many_members(study, range(20)))
        tabs[1].target.job.start(many_members(study, range(10, 30)))
        assert len(workers_of(study)) <= 1
        saved = []
        while process.poll() is None:
            saved.append(f"from tab {len(saved)}")
            tabs[0].save_ensemble(tabs[0].combine([first]), saved[-1])
            tabs[1].target.ticks.set(first.key, True)
            time.sleep(0.05)
    wait_for_the_job(study)
    assert process.returncode == 0
    assert set(study.ensembles) == {*saved, "paper"}
    assert plan.requests.keys() <= whole_members(study).keys()
    assert_resumes(study, "paper")


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process.")
def test_ctrl_c_during_a_run(study):
    slow = "tradaboost:rounds=500,use=fused"
    command = [sys.executable, "-m", "da_core", "run", "--study", study.path, "--recipe", "quick"]
    with subprocess.Popen(
        [*command, "--method", slow],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        wait_until(lambda: len(study.members) >= 4)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert "Stopped" in errors
    assert "Traceback" not in errors
    assert_resumes(study, "quick")


def test_a_newer_format_is_refused_untouched(trained, task_file, shiftlab):
    (trained.path / "study.json").write_text(json.dumps({"format": 5, "future": True}))

    def contents():
        return {path: path.read_bytes() for path in trained.path.rglob("*") if path.is_file()}

    before = contents()
    with pytest.raises(StudyError, match="format 5.*Upgrade ShiftLab"):
        Study(trained.path)
    assert shiftlab("run", task_file, "--study", trained.path)[0] == 2
    assert contents() == before


@pytest.mark.parametrize(
    "files", [["state.json"], ["state.json", "state.spare.json"], ["split.npz"]]
)
def test_a_damaged_state_or_split_blocks_no_member(trained, files, monkeypatch):
    before, generator = [member.summary() for member in trained.members], np.random.default_rng
    for name in files:
        next(trained.path.rglob(name)).write_text("{ half")
    monkeypatch.setattr(np.random, "default_rng", lambda seed: generator(seed + 1))
    study = Study.open(trained.path)
    assert [member.summary() for member in study.members] == before
    assert f"{files[0]} is damaged" in study.damaged[0]
    assert list(study.ensembles) == ([] if len(files) == 2 else ["quick"])
    study.configure(seed=0).save_ensemble(study.ensemble, "again")
    assert study.damaged == []


def test_a_cancelled_retraining_leaves_the_ensemble_whole_and_resumes(study):
    study.train("paper")
    study.add_labels({"target-20": "owl"})
    study.target.job.start(study.target.job.retraining())
    wait_until(lambda: not study.members[0].out_of_date)
    study.target.job.cancel()
    ensemble = study.ensembles["paper"]
    assert (len(ensemble.blend.members), ensemble.lacking, len(study.members)) == (15, [], 15)
    assert study.members[-1].out_of_date
    study.target.job.resume()
    wait_for_the_job(study)
    assert not study.needs_retraining


def test_labels_given_during_a_retraining_drop_no_member(study):
    study.train("paper")
    study.add_labels({"target-20": "owl"})
    study.target.job.start(study.target.job.retraining())
    wait_until(lambda: not study.members[0].out_of_date)
    study.add_labels({"target-21": "cat"})
    study.target.job.start(study.target.job.retraining())
    wait_for_the_job(study)
    assert [member.out_of_date for member in study.members] == [False] * 15
