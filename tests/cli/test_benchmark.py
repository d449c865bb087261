import numpy as np
import pandas as pd
import pytest
from scipy import stats

from da_core import Study, run_benchmark
from da_core.benchmark import runs
from tests.benchmarks.draws import draws_table
from tests.shifted import blobs, one_table

DOMAINS = blobs(spread=3)


def test_the_mean_and_interval_are_those_of_separate_runs():
    summary = run_benchmark(DOMAINS, targets=["target"], draws=4, labels_per_class=2)
    studies = [Study().load(DOMAINS, target="target", labels_per_class=2, seed=s) for s in range(4)]
    scores = [study.train().test_accuracy for study in studies]
    row = summary.set_index(["target", "method"]).loc["(all)", "auto"]
    assert row.accuracy == pytest.approx(np.mean(scores))
    interval = stats.t.interval(0.95, 3, np.mean(scores), stats.sem(scores))
    assert (row.low, row.high) == pytest.approx(np.clip(interval, 0, 1))


def test_a_draws_file_fixes_the_rows(tmp_path):
    (tmp_path / "draws.csv").write_text(
        "suite,target,draw,sources,labelled_rows,source_rows\n"
        "mine,target,0,s1,0 1 2 3 4 5 6 7 8,0 1 2 6 7 8 9 10\n"
        "other,elsewhere,0,far,1 2,\n"
    )
    summary = run_benchmark(DOMAINS, draws_file=tmp_path / "draws.csv").set_index(
        ["target", "method"]
    )
    (x, y), (sx, sy), kept = DOMAINS["target"], DOMAINS["s1"], [0, 1, 2, 6, 7, 8, 9, 10]
    study = Study().load({"s1": (sx[kept], sy[kept]), "target": [(x[:9], y[:9]), x[9:]]})
    right = study.predictions(study.train()).prediction.astype(int) == y[9:]
    assert summary.accuracy["target", "auto"] == pytest.approx(right.mean())


def test_the_command_writes_its_tables_and_resumes(shiftlab, tmp_path, monkeypatch):
    one_table(labels=12)[0].to_csv(tmp_path / "full.csv", index=False)
    command = "benchmark", tmp_path / "full.csv", "--method", "coral", "--out", tmp_path / "out"
    assert shiftlab(*command, "--draws", 1)[0] == 0
    run_draw, seeds = runs._run_draw, []
    monkeypatch.setattr(runs, "_run_draw", lambda p, d: seeds.append(d.seed) or run_draw(p, d))
    out = shiftlab(*command, "--draws", 2)[1]
    assert seeds == [1, 1, 1]
    assert out == (tmp_path / "out" / "summary.md").read_text(encoding="utf-8")
    assert "| Covariance alignment (CORAL) |" in out
    summary = pd.read_csv(tmp_path / "out" / "summary.csv")
    assert set(summary[summary.target == "(all)"].draws) == {6}


def test_draws_can_be_made_for_any_folder(tmp_path):
    (folder := tmp_path / "mine").mkdir()
    for name, (x, y) in DOMAINS.items():
        np.savez(folder / name, X=x, y=y)
    table = draws_table([folder], labels=3, per_class=True, draws=2)
    rows = np.array(table.labelled_rows.iloc[-1].split(), int)
    assert np.bincount(DOMAINS["target"][1][rows]).tolist() == [3, 3, 3]
    table.to_csv(tmp_path / "draws.csv", index=False)
    summary = run_benchmark(folder, draws_file=tmp_path / "draws.csv", targets=["target"])
    assert set(summary.draws) == {2}
