"""Looking changes nothing, and the pages show the rows, labels and claims that the files have."""

import io
import re

import numpy as np
import pandas as pd
import pytest

from da_core import Study, load_data
from pages.ui.shared import downloads
from tests.conftest import wait_until
from tests.pages.driver import checked, open_page, press, text_of, visit, widget
from tests.review.test_slips import TABLE, filled, ready, until
from tests.shifted import one_table
from tests.study.test_simulated_user import files_of
from tests.study.test_targets import month


@pytest.fixture
def download(monkeypatch):
    """What a click on the button with this label gives, on the page that was drawn last."""
    makers = {}
    monkeypatch.setattr(
        downloads, "offer", lambda label, _, make: makers.update({label: make}) or "/download"
    )
    return lambda label: makers[label]()


def read(content):
    return pd.read_csv(io.BytesIO(content), dtype=str)


def open_tab(app, page, tab):
    app.session_state[f"{page} tab"] = tab
    return checked(app.run())


def pick(app, label, option):
    return checked(widget(app.selectbox, label).select(option).run())


def target_of(app):
    return widget(app.sidebar.selectbox, "Target").value


@pytest.fixture
def months(home):
    data = {"jan": month(0, 120)[0], "feb": month(1, 30, 60)[0], "mar": month(2, 30, 90)[0]}
    study = Study(home / "studies" / "own").load(data, target=["feb", "mar"])
    study.train_method("pooled")
    return study


def test_each_tab_keeps_its_own_target_and_picking_one_writes_nothing(months, download):
    one, other = open_page("data"), open_page("export", target="mar")
    before = files_of(months.path)
    for name, box in (("mar", "sidebar"), ("feb", "main")):
        checked(widget(getattr(one, box).selectbox, "Target").select(name).run())
        assert target_of(one) == one.query_params["target"] == name
        assert files_of(months.path) == before
    assert "**30 predictions**" in text_of(visit(one, "export"))
    assert len(read(download("Download"))) == 60
    assert "**60 predictions**" in text_of(checked(other.run()))
    assert len(read(download("Download"))) == 90


def test_only_the_tab_that_makes_a_new_target_follows_it(months, tmp_path):
    one, other = open_page("data"), open_page("data")
    first = target_of(other)
    checked(widget(one.main.selectbox, "Target").select("jan").run())
    assert target_of(one) == first  # it has every label, so the page asks
    press(one, "Hide all but 3")
    assert (target_of(one), target_of(other.run())) == ("jan", first)

    month(3, 30)[0].to_csv(file := tmp_path / "apr.csv", index=False)
    widget(open_tab(one, "data", "Targets").text_input, "Or a path").set_value(str(file))
    widget(open_tab(one, "data", "Targets").button, "Add and label it").click()
    open_tab(one, "data", "Targets")
    months.target.job.discard()
    assert (target_of(one), target_of(other.run())) == ("apr", first)

    one_table()[0].to_csv(file := tmp_path / "zoo.csv", index=False)
    checked(
        widget(open_tab(one, "data", "Files and setup").text_input, "Or a path")
        .set_value(str(file))
        .run()
    )
    checked(widget(one.checkbox, "Put it in a new study").uncheck().run())
    assert (target_of(press(one, "Use this data")), target_of(other.run())) == ("target", first)


def test_every_target_is_listed_after_batches_and_a_revision(months):
    for number, name in ((3, "apr"), (4, "may"), (5, "jun")):
        months.add(month(number, 10)[0], name=name, train=False)
    months.revise(ignore=["noise"])
    app = open_tab(open_page("data"), "data", "Targets")
    names = ["feb", "mar", "apr", "may", "jun"]
    assert widget(app.sidebar.selectbox, "Target").options == names
    assert app.dataframe[0].value.Target.tolist() == names[::-1]


@pytest.mark.parametrize("page", ["compare", "train"])
def test_a_measure_sorts_and_scores_the_labels_that_export_writes(home, download, page):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=[*"abc"])
    table = table.assign(domain=np.repeat(["old", "new"], 200), id=range(400))
    truth = table[["id"]].assign(label=np.where(table.a + table.pop("c") > 1.4, "leaves", "stays"))
    data = load_data(table.assign(label=truth.label.mask(table.id >= 260, "")), truth=truth[260:])
    study = Study(home / "studies" / "own").load(data)
    study.save_ensemble(study.combine([study.train_method("pooled")]), "mine")
    app, before = open_page(page), files_of(study.path)
    board = pick(app, "Metric", "balanced-accuracy").dataframe[0].value.set_index("Model")
    assert "choose it on the Ensemble page" in text_of(app)
    assert files_of(study.path) == before
    assert widget(open_page(page).selectbox, "Metric").value == "accuracy"

    def exported_score():
        pick(visit(app, "export"), "Content", "predictions")
        right = read(download("Download")).prediction == truth.label[260:].to_numpy()
        return f"{right.groupby(truth.label[260:].to_numpy()).mean().mean():.1%}"

    assert set(
        board["Balanced accuracy on the known truth"].drop("Always the commonest class")
    ) == {shown := exported_score()}
    pick(visit(app, "ensemble"), "Metric", "balanced-accuracy")
    board = visit(app, page).dataframe[0].value.set_index("Model")
    assert (
        board["Balanced accuracy on the known truth"].filter(like="Pooled").item()
        == exported_score()
        != shown
    )


def test_a_recipe_takes_no_ticks_away(home):
    study = Study(home / "studies" / "own").load(one_table()[0])
    study.train("quick")
    app = open_page("train")
    assert "'quick', is the current one" in press(app, "Train four classics").toast[0].value
    checked(widget(visit(app, "ensemble").checkbox, "Target only").check().run())
    pick(app, "Voting rule", "majority")
    ticked = study.ensemble.blend
    press(visit(app, "train"), "Train four classics")
    assert "nothing was redone. Your own ensemble stays the current one" in app.toast[0].value
    assert study.ensemble.blend == ticked

    study.delete_member("sources-only")
    press(app, "Train four classics")
    wait_until(lambda: not study.target.job.status.running)
    assert study.ensemble.blend == study.ensembles["quick"].blend
    open_tab(visit(app, "ensemble"), "ensemble", "Saved ensembles")
    assert "Ticked by hand" in widget(app.selectbox, "Saved ensemble").options
    assert study.ensembles["Ticked by hand"].blend == ticked


def test_a_key_is_shown_once_and_as_written(home, download, tmp_path):
    keys = [str(15686835 + 7 * row) for row in range(108)]
    table = one_table()[0].drop(columns="id").assign(CustomerId=keys)
    table.to_csv(file := tmp_path / "customers.csv", index=False)
    Study(home / "studies" / "own").load(file).train_method("pooled")
    app = open_tab(open_page("export"), "export", "Why this answer")
    box = widget(app.selectbox, "A row.* id or CustomerId")
    box.options.append(keys[-1])  # AppTest cannot type an option
    box.select(keys[-1])
    row, similar = (own.value for own in open_tab(app, "export", "Why this answer").dataframe)
    assert row.CustomerId.tolist() == keys[-1:]

    app = open_tab(open_page("export"), "export", "Model, study or code")
    widget(app.text_input, "Or a path").set_value(str(file))
    preview = open_tab(app, "export", "Model, study or code").dataframe[0].value
    files = [download("CSV of these 108 rows")]
    for content in ("all-members", "predictions", "report"):
        pick(app, "Content", content)
        files.append(download("Download"))
    report = files.pop().decode().partition("<body>")[2]
    for own in (row, similar, preview, *map(read, files)):
        assert [name for name in own if "Customer" in name] == ["CustomerId"]
        assert set(own.CustomerId) <= set(keys)
    headers = [own for own in re.findall("<thead>.*?</thead>", report, re.S) if "f0" in own]
    assert [own.count("CustomerId") for own in headers] == [1] * 4
    assert set(shown := re.findall(r"<td>(1568[^<]*)", report)) <= set(keys) and len(shown) == 24


@pytest.mark.parametrize("how", ["undo", "split"])
def test_review_and_export_say_why_a_claim_fell(home, how):
    merged, study = {"plum": "pear"}, Study(home / "studies" / "own")
    if how == "undo":
        study.load(TABLE).revise(map_labels=merged)
    else:
        study.load(TABLE.replace(merged))
    until(ready(study), answer=lambda sheet: filled(sheet).replace(merged), goal=0.8)
    assert open_page("export").success
    study.undo_merge() if how == "undo" else study.load(TABLE)
    for trains in (False, True):
        if trains:
            ready(study)
        for page in ("review", "export"):
            app = open_page(page)
            assert sum("took 'pear' as one class" in own.value for own in app.warning) == 1
            assert not app.success
