"""The manual's examples run, and its links lead somewhere."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from da_core import write_csv
from da_core.report.data import template_table
from tests.conftest import ROOT
from tests.media import picture_folder, sentences

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"```(python|sh|csv)\n(.*?)```", re.S)
EXAMPLES = [
    pytest.param(language, code, id=f"{page.stem}-{language}")
    for page in PAGES
    for language, code in BLOCK.findall(page.read_text("utf-8"))
    if not code.startswith("make") and page.parent.name != "jobs"
]


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_an_example_runs(language, code, tmp_path, monkeypatch, shiftlab, capsys):
    monkeypatch.chdir(tmp_path)
    write_csv(template_table(), "task.csv")
    write_csv(template_table().tail(5).drop(columns=["domain", "label"]), "new.csv")
    write_csv(sentences()[0], "messages.csv")
    picture_folder(tmp_path / "photos")
    if language == "python":
        exec(code, {"__name__": __name__.partition(".")[0]})
        assert capsys.readouterr().out
    elif language == "csv":
        (tmp_path / "task.csv").write_text(code)
        assert shiftlab("run", "task.csv", "--out", "-")[1].splitlines()[1].startswith("4,plum")
    else:
        run_commands(shiftlab, code)


def run_commands(shiftlab, code):
    for line in code.splitlines():
        assert shiftlab(*shlex.split(line)[1:])[0] == 0, line


def right(file, truth):
    table = pd.read_csv(file)
    return (table.get("final_label", table.get("prediction")) == list(truth)).mean()


def found(names):
    table = names["study"].finished()
    return (table.final_label == "malignant").sum() / (
        names["truth"][table.id.astype(int)] == "malignant"
    ).sum()


def proved(names):
    table = names["study"].finished()
    return (table.final_label == list(names["truth"][table.id.astype(int)])).mean() >= 0.95


# Whether each job's example did its job, given the names that it defined.
JOBS = {
    "label": lambda n: (
        right("labelled.csv", n["wines"].label[n["is_new"]]) > 0.85
        and pd.read_csv("coded.csv").final_label.tolist()[-2:] == ["delivery;login", "billing"]
    ),
    "no-labels": lambda n: (
        right("labelled.csv", np.repeat(["billing", "delivery", "account"], 3)) > 0.75
    ),
    "drafts": lambda n: (
        n["step"].drafts[0].interval[0] < (n["draft"] == n["truth"]).mean() < 0.85
        and (n["labelled"].final_label == n["truth"]).mean() > 0.92
    ),
    "prove": lambda n: n["step"].status == "met" and proved(n),
    "find": lambda n: n["step"].status == "met" and found(n) >= 0.9,
    "count": lambda n: (
        abs(n["study"].class_shares().share[0] - (n["truth"] == "benign").mean()) < 0.05
    ),
    "batches": lambda n: right("labelled.csv", n["wines"].label[140:]) > 0.85,
    "explore": lambda n: (
        n["groups"].name[0] == "region is east" and n["groups"].name[1].startswith("age > 6")
    ),
    "ensemble": lambda n: len(n["mine"].members) == 2 and n["mine"].test_accuracy > 0.5,
    "deploy": lambda n: right("predictions.csv", n["labels"][150:]) > 0.85,
}


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/jobs/*.md")), ids=lambda page: page.stem)
def test_a_jobs_example_does_the_job(page, tmp_path, monkeypatch, shiftlab):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        exec(code, names) if language == "python" else run_commands(shiftlab, code)
    assert JOBS[page.stem](names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for link, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        assert (linked := page.parent / link if link else page).exists(), link
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in titles]
