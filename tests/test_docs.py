"""The manual's examples run, and its links lead somewhere."""

import re
import shlex

import pandas as pd
import pytest

from da_core import write_csv
from da_core.report.data import template_table
from tests.conftest import ROOT
from tests.media import picture_folder, sentences

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(language, code, id=f"{page.stem}-{language}")
    for page in PAGES
    for language, code in re.findall(r"```(python|sh|csv)\n(.*?)```", page.read_text("utf-8"), re.S)
    if not code.startswith("make") and page.stem != "examples"
]
WORKED = dict(
    part.split("\n", 1)
    for part in (ROOT / "docs/examples.md").read_text("utf-8").split("\n## ")[1:]
)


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


@pytest.mark.parametrize(
    ("title", "truth"),
    [
        ("A table", lambda rows: pd.read_csv("truth.csv", dtype=str).label),
        ("Photos", lambda rows: rows.id.str[0]),
        ("Text", lambda rows: ["good", "bad", "good", "bad"]),
    ],
)
def test_a_worked_example_gives_the_right_labels(title, truth, tmp_path, monkeypatch, shiftlab):
    monkeypatch.chdir(tmp_path)
    blocks = dict(re.findall(r"```(python|sh)\n(.*?)```", WORKED[title], re.S))
    exec(blocks["python"], {})
    run_commands(shiftlab, blocks["sh"])
    rows = pd.read_csv("labelled.csv", dtype=str).query("label_source == 'predicted'")
    assert (rows.final_label == list(truth(rows))).mean() > 0.85


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
