"""One figure, a short output, and warnings that are worth reading."""

import re

import numpy as np
import pandas as pd
import pytest

from da_core import Predictor, Study, load_data
from da_core.cli.output import short_names
from da_core.report.html import html_report
from da_core.study.library import Library
from tests.shifted import one_table


def warnings_of(study):
    return {own.kind: own for own in study.findings if own.is_warning}


def test_run_says_it_in_fifteen_lines_however_messy_the_files(shiftlab, tmp_path):
    table = one_table(sources=4, rows=40)[0]
    table = table.assign(
        code=[f"X{n}-{n * 7}" for n in range(len(table))], id=np.arange(len(table)) % 30
    )
    table.loc[::9, ["f0", "f1"]] = -999, 1e9
    table.loc[table.domain == "s1", "f2"] = 0
    for name, own in table.groupby("domain"):
        own.drop(columns="domain").to_csv(tmp_path / f"{name}.csv", sep=";", index=False)
    run = (
        "run",
        *tmp_path.glob("*.csv"),
        "--study",
        tmp_path / "s",
        "--out-all",
        tmp_path / "o.xlsx",
        "--random-labels",
    )
    code, out, err = shiftlab(*run)
    assert (code, len((out + err).splitlines()) <= 15, err.count("Warning: ")) == (0, True, 3)
    assert [line.split()[0] for line in out.splitlines()] == ["Read", "Estimated", "Next,"]
    _, whole, notes = shiftlab(*run, "--verbose")
    assert (notes.count("Warning: ") > 3, notes.count("separated by semicolons")) == (True, 1)
    assert "Always the commonest class" in whole
    study, figure = Study.open(tmp_path / "s"), out.splitlines()[1]
    assert f"{study.ensemble.expected_accuracy:.1%}" in figure
    assert figure in html_report(study, study.ensemble)


def test_help_leads_with_a_handful_and_names_fit(shiftlab):
    main, whole = (shiftlab("run", flag)[1] for flag in ("--help", "--help-all"))
    assert len(re.findall(r"^  --", main, re.M)) <= 12 and "--help-all" in main
    assert "--threshold" in whole and "--threshold" not in main
    long = "Gaussian EM · " + "+".join(f"hospital number {n}" for n in range(6))
    names = short_names([long, long, "Pooled · a+b", "x" * 200])
    assert names[:3] == ["Gaussian EM · 6 sources", "Gaussian EM · 6 sources (2)", "Pooled · a+b"]
    assert len(names[3]) <= 56


def hospitals(seed, is_swapped):
    """Two classes that overlap, in four small sources of which two are noisy."""
    random, parts = np.random.default_rng(seed), {}
    for name, noise in (("a", 0), ("b", 0.2), ("c", 0.2), ("d", 0), ("new", 0)):
        y = np.arange(100) % 2
        x = random.normal(size=(100, 8)) + 0.45 * y[:, None] + random.normal(0, 0.3, 8)
        y = y ^ (random.random(100) < noise) ^ (is_swapped and name == "d")
        parts[name] = x if name == "new" else (x, y)
    return Study().load(parts)


@pytest.mark.parametrize("seed", range(4))
def test_a_small_swapped_source_among_noisy_ones_is_named_and_last(seed):
    study = hospitals(seed, is_swapped=True)
    assert "'d'" in warnings_of(study)["conflicting-source"].message
    assert study.target.shift().ranking(study.target.distrusted_sources).sources[-1] == "d"
    assert not warnings_of(hospitals(seed, is_swapped=False))


def test_a_class_that_the_sources_lack_is_seen_with_no_target_label():
    table = one_table(("cat", "dog", "owl", "emu"), labels=0, rows=50, features=12)[0]
    assert "unfamiliar-rows" not in warnings_of(Study().load(table))
    assert "unfamiliar-rows" in warnings_of(Study().load(table[table.label != "emu"]))


def test_a_date_that_is_blank_on_one_class_is_a_leak_until_it_is_left_out():
    table = one_table(rows=30)[0]
    is_open = (table.domain == "s0") & (table.label == "cat")
    days = pd.date_range("2024-01-01", periods=len(table))[
        np.random.default_rng(0).permutation(len(table))
    ]
    study = Study().load(table.assign(closed=days.strftime("%Y-%m-%d").where(~is_open, "")))
    assert "'closed'" in (leak := warnings_of(study)["leak"]).message
    assert "leak" not in warnings_of(study.fix(leak))


def test_warnings_go_with_their_cause_and_a_model_file_asks_for_no_retraining(tmp_path):
    table, truth = one_table(labels=0, rows=20)
    (study := Study().load(table)).train()
    assert "Target only" in study.failures
    study.add_labels(truth[:12])
    study.export_model(tmp_path / "model.zip")
    assert "out-of-date" in warnings_of(study) and not study.failures
    assert not Predictor.open(tmp_path / "model.zip").findings
    assert not warnings_of(study.retrain()) and study.member("Target only")


def test_a_merge_is_seen_and_undone(study):
    study.revise(map_labels="cat=pet,dog=pet")
    assert any("'cat=pet'" in own.message for own in study.findings)
    assert study.undo_merge().task.classes == ("cat", "dog", "owl")


def test_own_probabilities_of_one_class_and_labels_beside_them():
    table, truth = one_table(("0", "1"))
    study, chance = Study().load(table), np.where(truth.label == "1", 0.8, 0.3)
    own = study.add_predictions(
        pd.DataFrame({"id": truth.id, "p_1": chance, "label": "0"}), saw_labels=False
    )
    np.testing.assert_allclose(own.probabilities[:, 1], chance, atol=1e-6)
    assert any("not its column 'label'" in note for note in own.notes)


def test_three_stray_values_are_no_shift():
    table = one_table(rows=40)[0]
    rare = np.where(table.domain == "target", np.nan, np.arange(len(table)) % 7)
    rare[-3:] = 6
    assert Study().load(load_data(table.assign(rare=rare))).target.shift().by_column["rare"] == 0


def test_what_a_deletion_left_is_swept_away(tmp_path):
    (tmp_path / ".deleted-1" / "members").mkdir(parents=True)
    Library(tmp_path).last_opened()
    assert [own.name for own in tmp_path.iterdir()] == ["demo"]


def test_a_column_is_not_taken_for_a_reviewer(shiftlab, task_file, tmp_path):
    shiftlab("run", task_file, "--method", "pooled", "--study", study := tmp_path / "s")
    code, _, said = shiftlab("review", study, "--budget", 5, "--by", "f0")
    assert code == 2 and "--per" in said


def test_quick_needs_no_source():
    study = Study().load(one_table(labels=8, sources=0)[0])
    assert len(study.train("quick").members) > 1 and not study.failures
