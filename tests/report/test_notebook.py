import sys
from types import SimpleNamespace

import plotly.graph_objects as go
import pytest

from da_core import InputError, Study, plot
from da_core.report.charts import CHARTS
from da_core.support import notebook
from da_core.support.files import APP_FOLDER
from tests.shifted import one_table


def test_summaries_show_the_figures_and_keep_text_as_text():
    study = Study(name="<i>mine").load(one_table()[0].replace("s0", "<script>"))
    assert "Call train" in study._repr_html_()
    ensemble = study.train()
    study.rename_member("pooled", "<script>")
    for shown in (study, ensemble, study.member("<script>")):
        assert "Accuracy on 9 labelled rows" in shown._repr_html_()
        assert "<script>" not in shown._repr_html_()
    ensemble = study.revise(random_labels=True).ensemble
    assert f"{ensemble.expected_accuracy:.1%}" in ensemble._repr_html_()


def test_every_chart_is_a_plotly_figure(study):
    study.train()
    for chart in CHARTS:
        assert isinstance(figure := plot(study, chart), go.Figure) and figure.data
    assert plot(study, "confusion", "pooled").data[0].z.sum() == 9
    with pytest.raises(InputError, match="no chart 'pie'.*'leaderboard'"):
        plot(study, "pie")


def test_a_bar_shows_in_a_notebook_alone(study, monkeypatch, capsys):
    study.train_method("pooled")
    assert capsys.readouterr() == ("", "")
    shown = []

    def display(content, **_):
        shown.append(content["text/html"])
        return SimpleNamespace(update=display)

    kernel = SimpleNamespace(
        get_ipython=lambda: SimpleNamespace(kernel=1), display=SimpleNamespace(display=display)
    )
    monkeypatch.setitem(sys.modules, "IPython", kernel)
    monkeypatch.setattr(notebook, "_REDRAW_SECONDS", 0)
    study.train_method("coral")
    assert shown[0].startswith('<progress value="0.000">') and "CORAL" in shown[0]
    assert shown[-1] == ""


def test_the_package_says_that_it_is_typed():
    assert (APP_FOLDER / "da_core" / "py.typed").is_file()
