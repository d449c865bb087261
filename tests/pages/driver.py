"""Using the pages without a browser."""

import re

from streamlit.testing.v1 import AppTest

from tests.conftest import ROOT


def open_page(name, **query):
    """In a new browser tab."""
    app = AppTest.from_file(ROOT / "app.py", default_timeout=60)
    app.query_params.update(query)
    return visit(app.run(), name)


def visit(app, name):
    return checked(app.switch_page(f"pages/{name}.py").run())


def checked(app):
    assert not app.exception
    return app


def widget(widgets, label):
    return next(each for each in widgets if re.match(label, each.label))


def press(app, label):
    return checked(widget(app.button, label).click().run())


def text_of(app):
    return " ".join(each.value for kind in (app.markdown, app.caption, app.info) for each in kind)
