"""Every page and tab, without a browser."""

import ast

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

import da_core
from da_core import Study, load_data
from da_core.report.html import html_report
from pages.ui.shared.widgets import literal
from tests.conftest import ODD_NAMES, ROOT, wait_until
from tests.data.test_starts import TEXTS, TOPICS
from tests.pages.driver import checked, open_page, press, text_of, widget
from tests.shifted import one_table

PAGES = "data", "shift", "train", "compare", "ensemble", "review", "export"


@pytest.fixture
def study(home):
    table, truth = one_table(spread=2.5)
    return Study(home / "studies" / "own").load(load_data(table, truth=truth))


def test_the_demo_is_there_at_first_and_any_domain_can_be_its_target():
    app = open_page("data")
    assert "**600 rows** of **MNIST**" in text_of(app)
    assert "**600 rows** of **pen**" in text_of(widget(app.selectbox, "Target").select("pen").run())


@pytest.mark.parametrize("name", PAGES)
def test_an_empty_study_says_what_to_do(home, name):
    Study(home / "studies" / "empty")
    assert "no data yet" in open_page(name).info[0].value


@pytest.mark.parametrize(
    "shape",
    [
        {"names": ODD_NAMES},
        {"names": ("a", "b"), "labels": 1, "features": 1, "sources": 1},
        {"labels": 0},
        {"labels": 8, "sources": 0},
        {"labels": 1, "sources": 0},
        {"names": tuple(f"class {i}" for i in range(65)), "rows": 3, "labels": 2},
    ],
    ids=[
        "odd names",
        "smallest",
        "no labels",
        "no source",
        "one label a class alone",
        "65 classes",
    ],
)
def test_every_tab_draws_without_any_truth(home, shape):
    study = Study(home / "studies" / "own").load(one_table(**shape)[0])
    study.train("auto")
    if study.task.sources:
        study.train_method("ncm-mlda", iterations=5)
    for name in PAGES:
        app = open_page(name)
        assert len(app.main.tabs) <= 4
        for tab in [tab.label for tab in app.main.tabs]:
            app.session_state[f"{name} tab"] = tab
            assert not checked(app.run()).error, tab
            assert sum(own.proto.type == "primary" for own in app.main.button) <= 1, tab
            assert len(widget(app.tabs, tab).children), tab
        assert "known truth" not in text_of(app)


def test_the_inside_of_every_member_and_every_map(study):
    study.train("paper")
    app = open_page("compare")
    for member in study.members[3:9]:
        app.session_state["compare tab"] = "Inside a member"
        checked(app.run())
        app.session_state["compare tab"] = "Inside a member"
        assert checked(widget(app.selectbox, "Member").set_value(member.key).run()).get(
            "plotly_chart"
        )
    app = open_page("shift")
    widget(app.toggle, "After adaptation").set_value(True)
    widget(app.toggle, "Class moves").set_value(True)
    for view in ("PCA 3D", "t-SNE"):
        app.session_state["map view"] = view
        assert len(checked(app.run()).get("plotly_chart")) == 2


def test_ticks_rules_and_saving_reach_the_study(trained):
    app = open_page("ensemble")
    checked(widget(app.checkbox, "Target only").check().run())
    checked(widget(app.selectbox, "Voting rule").set_value("majority").run())
    checked(widget(app.selectbox, "Expected shares").set_value("given").run())
    widget(app.text_input, "Name this").set_value("mine")
    press(app, "Save")
    saved = trained.ensembles["mine"]
    assert (len(saved.members), saved.rule, saved.shares is None) == (5, "majority", False)
    assert widget(app.metric, "Accuracy on 9 labelled").value == f"{saved.estimated_accuracy:.1%}"
    expected = trained.revise(random_labels=True).ensemble.expected_accuracy
    assert widget(app.run().metric, "Estimated").value == f"{expected:.1%}"
    assert "No member is ticked" in text_of(press(app, "None"))
    assert 3 <= sum(box.value for box in press(app, "Suggest").checkbox) <= 6


def test_own_parameters_are_trained_by_the_worker(study):
    app = open_page("train")
    for change in (
        lambda: None,
        lambda: widget(app.multiselect, "Methods").set_value(
            ["tradaboost", "svm-search", "ncm-ml"]
        ),
        lambda: widget(app.slider, "Rounds").set_value(3),
        lambda: widget(app.multiselect, "Sources").set_value(["s1"]),
        lambda: widget(app.button, "Train these").click(),
    ):
        change()
        app.session_state["train tab"] = "Your own choice"
        checked(app.run())
    wait_until(lambda: not study.target.job.status.running)
    assert study.member("tradaboost").params == {"sources": ["s1"], "rounds": 3}
    assert len(study.members) == 6


def test_a_new_setup_keeps_the_old_members_within_reach(trained):
    app = open_page("data")
    checked(widget(app.selectbox, "Preprocessing").set_value("unit").run())
    assert Study.open(trained.path).members == []
    press(app, "Go back")
    assert len(Study.open(trained.path).members) == 6


def test_files_by_path_with_a_changed_role(study, tmp_path):
    table = one_table(seed=3)[0].rename(columns={"label": "animal"}).assign(weight=range(108))
    table.assign(kind="x").to_csv(tmp_path / "zoo.csv", index=False)
    app = open_page("data")
    checked(widget(app.text_input, "Or a path").set_value(str(tmp_path / "zo*.csv")).run())
    widget(app.selectbox, "Label column").select("animal")
    checked(widget(app.multiselect, "Columns to ignore").set_value(["weight", "kind"]).run())
    press(app, "Use this data")
    task = Study.open(study.path).task
    assert (task.classes, task.features.shape) == (("cat", "dog", "owl"), (108, 6))


def test_a_newer_study_is_a_message_and_others_stay_reachable(study):
    (study.path / "study.json").write_text('{"format": 9, "name": "later"}')
    app = checked(AppTest.from_file(ROOT / "app.py", default_timeout=60).run())
    assert "Upgrade ShiftLab" in app.error[0].value
    assert widget(app.selectbox, "Study").options == ["later"]


def test_the_pages_import_only_public_names_plots_and_the_report():
    """The import linter sees neither app.py nor which names a module gives."""
    for file in [ROOT / "app.py", *(ROOT / "pages").rglob("*.py")]:
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for own in node.names:
                    path = ".".join(filter(None, [getattr(node, "module", ""), own.name]))
                    package, name, *_ = *path.split("."), ""
                    assert package != "da_core" or name in (*da_core.__all__, "plots", "report")


def test_markup_in_users_text_becomes_code():
    assert literal("plain words (kept)") == "plain words (kept)"
    assert literal("see www.a.b or `x`") == "see ` www.a.b ` or ``` `x` ```"


def test_several_paths_of_unrelated_data_go_to_a_new_study(study, tmp_path):
    table = one_table(names=("red", "blue"))[0]
    for name, own in table.groupby("domain"):
        own.drop(columns="domain").to_csv(tmp_path / f"other-{name}.csv", index=False)
    app = open_page("data")
    paths = " ".join(map(str, sorted(tmp_path.glob("other-*.csv"))))
    checked(widget(app.text_input, "Or a path").set_value(paths).run())
    assert "3 domains, 2 classes" in text_of(app)
    assert widget(app.checkbox, "Put it in a new study").value


@pytest.mark.parametrize("kind", ["table", "text"])
def test_every_tab_draws_with_class_names_alone(home, kind):
    data = (
        one_table(sources=0)[0].drop(columns="label")
        if kind == "table"
        else {"new": np.array(TEXTS)}
    )
    study = Study(home / "studies" / "own").load(load_data(data, classes=list(TOPICS)))
    if kind == "text":
        assert "Class names" in html_report(study, study.train())
    for name in PAGES:
        app = open_page(name)
        assert not app.error
        for tab in [tab.label for tab in app.tabs]:
            app.session_state[f"{name} tab"] = tab
            assert not checked(app.run()).error, tab
    assert ("Start with the review" in text_of(open_page("data"))) == (kind == "table")


def test_a_budget_alone_promises_no_audit(study):
    study.train_method("pooled")
    study.review(budget=12)
    assert "**0 of 12** labels given." in (text := text_of(open_page("review")))
    assert "audit" not in text
