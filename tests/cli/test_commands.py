import io
import json
import socket

import pandas as pd
import pytest

from da_core import Study, method_names
from tests.shifted import one_table


def test_inspect(shiftlab, task_file):
    facts = json.loads(shiftlab("inspect", task_file, "--ignore", "f0,f1", "--json")[1])
    assert [(d["name"], d["rows"], d["labelled"]) for d in facts["domains"]] == [
        ("s0", 36, 36),
        ("s1", 36, 36),
        ("target", 36, 9),
    ]
    assert (facts["classes"], facts["features"], facts["notes"]) == (["cat", "dog", "owl"], 4, [])
    assert "3 domains, 3 classes, 6 features" in shiftlab("inspect", task_file)[1]


def test_run_without_any_truth(shiftlab, task_file, tmp_path):
    code, out, err = shiftlab("run", task_file, "--json", "--verbose", "--out", tmp_path / "p.csv")
    result = json.loads(out)
    assert code == 0
    assert "Wrote" in err
    assert {member["test_accuracy"] for member in result["members"]} == {None}
    low, high = result["ensemble"]["interval"]
    assert low < result["ensemble"]["estimated_accuracy"] <= high
    assert {"members", "rule", "test_accuracy", "divergence"} <= result["ensemble"].keys()
    assert pd.read_csv(tmp_path / "p.csv").id.tolist() == one_table()[1].id.tolist()


def test_the_same_seed_gives_the_same_file_on_any_number_of_cores(shiftlab, task_file):
    def predictions(seed, jobs):
        hiding = "--target", "s0", "--labels-per-class", 2, "--seed", seed
        return shiftlab(
            "run", task_file, *hiding, "--recipe", "quick", "--jobs", jobs, "--out", "-"
        )[1]

    assert predictions(1, 1) == predictions(1, 2) != predictions(2, 2)


def test_the_paper_recipe_prints_its_submission_table(shiftlab, task_file):
    out = shiftlab("run", task_file, "--recipe", "paper", "--verbose", "--random-labels")[1]
    header = (out := out[out.index("\nRun ") :]).splitlines()[1]
    assert header.split() == [
        *["Run", "Accuracy", "on", "9", "labelled", "rows"],
        *["Correct", "Divergence", "Description"],
    ]
    assert "NCMC MLDA" in out
    assert "Confusion-matrix vote" in out


def test_chosen_methods_then_predict_export_and_import(shiftlab, task_file, tmp_path):
    study, archive = tmp_path / "study", tmp_path / "study.zip"
    methods = "--method", "pooled:c=10,sources=s0", "--method", "svm-search:kernels=rbf+linear"
    exported = shiftlab(
        "run", task_file, *methods, "--rule", "majority", "--study", study, "--out", "-"
    )
    assert Study.open(study).members[0].params == {"sources": ["s0"], "c": 10}
    table = pd.read_csv(task_file)
    table[table.label.isna()].to_csv(tmp_path / "new.csv", index=False)
    assert (
        shiftlab("export", study, archive)[0]
        == shiftlab("import", archive, tmp_path / "copy")[0]
        == 0
    )
    for source in (study, archive, tmp_path / "copy"):
        assert shiftlab("predict", source, tmp_path / "new.csv")[1] == exported[1]
    one = shiftlab(
        "predict", study, tmp_path / "new.csv", "--model", "pooled", "--no-probabilities"
    )
    assert list(pd.read_csv(io.StringIO(one[1]))) == ["id", "prediction", "confidence"]


def test_labelling_the_rows_it_asks_for(shiftlab, task_file, tmp_path):
    asked = tmp_path / "asked.csv"
    shiftlab("run", task_file, "--to-label", asked)
    pd.read_csv(asked).drop(columns="label").merge(one_table()[1]).to_csv(asked, index=False)
    out = shiftlab("run", task_file, "--add-labels", asked, "--out", "-")[1]
    assert len(out.splitlines()) == 1 + 27 - 20


def test_methods_lists_the_catalog(shiftlab):
    assert [line.split()[0] for line in shiftlab("methods")[1].splitlines()[1:-1]] == method_names()
    assert "1 to 500" in shiftlab("methods", "tradaboost")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run absent.csv", "absent.csv cannot be opened"),
        ("run", "--demo"),
        ("run task.csv --target moon", "no domain named 'moon'"),
        ("run task.csv --sources target", "cannot be a source"),
        ("run task.csv --label colour", "no column 'colour'"),
        ("run task.csv --recipe slow", "--recipe"),
        ("run task.csv --method magic", "no method 'magic'"),
        ("run task.csv --method pooled:c=much", "'c' must be a number"),
        ("run task.csv --method pooled:c", "KEY=VALUE"),
        ("run task.csv --shares cat=1", "one share for each"),
        ("run task.csv --jobs 0", "--jobs"),
        ("run task.csv --out nowhere/p.csv", "folder that exists"),
        ("run task.csv --out task.csv", "also an input"),
        ("run task.csv --out - --json", "Two outputs"),
        ("run --demo --label x", "--label needs data files"),
        ("export . task.csv", "not a zip file"),
        ("predict . task.csv", "not a study"),
        ("predict task.csv task.csv", "task.csv is damaged"),
        ("benchmark task.csv --draws-file task.csv", "lacks the column 'target'"),
    ],
)
def test_bad_input_gets_one_plain_message(shiftlab, task_file, monkeypatch, arguments, message):
    monkeypatch.chdir(task_file.parent)
    code, out, err = shiftlab(*arguments.split())
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert message in err


def test_a_busy_port(shiftlab):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, err = shiftlab("--port", taken.getsockname()[1], "--no-browser")
    assert code == 2
    assert "Change --port" in err


def test_quick_beats_its_baselines_on_office_caltech(shiftlab, office_caltech):
    scores = []
    for seed in range(3):
        task = "--target", "webcam", "--labels-per-class", 3, "--seed", seed
        result = json.loads(
            shiftlab("run", *office_caltech, *task, "--recipe", "quick", "--json")[1]
        )
        models = [*result["members"], result["ensemble"] | {"name": "quick"}]
        scores.append({model["name"]: model["test_accuracy"] for model in models})
    means = pd.DataFrame(scores).mean()
    assert means["quick"] > max(means["Target only"], means["Pooled"])
