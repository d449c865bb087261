"""A real Dask cluster of two worker processes, on loopback."""

import os

import numpy as np
import psutil
import pytest

from da_core import ShiftLabError, Study, run_benchmark
from da_core.encoders import embedding
from da_core.support.parallel import run_tasks, workers
from tests.media import picture_folder, sentences
from tests.shifted import blobs

distributed = pytest.importorskip("distributed", reason="Dask is an optional extra.")
dask = pytest.importorskip("dask")


@pytest.fixture(scope="module")
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as local:
        yield local


def new_study():
    return Study().load(blobs(sources=3, spread=2), target="target", labels_per_class=3)


def test_a_benchmark_gives_the_same_table(cluster):
    settings = {"targets": ["target"], "draws": 3}
    remote = run_benchmark(blobs(spread=2), scheduler=cluster.scheduler_address, **settings)
    assert remote.equals(run_benchmark(blobs(spread=2), **settings))


@pytest.mark.parametrize("kills_a_worker", [False, True])
def test_training_gives_the_same_predictions(cluster, kills_a_worker):
    doomed = [next(iter(cluster.workers.values())).pid] if kills_a_worker else []

    def watch(fraction, message):
        if doomed and "Learning metrics, 1 of" in message:
            psutil.Process(doomed.pop()).kill()

    local, remote, before = new_study(), new_study(), cluster.scheduler.n_tasks
    for recipe in ("quick", "auto"):
        local.train(recipe)
        remote.train(recipe, scheduler=cluster.scheduler_address, progress=watch)
    assert not doomed
    assert remote.failures == {}
    assert cluster.scheduler.n_tasks > before + 20
    for ours, theirs in zip(local.members, remote.members, strict=True):
        np.testing.assert_array_equal(ours.probabilities, theirs.probabilities)


def test_trees_grow_there_with_the_same_result(cluster):
    local, remote = new_study(), new_study()
    for method in ("forest", "target-forest", "gradient-boosting"):
        before = cluster.scheduler.n_tasks
        theirs = remote.train_method(method, scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= before + len(local.task.fits)
        np.testing.assert_array_equal(
            local.train_method(method).probabilities, theirs.probabilities
        )


@pytest.mark.parametrize("kind", ["pictures", "text"])
def test_embedding_runs_there_with_the_same_result(cluster, kind, tmp_path, monkeypatch):
    data = picture_folder(tmp_path / "photos") if kind == "pictures" else sentences()[0]
    local = Study().load(data).train()
    monkeypatch.setenv("SHIFTLAB_CACHE", str(tmp_path / "empty cache"))
    monkeypatch.setattr(embedding, "_runner", None)  # only the workers can run one
    remote = Study().load(data).train(scheduler=cluster.scheduler_address)
    np.testing.assert_allclose(remote.probabilities, local.probabilities, atol=1e-3)
    np.testing.assert_array_equal(remote.predicted, local.predicted)


def test_a_task_that_dask_gives_up_on_ends_in_a_message():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **settings) as fragile,
        workers(scheduler=fragile.scheduler_address),
        pytest.raises(ShiftLabError, match="keeps losing them"),
    ):
        list(run_tasks(lambda _, item: os._exit(1), new_study().task, [1, 2]))
