"""A kill, a full disk, a second writer or a deletion, while embedding, labelling and migrating."""

import errno
import os
import signal
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from filelock import FileLock

from da_core import Study, StudyError
from da_core.encoders import embedding, hub
from da_core.encoders.catalog import PHOTOS
from da_core.study.library import Library
from da_core.study.store.folder import StudyFolder
from tests.media import picture_folder
from tests.study.test_format_1 import ARCHIVE, EXPECTED, contents

pytestmark = pytest.mark.skipif(os.name == "nt", reason="They need POSIX signals and limits.")

PREAMBLE = """
import itertools, os, resource, signal, sys
from da_core import Study
from da_core import StudyError

def die():
    os.kill(os.getpid(), signal.SIGKILL)

def die_at_write(number, writes=itertools.count(), sync=os.fsync):
    os.fsync = lambda descriptor: die() if next(writes) == number else sync(descriptor)

def fill_the_disk(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
"""


def start(code, path):
    command = [sys.executable, "-c", f"{PREAMBLE}\npath = sys.argv[1]\n{code}", str(path)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def outcome(process):
    errors = process.communicate()[1]
    return process.returncode, errors


@pytest.fixture
def photos(tmp_path):
    hub.find(PHOTOS, hub.Permit(download=True))
    return Study(tmp_path / "photos study").load(picture_folder(tmp_path / "photos"))


def embedded_to_finish(study, monkeypatch):
    """How many pictures are left to embed. The labels must then be right."""
    counts, batches = [], embedding._batches
    monkeypatch.setattr(
        embedding,
        "_batches",
        lambda kind, cells, n: counts.append(len(cells)) or batches(kind, cells, n),
    )
    table = study.predictions(study.train())
    assert (table.prediction == table.id.str[:-5]).all()
    assert study.damaged == []
    return sum(counts)


def test_a_kill_while_embedding_costs_one_batch_at_most(photos, monkeypatch):
    code = "Study.open(path).train(progress=lambda _, text: '16 of 24' in text and die())"
    assert outcome(start(code, photos.path))[0] == -signal.SIGKILL
    assert embedded_to_finish(photos, monkeypatch) == 8


def test_a_full_disk_while_embedding(photos, monkeypatch):
    code = (
        "Study.open(path).train(progress=lambda _, text: '8 of 24' in text and fill_the_disk(4096))"
    )
    assert "Free some disk space" in outcome(start(code, photos.path))[1].splitlines()[-1]
    assert embedded_to_finish(photos, monkeypatch) == 16


def test_two_programs_embed_at_once(photos, monkeypatch):
    both = [start("Study.open(path).train()", photos.path) for _ in range(2)]
    assert [outcome(process)[0] for process in both] == [0, 0]
    assert embedded_to_finish(photos, monkeypatch) == 0


ANSWER_ONE_BY_ONE = """
review = Study.open(path).target.reviewing
for number in range({first}, {last}):
    review.answer({{f"target-{{number}}": "cat"}})
"""


def answers(first, last):
    return {f"target-{number}": "cat" for number in range(first, last)}


@pytest.mark.parametrize("write", [2, 3, 7])
def test_a_kill_while_labelling_keeps_every_earlier_answer(trained, write):
    trained.review(goal=0.9)
    code = f"die_at_write({write})" + ANSWER_ONE_BY_ONE.format(first=10, last=20)
    assert outcome(start(code, trained.path))[0] == -signal.SIGKILL
    assert trained.added_labels == answers(10, 11 + write)
    assert trained.target.reviewing.answered == write + 1  # the budget and undo know of every one
    trained.target.reviewing.undo()
    assert trained.review(answers(20, 22)).labelled == write + 2
    assert "damaged" not in {finding.kind for finding in trained.findings}


def test_a_full_disk_while_labelling_says_so_and_loses_no_other_label(study):
    size = study.add_labels(answers(10, 12)).path.joinpath("history.jsonl").stat().st_size
    code = f"fill_the_disk({size + 30})" + ANSWER_ONE_BY_ONE.format(first=12, last=13)
    assert "Free some disk space" in outcome(start(code, study.path))[1].splitlines()[-1]
    assert study.added_labels == answers(10, 12)
    assert study.add_labels(answers(12, 14)).added_labels == answers(10, 14)
    assert "damaged" not in {finding.kind for finding in study.findings}


def test_a_waiting_writer_does_not_bring_a_deleted_study_back(tmp_path, task_file, monkeypatch):
    library = Library(tmp_path / "library")
    study = Study(library.path / "doomed").load(task_file)
    waits, acquire = threading.Event(), FileLock.acquire
    with ThreadPoolExecutor(1) as other, StudyFolder(study.path).locked():
        monkeypatch.setattr(FileLock, "acquire", lambda lock: waits.set() or acquire(lock))
        writing = other.submit(study.target.job.cancel)
        assert waits.wait(60)
        library.delete("doomed")
    with pytest.raises(StudyError, match="was deleted"):
        writing.result()
    assert list(library.path.iterdir()) == []


def test_two_programs_label_at_once(study):
    spans = (10, 20), (20, 30)
    both = [start(ANSWER_ONE_BY_ONE.format(first=a, last=b), study.path) for a, b in spans]
    assert [outcome(process)[0] for process in both] == [0, 0]
    assert study.added_labels == answers(10, 30)
    assert study.target.reviewing.answered == 20


@pytest.fixture
def format_1(tmp_path):
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extractall(tmp_path / "old")
    return tmp_path / "old"


def assert_whole(path):
    study = Study.open(path)
    assert study.all_predictions().to_dict() == EXPECTED.to_dict()
    assert (study.damaged, len(study.added_labels)) == ([], 1)


def test_kills_at_seeded_moments_of_a_migration(format_1):
    for write in np.random.default_rng(0).permutation(31)[:4]:
        code = f"die_at_write({write}); Study.open(path)"
        assert outcome(start(code, format_1))[0] == -signal.SIGKILL
    assert_whole(format_1)


@pytest.mark.parametrize("writes", [0, 3, 20, 30])
def test_a_full_disk_during_a_migration_leaves_format_1_whole(format_1, monkeypatch, writes):
    before, sync, left = contents(format_1), os.fsync, iter(range(writes))

    def run_out(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch, pytest.raises(StudyError, match="Free some disk space"):
        patch.setattr(os, "fsync", run_out)
        Study.open(format_1)
    assert before.items() <= contents(format_1).items()
    assert_whole(format_1)
    assert not {*before} & {*contents(format_1)} - {format_1 / "study.json"}


def test_two_programs_migrate_at_once(format_1):
    both = [start("assert len(Study.open(path).members) == 23", format_1) for _ in range(2)]
    assert [outcome(process) for process in both] == [(0, "")] * 2
    assert_whole(format_1)
